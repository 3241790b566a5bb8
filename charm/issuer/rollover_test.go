package issuer_test

import (
	"crypto/x509"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// A watch is two servers and a client that must connect after every hook. The
// slow server keeps each certificate until it expires, and the client takes
// half a minute to act on what send-ca-cert gives it.
type watch struct {
	app, client peer
	prompt      request
	slow        request
	slowChain   pki.Chain
	seen        []sighting
}

type sighting struct {
	at    time.Time
	roots []*x509.Certificate
}

func (w *world) watch() *watch {
	v := &watch{app: w.requirer("app"), client: w.client(), prompt: w.request("a.test"), slow: w.request("a.test")}
	v.app.ask(v.prompt, v.slow)
	v.slowChain = v.app.chain(v.slow)
	v.check()
	w.afterHook = v.check
	return v
}

func (v *watch) check() {
	w, now := v.app.world, v.app.controller.Now()
	v.seen = append(v.seen, sighting{now, v.client.trusted()})
	for len(v.seen) > 1 && now.Sub(v.seen[1].at) >= 30*time.Second {
		v.seen = v.seen[1:]
	}
	if _, notAfter := v.slowChain.Validity(); !now.Before(notAfter) {
		v.slowChain = v.app.chain(v.slow)
	}
	same := func(a, b []*x509.Certificate) bool { return pki.Chain(a).Equal(b) }
	for _, roots := range slices.CompactFunc([][]*x509.Certificate{v.seen[0].roots, v.client.trusted()}, same) {
		for key, chain := range map[*request]pki.Chain{&v.prompt: v.app.chain(v.prompt), &v.slow: v.slowChain} {
			// Renewal is the requirer's job, and these two never renew.
			if _, notAfter := chain.Validity(); now.Before(notAfter) {
				require.NoError(w, w.handshake(roots, chain, key.key), "at %s", now)
			}
		}
	}
}

func (v *watch) top() *x509.Certificate { return v.app.chain(v.prompt).Top() }

func TestRotateCAKeepsEveryHandshakeWorking(t *testing.T) {
	t.Parallel()
	w := newWorld(t, jujutest.Config{"certificate-validity": "1d"})
	v := w.watch()
	old := v.top()

	results := w.run("rotate-ca", nil)
	successor := w.parse(results["ca-certificate"].(string))[0]
	assert.Equal(t, "2030-01-01T00:01:00Z", results["signs-from"])
	assert.ElementsMatch(t, []*x509.Certificate{old, successor}, v.client.trusted())
	assert.True(t, old.Equal(w.root()))
	assert.True(t, old.Equal(v.top()))
	assert.Contains(t, w.status(), "a new CA takes over at 2030-01-01T00:01:00Z")

	w.wait(70 * time.Second)
	assert.True(t, successor.Equal(w.root()))
	assert.True(t, successor.Equal(v.top()))
	assert.True(t, successor.Equal(v.app.chain(v.slow).Top()))
	assert.Len(t, v.client.trusted(), 2)
	assert.Equal(t, []string{"ca-key-2"}, w.keys())

	w.wait(day)
	assert.Equal(t, []*x509.Certificate{successor}, v.client.trusted())
}

func TestTheCARollsOverBeforeItExpires(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]jujutest.ModelConfig{
		"by alarm":         {UpdateStatusInterval: time.Hour},
		"with alarms lost": {UpdateStatusInterval: 10 * time.Minute, LoseExpiry: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := deploy(t, 1, jujutest.Config{"root-ca-validity": "6h", "certificate-validity": "90d"})
			w.model.Configure(config)
			w.settle()
			v, roots := w.watch(), map[string]bool{}
			for range 26 {
				w.wait(30 * time.Minute)
				chain := v.app.chain(v.prompt)
				roots[chain.Top().SerialNumber.String()] = true
				require.Equal(t, chain.Top().NotAfter, chain.Leaf().NotAfter)
				require.Greater(t, chain.Leaf().NotAfter.Sub(w.controller.Now()), 45*time.Minute)
				require.LessOrEqual(t, len(v.client.trusted()), 2)
				require.LessOrEqual(t, len(w.keys()), 2)
			}
			assert.GreaterOrEqual(t, len(roots), 3)
		})
	}
}

func TestACAThatExpiredDuringAnOutageIsReplacedAtOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, jujutest.Config{"root-ca-validity": "1d"})
	app, client, r := w.requirer("app"), w.client(), w.request("a.test")
	app.ask(r)
	w.controller.Advance(2 * day)
	w.settle()
	require.Len(t, client.trusted(), 1)
	require.NoError(t, w.handshake(client.trusted(), app.chain(r), r.key))
}

func TestChangingTheCAsOptionsRollsItOver(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	v := w.watch()
	old := v.top()

	w.configure(jujutest.Config{"ca-common-name": "tpyo"})
	w.configure(jujutest.Config{"ca-common-name": nil})
	w.wait(2 * time.Minute)
	assert.Equal(t, []*x509.Certificate{old}, v.client.trusted(), "a change undone in time")

	w.configure(jujutest.Config{"ca-common-name": " 'Example CA' ", "root-ca-validity": "52w"})
	w.wait(2 * time.Minute)
	assert.Equal(t, "Example CA", v.top().Subject.CommonName)
	assert.Len(t, w.keys(), 1)
}

func TestRotateCAWaitsOnlyAsLongAsAskedOrNeeded(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	app, r := w.requirer("app"), w.request("a.test")
	app.ask(r)
	rotate := func(p params) *x509.Certificate { return w.parse(w.run("rotate-ca", p)["ca-certificate"].(string))[0] }

	assert.True(t, rotate(nil).Equal(app.chain(r).Top()), "nothing is on send-ca-cert")

	staged := rotate(params{"delay": "1w"})
	w.wait(day)
	assert.False(t, staged.Equal(app.chain(r).Top()))
	assert.True(t, staged.Equal(rotate(params{"delay": "0"})), "a second call brings the same successor forward")
	assert.True(t, staged.Equal(app.chain(r).Top()))

	client := w.client()
	assert.Len(t, client.trusted(), 3)
	fresh := rotate(params{"distrust-old": true})
	assert.Equal(t, []*x509.Certificate{fresh}, client.trusted())
	assert.True(t, fresh.Equal(app.chain(r).Top()))
}

func TestRotationSurvivesAHookThatStopsAnywhere(t *testing.T) {
	t.Parallel()
	faults := map[string]jujutest.Fault{}
	for n := range 4 {
		faults[fmt.Sprint("commit fails after step ", n)] = jujutest.FailCommitAfter(n)
	}
	for n := 1; n <= 30; n++ {
		faults[fmt.Sprint("call fails ", n)] = jujutest.FailCallAt(n, "connection is shut down")
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, nil)
			v := w.watch()
			old, leader := v.top(), w.issuer.Leader()

			// Each hook of the rotation meets the fault on its first try.
			_, _ = leader.Fire(t.Context(), jujutest.Action("rotate-ca", nil), fault)
			w.run("rotate-ca", nil)
			w.controller.Advance(2 * time.Minute)
			for range 3 {
				_, _ = leader.Step(t.Context(), fault)
				if leader.Info().Failure != nil {
					require.NoError(t, leader.Resolve(true))
					_, err := leader.Step(t.Context())
					require.NoError(t, err)
				}
			}
			w.wait(2 * time.Hour)

			assert.False(t, old.Equal(v.top()))
			assert.Equal(t, []string{"ca-key-2"}, w.keys())
			assert.Len(t, v.client.trusted(), 2)
			assert.Regexp(t, "^active", w.status())
		})
	}
}

func (w *world) importCA(content jujutest.SecretContent) {
	w.Helper()
	uri, err := w.model.AddSecret("ca", content)
	require.NoError(w, err)
	require.NoError(w, w.model.GrantSecret("ca", w.issuer))
	w.configure(jujutest.Config{"ca-secret-id": uri})
}

func (w *world) secretOf(ca pki.Pair) jujutest.SecretContent {
	return jujutest.SecretContent{"tls-crt": ca.Chain.PEM(), "tls-key": pkitest.KeyPEM(w, ca.Key)}
}

func TestMovingToAnImportedCAAndRenewingItKeepsEveryHandshakeWorking(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	v := w.watch()
	own := v.top()
	root := pkitest.Root(t, "corporate", pkitest.From(epoch(), 60*day))
	issuing := root.Intermediate(t, "issuing", always)

	w.importCA(w.secretOf(issuing.Pair))
	assert.Contains(t, w.status(), "waiting: sent a new root")
	w.wait(70 * time.Second)
	chain := v.app.chain(v.prompt)
	assert.True(t, issuing.Chain.Equal(chain[1:]))
	assert.Equal(t, epoch().Add(60*day), chain.Leaf().NotAfter, "no leaf outlives the root")
	assert.Equal(t, `active: signing with the imported CA "issuing"; 2 certificates issued`, w.status())
	assert.Contains(t, w.refused(w.issuer.Leader(), "rotate-ca", nil), "the CA is imported")

	renewed := pkitest.CA{Pair: pki.Pair{Key: root.Key}}.Certify(t, pkitest.CATemplate("corporate"), root.Key.Public(), always)
	issuing.Chain = pki.Chain{issuing.Chain.Leaf(), renewed.Top()}
	require.NoError(t, w.model.UpdateSecret("ca", w.secretOf(issuing.Pair)))
	w.wait(70 * time.Second)
	assert.True(t, renewed.Top().Equal(v.top()), "renewed on the same key")
	assert.Len(t, v.client.trusted(), 3)

	w.configure(jujutest.Config{"ca-secret-id": nil})
	assert.True(t, own.Equal(v.top()), "its own CA was kept")
}

func TestARotationInterruptedByAnImportStillGivesNotice(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	v := w.watch()
	successor := w.parse(w.run("rotate-ca", params{"delay": "5m"})["ca-certificate"].(string))[0]
	w.importCA(w.secretOf(pkitest.Root(t, "corporate", always).Pair))
	w.wait(10 * time.Minute)
	w.configure(jujutest.Config{"ca-secret-id": nil})
	w.wait(2 * time.Minute)
	assert.True(t, successor.Equal(v.top()))
}

func TestABadImportedCABlocksAndMakesNoOther(t *testing.T) {
	t.Parallel()
	w := deploy(t, 1, nil)
	good := pkitest.Root(t, "root", pkitest.From(epoch(), 10*day))
	uri, err := w.model.AddSecret("ca", w.secretOf(good.Pair))
	require.NoError(t, err)
	w.configure(jujutest.Config{"ca-secret-id": uri})
	assert.Contains(t, w.status(), "blocked: ca-secret-id: the secret is not granted or does not exist; run: juju grant-secret")

	require.NoError(t, w.model.GrantSecret("ca", w.issuer))
	w.fire("update-status")
	app, client, r := w.requirer("app"), w.client(), w.request("a.test")
	app.ask(r)
	before := app.chain(r)

	for want, ca := range map[string]pki.Pair{
		"is not a CA certificate":    good.Issue(t, always, "a.test"),
		"key of another certificate": {Key: pkitest.Key(t), Chain: good.Chain},
		"expired at":                 pkitest.Root(t, "root", pkitest.From(epoch().Add(-2*day), day)).Pair,
		"is not valid before":        pkitest.Root(t, "root", pkitest.From(epoch().Add(day), day)).Pair,
	} {
		require.NoError(t, w.model.UpdateSecret("ca", w.secretOf(ca)))
		w.settle()
		assert.Regexp(t, "^blocked: .*"+want, w.status())
		assert.True(t, before.Equal(app.chain(r)))
		assert.Equal(t, []*x509.Certificate(good.Chain), client.trusted())
	}
	assert.Empty(t, w.keys())

	require.NoError(t, w.model.UpdateSecret("ca", w.secretOf(good.Pair)))
	w.wait(8 * day)
	assert.Contains(t, w.status(), "it expires at 2030-01-11T00:00:00Z")

	w.configure(jujutest.Config{"cert-manager-issuer": "Issuer/ca"})
	assert.Contains(t, w.status(), "blocked: ca-secret-id and cert-manager-issuer are both set")
}
