package gateway

import (
	"cmp"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

const (
	day       = 24 * time.Hour
	namespace = "kubeflow"

	plainStatus = "active: serving plain HTTP; for HTTPS integrate a certificate provider or set tls-secret-id"
)

type settings = jujutest.Config

var (
	secretRef       = secretKind.Ref(namespace, "istio-gateway-gateway-secret")
	istioGatewayRef = istioGatewayKind.Ref(namespace, "istio-gateway")
	apiGatewayRef   = apiGatewayKind.Ref(namespace, "istio-gateway")
	serviceRef      = serviceKind.Ref(namespace, "istio-ingressgateway-workload")
	filterRef       = envoyFilterKind.Ref(namespace, "gateway-tls-authn-filter")
	apiFilterRef    = envoyFilterKind.Ref(namespace, "gateway-tls-gateway-authn-filter")
)

func epoch() time.Time { return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC) }

func allKinds() []kube.Kind {
	return []kube.Kind{istioGatewayKind, virtualServiceKind, envoyFilterKind, apiGatewayKind, httpRouteKind}
}

// world is the charm with a cluster in memory. The test plays everyone else.
type world struct {
	*testing.T
	controller *jujutest.Controller
	model      *jujutest.Model
	app        *jujutest.Application
	cluster    *kubetest.Server
	ca         pkitest.CA
	played     map[string]*jujutest.Application
}

func newWorld(t *testing.T, units int, config settings) *world {
	t.Helper()
	w := &world{T: t, cluster: kubetest.New(allKinds()...), ca: pkitest.Root(t, "root", pkitest.Validity{}), played: map[string]*jujutest.Application{}}
	w.putService(serviceRef, corev1.LoadBalancerIngress{IP: "192.0.2.10"})
	var err error
	w.controller, err = jujutest.NewController(jujutest.Options{Start: epoch()})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, w.controller.Close()) })
	w.model, err = w.controller.AddModel(namespace, jujutest.ModelConfig{UpdateStatusInterval: 1000 * day})
	require.NoError(t, err)
	all := settings{"key-type": "ecdsa-p256", "csr-domain-name": "shop.example"}
	maps.Copy(all, config)
	w.app, err = w.model.Deploy(loadCharm(t, w.cluster), jujutest.DeployOptions{Units: units, Config: all})
	require.NoError(t, err)
	w.settle()
	return w
}

func loadCharm(t *testing.T, cluster *kubetest.Server) *jujutest.Charm {
	t.Helper()
	charm, err := jujutest.NewCharm(os.DirFS("../.."), New(cluster.Cluster))
	require.NoError(t, err)
	return charm
}

func (w *world) putService(ref kube.Ref, addresses ...corev1.LoadBalancerIngress) {
	service := corev1.Service{Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{
		{Port: 80, TargetPort: intstr.FromInt32(8080)}, {Port: 443, TargetPort: intstr.FromInt32(8443)},
	}}}
	service.Status.LoadBalancer.Ingress = addresses
	w.cluster.Put(ref, service)
}

func (w *world) settle() {
	w.Helper()
	_, err := w.controller.Settle(w.Context())
	require.NoError(w, err)
}

// jump moves the clock. No update-status comes, so only alarms wake the charm.
func (w *world) jump(d time.Duration) {
	w.Helper()
	w.controller.Advance(d)
	w.settle()
}

func (w *world) configure(config settings) {
	w.Helper()
	require.NoError(w, w.app.Configure(config))
	w.settle()
}

func (w *world) fire(hook string, faults ...jujutest.Fault) jujutest.Record {
	w.Helper()
	record, err := w.app.Leader().Fire(w.Context(), jujutest.Hook(hook), faults...)
	require.NoError(w, err)
	return record
}

func (w *world) status() string { return w.app.Info().Status.String() }

// link is a relation to an application that the test plays.
type link struct {
	*jujutest.Relation
	w     *world
	other *jujutest.Application
}

func (w *world) relate(name, ours, endpoints string) link {
	w.Helper()
	if w.played[name] == nil {
		w.played[name] = providertest.Play(w, w.model, name, endpoints)
	}
	relation, err := w.model.Integrate(w.app.Name()+":"+ours, name)
	require.NoError(w, err)
	w.settle()
	return link{relation, w, w.played[name]}
}

func (w *world) provider(name string) link {
	return w.relate(name, "certificates", "provides: {certificates: tls-certificates}")
}

func (w *world) requirer(name, face string) link {
	ours := cmp.Or(map[string]string{"istio-gateway-info": infoEndpoint, "certificate_transfer": caEndpoint}[face], face)
	return w.relate(name, ours, "requires: {link: "+face+"}")
}

// secure relates a provider and has it sign.
func (w *world) secure() link {
	w.Helper()
	provider := w.provider("ca")
	provider.sign()
	return provider
}

func (l link) send(bag juju.Databag) link {
	l.w.Helper()
	require.NoError(l.w, l.SetAppData(l.other, bag))
	l.w.settle()
	return l
}

func (l link) received() juju.Databag { return l.AppData(l.w.app) }

func (l link) remove() {
	l.w.Helper()
	require.NoError(l.w, l.Remove())
	l.w.settle()
}

func (l link) requests() []*x509.CertificateRequest { return providertest.Requests(l.w, l.Relation) }

func (l link) newest() *x509.CertificateRequest {
	l.w.Helper()
	requests := providertest.RequestsIn(l.w, l.UnitData(l.w.app.Leader()))
	require.NotEmpty(l.w, requests)
	return requests[len(requests)-1]
}

func (l link) sign() pki.Chain {
	l.w.Helper()
	chain := l.w.ca.Sign(l.w, l.newest(), pkitest.From(l.w.controller.Now(), 90*day))
	l.send(providertest.Bag(providertest.Answer(l.newest(), chain)))
	return chain
}

func (w *world) secret() corev1.Secret {
	w.Helper()
	var secret corev1.Secret
	require.True(w, w.cluster.Get(secretRef, &secret), "there is no Secret; %s", w.status())
	return secret
}

func (w *world) exists(ref kube.Ref) bool { return w.cluster.Get(ref, nil) }

// spec returns an object's spec as JSON.
func (w *world) spec(ref kube.Ref) string {
	w.Helper()
	var object inventory.Specified[json.RawMessage]
	require.True(w, w.cluster.Get(ref, &object), "there is no %s; %s", ref, w.status())
	return string(object.Spec)
}

// objects returns the content of everything but Services, by name.
func (w *world) objects() map[string]string {
	all := map[string]string{}
	for _, ref := range w.cluster.Refs() {
		var object struct{ Spec, Data json.RawMessage }
		w.cluster.Get(ref, &object)
		if ref.Kind != serviceKind.Name {
			all[ref.String()] = string(object.Spec) + string(object.Data)
		}
	}
	return all
}

func (w *world) names() []string { return slices.Sorted(maps.Keys(w.objects())) }

// writes returns the Kubernetes writes since requests were last taken.
func (w *world) writes() (writes []string) {
	for _, request := range w.cluster.Requests() {
		if request.IsWrite() {
			writes = append(writes, fmt.Sprint(request.Method, " ", request.Ref))
		}
	}
	return writes
}

func (w *world) failAPI(fault kubetest.Fault) {
	w.cluster.Intercept = func(kubetest.Request) kubetest.Fault { return fault }
}

func (w *world) keys() (count int) {
	for _, secret := range w.model.Secrets() {
		if secret.Revisions[0].Content["private-key"] != "" {
			count++
		}
	}
	return count
}
