package gateway

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

func TestAnInvalidRequestCostsASubdomainItsRouteButNotItsKey(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		w := newWorld(t, 1, settings{"gateway-kind": kind, "csr-domain-name": "apps.example", "routing-mode": "subdomain"})
		web := w.route("web")
		w.provider("ca").signAll()
		secret := hostSecretRef("shop-web.apps.example")
		leaf := w.leafIn(secret)
		invalid := traefikRequest("web")
		invalid["port"] = `"eighty"`

		web.send(invalid)
		require.Contains(t, w.look(), "blocked: no route for web")
		assert.Equal(t, "not found", w.visit("https://shop-web.apps.example/"))
		assert.Empty(t, web.url())
		w.requireAsAfterAWholeHook()

		w.configure(settings{"require-auth": true}) // closed, Istio's kind has no Gateway to record the host
		w.configure(settings{"require-auth": false})

		web.send(traefikRequest("web"))
		assert.Equal(t, leaf, w.leafIn(secret))
		assert.Equal(t, "web", w.visit("https://shop-web.apps.example/"))

		web.send(invalid).remove()
		assert.False(t, w.exists(secret))
		assert.Equal(t, 1, w.keys())
	})
}

func TestAnInvalidRequestKeepsNoSubdomainOnceHostsNamesItsApplication(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"csr-domain-name": "apps.example", "routing-mode": "subdomain"})
	web := w.route("web")
	w.provider("ca").signAll()
	invalid := traefikRequest("web")
	invalid["port"] = `"eighty"`
	web.send(invalid)
	require.True(t, w.exists(hostSecretRef("shop-web.apps.example")))

	w.configure(settings{"hosts": "web.example: web"})
	assert.False(t, w.exists(hostSecretRef("shop-web.apps.example")))
}

func TestAURLStandsWhileItsHostsEarlierGatewayServes(t *testing.T) {
	t.Parallel()
	s := newSites(t, "istio", 1)
	s.corporate.remove()
	s.failFor(istioGatewayKind.Ref(namespace, "istio-gateway"+model.HostSuffix("api.example")), kubetest.Refused, http.MethodPatch)
	s.provider("corporate").signAll()
	require.Contains(t, s.status(), "Kubernetes refused to write")
	assert.Equal(t, "api", s.visit("http://api.example/"))
	assert.Equal(t, "http://api.example/", s.api.url())

	s.failAPI(kubetest.None)
	s.look()
	assert.Equal(t, "https://api.example/", s.api.url())
}

func TestAHostnameThatGetsAWildcardsCertificateIsNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"csr-domain-name": "", "external-hostname": "apps.eu.example.com", "hosts": "'*.example.com': tenants"})
	w.route("tenants")
	web := w.route("web")
	provider := w.provider("ca").signAll()
	require.Equal(t, "bad certificate", w.visit(web.url()))
	assert.Equal(t, "blocked: apps.eu.example.com gets the certificate of *.example.com, which does not cover it; "+
		"set external-hostname to a name outside that wildcard", w.status())

	for _, name := range []string{"apps.example.com", "apps.example.net"} {
		w.configure(settings{"external-hostname": name})
		provider.signAll()
		assert.Equal(t, "web", w.visit(web.url()))
		assert.Regexp(t, "^active", w.status())
	}
}
