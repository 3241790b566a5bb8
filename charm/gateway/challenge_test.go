package gateway

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

const challengePath = "/.well-known/acme-challenge/token"

func (w *world) answerChallenges() link {
	return w.relate("lego", "acme-challenge", "requires: {link: ingress}").send(traefikRequest("lego"))
}

func TestChallengesAndNothingElseReachTheRequirer(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		w := newWorld(t, 1, settings{"gateway-kind": kind, "require-tls": true, "hosts": "api.example: api\n'*.tenant.example': tenants"})
		w.route("api")
		w.route("tenants")
		lego := w.answerChallenges()
		expect := func(otherwise string) {
			t.Helper()
			assert.Equal(t, "http://shop.example/.well-known/acme-challenge/", lego.url())
			for _, host := range []string{"shop.example", "api.example", "a.tenant.example"} {
				assert.Equal(t, "lego", w.visit("http://"+host+challengePath), host)
				assert.NotEqual(t, "lego", w.visit("https://"+host+challengePath), host)
			}
			assert.Equal(t, otherwise, w.visit("http://api.example/.well-known/other"))
		}
		expect("redirect")
		provider := w.provider("ca").signAll()
		expect("redirect")
		w.configure(settings{"redirect-http": false})
		expect("not found")
		assert.Contains(t, w.status(), "active")

		w.writes()
		w.fire("update-status", jujutest.OnCall(func(_ int, call juju.Call) error {
			if call.Tool == "relation-get" && strings.Contains(strings.Join(call.Args, " "), "acme-challenge") {
				return &juju.ToolError{Tool: call.Tool, Code: 1, Message: "connection is shut down"}
			}
			return nil
		}))
		assert.Empty(t, w.writes())

		w.configure(settings{"require-tls": false})
		provider.remove()
		expect("api")
		lego.remove()
		assert.Equal(t, "api", w.visit("http://api.example"+challengePath))
	})
}

func TestChallengesAreNotAuthenticatedNorServedByAClosedGateway(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"require-auth": true})
	lego := w.answerChallenges()
	assert.Equal(t, "not found", w.visit("http://shop.example"+challengePath))
	assert.Empty(t, lego.url())

	w.requirer("keeper", "ingress-auth").send(authRequest())
	route := lego.routeRef(virtualServiceKind, namespace, "gateway-tls-lego")
	name := `"name":"kubeflow.` + route.Name + `.0"`
	assert.Contains(t, w.spec(route), name)
	assert.Regexp(t, name+`.*ExtAuthzPerRoute","disabled":true`, w.spec(filterRef))
	lego.remove()
	assert.NotContains(t, w.spec(filterRef), "disabled")
}

func TestASolversRouteIsAdmittedAndItsNeighboursAreNoticed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"gateway-kind": "gateway-api", "require-tls": true})
	w.secure()
	put := func(in, name, host, path string) {
		spec := fmt.Sprintf(`{"parentRefs": [{"name": "istio-gateway", "namespace": "kubeflow"}], "hostnames": [%q],
			"rules": [{"matches": [{"path": {"type": "Exact", "value": %q}}], "backendRefs": [{"name": %q}]}]}`, host, path, name)
		w.cluster.Put(httpRouteKind.Ref(in, name), json.RawMessage(`{"metadata": {"labels": {"acme.cert-manager.io/http01-solver": "true"}}}`))
		w.cluster.Put(httpRouteKind.Ref(in, name), inventory.WithSpec(json.RawMessage(spec)))
		w.fire("update-status")
	}
	put(namespace, "near", "a.example", challengePath)
	put("pki", "far", "b.example", challengePath)
	assert.Contains(t, w.status(), "active")
	assert.Equal(t, "near", w.visit("http://a.example"+challengePath))
	assert.Equal(t, "far", w.visit("http://b.example"+challengePath))
	w.configure(settings{"redirect-http": false})
	assert.Equal(t, "far", w.visit("http://b.example"+challengePath))

	put("pki", "leak", "c.example", "/admin")
	assert.Contains(t, w.status(), "blocked: ACME challenges are not routed to its namespace because HTTPRoute pki/leak would serve plain text")
	assert.Equal(t, "not found", w.visit("http://c.example/admin"))
	assert.Equal(t, "near", w.visit("http://a.example"+challengePath))

	w.configure(settings{"redirect-http": true, "require-tls": false})
	assert.Contains(t, w.status(), "HTTPRoute pki/leak is served over plain HTTP too")
	w.cluster.Delete(httpRouteKind.Ref("pki", "far"))
	w.fire("update-status")
	assert.Equal(t, "redirect", w.visit("http://c.example/admin"))
}
