package gateway

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/internal/testing/wiretest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

func traefikRequest(name string) juju.Databag {
	return juju.Databag{"model": `"shop"`, "name": `"` + name + `"`, "port": "8080", "strip-prefix": "true"}
}

func (w *world) route(name string) link {
	return w.requirer(name, "ingress").send(traefikRequest(name))
}

func (l link) routeRef(kind kube.Kind, namespace, prefix string) kube.Ref {
	return kind.Ref(namespace, fmt.Sprintf("%s-%d", prefix, l.ID()))
}

func TestOurVirtualServiceRoutesAsIstioPilotsDoes(t *testing.T) {
	t.Parallel()
	for capture, service := range map[string]string{"ingress/sdi-requirer-v1": "jupyter-ui", "ingress/sdi-requirer-v2": "minio"} {
		recorded := wiretest.Load(t, capture)
		var rendered inventory.Specified[json.RawMessage]
		require.NoError(t, json.Unmarshal(recorded.Rendered[0], &rendered))
		w := newWorld(t, 1, nil)
		app := w.requirer("app", "ingress").send(recorded.Databag)
		// Without the first match, istio-pilot's sends /jupyter/api to //api.
		want := regexp.MustCompile(`"match":\s*\[\s*\{\s*"uri":\s*\{\s*"prefix":\s*"/jupyter"`).
			ReplaceAllString(string(rendered.Spec), `"match": [{"uri": {"prefix": "/jupyter/"}}, {"uri": {"prefix": "/jupyter"`)
		assert.JSONEq(t, want, w.spec(app.routeRef(virtualServiceKind, namespace, "gateway-tls-"+service)))
	}
}

func TestAStrippedPrefixMatchesWholeSegments(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	assert.JSONEq(t, `{"gateways": ["kubeflow/istio-gateway"], "hosts": ["*"], "http": [{
		"match": [{"uri": {"exact": "/shop-web"}}, {"uri": {"prefix": "/shop-web/"}}], "rewrite": {"uri": "/"},
		"route": [{"destination": {"host": "web.shop.svc.cluster.local", "port": {"number": 8080}}}]}]}`,
		w.spec(w.route("web").routeRef(virtualServiceKind, namespace, "gateway-tls-web")))
}

func TestTheURLAndListenerFollowTLS(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"gateway-kind": "gateway-api", "csr-domain-name": "*.shop.example shop.example", "https-port": 8443})
	web := w.route("web")
	ref := web.routeRef(httpRouteKind, "shop", "kubeflow-gateway-tls-web")
	check := func(url, listener string) {
		t.Helper()
		assert.JSONEq(t, `{"url": "`+url+`"}`, web.received()["ingress"])
		assert.Equal(t, 1, strings.Count(w.spec(ref), "sectionName"))
		assert.Contains(t, w.spec(ref), `"sectionName":"`+listener+`"`)
	}
	check("http://shop.example/shop-web", "http")
	provider := w.secure()
	check("https://shop.example:8443/shop-web", "https")
	w.configure(settings{"csr-domain-name": "new.example"})
	check("https://shop.example:8443/shop-web", "https")
	provider.sign()
	check("https://new.example:8443/shop-web", "https")
	provider.remove()
	check("http://new.example/shop-web", "http")

	w.configure(settings{"require-tls": true})
	assert.False(t, w.exists(ref))
	assert.Empty(t, web.received()["ingress"])
}

func TestTheURLWaitsForAnAddress(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"csr-domain-name": ""})
	w.putService(serviceRef)
	web, info := w.route("web"), w.requirer("kserve", "istio-gateway-info")
	assert.Empty(t, web.received()["ingress"])
	assert.Equal(t, "false", info.received()["gateway_up"])

	w.putService(serviceRef, corev1.LoadBalancerIngress{IP: "2001:db8::1"})
	w.jump(time.Minute)
	assert.JSONEq(t, `{"url": "http://[2001:db8::1]/shop-web"}`, web.received()["ingress"])
	assert.Equal(t, juju.Databag{"gateway_name": "istio-gateway", "gateway_namespace": namespace, "gateway_up": "true"}, info.received())
}

func TestOneBadRelationStallsNoOther(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	first := w.route("web")
	w.requirer("silent", "ingress")
	w.requirer("broken", "ingress").send(traefikRequest("a/b"))
	twin := w.requirer("twin", "ingress").send(traefikRequest("web"))
	w.cluster.Intercept = func(r kubetest.Request) kubetest.Fault {
		if r.IsWrite() && strings.Contains(r.Name, "refused") {
			return kubetest.Forbidden
		}
		return kubetest.None
	}
	refused, last := w.route("refused"), w.route("last")

	assert.Regexp(t, `^blocked: no route for broken \(ingress:\d+\): .*; no route for twin .*web already has the prefix /shop-web.*; no route for refused`, w.status())
	assert.Len(t, w.names(), 3)
	assert.NotEmpty(t, last.received()["ingress"])
	assert.Empty(t, twin.received()["ingress"]+refused.received()["ingress"])
	first.remove()
	assert.NotEmpty(t, twin.received()["ingress"])
}

func TestARouteThatCannotBeReadStays(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	web := w.route("web")
	w.writes()
	for _, tool := range []string{"relation-get", "relation-list", "relation-ids"} {
		w.fire("update-status", jujutest.OnCall(func(_ int, call juju.Call) error {
			if args := strings.Join(call.Args, " "); call.Tool == tool && strings.Contains(args, "ingress") && !strings.Contains(args, "auth") {
				return &juju.ToolError{Tool: tool, Code: 1, Message: "connection is shut down"}
			}
			return nil
		}))
		assert.Contains(t, w.status(), "waiting: cannot read")
		assert.Empty(t, w.writes(), tool)
		assert.NotEmpty(t, web.received()["ingress"])
	}
}

func TestTwoHundredRoutesCostNoMoreRequestsThanTwo(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"istio", "gateway-api"} {
		var requests []int
		for _, count := range []int{2, 200} {
			cluster := kubetest.New(allKinds()...)
			state := jujutest.State{Leader: true, Config: settings{"gateway-kind": kind, "csr-domain-name": "shop.example"}}
			for i := range count {
				name := fmt.Sprint("app", i)
				state.Relations = append(state.Relations, jujutest.RelationState{ID: i, Endpoint: ingressEndpoint, RemoteApp: name, RemoteAppData: traefikRequest(name)})
			}
			first, err := loadCharm(t, cluster).Run(t.Context(), state, jujutest.Hook("config-changed"))
			require.NoError(t, err)
			require.Len(t, cluster.Refs(), count+1)

			cluster.Requests()
			settled, err := loadCharm(t, cluster).Run(t.Context(), first.State, jujutest.Hook("update-status"))
			require.NoError(t, err)
			assert.Empty(t, settled.Record.Writes)
			made := cluster.Requests()
			for _, request := range made {
				assert.False(t, request.IsWrite())
			}
			requests = append(requests, len(made))
		}
		assert.Equal(t, requests[0], requests[1])
	}
}

func TestSomeoneElsesRouteCannotDefeatRequireTLS(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"gateway-kind": "gateway-api", "require-tls": true})
	w.secure()
	put := func(parent string) {
		w.cluster.Put(httpRouteKind.Ref(namespace, "mine"), inventory.WithSpec(json.RawMessage(`{"parentRefs": [`+parent+`], "rules": [{"backendRefs": [{"name": "x"}]}]}`)))
		w.fire("update-status")
	}
	put(`{"name": "istio-gateway"}`)
	assert.Equal(t, "blocked: HTTP is closed because HTTPRoute kubeflow/mine would serve plain text despite require-tls; give it sectionName: https", w.status())
	assert.Equal(t, 1, strings.Count(w.spec(apiGatewayRef), "DoesNotExist"))
	put(`{"name": "istio-gateway", "sectionName": "https"}`)
	assert.Contains(t, w.status(), "active")
	assert.NotContains(t, w.spec(apiGatewayRef), "DoesNotExist")
}

func TestEverySourcesCAIsSent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	client := w.requirer("client", "certificate_transfer").send(juju.Databag{"version": "1"})
	sent := func() (pems []string) {
		_ = json.Unmarshal([]byte(client.received()["certificates"]), &pems) // none, if absent
		for i := range pems {
			pems[i] = strings.TrimSpace(pems[i])
		}
		return pems
	}
	first, old := w.secure(), w.ca.Chain.Top()
	w.ca = pkitest.Root(t, "next", pkitest.Validity{})
	second := w.provider("next")
	second.sign()
	assert.ElementsMatch(t, providertest.PEM(old, w.ca.Chain.Top()), sent())
	first.remove()
	assert.Equal(t, providertest.PEM(w.ca.Chain.Top()), sent())
	second.remove()
	assert.Empty(t, sent())
}
