package issuer_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func TestACertificateThatTheNextCARefusesStaysUntilItExpires(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*bridged){
		"a tighter policy and a rotation": func(b *bridged) {
			b.configure(jujutest.Config{"allowed-domains": "b.test"})
			b.run("rotate-ca", nil)
		},
		"a tighter policy and cert-manager": func(b *bridged) {
			b.configure(jujutest.Config{"allowed-domains": "b.test", "cert-manager-issuer": "Issuer/ca"})
		},
		"an imported CA with name constraints": func(b *bridged) {
			key, template := pkitest.Key(b), pkitest.CATemplate("corporate")
			template.PermittedDNSDomains = []string{"b.test"}
			chain := pkitest.CA{Pair: pki.Pair{Key: key}}.Certify(b, template, key.Public(), always)
			b.importCA(b.secretOf(pki.Pair{Key: key, Chain: chain}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBridged(t, 1)
			b.configure(jujutest.Config{"cert-manager-issuer": nil, "certificate-validity": "1d"})
			client, r := b.client(), b.request("a.test")
			b.app.ask(r)

			change(b)
			b.wait(2 * time.Hour)
			require.NoError(t, b.handshake(client.trusted(), b.app.chain(r), r.key))
			assert.Regexp(t, `1 certificate cannot be issued again \(app: .*a\.test`, b.status())
			assert.Empty(t, b.fire("update-status").Writes)

			b.wait(day)
			assert.Contains(t, b.app.denial(r).Message, "a.test")
		})
	}
}

func TestDistrustingARootWithdrawsWhatItsSuccessorRefuses(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	app, r := w.requirer("app"), w.request("a.test")
	app.ask(r)
	w.configure(jujutest.Config{"allowed-domains": "b.test"})
	w.run("rotate-ca", params{"distrust-old": true})
	assert.Contains(t, app.denial(r).Message, "allowed-domains")
}

func TestALongDelayEndsWellBeforeTheOldRootDoes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, jujutest.Config{"root-ca-validity": "1d"})
	v := w.watch()
	w.wait(4 * time.Hour)
	assert.Equal(t, "2030-01-01T14:00:00Z", w.run("rotate-ca", params{"delay": "1w"})["signs-from"])
	for range 24 {
		w.wait(time.Hour)
		require.Greater(t, v.app.chain(v.prompt).Leaf().NotAfter.Sub(w.controller.Now()), 4*time.Hour)
	}
}

// cert-manager's CA issuer signs past its own expiry, and Python requirers
// renew by the leaf's dates alone.
func TestACertificateIsOrderedAgainBeforeItsIssuerExpires(t *testing.T) {
	t.Parallel()
	short := pkitest.From(epoch(), 4*day)
	for name, ca := range map[string]pkitest.CA{
		"the root":        pkitest.Root(t, "root", short).Intermediate(t, "issuing", always),
		"an intermediate": pkitest.Root(t, "root", always).Intermediate(t, "issuing", short),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBridged(t, 1)
			b.model.Configure(jujutest.ModelConfig{UpdateStatusInterval: 30 * day})
			renewed, client, r := b.ca, b.client(), b.request("a.test")
			b.ca = ca
			b.app.ask(r)
			b.ca = renewed
			for range 10 {
				b.wait(12 * time.Hour)
				require.NoError(t, b.handshake(client.trusted(), b.app.chain(r), r.key))
			}
			b.requireGaps(3 * day)
			b.only()
		})
	}
}

func TestAnIssuerThatIsLeftToExpireIsAskedSparinglyAndNamed(t *testing.T) {
	t.Parallel()
	b := newBridged(t, 1)
	b.ca = pkitest.Root(t, "root", always).Intermediate(t, "issuing", pkitest.From(epoch(), day))
	b.app.ask(b.request("a.test"))
	b.wait(day + time.Hour)
	assert.Regexp(t, "^blocked: .* expired at 2030-01-02T00:00:00Z", b.status())
	assert.LessOrEqual(t, len(b.created), 10)
	for i := 1; i < len(b.created); i++ {
		assert.GreaterOrEqual(t, b.created[i].Sub(b.created[i-1]), 5*time.Minute)
	}
}

func TestAnExpiredCertificateIsNotCountedAsIssued(t *testing.T) {
	t.Parallel()
	b := newBridged(t, 1)
	b.app.ask(b.request("a.test"))
	b.controller.Advance(91 * day)
	b.settle()
	assert.Contains(t, b.status(), "0 certificates issued; 1 expired")
	assert.Len(t, b.created, 1)
}
