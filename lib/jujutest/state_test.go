package jujutest_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

type (
	relations = []jujutest.RelationState
	secrets   = []jujutest.SecretState
	units     = map[int]juju.Databag
)

func webCharm(t *testing.T, code func(shell) error) *jujutest.Charm {
	charm, err := jujutest.NewCharm(jujutest.Inline(webFiles), nil)
	require.NoError(t, err)
	return charm.WithAgentCode(func(ctx context.Context, agent juju.Agent) error { return code(shell{t, ctx, agent}) })
}

func fullState() jujutest.State {
	return jujutest.State{
		App: "site", Unit: 3, Now: epoch, Leader: true, Config: jujutest.Config{"port": 8080},
		Relations: relations{
			{ID: 7, Endpoint: "db", UnitData: juju.Databag{"a": "1"}, RemoteAppData: juju.Databag{"r": "2"}, RemoteUnits: units{4: {"u": "3"}}},
			{ID: 2, Endpoint: "ring", AppData: juju.Databag{"p": "4"}, RemoteUnits: units{0: nil}},
		},
		Secrets: secrets{
			{URI: jujutest.SecretURI("own"), Label: "own", Owner: jujutest.AppOwned, Revision: 3, Content: jujutest.SecretContent{"key": "v"}, Expires: epoch.Add(time.Hour), Grants: []int{7}},
			{URI: jujutest.SecretURI("user"), Label: "user", Revision: 2, Content: jujutest.SecretContent{"key": "new"}, Tracked: jujutest.SecretContent{"key": "old"}},
		},
		UnitState: map[string]string{"s": "5"}, Ports: []string{"80/tcp"},
		Status: jujutest.Status{Name: "active"}, WorkloadVersion: "1.0",
	}
}

func TestAStateIsSeenWholeAndComesBackUnchanged(t *testing.T) {
	t.Parallel()
	out, err := webCharm(t, func(sh shell) error {
		assert.Equal(t, "site/3", sh.Getenv("JUJU_UNIT_NAME"))
		assert.Equal(t, epoch, sh.Now())
		sh.script(`
			config-get port => 8080
			relation-get -r 7 u remote/4 => 3
			relation-get -r 7 --app r remote => 2
			relation-get -r 2 --app p site => 4
			relation-list -r 2 => site/0
			secret-get --label user => key: old
			secret-get --label user --peek => key: new
			state-get s => 5
			opened-ports => 80/tcp
			status-get => active`)
		return nil
	}).Run(t.Context(), fullState(), jujutest.Hook("update-status"))
	require.NoError(t, err)
	assert.Equal(t, fullState(), out.State)
}

func TestRunLeavesItsInputAlone(t *testing.T) {
	t.Parallel()
	in := fullState()
	out, err := webCharm(t, func(sh shell) error {
		sh.script("relation-set -r 7 a=changed\nstate-delete s\nclose-port 80\nsecret-get --label user --refresh => key: new\nsecret-set " + in.Secrets[0].URI + " key=w")
		return nil
	}).Run(t.Context(), in, jujutest.Hook("start"))
	require.NoError(t, err)
	assert.Equal(t, juju.Databag{"a": "changed"}, out.Relation("db").UnitData)
	assert.Empty(t, out.UnitState)
	assert.Empty(t, out.Ports)
	assert.Nil(t, out.Secret("user").Tracked)
	assert.Equal(t, 4, out.Secret("own").Revision)
	assert.Equal(t, jujutest.SecretContent{"key": "v"}, out.Secret("own").Tracked)

	out.Config["port"], out.Relation("db").RemoteUnits[4]["u"], out.Secret("user").Content["key"] = 1, "x", "x"
	assert.Equal(t, fullState(), in)
}

func TestEventsChangeTheStateAsTheyImply(t *testing.T) {
	t.Parallel()
	in := fullState()
	charm := webCharm(t, func(sh shell) error {
		sh.call("juju-log " + sh.Getenv("JUJU_DEPARTING_UNIT") + "," + sh.Getenv("JUJU_SECRET_REVISION"))
		if sh.Getenv("JUJU_HOOK_NAME") == "secret-remove" {
			sh.script("secret-remove --revision 1 " + sh.Getenv("JUJU_SECRET_ID"))
		}
		return nil
	})
	run := func(e jujutest.Event) (jujutest.State, string) {
		out, err := charm.Run(t.Context(), in, e)
		require.NoError(t, err)
		return out.State, out.Record.Logs[0].Message
	}
	out, log := run(in.Relation("db").Departed(4))
	assert.Empty(t, out.Relation("db").RemoteUnits)
	assert.Equal(t, "db:7: remote/4,", log)
	out, _ = run(in.Relation("db").Broken())
	assert.Len(t, out.Relations, 1)
	assert.Empty(t, out.Secret("own").Grants)
	out, log = run(in.Secret("own").Obsolete(1))
	assert.Equal(t, in, out)
	assert.Equal(t, ",1", log)
	_, log = run(in.Secret("own").Expired())
	assert.Equal(t, ",3", log)
	db := in.Relation("db")
	for _, e := range []jujutest.Event{db.Created(), db.Joined(4), db.UnitChanged(4), in.Secret("user").Changed(), in.Secret("own").RotationDue()} {
		out, _ = run(e)
		assert.Equal(t, in, out, e)
	}
	in.Leaving = true
	_, log = run(in.Relation("ring").Departed(0))
	assert.Equal(t, "ring:2: site/3,", log)
}

func TestSecretsMadeInSuccessiveRunsDiffer(t *testing.T) {
	t.Parallel()
	charm := webCharm(t, func(sh shell) error {
		sh.call("secret-add --owner unit key=v")
		return nil
	})
	var out jujutest.Outcome
	for range 3 {
		var err error
		out, err = charm.Run(t.Context(), out.State, jujutest.Hook("start"))
		require.NoError(t, err)
	}
	assert.Len(t, out.Secrets, 3)
}

func TestTheImpossibleIsRefused(t *testing.T) {
	t.Parallel()
	db, start, content := jujutest.RelationState{Endpoint: "db"}, jujutest.Hook("start"), jujutest.SecretContent{"key": "v"}
	owned := jujutest.SecretState{Label: "s", Owner: jujutest.AppOwned, Content: content}
	for want, c := range map[string]struct {
		in    jujutest.State
		event jujutest.Event
	}{
		`unknown option "colour"`:       {jujutest.State{Config: jujutest.Config{"colour": 1}}, start},
		`invalid status "error"`:        {jujutest.State{Status: jujutest.Status{Name: "error"}}, start},
		"no such endpoint":              {jujutest.State{Relations: relations{{Endpoint: "x"}}}, start},
		"an ID of its own":              {jujutest.State{Relations: relations{db, {Endpoint: "ring"}}}, start},
		"maximum relation limit":        {jujutest.State{Relations: relations{db, {ID: 1, Endpoint: "db", RemoteApp: "b"}}}, start},
		"peers have no remote":          {jujutest.State{Relations: relations{{Endpoint: "ring", RemoteApp: "b"}}}, start},
		"web/0 cannot be a remote unit": {jujutest.State{Relations: relations{{Endpoint: "ring", RemoteUnits: units{0: nil}}}}, start},
		`key "ca" not valid`:            {jujutest.State{Secrets: secrets{{Content: jujutest.SecretContent{"ca": "v"}}}}, start},
		"the same URI or label":         {jujutest.State{Secrets: secrets{owned, owned}}, start},
		"Juju has no such hook":         {jujutest.State{}, jujutest.Hook("config_changed")},
		"only a leader":                 {jujutest.State{}, jujutest.Hook("leader-elected")},
		`no container "x"`:              {jujutest.State{}, jujutest.Hook("x-pebble-ready")},
		"in no relation db:0":           {jujutest.State{}, db.Changed()},
		`"remote/1" is not in`:          {jujutest.State{Relations: relations{db}}, db.Joined(1)},
		"only to the secret's owner":    {jujutest.State{Secrets: secrets{owned}}, owned.Expired()},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			_, err := webCharm(t, func(shell) error { return errors.New("ran") }).Run(t.Context(), c.in, c.event)
			assert.ErrorIs(t, err, errors.NotValid)
			assert.ErrorContains(t, err, want)
		})
	}
}

func TestCheckFindsBadCharms(t *testing.T) {
	t.Parallel()
	failIf := func(bad bool) error {
		if bad {
			return errors.New("crash")
		}
		return nil
	}
	inBroken := func(sh shell) bool { return sh.Getenv("JUJU_HOOK_NAME") == "db-relation-broken" }
	for name, c := range map[string]struct {
		code func(shell) error
		want string
	}{
		"writing the same value again is fine": {func(sh shell) error {
			sh.script("relation-set -r 2 --app a=1\nstatus-set active " + sh.Getenv("JUJU_HOOK_NAME"))
			return nil
		}, ""},
		"a new request in every hook": {func(sh shell) error {
			sh.call("relation-set -r 7 csr=" + sh.Getenv("JUJU_CONTEXT_ID"))
			return nil
		}, "is not idempotent: run again, it wrote [unit databag db:7]"},
		"a secret made without looking": {func(sh shell) error {
			sh.call("secret-add --label key key=v")
			return nil
		}, `label "key" already exists`},
		"a status that keeps changing": {func(sh shell) error {
			sh.call("status-set active " + sh.Getenv("JUJU_CONTEXT_ID"))
			return nil
		}, "changed the status"},
		"a leader that answers its own peer write": {func(sh shell) error {
			sh.call("relation-set -r 2 --app n=" + sh.Getenv("JUJU_CONTEXT_ID"))
			return nil
		}, "does not settle"},
		"a relation assumed to be there": {func(sh shell) error {
			return failIf(sh.call("relation-ids db") == "")
		}, "when relation db:7 is removed: "},
		"a broken relation assumed to be hidden": {func(sh shell) error {
			return failIf(inBroken(sh) && sh.call("relation-ids db") != "")
		}, "when relation db:7 is removed but still listed"},
		"a remote name assumed in broken": {func(sh shell) error {
			return failIf(inBroken(sh) && sh.Getenv("JUJU_REMOTE_APP") == "")
		}, "when relation db:7 is removed after an agent restart"},
		"a listed relation assumed to be readable": {func(sh shell) error {
			return failIf(sh.Getenv("JUJU_RELATION") == "" && sh.call("relation-ids db") != "" && sh.call("relation-get -r 7 --app r remote") != "2")
		}, "when relation db:7 is removed unannounced"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			err := webCharm(t, c.code).Check(t.Context(), fullState())
			if c.want == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, c.want)
			}
		})
	}
}

// BenchmarkHook times a settled hook of a small charm, package juju included.
func BenchmarkHook(b *testing.B) {
	for _, units := range []int{3, 30} {
		b.Run(fmt.Sprint(units, " units"), func(b *testing.B) {
			c := must(jujutest.NewController(jujutest.Options{}))
			defer c.Close()
			m := must(c.AddModel("dev", jujutest.ModelConfig{}))
			must(m.Deploy(must(jujutest.NewCharm(jujutest.Inline(blogFiles), blog)), jujutest.DeployOptions{Units: units}))
			must(m.Deploy(must(jujutest.NewCharm(jujutest.Inline("{name: pg, provides: {db: postgres}}"), nil)), jujutest.DeployOptions{}))
			must(m.Integrate("blog", "pg"))
			must(c.Settle(b.Context()))
			hooks := 0
			for b.Loop() {
				hooks += len(must(c.RunFor(b.Context(), 5*time.Minute)))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(hooks), "ns/hook")
		})
	}
}
