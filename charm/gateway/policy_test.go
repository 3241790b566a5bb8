package gateway

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

var (
	middlewareKind       = kube.Kind{Group: "traefik.io", Versions: []string{"v1alpha1"}, Name: "Middleware", Resource: "middlewares"}
	tlsOptionKind        = kube.Kind{Group: "traefik.io", Versions: []string{"v1alpha1"}, Name: "TLSOption", Resource: "tlsoptions"}
	destinationRuleKind  = kube.Kind{Group: istioGroup, Versions: []string{"v1"}, Name: "DestinationRule", Resource: "destinationrules"}
	backendTLSPolicyKind = kube.Kind{Group: apiGroup, Versions: []string{"v1"}, Name: "BackendTLSPolicy", Resource: "backendtlspolicies"}
	configMapKind        = kube.Kind{Versions: []string{"v1"}, Name: "ConfigMap", Resource: "configmaps"}

	clientRootsRef = secretKind.Ref(namespace, secretRef.Name+"-cacert")
)

// The proxies that the charm knows: gateway-kind=istio, and two classes.
const istioKind, istioClass, traefikClass = "", "istio", "traefik"

// newSecureWorld serves HTTPS on a class of gateway, in a cluster that has every kind.
func newSecureWorld(t *testing.T, class string) *world {
	t.Helper()
	w := newWorld(t, 1, nil)
	w.cluster.Serve(gatewayClassKind, middlewareKind, tlsOptionKind, destinationRuleKind, backendTLSPolicyKind, configMapKind)
	for name, controller := range map[string]gatewayv1.GatewayController{
		istioClass: "istio.io/gateway-controller", traefikClass: "traefik.io/gateway-controller", "nginx": "gateway.nginx.org/nginx-gateway-controller",
	} {
		w.cluster.Put(gatewayClassKind.Ref("", name), inventory.WithSpec(gatewayv1.GatewayClassSpec{ControllerName: controller}))
	}
	if class != istioKind {
		w.configure(settings{"gateway-kind": "gateway-api", "gateway-class": class})
	}
	w.secure()
	return w
}

func onClasses(t *testing.T, classes []string, test func(*world, string)) {
	t.Helper()
	for _, class := range classes {
		t.Run("class="+class, func(t *testing.T) {
			t.Parallel()
			test(newSecureWorld(t, class), class)
		})
	}
}

// admitsRoutes reports whether a request could reach any route.
func (w *world) admitsRoutes() bool {
	return w.exists(istioGatewayRef) || w.exists(apiGatewayRef) && strings.Contains(w.spec(apiGatewayRef), `"from":"All"`)
}

func (w *world) expectClosed(status string) {
	w.Helper()
	assert.Contains(w, w.status(), status)
	assert.False(w, w.admitsRoutes(), w.status())
}

func (w *world) expectSettled() {
	w.Helper()
	w.writes()
	assert.Empty(w, w.fire("update-status").Writes)
	assert.Empty(w, w.writes())
}

// expectNoWritesWhileJujuFails runs hooks that cannot read any relation.
func (w *world) expectNoWritesWhileJujuFails() {
	w.Helper()
	w.writes()
	for _, tool := range []string{"relation-get", "relation-list", "relation-ids"} {
		w.fire("update-status", jujutest.FailCall(tool, "connection is shut down"))
		assert.Empty(w, w.writes(), tool)
	}
}

func (w *world) rootsProvider(name, endpoint string) link {
	return w.relate(name, endpoint, "provides: {roots: certificate_transfer}")
}

func rootsBag(authorities ...pkitest.CA) juju.Databag {
	pems := []string{}
	for _, ca := range authorities {
		pems = append(pems, ca.Chain.PEM())
	}
	encoded, _ := json.Marshal(pems) // cannot fail
	return juju.Databag{"version": "1", "certificates": string(encoded)}
}

func (w *world) clientRoots() string {
	var secret corev1.Secret
	w.cluster.Get(clientRootsRef, &secret)
	return string(secret.Data["ca.crt"])
}

func TestADemandThatTheClassWouldIgnoreClosesTheGateway(t *testing.T) {
	t.Parallel()
	for want, demand := range map[string]settings{
		"gateway-class=traefik cannot enforce min-tls-version=1.3": {"gateway-class": traefikClass, "min-tls-version": "1.3"},
		"gateway-class=traefik cannot enforce require-client-cert": {"gateway-class": traefikClass, "require-client-cert": true},
		"gateway-class=nginx cannot enforce min-tls-version=1.2":   {"min-tls-version": "1.2"},
		"gateway-class=nginx cannot enforce require-client-cert":   {"require-client-cert": true, "renew-at": 2.0},
		"gateway-class=nginx cannot enforce authentication":        {"require-auth": true},
		"gateway-kind=none cannot enforce require-client-cert":     {"gateway-kind": "none", "require-client-cert": true},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			w := newSecureWorld(t, "nginx")
			require.True(t, w.admitsRoutes())
			w.configure(demand)
			w.expectClosed("gateway closed: " + want)
			assert.True(t, w.exists(secretRef))
		})
	}
}

func TestTraefikHasItsOwnMinimumUnlessThatIsLowered(t *testing.T) {
	t.Parallel()
	w := newSecureWorld(t, traefikClass)
	w.configure(settings{"min-tls-version": "1.2"})
	assert.True(t, w.admitsRoutes())
	w.cluster.Put(tlsOptionKind.Ref("traefik", "default"), inventory.WithSpec(map[string]string{"minVersion": "VersionTLS10"}))
	w.fire("update-status")
	w.expectClosed("cannot enforce min-tls-version=1.2")
}

func TestClientsAreVerifiedOnlyWithTheRootsThatAreRelated(t *testing.T) {
	t.Parallel()
	onClasses(t, []string{istioKind, istioClass}, func(w *world, _ string) {
		before := w.objects()
		staff, partners := pkitest.Root(w, "staff", pkitest.Validity{}), pkitest.Root(w, "partners", pkitest.Validity{})
		w.configure(settings{"require-client-cert": true})
		w.expectClosed("blocked: gateway closed: require-client-cert is set; integrate client-ca-cert")
		first := w.rootsProvider("staff", "client-ca-cert")
		w.expectClosed("waiting: gateway closed until a CA certificate arrives on client-ca-cert:")

		// Without its own Secret, Istio would verify clients with the server's CA.
		w.cluster.AfterWrite = func(kubetest.Request) {
			if strings.Contains(strings.Join(slices.Collect(maps.Values(w.objects())), ""), "MUTUAL") {
				assert.NotEmpty(w, w.clientRoots())
			}
		}
		first.send(rootsBag(staff))
		second := w.rootsProvider("partners", "client-ca-cert").send(rootsBag(partners))
		assert.Regexp(w, "^active: .*requiring client certificates", w.status())
		assert.Contains(w, w.clientRoots(), staff.Chain.PEM())
		assert.Contains(w, w.clientRoots(), partners.Chain.PEM())
		w.expectSettled()
		w.expectNoWritesWhileJujuFails()

		second.send(juju.Databag{"certificates": "[1]"})
		assert.Contains(w, w.status(), "blocked: cannot use the certificates from partners")
		assert.Equal(w, staff.Chain.PEM(), w.clientRoots())
		second.remove()
		first.remove()
		w.expectClosed("integrate client-ca-cert")
		w.configure(settings{"require-client-cert": false})
		assert.Equal(w, before, w.objects())
	})
}

func TestClientsAreAdmittedAgainAfterARestore(t *testing.T) {
	t.Parallel()
	w := newSecureWorld(t, istioClass)
	w.rootsProvider("staff", "client-ca-cert").send(rootsBag(w.ca))
	w.configure(settings{"require-client-cert": true})
	w.cluster.Restore(apiGatewayRef)
	w.configure(settings{"require-client-cert": false})
	assert.NotContains(t, w.spec(apiGatewayRef), "terminate-mode")
	assert.False(t, w.exists(clientRootsRef))
	w.expectSettled()
}

func TestARestoredListenerAsksForACertificateUntilItIsGone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"gateway-kind": "gateway-api"})
	provider := w.secure()
	w.cluster.Restore(apiGatewayRef)
	w.rootsProvider("staff", "client-ca-cert").send(rootsBag(w.ca))
	w.configure(settings{"require-client-cert": true})
	w.cluster.AfterWrite = func(kubetest.Request) {
		if spec := w.spec(apiGatewayRef); strings.Contains(spec, "HTTPS") {
			assert.Contains(t, spec, "MUTUAL")
		}
	}
	provider.remove()
	assert.NotContains(t, w.spec(apiGatewayRef), "HTTPS")
}

func TestARestoredFilterNeverHasBothASelectorAndATarget(t *testing.T) {
	t.Parallel()
	w := newSecureWorld(t, istioKind)
	w.requirer("keeper", "ingress-auth").send(authRequest())
	w.cluster.AfterWrite = func(r kubetest.Request) {
		if r.Kind == envoyFilterKind.Name && w.exists(r.Ref) {
			assert.NotEqual(t, strings.Contains(w.spec(r.Ref), "workloadSelector"), strings.Contains(w.spec(r.Ref), "targetRefs"))
		}
	}
	for _, kind := range []string{"gateway-api", "istio"} {
		w.cluster.Restore(filterRef)
		w.cluster.Restore(apiFilterRef)
		w.configure(settings{"gateway-kind": kind})
		assert.True(t, w.admitsRoutes(), w.status())
		assert.NotEqual(t, w.exists(filterRef), w.exists(apiFilterRef))
	}
}

func TestATerminatingObjectIsNotTrustedToEnforceADemand(t *testing.T) {
	t.Parallel()
	onClasses(t, []string{istioKind, istioClass}, func(w *world, class string) {
		w.rootsProvider("staff", "client-ca-cert").send(rootsBag(w.ca))
		w.requirer("keeper", "ingress-auth").send(authRequest())
		w.configure(settings{"require-client-cert": true})
		for _, ref := range []kube.Ref{clientRootsRef, filterOn(class)} {
			w.editMeta(ref, func(meta *metav1.ObjectMeta) {
				meta.Finalizers, meta.DeletionTimestamp = []string{"example.com/hold"}, new(metav1.Unix(1, 0))
			})
			w.fire("update-status")
			w.expectClosed("gateway closed")
			w.writes()
			w.fire("update-status")
			assert.Empty(w, w.writes())
			assert.Contains(w, w.status(), "the finalizer example.com/hold keeps "+ref.String())

			w.setFinalizers(ref)
			w.jump(time.Hour)
			assert.True(w, w.admitsRoutes(), w.status())
		}
	})
}

func (w *world) expiredRoot() pkitest.CA {
	return pkitest.Root(w, "old", pkitest.From(epoch().Add(-2*day), day))
}

func TestExpiredRootsAreNamed(t *testing.T) {
	t.Parallel()
	w := newSecureWorld(t, istioKind)
	w.configure(settings{"require-client-cert": true})
	w.rootsProvider("staff", "client-ca-cert").send(rootsBag(w.expiredRoot()))
	assert.Contains(t, w.status(), "blocked: every CA certificate on client-ca-cert has expired")
}

func TestARefusedWriteLeavesNoDemandUnenforced(t *testing.T) {
	t.Parallel()
	clients := func(w *world) {
		w.rootsProvider("staff", "client-ca-cert").send(rootsBag(w.ca))
		w.configure(settings{"require-client-cert": true})
	}
	newest := func(w *world) { w.configure(settings{"min-tls-version": "1.3"}) }
	login := func(w *world) { w.requirer("keeper", "ingress-auth").send(authRequest()) }
	for name, c := range map[string]struct {
		class   string
		refused kube.Ref
		demand  func(*world)
	}{
		"the clients' roots":            {istioKind, clientRootsRef, clients},
		"the Gateway":                   {istioKind, istioGatewayRef, newest},
		"the clients' roots on a class": {istioClass, clientRootsRef, clients},
		"the filter for TLS":            {istioClass, envoyFilterKind.Ref(namespace, "gateway-tls-tls-filter"), newest},
		"the filter for authentication": {istioClass, apiFilterRef, login},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newSecureWorld(t, c.class)
			w.failFor(c.refused, kubetest.Forbidden, http.MethodPatch)
			c.demand(w)
			w.expectClosed("not allowed to write")
			assert.Equal(t, c.class == istioClass, w.exists(apiGatewayRef), "a Gateway API gateway keeps its address")
			w.cluster.Intercept = nil
			w.fire("update-status")
			assert.True(t, w.admitsRoutes(), w.status())
		})
	}
}

func TestTheMinimumHoldsWhileThePortMoves(t *testing.T) {
	t.Parallel()
	w := newSecureWorld(t, istioClass)
	w.configure(settings{"min-tls-version": "1.3"})
	ref := envoyFilterKind.Ref(namespace, "gateway-tls-tls-filter")
	w.cluster.AfterWrite = func(kubetest.Request) {
		var gateway gatewayv1.Gateway
		require.True(t, w.cluster.Get(apiGatewayRef, &gateway))
		assert.Contains(t, w.filteredPorts(ref), gateway.Spec.Listeners[1].Port)
	}
	w.configure(settings{"https-port": 9443})
	assert.Equal(t, []int32{9443}, w.filteredPorts(ref))
}

func TestAnnotationsGoOnlyWhereAServiceIsMade(t *testing.T) {
	t.Parallel()
	onClasses(t, []string{istioKind, istioClass, traefikClass, "nginx"}, func(w *world, class string) {
		w.configure(settings{"gateway-annotations": "lb.example/internal=true,lb.example/zone=a"})
		assert.True(w, w.admitsRoutes())
		if class == istioKind || class == traefikClass {
			assert.Regexp(w, "^blocked: .* cannot apply gateway-annotations", w.status())
			return
		}
		assert.Contains(w, w.spec(apiGatewayRef), `"annotations":{"lb.example/internal":"true","lb.example/zone":"a"}`)
		w.cluster.Restore(apiGatewayRef)
		w.configure(settings{"gateway-annotations": "lb.example/zone=b"})
		assert.Contains(w, w.spec(apiGatewayRef), `"annotations":{"lb.example/zone":"b"}`)
	})
}

func TestRootsThatCannotBeWrittenAdmitNoOtherClients(t *testing.T) {
	t.Parallel()
	onClasses(t, []string{istioKind, istioClass}, func(w *world, _ string) {
		staff, partners := pkitest.Root(w, "staff", pkitest.Validity{}), pkitest.Root(w, "partners", pkitest.Validity{})
		provider := w.rootsProvider("staff", "client-ca-cert").send(rootsBag(staff))
		w.configure(settings{"require-client-cert": true})
		w.failFor(clientRootsRef, kubetest.Forbidden, http.MethodPatch)
		provider.send(rootsBag(staff, partners))
		assert.True(w, w.admitsRoutes(), "the stored root is still trusted")

		provider.send(rootsBag(partners))
		w.expectClosed("not allowed to write")
		w.expectStaysClosed()

		w.cluster.Intercept = nil
		w.fire("update-status")
		require.True(w, w.admitsRoutes(), w.status())

		// Without its own Secret, Istio would verify clients with the server's CA.
		w.cluster.Delete(clientRootsRef)
		w.failFor(clientRootsRef, kubetest.Forbidden, http.MethodPatch)
		w.fire("update-status")
		w.expectClosed("not allowed to write")
	})
}

// expectStaysClosed runs a hook that must not open the gateway even for a moment.
func (w *world) expectStaysClosed() {
	w.Helper()
	w.cluster.AfterWrite = func(kubetest.Request) { assert.False(w, w.admitsRoutes()) }
	w.fire("update-status")
	w.cluster.AfterWrite = nil
}
