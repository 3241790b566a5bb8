package issuer_test

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/acmetest"
	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

func TestACMECertifiesTheRequirersOwnKeyAndThenRests(t *testing.T) {
	t.Parallel()
	a := newACME(t, 1, acmetest.Options{}, jujutest.Config{"acme-email": "Ops <ops@example.test>"})
	one, two := a.request("a.test"), a.request("b.test", "www.b.test")
	a.obtain(one, two)
	a.verify(one, "a.test")
	a.verify(two, "www.b.test")
	assert.Regexp(t, `^active: signing through the ACME server 127.0.0.1:\d+; 2 certificates issued$`, a.status())
	assert.Equal(t, []string{"acme-key-1"}, a.keys())
	assert.Empty(t, a.cluster.Requests(), "one unit needs no Kubernetes")
	assert.NotContains(t, a.peers().AppData(a.issuer)["state"], "PRIVATE")

	calls := len(a.seen(called))
	for _, hook := range []string{"update-status", "config-changed", "start", "leader-elected", "upgrade-charm"} {
		assert.Empty(t, a.fire(hook).Writes, hook)
	}
	assert.Len(t, a.seen(called), calls)
	_, err := http.Get("http://" + a.port.Address()) //nolint:bodyclose // there is no response
	require.Error(t, err, "nothing listens between hooks")

	a.configure(jujutest.Config{"acme-server": nil})
	a.wait(day)
	assert.Len(t, a.seen(called), calls, "no server is named")
	assert.Empty(t, a.issuer.Leader().Info().Ports)
}

func TestACMEAnswersWithThreeUnitsWhicheverLeads(t *testing.T) {
	t.Parallel()
	a := newACME(t, 3, acmetest.Options{}, nil)
	for i, unit := range a.issuer.Units() {
		require.NoError(t, a.issuer.SetLeader(unit))
		host := fmt.Sprintf("n%d.test", i)
		r := a.request(host)
		a.obtain(r)
		a.verify(r, host)
		assert.NotEmpty(t, a.gateway.relation.UnitData(unit)["host"])
	}
	require.NoError(t, a.issuer.Scale(1))
	a.wait(2 * time.Hour)
	assert.Empty(t, a.cluster.Refs())
	r := a.request("a.test")
	a.obtain(r)
	a.verify(r, "a.test")
	assert.Empty(t, a.seen(failed))
	assert.Len(t, a.seen(registered), 1)

	require.NoError(t, a.issuer.Scale(2))
	a.wait(time.Minute)
	require.Len(t, a.cluster.Refs(), 1)
	a.issuer.Remove()
	a.settle()
	assert.Empty(t, a.cluster.Refs())
}

func TestACMEWithSeveralUnitsAsksForTrustAndRisksNoValidation(t *testing.T) {
	t.Parallel()
	a := startACME(t, 2, acmetest.Options{}, nil)
	a.cluster.Intercept = func(kubetest.Request) kubetest.Fault { return kubetest.Forbidden }
	a.app = a.requirer("app")
	a.relateGateway()
	r := a.request("a.test")
	a.obtain(r)
	assert.Regexp(t, "^blocked: .*juju trust", a.status())
	assert.Empty(t, a.seen(ordered))

	a.cluster.Intercept = nil
	a.wait(2 * time.Hour)
	a.verify(r, "a.test")
}

func TestACMEPlacesNoOrderUntilChallengesAreRouted(t *testing.T) {
	t.Parallel()
	a := startACME(t, 1, acmetest.Options{}, nil)
	a.wait(time.Minute)
	assert.Contains(t, a.status(), "blocked: the CA has no way to reach the issuer with its challenges; integrate tls-issuer:acme-challenge with gateway-tls:acme-challenge")
	a.app = a.requirer("app")
	r := a.request("a.test")
	a.obtain(r)
	assert.Contains(t, a.app.denial(r).Message, "integrate tls-issuer:acme-challenge")

	a.gateway = a.play("gateway", "provides: {it: ingress}")
	a.wait(time.Hour)
	assert.Equal(t, "waiting: waiting for gateway to route the CA's challenges; on gateway-tls, use the endpoint acme-challenge", a.status())
	assert.Empty(t, a.seen(ordered))

	require.NoError(t, a.gateway.relation.SetAppData(a.gateway.app, juju.Databag{"ingress": `{"url": "http://a.test/"}`}))
	a.wait(time.Minute)
	a.verify(r, "a.test")
}

func TestACMERefusesWhatHTTP01CannotProve(t *testing.T) {
	t.Parallel()
	a := newACME(t, 1, acmetest.Options{Blocked: []string{"bank.test"}}, jujutest.Config{"allow-ca-requests": true})
	key := pkitest.Key(t)
	uri := asRequest(pkitest.RequestFrom(t, key, x509.CertificateRequest{DNSNames: []string{"a.test"}, URIs: []*url.URL{{Scheme: "spiffe", Host: "a.test"}}}), key)
	wildcard, ca, blocked := a.request("a.test", "*.a.test"), a.request("a.test").forCA(), a.request("bank.test")
	a.obtain(wildcard, ca, uri, blocked)
	assert.Equal(t, tlscerts.WildcardNotAllowed, a.app.denial(wildcard).Code)
	assert.Regexp(t, `^\*.a.test needs a DNS-01 challenge.*cert-manager-issuer`, a.app.denial(wildcard).Message)
	assert.Contains(t, a.app.denial(ca).Message, "issues no CA certificates")
	assert.Contains(t, a.app.denial(uri).Message, "DNS names and IP addresses")
	assert.Contains(t, a.app.denial(blocked).Message, "forbidden by policy", "the CA's own words")
	assert.Empty(t, a.seen(ordered))
	assert.Contains(t, a.app.relation.AppData(a.issuer)["capabilities"], `"supports_wildcard_dns":false`)
}

func TestACMEProfilesAndAddresses(t *testing.T) {
	t.Parallel()
	profiles := map[string]time.Duration{"classic": 90 * day, "shortlived": 160 * time.Hour}
	a := newACME(t, 1, acmetest.Options{Profiles: profiles}, jujutest.Config{"acme-profile": "short"})
	assert.Regexp(t, `^blocked: .*it has no profile "short" \(it has classic, shortlived\); correct acme-profile`, a.status())
	r := a.request("127.0.0.1")
	a.obtain(r)
	for _, name := range []string{"shortlived", "classic"} {
		a.configure(jujutest.Config{"acme-profile": name})
		a.wait(time.Minute)
		leaf := a.verify(r, "127.0.0.1")
		assert.InDelta(t, profiles[name].Hours(), leaf.NotAfter.Sub(leaf.NotBefore).Hours(), 1)
	}
}

func TestACMEExternalAccountBinding(t *testing.T) {
	t.Parallel()
	const key = "zWNDZM6eQGHWpSRTPal5eIUYFTu7EajVIoguysqZ9wG44nMEtx3MUAsUDkMTQ-_W"
	a := newACME(t, 1, acmetest.Options{EAB: map[string]string{"kid-1": key, "kid-2": key}}, nil)
	assert.Regexp(t, "^blocked: .*it requires an external account; set acme-eab-secret-id", a.status())
	uri, err := a.model.AddSecret("eab", jujutest.SecretContent{"eab-kid": "kid-1"})
	require.NoError(t, err)
	a.configure(jujutest.Config{"acme-eab-secret-id": uri})
	assert.Contains(t, a.status(), "juju grant-secret")
	require.NoError(t, a.model.GrantSecret("eab", a.issuer))
	a.fire("update-status")
	assert.Contains(t, a.status(), "needs the keys eab-kid and eab-hmac")

	bind := func(kid, hmac string) {
		require.NoError(t, a.model.UpdateSecret("eab", jujutest.SecretContent{"eab-kid": kid, "eab-hmac": hmac}))
		a.wait(time.Minute)
	}
	bind("kid-1", "not base64!")
	assert.Contains(t, a.status(), "eab-hmac is not base64")
	bind("kid-1", strings.ToUpper(key))
	assert.Regexp(t, "^blocked: cannot use the ACME server .*: external account binding JWS verification error", a.status())
	bind(" kid-1\n", strings.NewReplacer("-", "+", "_", "/").Replace(key)+"\r\n")
	r := a.request("a.test")
	a.obtain(r)
	a.verify(r, "a.test")
	assert.NotContains(t, a.peers().AppData(a.issuer)["state"], key[:20])

	bind("kid-l", key)
	assert.Regexp(t, "^blocked: cannot use the ACME server", a.status())
	bind("kid-1", key)
	assert.Regexp(t, "^active", a.status())
	assert.Len(t, a.seen(registered), 1, "a typo does not cost the account, whose binding a CA may take only once")

	bind("kid-2", key)
	assert.Len(t, a.seen(registered), 2, "another binding needs another account")
	assert.Equal(t, []string{"acme-key-2"}, a.keys())
	next := a.request("b.test")
	a.obtain(r, next)
	a.verify(next, "b.test")
	assert.Regexp(t, "^active", a.status())
}

func TestACMEOptionsAreCheckedBeforeAnyCall(t *testing.T) {
	t.Parallel()
	a := newACME(t, 1, acmetest.Options{}, nil)
	calls := len(a.seen(called))
	good := jujutest.Config{"acme-server": a.ca.Directory, "acme-ca-certificates": a.ca.ServerRoot, "acme-challenge-port": a.port.Number}
	for _, c := range []struct {
		option string
		value  any
		want   string
	}{
		{"acme-server", strings.Replace(a.ca.Directory, "https", "http", 1), "option acme-server: .*https:// URL"},
		{"acme-email", "a@b.test, c@d.test", "option acme-email: .*one mail address"},
		{"acme-ca-certificates", "root.pem", "option acme-ca-certificates: "},
		{"acme-challenge-port", 0, "option acme-challenge-port: port 0"},
		{"cert-manager-issuer", "Issuer/ca", "cert-manager-issuer and acme-server are both set"},
	} {
		a.configure(jujutest.Config{c.option: c.value})
		assert.Regexp(t, "^blocked: "+c.want, a.status())
		a.configure(jujutest.Config{c.option: good[c.option]})
	}
	assert.Len(t, a.seen(called), calls)
}

func TestWhatIsWrongWithTheACMEServerIsNamed(t *testing.T) {
	t.Parallel()
	a := newACME(t, 1, acmetest.Options{}, nil)
	a.configure(jujutest.Config{"acme-ca-certificates": nil})
	assert.Regexp(t, "^waiting: .*from an unknown CA; put that root in acme-ca-certificates", a.status())

	page := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	for want, handler := range map[string]http.HandlerFunc{
		"^blocked: .*it answered 404 Not Found; check that acme-server is the URL of a directory": page(404, "null"),
		"^blocked: .*its answer is not ACME; check that":                                          page(200, strings.Repeat("<html>", 1<<20)),
		"^waiting: .*it answered 502 Bad Gateway; trying again at":                                page(502, "<html>"),
	} {
		a.answerAt("/", handler)
		a.configure(jujutest.Config{"acme-ca-certificates": a.ca.ServerRoot, "acme-email": "ops@example.test"})
		a.run("retry-requests", nil)
		assert.Regexp(t, want, a.status())
	}

	a.answerAt("/", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	a.configure(jujutest.Config{"api-timeout": "1s"})
	assert.Regexp(t, "^waiting: .*no answer within api-timeout", a.status())
}

func TestALostACMEAccountIsReplacedUnaided(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*acmeWorld){
		"the secret is removed": func(a *acmeWorld) {
			a.inHook(func(ctx context.Context, h *juju.Hook) error {
				return h.RemoveSecret(ctx, juju.SecretLabel("acme-key-1"))
			})
		},
		"its revision is lost": func(a *acmeWorld) { a.loseKey("acme-key-1") },
		"the CA has forgotten it": func(a *acmeWorld) {
			a.answerAt(acmetest.NewOrderPath, func(w http.ResponseWriter, r *http.Request) {
				a.answerAt("", nil)
				problem(400, "accountDoesNotExist", "no such account", "")(w, r)
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newACME(t, 1, acmetest.Options{}, nil)
			old, next := a.request("a.test"), a.request("a.test")
			a.obtain(old)
			lose(a)
			a.obtain(old, next)
			a.verify(next, "a.test")
			assert.Len(t, a.keys(), 1)
		})
	}
}

func TestRevokingTellsTheACMEServer(t *testing.T) {
	t.Parallel()
	a := newACME(t, 1, acmetest.Options{}, nil)
	r := a.request("a.test")
	a.obtain(r)
	leaf := a.verify(r, "a.test")
	serial := params{"serial": leaf.SerialNumber.Text(16), "reissue": true}

	a.answerAt("/revoke-cert", problem(500, "serverInternal", "come back later", ""))
	assert.Contains(t, a.refused(a.issuer.Leader(), "revoke-certificate", serial), "nothing was changed: come back later")
	assert.True(t, leaf.Equal(a.verify(r, "a.test")))

	a.answerAt("", nil)
	a.run("revoke-certificate", serial)
	a.wait(time.Minute)
	assert.True(t, a.ca.Revoked(leaf))
	assert.False(t, leaf.Equal(a.verify(r, "a.test")))
}

func TestRevokingTellsTheACMEServerAfterTheOptionsHaveChanged(t *testing.T) {
	t.Parallel()
	a := newACME(t, 1, acmetest.Options{}, nil)
	r := a.request("a.test")
	a.obtain(r)
	leaf := a.verify(r, "a.test")
	serial := params{"serial": leaf.SerialNumber.Text(16)}

	a.configure(jujutest.Config{"acme-server": a.ca.Directory + "s"})
	assert.Regexp(t, "nothing was changed: .*set acme-server to that one", a.refused(a.issuer.Leader(), "revoke-certificate", serial))
	a.client() // so that the certificate stays until this client knows the charm's own CA
	a.configure(jujutest.Config{"acme-server": ""})
	assert.Contains(t, a.refused(a.issuer.Leader(), "revoke-certificate", serial), "nothing was changed: acme-server is no longer set")
	require.False(t, a.ca.Revoked(leaf))

	a.answerAt(acmetest.NewOrderPath, problem(500, "serverInternal", "come back later", ""))
	a.configure(jujutest.Config{"acme-server": a.ca.Directory, "acme-profile": "classic"})
	a.run("revoke-certificate", serial)
	assert.True(t, a.ca.Revoked(leaf))
}

func TestMovingToACMEKeepsTheOldCertificateUntilClientsKnowTheNewCA(t *testing.T) {
	t.Parallel()
	a := newACME(t, 1, acmetest.Options{}, jujutest.Config{"acme-server": ""})
	client, r := a.client(), a.request("a.test")
	a.obtain(r)
	a.afterHook = func() { assert.Contains(t, pemOf(client.trusted()), pemOf(a.app.chain(r)[1:])[0]) }
	a.configure(jujutest.Config{"acme-server": a.ca.Directory})
	a.wait(30 * time.Second)
	assert.Contains(t, a.status(), "waiting: sent a new root")
	a.wait(time.Minute)
	a.verify(r, "a.test")
	assert.Len(t, a.seen(ordered), 1)
}
