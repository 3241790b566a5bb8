package gateway

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

func TestClusterTroubleChangesNothingAndEndsUnaided(t *testing.T) {
	t.Parallel()
	for fault, want := range map[kubetest.Fault]string{
		kubetest.Timeout:   "waiting: Kubernetes did not answer within 10s",
		kubetest.Failing:   "waiting: Kubernetes is failing",
		kubetest.Forbidden: "blocked: not allowed to .*; run: juju trust gateway-tls --scope=cluster",
	} {
		w := newWorld(t, 1, nil)
		provider := w.secure()
		before := w.objects()
		w.failAPI(fault)
		w.cluster.Requests()
		w.fire("update-status")
		assert.Regexp(t, want, w.status())
		assert.LessOrEqual(t, len(w.cluster.Requests()), 3)

		provider.remove()
		assert.Zero(t, w.keys(), "the key goes at once")
		assert.Equal(t, before, w.objects())

		w.fire("config-changed") // as juju trust does, before the roles change
		w.failAPI(kubetest.None)
		w.jump(time.Minute)
		assert.Equal(t, plainStatus, w.status())
		assert.False(t, w.exists(secretRef))
	}
}

func TestTheApplicationCanBeRemovedWithoutTrust(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	w.failAPI(kubetest.Forbidden)
	w.app.Remove()
	w.settle()
	assert.Empty(t, w.model.Applications())
	assert.Contains(t, fmt.Sprint(w.model.Log(0)), "gateway-tls.github.io/app=gateway-tls")
}

func TestAnyHookRepairsDrift(t *testing.T) {
	t.Parallel()
	for _, hook := range []string{"start", "update-status"} {
		for _, damage := range []func(*world){
			func(w *world) { w.cluster.Delete(secretRef) },
			func(w *world) { w.cluster.Delete(istioGatewayRef) },
			func(w *world) {
				w.cluster.Put(secretRef, corev1.Secret{Data: map[string][]byte{"tls.crt": []byte("x")}})
			},
			func(w *world) {
				w.cluster.Put(istioGatewayRef, inventory.WithSpec(istioGatewaySpec{Servers: []istioServer{{}}}))
			},
			func(w *world) {
				meta := w.secret().ObjectMeta
				meta.Labels = nil
				w.cluster.Put(secretRef, metav1.PartialObjectMetadata{ObjectMeta: meta})
			},
		} {
			w := newWorld(t, 1, nil)
			w.secure()
			before, labels := w.objects(), w.secret().Labels
			damage(w)
			w.fire(hook)
			assert.Equal(t, before, w.objects())
			assert.Equal(t, labels, w.secret().Labels)
		}
	}
}

func TestALaggingServerCacheHidesNoSecret(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"redirect-http": false})
	w.cluster.Lagging = true
	provider := w.secure()
	w.writes()
	w.fire("update-status")
	assert.Empty(t, w.writes())
	w.configure(settings{"default-gateway": "front"})
	assert.Equal(t, []string{"Gateway kubeflow/front", "Secret kubeflow/front-gateway-secret"}, w.names())
	provider.remove()
	assert.Equal(t, []string{"Gateway kubeflow/front"}, w.names())
}

func TestOldObjectsArePruned(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"redirect-http": false})
	w.secure()
	w.configure(settings{"default-gateway": "front"})
	assert.Equal(t, []string{"Gateway kubeflow/front", "Secret kubeflow/front-gateway-secret"}, w.names())
	w.configure(settings{"gateway-namespace": "istio-system"})
	assert.Equal(t, []string{"Gateway kubeflow/front", "Secret istio-system/front-gateway-secret"}, w.names(), "where the pods read it")
	w.configure(settings{"gateway-kind": "gateway-api"})
	assert.Equal(t, []string{"Gateway kubeflow/front", "Secret kubeflow/front-gateway-secret"}, w.names())
	assert.False(t, w.exists(istioGatewayKind.Ref(namespace, "front")))
	w.configure(settings{"gateway-kind": "none"})
	assert.Equal(t, []string{"Secret istio-system/front-gateway-secret"}, w.names())
	w.app.Remove()
	w.settle()
	assert.Empty(t, w.names())
	assert.Empty(t, w.model.Secrets())
}

func TestSomeoneElsesObjectIsNamedAndStrandsNothing(t *testing.T) {
	t.Parallel()
	for _, taken := range []kube.Ref{istioGatewayKind.Ref(namespace, "taken"), secretKind.Ref(namespace, "taken-gateway-secret")} {
		w := newWorld(t, 1, nil)
		provider := w.secure()
		w.cluster.Put(taken, metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app.juju.is/created-by": "istio-pilot"}}})
		w.writes()
		w.configure(settings{"default-gateway": "taken"})
		assert.Equal(t, "blocked: "+taken.String()+" is managed by someone else (istio-pilot); remove it or configure another name", w.status())
		assert.Empty(t, w.writes())

		w.jump(61 * day)
		assert.Equal(t, provider.sign().PEM(), string(w.secret().Data["tls.crt"]), "the Gateway that is there gets its renewals")
		provider.remove()
		assert.False(t, w.exists(secretRef))
		w.app.Remove()
		w.settle()
		assert.Equal(t, []string{taken.String()}, w.names())
	}
}

func TestAMissingCRDIsNamedAndAnyServedVersionWillDo(t *testing.T) {
	t.Parallel()
	for kind, crd := range map[string]kube.Kind{"istio": istioGatewayKind, "gateway-api": apiGatewayKind} {
		w := newWorld(t, 1, settings{"gateway-kind": "none"})
		crd.Versions = nil
		w.cluster.Serve(crd)
		w.configure(settings{"gateway-kind": kind})
		assert.Contains(t, w.status(), "blocked: the cluster does not serve the CRD gateways."+crd.Group)
		for _, version := range []string{"v1beta1", "v1"} {
			crd.Versions = []string{version}
			w.cluster.Serve(crd)
			w.fire("update-status")
			assert.Equal(t, plainStatus, w.status())
			assert.True(t, w.exists(crd.Ref(namespace, "istio-gateway")))
		}
	}
}

func TestOnlyARealClashIsNamed(t *testing.T) {
	t.Parallel()
	pods := map[string]string{"istio": "ingressgateway"}
	server := func(port int32, protocol, host string) []istioServer {
		return []istioServer{{Port: istioPort{"p", port, protocol}, Hosts: []string{host}}}
	}
	for name, test := range map[string]struct {
		neighbour istioGatewaySpec
		clash     bool
	}{
		"istio-pilot without TLS":     {istioGatewaySpec{pods, server(8080, "HTTP", "*")}, false},
		"istio-pilot with TLS":        {istioGatewaySpec{pods, server(8443, "HTTPS", "*")}, true},
		"TLS for a host of its own":   {istioGatewaySpec{pods, server(8443, "HTTPS", "other.example")}, false},
		"TLS on another port":         {istioGatewaySpec{pods, server(9443, "HTTPS", "*")}, false},
		"TLS on other pods":           {istioGatewaySpec{map[string]string{"istio": "eastwest"}, server(8443, "HTTPS", "*")}, false},
		"TCP on our HTTP port":        {istioGatewaySpec{pods, server(8080, "TCP", "*")}, true},
		"the Service's name for ours": {istioGatewaySpec{pods, server(443, "HTTPS", "*")}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, 1, nil)
			w.cluster.Put(istioGatewayKind.Ref("other", "neighbour"), inventory.WithSpec(test.neighbour))
			w.secure()
			if test.clash {
				require.Contains(t, w.status(), "blocked: Gateway other/neighbour also claims port")
			} else {
				require.Contains(t, w.status(), "active")
			}
		})
	}
}
