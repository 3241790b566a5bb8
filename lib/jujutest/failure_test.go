package jujutest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// broken puts db/0 in error on config-changed.
func broken(t *testing.T, config jujutest.ModelConfig) *fixture {
	f := newFixture(t, jujutest.Options{}, config).relate()
	f.on["db/0 config-changed"] = func(sh shell) error {
		sh.script("relation-set -r 1 a=1\nstate-set a=1\nopen-port 80\nstatus-set blocked kept")
		sh.call("secret-add key=v")
		return errors.New("boom")
	}
	f.db.SetTrust(true)
	_, err := f.c.Settle(t.Context())
	require.ErrorIs(t, err, jujutest.ErrFailed)
	require.EqualError(t, err, "db/0: config-changed failed: boom")
	f.ran = nil
	return f
}

func TestAFailedHookKeepsOnlyItsStatus(t *testing.T) {
	t.Parallel()
	f := broken(t, jujutest.ModelConfig{})
	info := f.unit("db/0").Info()
	assert.Equal(t, `error: hook failed: "config-changed"`, info.Agent.String())
	assert.Equal(t, "blocked: kept", info.Status.String())
	assert.Empty(t, info.State)
	assert.Empty(t, info.Ports)
	assert.Empty(t, f.m.Secrets())
	assert.NotContains(t, f.rel.UnitData(f.unit("db/0")), "a")
}

func TestRetriesDoubleToFiveMinutes(t *testing.T) {
	t.Parallel()
	f := broken(t, jujutest.ModelConfig{})
	f.wait(time.Hour)
	last, want, retries := epoch, 5*time.Second, 0
	for _, r := range f.ran {
		if r.Unit == "db/0" {
			assert.Equal(t, "config-changed", r.Event.Name)
			assert.InEpsilon(t, want, r.Start.Sub(last), 0.04)
			last, want, retries = r.Start, min(2*r.Start.Sub(last), 5*time.Minute), retries+1
		}
	}
	assert.InDelta(t, 16, retries, 1)
}

func TestAUnitInErrorHearsOfNothingUntilResolved(t *testing.T) {
	t.Parallel()
	for _, retry := range []bool{true, false} {
		f := broken(t, jujutest.ModelConfig{NoRetry: true})
		f.deploy("{name: new, requires: {db: sql}}", 1)
		f.integrate("new", "db")
		f.wait(time.Hour)
		assert.Empty(t, f.hooks("db/0"))
		assert.Equal(t, "sql:1", f.run("db/0", "relation-ids sql"), "commands are still served")
		assert.Contains(t, f.run("db/0", "goal-state"), "new/0", "though the controller knows")
		_, err := f.unit("db/0").Fire(t.Context(), jujutest.Hook("start"))
		assert.ErrorIs(t, err, errors.NotValid)

		want := []string{"sql-created", "sql-joined new/0", "sql-changed new/0", "update-status"}
		if retry {
			want = append([]string{"config-changed"}, want...)
			f.during("db/0 config-changed", func(sh shell) { sh.script("relation-ids sql => sql:1") })
		}
		require.NoError(t, f.unit("db/0").Resolve(retry))
		assert.Equal(t, want, f.hooks("db/0"))
	}
}

func TestRefreshOfAUnitInErrorSkipsUpgradeCharm(t *testing.T) {
	t.Parallel()
	f := broken(t, jujutest.ModelConfig{})
	fixed, err := jujutest.NewCharm(jujutest.Inline(dbFiles), nil)
	require.NoError(t, err)
	require.NoError(t, f.db.Refresh(fixed))
	f.wait(5 * time.Second)
	assert.Equal(t, []string{"config-changed", "start"}, f.hooks("db/0"))
}

func TestACommitCanStopAtAnyStep(t *testing.T) {
	t.Parallel()
	all := []string{
		"secret removed old", "secret created new", "secret updated kept", "secret granted kept",
		"unit databag db:1", "unit state",
	}
	for steps, want := range [][]string{all[:0], all[:1], all[:2], all[:3], all[:4], all, all} {
		f := related(t)
		old, kept := f.run("web/0", "secret-add --label old key=v"), f.run("web/0", "secret-add --label kept key=v")
		err := f.exec("web/0", func(sh shell) {
			sh.script("state-set a=1\nrelation-set -r 1 a=1\nsecret-grant -r 1 " + kept + "\nsecret-set " + kept + " key=w")
			sh.call("secret-add --label new key=v")
			sh.script("secret-remove " + old)
		}, jujutest.FailCommitAfter(steps))
		assert.ErrorIs(t, err, jujutest.ErrInterrupted)
		assert.Equal(t, fmt.Sprint(want), fmt.Sprint(f.ran[len(f.ran)-1].Writes))
		assert.Equal(t, steps >= 5, f.unit("web/0").Info().State["a"] == "1")
	}
}

func TestTheTransactionFailsAsAWhole(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]func(*fixture, shell){
		`"web/0" is not leader of "web"`: func(f *fixture, _ shell) { assert.NoError(t, f.web.SetLeader(nil)) },
		"permission denied":              func(f *fixture, _ shell) { assert.NoError(t, f.rel.ForceRemove()) },
		"max allowed size (2097152) exceeded": func(_ *fixture, sh shell) {
			for i := range 33 {
				sh.script(fmt.Sprintf("state-set k%d=%s", i, strings.Repeat("v", 65536)))
			}
		},
	} {
		f := related(t)
		err := f.exec("web/0", func(sh shell) {
			sh.script("state-set a=1\nrelation-set -r 1 --app a=1")
			sh.call("secret-add --owner unit key=v")
			spoil(f, sh)
		})
		assert.ErrorContains(t, err, want)
		assert.Empty(t, f.unit("web/0").Info().State)
		assert.Len(t, f.m.Secrets(), 1, "secrets go first")
	}
}

func TestLeadershipOnceLostStaysLostForTheHook(t *testing.T) {
	t.Parallel()
	f := related(t)
	leaders := []*jujutest.Unit{f.unit("web/0"), f.unit("web/1"), f.unit("web/0")}
	require.NoError(t, f.exec("web/0", func(sh shell) {
		sh.script("is-leader => True\nis-leader => False\nis-leader => False")
	}, jujutest.OnCall(func(n int, _ juju.Call) error { return f.web.SetLeader(leaders[n-1]) })))
}

func TestAKilledHookGoesNoFurther(t *testing.T) {
	t.Parallel()
	f := related(t)
	err := f.exec("web/0", func(sh shell) {
		defer sh.call("status-set blocked deferred")
		sh.script("status-set active\nstate-set a=1")
		sh.call("status-set waiting")
		t.Error("the charm outlived its death")
	}, jujutest.KillAt(3))
	assert.ErrorIs(t, err, jujutest.ErrKilled)
	assert.Equal(t, "active", f.unit("web/0").Info().Status.Name)
	assert.Empty(t, f.unit("web/0").Info().State)
}

func TestChosenCallsFail(t *testing.T) {
	t.Parallel()
	require.NoError(t, related(t).exec("web/0", func(sh shell) {
		sh.script("is-leader => True\nis-leader => exit 1: second\nconfig-get => exit 1: always\nis-leader => True")
	}, jujutest.FailCallAt(2, "second"), jujutest.FailCall("config-get", "always")))
}

func TestSleepMovesTheClock(t *testing.T) {
	t.Parallel()
	f := related(t)
	var slept time.Duration
	require.NoError(t, f.exec("web/0", func(sh shell) {
		assert.NoError(t, sh.Sleep(sh.ctx, time.Hour))
		assert.Equal(t, epoch.Add(time.Hour), sh.Now())
	}, jujutest.OnSleep(func(d time.Duration) { slept += d })))
	assert.Equal(t, time.Hour, slept)
}

func TestAPanicBelongsToWhoeverRaisedIt(t *testing.T) {
	t.Parallel()
	f := related(t)
	assert.ErrorContains(t, f.exec("web/0", func(shell) { panic("charm") }), "panic: charm")
	assert.PanicsWithValue(t, "test", func() {
		_ = f.exec("web/0", func(sh shell) { sh.call("is-leader") }, jujutest.OnCall(func(int, juju.Call) error { panic("test") }))
	})
	assert.Equal(t, "True", f.run("web/0", "is-leader"))
}

func TestSettleNamesAHookThatLoops(t *testing.T) {
	t.Parallel()
	f := related(t)
	f.during("web/0 ring-relation-changed", func(sh shell) { sh.call("relation-set --app n=" + sh.Getenv("JUJU_CONTEXT_ID")) })
	f.run("web/0", "relation-set -r 0 --app n=0")
	_, err := f.c.Settle(t.Context())
	assert.ErrorIs(t, err, jujutest.ErrLoop)
	assert.ErrorContains(t, err, "ring-relation-changed")
}
