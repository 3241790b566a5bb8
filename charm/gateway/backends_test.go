package gateway

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

// backend relates an application that speaks a scheme, behind a Service with a selector.
func (w *world) backend(name, scheme string, selector map[string]string) link {
	w.putPorts(serviceKind.Ref("shop", name), selector, map[int32]int32{8080: 9090})
	request := traefikRequest(name)
	request["scheme"] = `"` + scheme + `"`
	return w.requirer(name, "ingress").send(request)
}

func TestABackendsPolicyComesAndGoesWithItsRootsAndItsRoute(t *testing.T) {
	t.Parallel()
	onClasses(t, []string{istioKind, traefikClass}, func(w *world, _ string) {
		empty := w.objects()
		vault := w.backend("vault", "https", nil)
		assert.Regexp(w, "^active: .*vault speaks HTTPS and needs .* or its CA on receive-ca-cert", w.status())
		unverified := w.names()
		roots := w.rootsProvider("roots", "receive-ca-cert")
		assert.Contains(w, w.status(), "waiting: vault speaks HTTPS; waiting for a CA certificate")

		roots.send(rootsBag(w.ca))
		assert.NotContains(w, w.status(), "speaks HTTPS")
		assert.Len(w, w.names(), len(unverified)+2, "a policy, and its roots")
		w.expectSettled()
		w.expectNoWritesWhileJujuFails()
		roots.remove()
		assert.Equal(w, unverified, w.names())
		w.expectSettled()

		w.rootsProvider("roots", "receive-ca-cert").send(rootsBag(w.ca))
		w.cluster.Intercept = func(r kubetest.Request) kubetest.Fault {
			if r.Method == http.MethodDelete && (r.Kind == destinationRuleKind.Name || r.Kind == configMapKind.Name) {
				return kubetest.Forbidden
			}
			return kubetest.None
		}
		vault.remove()
		w.cluster.Intercept = nil
		w.fire("update-status")
		assert.Equal(w, empty, w.objects(), "a later hook finds what was left")
	})
}

func TestARouteWaitsForItsPolicyAndNoOtherDoes(t *testing.T) {
	t.Parallel()
	onClasses(t, []string{istioKind, traefikClass}, func(w *world, class string) {
		w.rootsProvider("roots", "receive-ca-cert").send(rootsBag(w.ca))
		w.cluster.Intercept = func(r kubetest.Request) kubetest.Fault {
			if r.IsWrite() && (r.Kind == destinationRuleKind.Name || r.Kind == backendTLSPolicyKind.Name) {
				return kubetest.Refused
			}
			return kubetest.None
		}
		vault, web := w.backend("vault", "https", nil), w.route("web")
		assert.Contains(w, w.status(), "blocked: Kubernetes refused")
		assert.False(w, w.exists(vault.routeOn(class)), "its requests would travel in plain text")
		assert.Empty(w, vault.received()["ingress"])
		assert.NotEmpty(w, web.received()["ingress"])
	})
}

func TestAnH2CBackendGetsAServiceThatSaysSo(t *testing.T) {
	t.Parallel()
	w := newSecureWorld(t, istioClass)
	// istiod gives the Service that it makes the Gateway's labels, which are the charm's.
	var gateway metav1.PartialObjectMetadata
	w.cluster.Get(apiGatewayRef, &gateway)
	istiods := serviceKind.Ref(namespace, "istio-gateway-istio")
	w.cluster.Put(istiods, corev1.Service{ObjectMeta: metav1.ObjectMeta{Labels: gateway.Labels, OwnerReferences: []metav1.OwnerReference{{Name: gateway.Name}}}})

	api := w.backend("api", "h2c", map[string]string{"app": "api"})
	twin := api.routeRef(serviceKind, "shop", "kubeflow-gateway-tls-api")
	assert.JSONEq(t, `{"selector": {"app": "api"},
		"ports": [{"name": "http2", "protocol": "TCP", "appProtocol": "kubernetes.io/h2c", "port": 8080, "targetPort": 9090}]}`, w.spec(twin))
	assert.Contains(t, w.spec(api.routeOn(istioClass)), twin.Name)
	w.expectSettled()
	api.send(juju.Databag{"scheme": `"http"`})
	assert.False(t, w.exists(twin))
	assert.True(t, w.exists(istiods))

	w.backend("external", "h2c", nil)
	assert.Contains(t, w.status(), "blocked: external speaks h2c and Service shop/external has no selector")
}

func TestKindsThatAreNotInUseAreNotListed(t *testing.T) {
	t.Parallel()
	onClasses(t, allProxies(), func(w *world, class string) {
		w.backend("api", "h2c", map[string]string{"app": "api"}).remove()
		w.cluster.Requests()
		w.fire("update-status")
		optional := []string{middlewareKind.Name, destinationRuleKind.Name, backendTLSPolicyKind.Name, configMapKind.Name}
		if class != istioKind { // there, any Service of the gateway's pods can move a listener
			optional = append(optional, serviceKind.Name)
		}
		for _, request := range w.cluster.Requests() {
			assert.False(w, request.Name == "" && slices.Contains(optional, request.Kind), request.Kind)
		}
	})
}
