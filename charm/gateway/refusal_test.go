package gateway

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

// refuse has the cluster turn down some applies, as an admission rule would.
func (w *world) refuse(match func(kube.Ref) bool) {
	w.cluster.Intercept = func(r kubetest.Request) kubetest.Fault {
		if r.Method == http.MethodPatch && match(r.Ref) {
			return kubetest.Forbidden
		}
		return kubetest.None
	}
}

func (w *world) settleWith(fault jujutest.Fault) {
	w.Helper()
	_, err := w.controller.Settle(w.Context(), fault)
	require.NoError(w, err)
}

func TestALayoutThatTheClusterRefusesChangesNothing(t *testing.T) {
	t.Parallel()
	for _, change := range []settings{
		{"https-port": 9443, "default-gateway": "other"},
		{"gateway-selector": "istio=other", "default-gateway": "other"},
		{"gateway-namespace": "other"},
	} {
		w := newWorld(t, 1, nil)
		w.putService(serviceKind.Ref("other", serviceRef.Name))
		w.secure()
		w.requirer("keeper", "ingress-auth").send(authRequest())
		w.refuse(func(ref kube.Ref) bool {
			return ref.Namespace == "other" || ref == virtualServiceKind.Ref(namespace, "other-redirect")
		})
		w.writes()
		w.configure(change)
		w.fire("update-status")
		assert.Contains(t, w.status(), "blocked: not allowed to write")
		assert.Empty(t, w.writes(), change)
	}
}

func TestRequireTLSHoldsWhenAWriteIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	w.cluster.Put(virtualServiceKind.Ref(namespace, "istio-gateway-redirect"), struct{}{})
	w.configure(settings{"require-tls": true})
	assert.Contains(t, w.status(), "is managed by someone else")
	assert.False(t, w.exists(istioGatewayRef))

	w = newWorld(t, 1, settings{"gateway-kind": "gateway-api"})
	route := w.route("web").routeRef(httpRouteKind, "shop", "kubeflow-gateway-tls-web")
	w.refuse(func(ref kube.Ref) bool { return ref == route })
	w.secure()
	require.True(t, w.exists(route))
	w.configure(settings{"require-tls": true})
	assert.False(t, w.exists(route))
}

func TestWhatCannotBeReadNeverOpensPlainText(t *testing.T) {
	t.Parallel()
	sealed := jujutest.FailCall("secret-get", "vault is sealed")
	restart := func(w *world) {
		require.NoError(w, w.app.Scale(0))
		w.settle()
		require.NoError(w, w.app.Scale(1))
	}
	for name, story := range map[string]func(*world){
		"a new unit cannot read the relation's key": func(w *world) {
			w.secure()
			restart(w)
			w.settleWith(sealed)
		},
		"a new unit finds the user's certificate expired": func(w *world) {
			w.useSecret("tls-secret-id", w.ownPair("shop.example"))
			w.jump(366 * day)
			restart(w)
			w.settle()
		},
		"the successor cannot be read when the relation goes": func(w *world) {
			provider := w.secure()
			uri, err := w.model.AddSecret("own", w.ownPair("shop.example"))
			require.NoError(w, err)
			require.NoError(w, w.app.Configure(settings{"tls-secret-id": uri}))
			require.NoError(w, provider.Remove())
			w.settleWith(sealed)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, 1, nil)
			story(w)
			assert.Equal(t, []string{"Gateway kubeflow/istio-gateway-redirect", "VirtualService kubeflow/istio-gateway-redirect"}, w.names())
			assert.NotContains(t, w.status(), "active")
		})
	}
}

func TestOneUnreadableProviderHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	served, standby := w.secure(), w.provider("next")
	unreadable := jujutest.OnCall(func(_ int, call juju.Call) error {
		if call.Tool == "relation-get" && slices.Contains(call.Args, "certificates:"+juju.RelationID(standby.ID()).String()) {
			return &juju.ToolError{Tool: call.Tool, Code: 1, Message: "connection is shut down"}
		}
		return nil
	})
	w.controller.Advance(61 * day)
	w.settleWith(unreadable)
	assert.Len(t, served.requests(), 2)
	require.NoError(t, served.Remove())
	w.settleWith(unreadable)
	assert.Equal(t, 1, w.keys(), "the standby's")
	assert.False(t, w.exists(secretRef))
}

func TestABadOptionDoesNotKeepAWithdrawnGatewayDown(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	w.secure()
	w.route("web")
	before := w.names()
	w.configure(settings{"renew-at": 2.0})
	keeper := w.requirer("keeper", "ingress-auth").send(authRequest())
	assert.ElementsMatch(t, append(before, filterRef.String()), w.names())

	// With the layout itself in doubt, only the Secret is kept in step.
	w.configure(settings{"gateway-kind": "nginx", "renew-at": nil})
	keeper.send(juju.Databag{"data": ""})
	w.writes()
	keeper.send(authRequest())
	assert.Empty(t, w.writes())
	assert.Equal(t, `blocked: option gateway-kind: "nginx" is unknown; use istio, gateway-api or none; correct it with juju config`, w.status())
}

func TestTheStatusSaysWhenNothingMayBeServing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	w.cluster.Delete(serviceRef)
	w.secure()
	assert.Contains(t, w.status(), "Service kubeflow/istio-ingressgateway-workload not found: if Istio's gateway runs elsewhere")

	w.cluster.Serve(gatewayClassKind)
	w.configure(settings{"gateway-kind": "gateway-api"})
	assert.Contains(t, w.status(), "GatewayClass istio not found, so nothing serves the Gateway")
	w.cluster.Put(gatewayClassKind.Ref("", "istio"), struct{}{})
	w.cluster.Put(apiGatewayRef, json.RawMessage(`{"status": {"conditions": [
		{"type": "Accepted", "status": "False", "message": "no such port", "lastTransitionTime": "2030-01-01T00:00:00Z"}]}}`))
	w.fire("update-status")
	assert.Contains(t, w.status(), "waiting: starting: its controller does not accept", "a passing complaint")
	w.jump(5 * time.Minute)
	w.fire("update-status")
	assert.Equal(t, "blocked: its controller does not accept Gateway kubeflow/istio-gateway: no such port; check gateway-class and the ports", w.status())
}

func TestAnotherGatewayOnTheHTTPPortIsNamedWhenItMatters(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"require-tls": true})
	w.secure()
	neighbour := istioGatewaySpec{map[string]string{"istio": "ingressgateway"}, []istioServer{{Port: istioPort{"http", 80, "HTTP"}, Hosts: []string{"*"}}}}
	put := func(ref kube.Ref, content any) string {
		w.cluster.Put(ref, content)
		w.fire("update-status")
		return w.status()
	}
	assert.Contains(t, put(istioGatewayKind.Ref("other", "neighbour"), inventory.WithSpec(neighbour)), "active")
	route := json.RawMessage(`{"gateways": ["neighbour"], "http": [{"route": [{}]}]}`)
	assert.Contains(t, put(virtualServiceKind.Ref("other", "leak"), inventory.WithSpec(route)), "blocked: VirtualService other/leak serves plain text on port 8080")
	neighbour.Servers[0].TLS = &istioTLS{HTTPSRedirect: true}
	assert.Contains(t, put(istioGatewayKind.Ref("other", "neighbour"), inventory.WithSpec(neighbour)), "Gateway other/neighbour also claims port 8080")
}

func TestPollingForAnAddressEnds(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	var gateway metav1.PartialObjectMetadata
	require.True(t, w.cluster.Get(istioGatewayRef, &gateway))
	gateway.CreationTimestamp = metav1.NewTime(epoch())
	w.cluster.Put(istioGatewayRef, gateway)
	w.putService(serviceRef)
	w.requirer("kserve", "istio-gateway-info")
	assert.Contains(t, w.status(), "istio-ingressgateway-workload has no address")

	w.jump(addressPatience)
	records, err := w.controller.RunFor(t.Context(), day)
	require.NoError(t, err)
	assert.Empty(t, records)
}
