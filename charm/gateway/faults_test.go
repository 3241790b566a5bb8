package gateway

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func (w *world) meta(ref kube.Ref) metav1.ObjectMeta {
	w.Helper()
	var object metav1.PartialObjectMetadata
	require.True(w, w.cluster.Get(ref, &object), "there is no %s; %s", ref, w.status())
	return object.ObjectMeta
}

func (w *world) editMeta(ref kube.Ref, edit func(*metav1.ObjectMeta)) {
	w.Helper()
	meta := w.meta(ref)
	edit(&meta)
	w.cluster.Put(ref, metav1.PartialObjectMetadata{ObjectMeta: meta})
}

func (w *world) setFinalizers(ref kube.Ref, finalizers ...string) {
	w.Helper()
	w.editMeta(ref, func(meta *metav1.ObjectMeta) { meta.Finalizers = finalizers })
}

// failFor makes the requests of some methods fail for one object, dry runs too.
func (w *world) failFor(ref kube.Ref, fault kubetest.Fault, methods ...string) {
	w.cluster.Intercept = func(r kubetest.Request) kubetest.Fault {
		if r.Ref == ref && slices.Contains(methods, r.Method) {
			return fault
		}
		return kubetest.None
	}
}

func (w *world) putPorts(ref kube.Ref, selector map[string]string, targets map[int32]int32) {
	service := corev1.Service{Spec: corev1.ServiceSpec{Selector: selector, ClusterIP: "192.0.2.20"}}
	for port, target := range targets {
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{Port: port, TargetPort: intstr.FromInt32(target)})
	}
	w.cluster.Put(ref, service)
	w.fire("update-status")
}

func (l link) url() string {
	var value struct{ URL string }
	_ = json.Unmarshal([]byte(l.received()["ingress"]), &value) // none, if absent
	return value.URL
}

func TestAGatewayThatWillNotGoServesNothingUnchecked(t *testing.T) {
	t.Parallel()
	deploy := func() (*world, link) {
		w := newWorld(t, 1, settings{"require-auth": true})
		w.secure()
		w.route("web")
		keeper := w.requirer("keeper", "ingress-auth").send(authRequest())
		w.cluster.AfterWrite = func(kubetest.Request) {
			if w.exists(istioGatewayRef) && strings.Contains(w.spec(istioGatewayRef), "ingressgateway") {
				assert.True(t, w.exists(filterRef), "the gateway's pods serve routes without the filter")
			}
		}
		return w, keeper
	}

	w, keeper := deploy()
	w.setFinalizers(istioGatewayRef, "example.com/hold")
	keeper.remove()
	assert.NotContains(t, w.spec(istioGatewayRef), "ingressgateway", "it selects no pod")
	assert.Regexp(t, "^blocked: gateway closed: .*the finalizer example.com/hold keeps Gateway kubeflow/istio-gateway from being deleted", w.status())
	w.writes()
	w.fire("update-status")
	assert.Empty(t, w.writes())

	w, keeper = deploy()
	w.failFor(istioGatewayRef, kubetest.Refused, http.MethodDelete, http.MethodPatch)
	keeper.remove()
	assert.True(t, w.exists(filterRef))
	assert.Contains(t, w.status(), "Gateway kubeflow/istio-gateway must go for security, and still carries requests")
}

func TestTheFilterCoversEverySocketThatIstioMightChoose(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	w.secure()
	w.requirer("keeper", "ingress-auth").send(authRequest())
	w.putPorts(serviceKind.Ref(namespace, "second"), map[string]string{"istio": "ingressgateway"}, map[int32]int32{8443: 9443})
	w.putPorts(serviceKind.Ref(namespace, "eastwest"), map[string]string{"istio": "eastwest"}, map[int32]int32{8443: 7443})
	w.putPorts(serviceKind.Ref(namespace, "shop"), map[string]string{"app": "shop"}, map[int32]int32{8080: 3000})
	assert.Equal(t, []int32{3000, 8080, 8443, 9443}, w.filteredPorts(filterRef), "without pods, any Service that could select them counts")

	w.cluster.Serve(podKind)
	w.cluster.Put(podKind.Ref(namespace, "proxy"), metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"istio": "ingressgateway"}}})
	w.fire("update-status")
	assert.Equal(t, []int32{8080, 8443, 9443}, w.filteredPorts(filterRef))

	w.putPorts(serviceKind.Ref(namespace, "metrics"), map[string]string{"istio": "ingressgateway"}, map[int32]int32{15090: 15090})
	w.configure(settings{"gateway-service-name": "metrics", "http-port": 80, "https-port": 443})
	assert.Subset(t, w.filteredPorts(filterRef), []int32{8080, 8443}, "the Service that is not named still maps the ports")
	assert.True(t, w.exists(istioGatewayRef))
}

func TestTheFilterStaysOnAGatewayThatCannotBeWithdrawn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	w.secure()
	w.requirer("keeper", "ingress-auth").send(authRequest())
	before := w.spec(filterRef)
	w.failFor(istioGatewayRef, kubetest.Refused, http.MethodPatch, http.MethodDelete)
	w.configure(settings{"default-gateway": "renamed", "gateway-selector": "app=other"})
	assert.JSONEq(t, before, w.spec(filterRef))

	w.cluster.Intercept = nil
	w.fire("update-status")
	assert.Contains(t, w.spec(filterRef), `"app":"other"`)
	assert.False(t, w.exists(istioGatewayRef))
}

func TestEveryFormOfPlainTextRouteIsNoticed(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		kind, spec string
		ref        kube.Ref
	}{
		"a delegate": {"istio", `{"gateways": ["kubeflow/istio-gateway-redirect"], "http": [{"delegate": {"name": "x"}}]}`, virtualServiceKind.Ref("other", "leak")},
		"a gateway's full name": {
			"istio", `{"gateways": ["istio-gateway-redirect.kubeflow.svc.cluster.local"], "http": [{"route": [{}]}]}`, virtualServiceKind.Ref("other", "leak"),
		},
		"a gateway's short name": {"istio", `{"gateways": ["istio-gateway-redirect.kubeflow"], "http": [{"route": [{}]}]}`, virtualServiceKind.Ref("other", "leak")},
		"a GRPCRoute": {
			"gateway-api", `{"parentRefs": [{"name": "istio-gateway"}], "rules": [{"matches": [{"method": {"service": "s"}}], "backendRefs": [{"name": "x"}]}]}`,
			grpcRouteKind.Ref(namespace, "leak"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, 1, settings{"gateway-kind": test.kind, "require-tls": true})
			w.cluster.Serve(grpcRouteKind)
			w.secure()
			w.cluster.Put(test.ref, inventory.WithSpec(json.RawMessage(test.spec)))
			w.fire("update-status")
			assert.Regexp(t, "^blocked: .*"+test.ref.String()+" (serves|would serve) plain text", w.status())
			if test.kind == "gateway-api" {
				assert.Contains(t, w.spec(apiGatewayRef), "DoesNotExist")
			}
		})
	}
}

func TestATypoInTheNamesChangesNothing(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*world){
		"without a certificate": func(*world) {},
		"with one for the name": func(w *world) { w.secure() },
		"with one for an earlier name": func(w *world) {
			w.configure(settings{"csr-domain-name": "other.example"})
			w.secure()
			w.configure(settings{"csr-domain-name": "shop.example"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, 1, nil)
			web := w.route("web")
			prepare(w)
			w.useSecret("tls-secret-id", w.ownPair("other.example"))
			require.Contains(t, w.status(), "does not cover shop.example")
			url := web.url()
			w.writes()
			w.configure(settings{"csr-domain-name": "shop..example"})
			assert.Empty(t, w.writes())
			assert.Equal(t, url, web.url())
			assert.Regexp(t, "option csr-domain-name: .*does not cover shop.example", w.status())
		})
	}
}

func TestARefusedLayoutRequestsNoCertificate(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"csr-domain-name": ""})
	provider := w.secure()
	w.putService(serviceKind.Ref(namespace, "other"), corev1.LoadBalancerIngress{IP: "192.0.2.99"})
	w.cluster.Put(istioGatewayKind.Ref(namespace, "taken"), struct{}{})
	w.writes()
	w.configure(settings{"gateway-service-name": "other", "default-gateway": "taken"})
	assert.Contains(t, w.status(), "Gateway kubeflow/taken is managed by someone else")
	assert.Empty(t, w.writes())
	assert.Len(t, provider.requests(), 1)

	w.configure(settings{"default-gateway": "free"})
	assert.Equal(t, "192.0.2.99", pki.RequestNames(provider.newest()).String())
}

func TestAFailingWebhookHoldsUpOnlyItsRoute(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"gateway-kind": "gateway-api"})
	provider := w.secure()
	stuck, other := w.route("stuck"), w.route("other")
	w.failFor(stuck.routeRef(httpRouteKind, "shop", "kubeflow-gateway-tls-stuck"), kubetest.Failing, http.MethodPatch)
	provider.remove()
	assert.Regexp(t, `^waiting: no route for stuck \(ingress:\d+\): Kubernetes is failing`, w.status())
	assert.False(t, w.exists(secretRef))
	assert.False(t, w.exists(httpRouteKind.Ref(namespace, "istio-gateway-redirect")))
	assert.Equal(t, "http://shop.example/shop-other", other.url())

	w.failAPI(kubetest.None)
	w.jump(time.Minute)
	assert.Equal(t, "http://shop.example/shop-stuck", stuck.url())
}

func TestARefusedSecretOrDeletionHoldsUpNoRoute(t *testing.T) {
	t.Parallel()
	for kind, ref := range map[string]func(link, string) kube.Ref{
		"istio": func(l link, name string) kube.Ref {
			return l.routeRef(virtualServiceKind, namespace, "gateway-tls-"+name)
		},
		"gateway-api": func(l link, name string) kube.Ref {
			return l.routeRef(httpRouteKind, "shop", "kubeflow-gateway-tls-"+name)
		},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, 1, settings{"gateway-kind": kind})
			old, kept, gone := w.route("old"), w.route("kept"), w.route("gone")
			w.failFor(secretRef, kubetest.Refused, http.MethodPatch)
			w.secure()
			old.remove()
			assert.Equal(t, "http://shop.example/shop-new", w.route("new").url())
			assert.False(t, w.exists(ref(old, "old")))
			assert.Contains(t, w.status(), "blocked: Kubernetes refused to write "+secretRef.String())

			w.failFor(ref(kept, "kept"), kubetest.Refused, http.MethodDelete)
			kept.remove()
			gone.remove()
			assert.Equal(t, "https://shop.example/shop-newer", w.route("newer").url())
			assert.False(t, w.exists(ref(gone, "gone")))
			assert.NotContains(t, w.spec(ref(kept, "kept")), "istio-gateway", "it is detached")
			assert.Contains(t, w.status(), "blocked: Kubernetes refused to delete "+ref(kept, "kept").String())
		})
	}
}

func TestAnUnreadableRelationKeepsItsPrefix(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"istio", "gateway-api"} {
		w := newWorld(t, 1, settings{"gateway-kind": kind})
		first := w.route("web")
		twin := w.requirer("twin", "ingress").send(traefikRequest("web"))
		w.writes()
		w.fire("update-status", jujutest.OnCall(func(_ int, call juju.Call) error {
			if call.Tool == "relation-get" && slices.Contains(call.Args, "ingress:"+juju.RelationID(first.ID()).String()) {
				return &juju.ToolError{Tool: call.Tool, Code: 1, Message: "connection is shut down"}
			}
			return nil
		}))
		assert.Empty(t, w.writes(), kind)
		assert.Empty(t, twin.url(), kind)
	}
}

func TestAFinalizerKeepsNoKey(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	provider := w.secure()
	w.setFinalizers(secretRef, "example.com/backup")
	provider.remove()
	assert.Equal(t, map[string][]byte{"tls.crt": {}, "tls.key": {}}, w.secret().Data)
	assert.Equal(t, "blocked: the finalizer example.com/backup keeps "+secretRef.String()+" from being deleted; check its controller, or remove it", w.status())

	w.setFinalizers(secretRef)
	w.fire("update-status")
	assert.Equal(t, plainStatus, w.status())
}

func TestASecondGatewayOnTheSamePortBlocksAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	w.secure()
	before := w.objects()
	uri, err := w.model.AddSecret("own", w.ownPair("shop.example"))
	require.NoError(t, err)
	second, err := w.model.Deploy(loadCharm(t, w.cluster), jujutest.DeployOptions{Name: "second", Config: settings{"default-gateway": "second", "tls-secret-id": uri}})
	require.NoError(t, err)
	require.NoError(t, w.model.GrantSecret("own", second))
	w.settle()
	w.fire("update-status")
	assert.Contains(t, second.Info().Status.String(), "blocked: Gateway kubeflow/istio-gateway also claims port 8443")
	assert.Contains(t, w.status(), "active: serving HTTPS")
	assert.Equal(t, before, w.objects())

	w.putPorts(serviceRef, nil, map[int32]int32{80: 8080, 443: 8443, 9443: 9443})
	require.NoError(t, second.Configure(settings{"https-port": 9443}))
	w.settle()
	assert.Contains(t, second.Info().Status.String(), "active: serving HTTPS")
	before = w.objects()
	require.NoError(t, second.Configure(settings{"https-port": 8443}))
	w.settle()
	assert.Contains(t, second.Info().Status.String(), "also claims port 8443")
	assert.Equal(t, before, w.objects())
}

func TestThePortsComeFromTheService(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		targets map[int32]int32
		want    []int32
	}{
		"Helm's":                      {map[int32]int32{80: 80, 443: 443}, []int32{80, 443}},
		"istioctl's":                  {map[int32]int32{80: 8080, 443: 8443}, []int32{8080, 8443}},
		"a target that is mapped too": {map[int32]int32{80: 8080, 443: 8443, 8443: 9443}, []int32{8080, 443}},
		"neither port":                {map[int32]int32{15021: 15021}, []int32{8080, 8443}},
	} {
		w := newWorld(t, 1, settings{"redirect-http": false})
		w.secure()
		web := w.route("web")
		w.putPorts(serviceRef, nil, test.targets)
		var gateway inventory.Specified[istioGatewaySpec]
		require.True(t, w.cluster.Get(istioGatewayRef, &gateway))
		assert.Equal(t, test.want, gateway.Spec.ports(), name)
		assert.Equal(t, "https://shop.example/shop-web", web.url(), name)
	}
}

func TestIstiosClassCopiesNoOptionToItsPods(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"gateway-kind": "gateway-api"})
	const constant = `"infrastructure":{"annotations":{"gateway-tls.github.io/managed":"true"}}`
	assert.Contains(t, w.spec(apiGatewayRef), constant)

	w.cluster.Serve(gatewayClassKind)
	w.cluster.Put(gatewayClassKind.Ref("", "mesh"), inventory.WithSpec(map[string]string{"controllerName": "istio.io/gateway-controller"}))
	w.configure(settings{"gateway-class": "mesh", "redirect-http": false})
	assert.Contains(t, w.spec(apiGatewayRef), constant)

	crds := kube.Kind{Group: "apiextensions.k8s.io", Versions: []string{"v1"}, Name: "CustomResourceDefinition", Resource: "customresourcedefinitions"}
	w.cluster.Serve(crds)
	w.cluster.Put(crds.Ref("", "gateways."+apiGroup), metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{apiGroup + "/bundle-version": "v1.1.0"}}})
	w.cluster.Delete(apiGatewayRef)
	w.fire("update-status")
	assert.NotContains(t, w.spec(apiGatewayRef), "infrastructure", "that release's CRD would refuse it")
}

func TestAnotherSecretOfOursIsNotTakenForTheCertificate(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	w.useSecret("tls-secret-id", w.ownPair("shop.example"))
	other := secretKind.Ref(namespace, "a-copy")
	w.cluster.Put(other, w.secret())
	w.cluster.Delete(secretRef)
	w.updateSecret("tls-secret-id", jujutest.SecretContent{"tls-crt": "oops", "tls-key": "oops"})
	assert.False(t, w.exists(secretRef))
	assert.False(t, w.exists(other))
}

func TestAHookListsOnlyWhatItsKindNeeds(t *testing.T) {
	t.Parallel()
	for kind, unneeded := range map[string][]string{"istio": {apiGroup}, "gateway-api": {istioGroup}, "none": {apiGroup, istioGroup}} {
		w := newWorld(t, 1, settings{"gateway-kind": kind})
		w.secure()
		// A lagging cache hides a leftover from a search, but not from a list.
		var leftovers []kube.Ref
		for _, k := range allKinds() {
			if slices.Contains(unneeded, k.Group) {
				leftovers = append(leftovers, k.Ref(namespace, "leftover"))
				w.cluster.Put(k.Ref(namespace, "leftover"), metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Labels: w.secret().Labels}})
			}
		}
		w.cluster.Lagging = true
		w.writes()
		w.fire("update-status")
		assert.Empty(t, w.writes(), kind)

		w.cluster.Lagging = false
		w.fire("update-status")
		assert.False(t, slices.ContainsFunc(leftovers, w.exists), kind)
	}
}
