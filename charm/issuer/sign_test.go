package issuer_test

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/wiretest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

func TestSignsWithItsOwnCAAndNoKubernetes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	app, r := w.requirer("app"), w.request("a.test", "192.0.2.1")
	app.ask(r)

	chain := app.chain(r)
	require.NoError(t, w.handshake([]*x509.Certificate{w.root()}, chain, r.key))
	assert.Equal(t, "a.test, 192.0.2.1", pki.CertificateNames(chain.Leaf()).String())
	assert.Equal(t, epoch().Add(90*day), chain.Leaf().NotAfter)
	assert.Equal(t, epoch().Add(3650*day), chain.Top().NotAfter)
	assert.Equal(t, pki.ECDSAP256, pki.KeyTypeOf(chain.Top().PublicKey))
	assert.Equal(t, `active: signing with its own CA "tls-issuer"; 1 certificate issued`, w.status())
	assert.Empty(t, w.cluster.Requests())
	assert.NotContains(t, fmt.Sprint(w.model.Info()), "PRIVATE KEY")
}

func TestBackDatesLittle(t *testing.T) {
	t.Parallel()
	for validity, want := range map[string]time.Duration{"90d": time.Minute, "40s": 4 * time.Second} {
		w := newWorld(t, jujutest.Config{"certificate-validity": validity})
		w.wait(time.Hour)
		app, r := w.requirer("app"), w.request("a.test")
		app.ask(r)
		assert.Equal(t, w.controller.Now().Add(-want), app.chain(r).Leaf().NotBefore)
	}
}

func TestSignsEveryPythonRequirersRequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t, jujutest.Config{"allow-ca-requests": true})
	for i, capture := range wiretest.Glob(t, "tls/requirer-*") {
		var requests []request
		if json.Unmarshal([]byte(capture.Databag["certificate_signing_requests"]), &requests) != nil {
			continue
		}
		app := w.requirer(fmt.Sprint("app", i))
		app.ask(requests...)
		for _, r := range requests {
			assert.Equal(t, r.CA, app.chain(r).Leaf().IsCA, capture.Name)
		}
		require.NoError(t, wiretest.Validate(t, "tls_certificates-lib3-provider", app.relation.AppData(w.issuer)))
	}
}

func TestServesUnitAndApplicationRequestsBesideAMalformedOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	key, err := pki.RSA2048.Generate()
	require.NoError(t, err)
	rsa := asRequest(pkitest.RequestFrom(t, key, x509.CertificateRequest{
		DNSNames:        []string{"a.test"},
		ExtraExtensions: []pkix.Extension{{Id: []int{1, 2, 3}, Critical: true, Value: []byte{5, 0}}},
	}), key)
	tampered := pkitest.Request(t, pkitest.Key(t), "a.test")
	tampered.Raw[len(tampered.Raw)-1] ^= 1
	app, ec, forged := w.requirer("app"), w.request("a.test"), asRequest(tampered, nil)
	encoded, err := json.Marshal([]request{rsa})
	require.NoError(t, err)
	require.NoError(t, app.relation.SetAppData(app.app, juju.Databag{"certificate_signing_requests": string(encoded)}))
	app.ask(request{CSR: "junk!"}, forged, ec)

	for _, r := range []request{rsa, ec} {
		require.NoError(t, w.handshake([]*x509.Certificate{w.root()}, app.chain(r), r.key))
	}
	assert.Contains(t, app.denial(forged).Message, "signature does not verify")
	assert.Contains(t, app.denial(request{CSR: "junk!"}).Message, "no PEM block")
	assert.Contains(t, w.status(), "2 certificates issued; 1 request refused (app: the request's signature")
	assert.Empty(t, w.fire("update-status").Writes)
}

func TestPolicy(t *testing.T) {
	t.Parallel()
	w := newWorld(t, jujutest.Config{"allowed-domains": " Example.com; .example.org,192.0.2.1,\r\n"})
	custom := func(commonName string, uris []*url.URL, names ...string) request {
		return asRequest(pkitest.RequestFrom(t, pkitest.Key(t),
			x509.CertificateRequest{Subject: pkix.Name{CommonName: commonName}, DNSNames: names, URIs: uris}), nil)
	}
	const allowed = tlscerts.DenialCode(0)
	cases := map[string]struct {
		request request
		want    tlscerts.DenialCode
	}{
		"the domain and all below it":  {w.request("example.com", "a.b.example.com", "*.example.com"), allowed},
		"below a wildcard":             {w.request("a.example.org", "*.example.org"), allowed},
		"a listed address":             {w.request("192.0.2.1"), allowed},
		"any case":                     {custom("", nil, "A.EXAMPLE.com."), allowed},
		"an application's name as CN":  {custom("shop", nil, "a.example.com"), allowed},
		"a wildcard's parent":          {w.request("example.org"), tlscerts.DomainNotAllowed},
		"the same ending":              {w.request("notexample.com"), tlscerts.DomainNotAllowed},
		"a wildcard over the domain":   {w.request("*.com"), tlscerts.DomainNotAllowed},
		"one bad name among good":      {w.request("example.com", "z.test"), tlscerts.DomainNotAllowed},
		"another host as CN":           {custom("z.test", nil, "example.com"), tlscerts.DomainNotAllowed},
		"a bare host as the only name": {custom("intranet", nil), tlscerts.DomainNotAllowed},
		"a partial wildcard as CN":     {custom("w*.z.test", nil), tlscerts.DomainNotAllowed},
		"a description as CN":          {custom("Example Inc.", nil, "example.com"), allowed},
		"another address":              {w.request("192.0.2.2"), tlscerts.IPNotAllowed},
		"a URI":                        {custom("", []*url.URL{{Scheme: "spiffe", Host: "z.test"}}, "example.com"), tlscerts.OtherDenial},
		"a CA":                         {w.request("example.com").forCA(), tlscerts.OtherDenial},
	}
	app := w.requirer("app")
	for name, c := range cases {
		app.ask(c.request)
		if answer := app.answer(c.request); c.want == allowed {
			assert.NotNil(t, answer.Chain, "%s: %v", name, answer.Denial)
		} else if assert.NotNil(t, answer.Denial, name) {
			assert.Equal(t, c.want, answer.Denial.Code, name)
		}
	}
	assert.JSONEq(t, `{"supports_ip_sans": true, "supports_wildcard_dns": true, "supports_subdomain": true, "provider_type": "ca",
		"supports_ca_certificates": false, "allowed_domains": ["example.org", "example.com"]}`, app.relation.AppData(w.issuer)["capabilities"])
}

func TestARefusedRequestIsSignedOnceThePolicyAllowsIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, jujutest.Config{"allowed-domains": "a.test"})
	app, r := w.requirer("app"), w.request("a.test").forCA()
	app.ask(r)
	assert.Contains(t, app.denial(r).Message, "allow-ca-requests")

	w.configure(jujutest.Config{"allow-ca-requests": true})
	assert.Nil(t, app.answer(r).Denial)
	assert.Equal(t, []string{"a.test"}, app.chain(r).Leaf().PermittedDNSDomains)
}

func TestBadConfigBlocksAndChangesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	app, r := w.requirer("app"), w.request("a.test")
	app.ask(r)
	before, root := app.relation.AppData(w.issuer), w.root()
	for _, c := range []struct{ option, value, want string }{
		{"certificate-validity", "90", "not a duration"},
		{"certificate-validity", "1s", "at least 10s"},
		{"root-ca-validity", "0", "at least 1m"},
		{"api-timeout", "0s", "more than 0"},
		{"ca-common-name", strings.Repeat("x", 65), "1 to 64 characters"},
		{"allowed-domains", "10.0.0.0/8", "is a network"},
		{"cert-manager-issuer", "letsencrypt", "must be Issuer/NAME"},
		{"cert-manager-issuer", "Issuer/a b", "the name"},
		{"cert-manager-issuer", "AWSPCAIssuer/a", "needs cert-manager-issuer-group"},
	} {
		w.configure(jujutest.Config{c.option: c.value})
		assert.Regexp(t, "^blocked: option "+c.option+": .*"+c.want, w.status())
		assert.Equal(t, before, app.relation.AppData(w.issuer))
		w.configure(jujutest.Config{c.option: nil})
	}
	assert.True(t, root.Equal(w.root()))
}

func TestAnExpiredCertificateIsSignedAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, jujutest.Config{"certificate-validity": "1d"})
	app, r := w.requirer("app"), w.request("a.test")
	app.ask(r)
	first := app.chain(r)
	w.wait(23 * time.Hour)
	assert.True(t, first.Equal(app.chain(r)))
	w.wait(3 * time.Hour)
	require.NoError(t, w.handshake(first[1:], app.chain(r), r.key))
}

func manyRequests(w *world, n int) []request {
	requests := make([]request, n)
	for i := range requests {
		requests[i] = w.request(fmt.Sprintf("n%d.test", i))
	}
	return requests
}

// signAll has the charm answer requests in one hook.
func signAll(app peer) jujutest.Record {
	record, err := app.issuer.Leader().Step(app.Context())
	require.NoError(app, err)
	return record
}

func TestToolCallsDoNotGrowWithRequests(t *testing.T) {
	t.Parallel()
	calls := func(n int) (signing, settled int) {
		w := newWorld(t, nil)
		app := w.requirer("app")
		app.write(manyRequests(w, n)...)
		signing = len(signAll(app).Calls)
		require.Contains(t, w.status(), fmt.Sprintf("%d certificates issued", n))
		w.settle()
		record := w.fire("update-status")
		assert.Empty(t, record.Writes)
		return signing, len(record.Calls)
	}
	signing10, settled10 := calls(10)
	signing1000, settled1000 := calls(1000)
	assert.Equal(t, signing10, signing1000)
	assert.Equal(t, settled10, settled1000)
	assert.LessOrEqual(t, settled10, 14)
}

func TestSettledHooksWriteNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.client()
	w.requirer("app").ask(w.request("a.test"), w.request("b.test").forCA())
	for _, hook := range []string{"update-status", "config-changed", "start", "leader-elected", "upgrade-charm"} {
		w.controller.Advance(time.Second)
		assert.Empty(t, w.fire(hook).Writes, hook)
	}
}

func BenchmarkSignInOneHook(b *testing.B) {
	for _, n := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			w := newWorld(b, nil)
			app, requests := w.requirer("app"), manyRequests(w, n)
			var calls int
			for b.Loop() {
				b.StopTimer()
				app.ask()
				app.write(requests...)
				b.StartTimer()
				calls = len(signAll(app).Calls)
			}
			require.Contains(b, w.status(), fmt.Sprintf("%d certificates issued", n))
			b.ReportMetric(float64(calls), "calls/op")
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*n), "µs/request")
		})
	}
}

func BenchmarkSettledHook(b *testing.B) {
	for _, n := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			w := newWorld(b, nil)
			w.requirer("app").ask(manyRequests(w, n)...)
			var calls int
			for b.Loop() {
				calls = len(w.fire("update-status").Calls)
			}
			b.ReportMetric(float64(calls), "calls/op")
		})
	}
}
