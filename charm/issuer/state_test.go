package issuer_test

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// inHook changes what only a charm can.
func (w *world) inHook(f juju.Charm) {
	w.Helper()
	_, err := w.issuer.Leader().ExecFunc(w.Context(), func(ctx context.Context, agent juju.Agent) error { return juju.Run(ctx, agent, f) })
	require.NoError(w, err)
}

func TestANewLeaderThatCannotReadTheCAMakesNoOther(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"secret-get", "relation-get", "relation-ids"} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			w := deploy(t, 2, nil)
			w.settle()
			app, r, root := w.requirer("app"), w.request("a.test"), w.root()
			require.NoError(t, w.issuer.SetLeader(nil))
			app.ask(r)

			require.NoError(t, w.issuer.SetLeader(w.issuer.Units()[1]))
			w.settle(jujutest.FailCall(tool, "connection is shut down"))
			assert.Regexp(t, "^waiting: cannot read", w.status())
			assert.Nil(t, app.answer(r).Chain)

			w.wait(time.Minute)
			assert.True(t, root.Equal(app.chain(r).Top()))
			assert.Equal(t, []string{"ca-key-1"}, w.keys())
		})
	}
}

func TestADeposedLeaderStandsByAtOnce(t *testing.T) {
	t.Parallel()
	w := deploy(t, 2, nil)
	w.settle()
	deposed := w.issuer.Leader()
	require.NoError(t, w.issuer.SetLeader(w.issuer.Units()[1]))
	w.settle()
	assert.Equal(t, "active: standing by; the leader signs", deposed.Info().Status.String())
	for _, secret := range w.model.Secrets() {
		assert.NotEqual(t, deposed.Name(), secret.Owner, "it has no alarm")
	}
}

func TestTheFirstCASurvivesAHalfFailedCommit(t *testing.T) {
	t.Parallel()
	w := deploy(t, 1, nil)
	for unit := w.issuer.Units()[0]; len(w.keys()) == 0; {
		if _, err := unit.Step(t.Context(), jujutest.FailCommitAfter(2)); err != nil {
			require.ErrorIs(t, err, jujutest.ErrInterrupted)
			require.NoError(t, unit.Resolve(len(w.keys()) > 0))
		}
	}
	require.Empty(t, w.peers().AppData(w.issuer)["state"])
	app, r := w.requirer("app"), w.request("a.test")
	app.ask(r)
	require.NoError(t, w.handshake([]*x509.Certificate{w.root()}, app.chain(r), r.key))
	assert.Equal(t, []string{"ca-key-1"}, w.keys())
}

func TestALostKeyBlocksUntilTheOperatorRotates(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.inHook(func(ctx context.Context, h *juju.Hook) error {
		return h.RemoveSecret(ctx, juju.SecretLabel("ca-key-1"))
	})
	w.fire("update-status")
	assert.Contains(t, w.status(), "blocked: the CA's key in the secret ca-key-1 is missing", "before any request needs it")
	app, r := w.requirer("app"), w.request("a.test")
	app.ask(r)
	assert.Empty(t, w.keys())

	w.run("rotate-ca", nil)
	assert.True(t, w.root().Equal(app.chain(r).Top()))
}

func TestTheCAAndCertificatesOutliveEveryUnit(t *testing.T) {
	t.Parallel()
	w := deploy(t, 2, nil)
	w.settle()
	app, client, r := w.requirer("app"), w.client(), w.request("a.test")
	app.ask(r)
	before := app.chain(r)
	follower := w.issuer.Units()[1]
	assert.Equal(t, "active: standing by; the leader signs", follower.Info().Status.String())
	assert.Contains(t, client.relation.UnitData(follower)["ca"], "BEGIN CERTIFICATE", "for version 0 clients")

	require.NoError(t, w.issuer.SetLeader(follower))
	for _, units := range []int{1, 0, 1} {
		require.NoError(t, w.issuer.Scale(units))
		w.wait(10 * time.Minute)
		assert.True(t, before.Equal(app.chain(r)))
		assert.Equal(t, []*x509.Certificate{before.Top()}, client.trusted())
	}
	w.issuer.Leader().ReplacePod()
	next := w.request("b.test")
	app.ask(next)
	assert.True(t, before.Top().Equal(app.chain(next).Top()))

	w.issuer.Remove()
	w.settle()
	assert.Empty(t, w.model.Secrets())
}

func TestStateThatIsNewerOrDamagedIsLeftAlone(t *testing.T) {
	t.Parallel()
	for state, want := range map[string]string{
		`{"format": 2, "roots": "another shape"}`: "has format 2, from a newer release",
		`{"format": 1, "roots": [{}]}`:            "is damaged",
		`{"format": 1, "ca": {"current": {}}}`:    "is damaged",
		`{`:                                       "is damaged",
	} {
		w := newWorld(t, nil)
		app := w.requirer("app")
		require.NoError(t, w.peers().SetAppData(w.issuer, juju.Databag{"state": state}))
		app.ask(w.request("a.test"))
		assert.Regexp(t, "^blocked: the stored state "+want, w.status())
		assert.Equal(t, state, w.peers().AppData(w.issuer)["state"])
		assert.Equal(t, []string{"ca-key-1"}, w.keys())
	}
}

// fixture is what a release that wrote format 1 left behind at the epoch, half
// way through a rotation. Its keys have never protected anything.
type fixture struct {
	Peers    juju.Databag                  `json:"peers"`
	Secrets  map[string]juju.SecretContent `json:"secrets"`
	Request  request                       `json:"request"`
	Answered juju.Databag                  `json:"answered"`
}

func TestCarriesOnFromStoredFormat1(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("testdata/format-1.json")
	require.NoError(t, err)
	var stored fixture
	require.NoError(t, json.Unmarshal(text, &stored))

	// Bad config holds the charm back while the old release's data is put in place.
	w := newWorld(t, jujutest.Config{"api-timeout": "not yet"})
	app, client := w.requirer("app"), w.client()
	w.inHook(func(ctx context.Context, h *juju.Hook) error {
		for label, content := range stored.Secrets {
			if _, err := h.AddSecret(ctx, juju.AppOwned, juju.SecretMetadata{Label: juju.SecretLabel(label)}, content); err != nil {
				return err
			}
		}
		return nil
	})
	require.NoError(t, w.peers().SetAppData(w.issuer, stored.Peers))
	require.NoError(t, app.relation.SetAppData(w.issuer, stored.Answered))
	before, next := app.chain(stored.Request), w.request("a.test")
	app.write(stored.Request, next)
	w.configure(jujutest.Config{"api-timeout": nil})
	w.fire("upgrade-charm")

	assert.True(t, before.Equal(app.chain(stored.Request)), "nothing is issued again")
	assert.True(t, before.Top().Equal(app.chain(next).Top()), "the key is kept")
	roots := client.trusted()
	require.Len(t, roots, 2)

	w.wait(2 * time.Hour)
	assert.False(t, before.Top().Equal(app.chain(next).Top()), "the rotation is finished")
	require.NoError(t, w.handshake(roots, app.chain(next), next.key))
}

// loseKey does to a secret what a failed commit can on Juju 3.
func (w *world) loseKey(label string) {
	w.Helper()
	secrets := w.model.Secrets()
	i := slices.IndexFunc(secrets, func(s jujutest.SecretInfo) bool { return s.Label == label })
	require.GreaterOrEqual(w, i, 0)
	require.NoError(w, w.model.LoseSecretContent(secrets[i].URI))
}

func TestALostRevisionOfTheKeyIsNoticedAndNothingIsRemoved(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	root := w.root()
	w.loseKey("ca-key-1")
	record := w.fire("update-status")
	assert.Contains(t, w.status(), "blocked: the CA's key in the secret ca-key-1 is missing or damaged")
	assert.Empty(t, record.Writes)

	w.run("rotate-ca", nil)
	assert.False(t, root.Equal(w.root()))
	assert.Equal(t, []string{"ca-key-2"}, w.keys())
}

func TestASuccessorWhoseKeyIsLostNeverTakesOver(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	v := w.watch()
	w.run("rotate-ca", params{"delay": "1h"})
	w.loseKey("ca-key-2")
	w.wait(2 * time.Hour)
	assert.Equal(t, "3", v.top().Subject.SerialNumber)
	assert.Equal(t, []string{"ca-key-3"}, w.keys())
}

func TestALostKeyThatWasNeverUsedGivesUpItsLabel(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	v := w.watch()
	w.inHook(func(ctx context.Context, h *juju.Hook) error {
		_, err := h.AddSecret(ctx, juju.AppOwned, juju.SecretMetadata{Label: "ca-key-2"}, juju.SecretContent{"key": "of a failed commit"})
		return err
	})
	w.loseKey("ca-key-2")
	w.run("rotate-ca", params{"delay": "1h"})
	w.wait(2 * time.Hour)
	assert.Equal(t, "3", v.top().Subject.SerialNumber)
	assert.Equal(t, []string{"ca-key-3"}, w.keys())
}
