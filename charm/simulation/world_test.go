package simulation

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"github.com/gateway-tls/gateway-tls/charm/gateway"
	"github.com/gateway-tls/gateway-tls/charm/issuer"
	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

const (
	namespace  = "front"
	gatewayApp = "gateway-tls"
	istioGroup = "networking.istio.io"
	apiGroup   = "gateway.networking.k8s.io"
)

// The applications that the gateway can be related to.
const (
	ownCA    = "own-ca"   // tls-issuer with its own CA
	bridge   = "bridge"   // tls-issuer over cert-manager
	farCA    = "far-ca"   // tls-issuer in another model
	rogue    = "rogue"    // a provider that answers anything
	web      = "web"      // ingress in Traefik's form
	notebook = "notebook" // ingress in Kubeflow's form
	keeper   = "keeper"   // ingress-auth
	client   = "client"   // gateway-info
	truster  = "truster"  // send-ca-cert
)

func providers() []string { return []string{ownCA, bridge, farCA, rogue} }

// world is one history: the models, the cluster, and what the test knows.
type world struct {
	*rapid.T
	ctx        context.Context
	seen       tally
	controller *jujutest.Controller
	model      *jujutest.Model
	cluster    *kubetest.Server
	gateway    *jujutest.Application
	apps       map[string]*jujutest.Application
	// relations holds those that the operator has made and not removed.
	relations map[string]*jujutest.Relation
	suspended bool
	stranded  []*jujutest.Relation
	// options is the gateway's configuration.
	options jujutest.Config
	secret  string // URI of the user's secret

	apiFault  func(kubetest.Request) kubetest.Fault
	outsiders outsiders
	// unprompted stops the rogue from replacing what has expired unasked.
	unprompted bool
	oracle     oracle
}

func newWorld(t *rapid.T, seen tally) *world {
	w := &world{
		T: t, ctx: t.Context(), seen: seen, cluster: kubetest.New(kinds()...), oracle: newOracle(),
		apps: map[string]*jujutest.Application{}, relations: map[string]*jujutest.Relation{},
	}
	w.cluster.AfterWrite = w.afterWrite
	w.cluster.Intercept = w.intercept
	var err error
	w.controller, err = jujutest.NewController(jujutest.Options{
		Seed:        rapid.Uint64().Draw(t, "seed"),
		JujuVersion: pick(w, "3.4.3", "3.6.14"),
		Start:       time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
		OnHook:      w.afterHook,
	})
	require.NoError(t, err)
	config := jujutest.ModelConfig{
		UpdateStatusInterval: time.Hour,
		ListBroken:           pick(w, false, true),
		LoseExpiry:           pick(w, false, false, true),
		LeaderGap:            pick(w, 0, time.Minute),
	}
	w.model, err = w.controller.AddModel(namespace, config)
	require.NoError(t, err)
	w.outsiders = newOutsiders(w)
	w.putService("192.0.2.1", 8443)

	// ECDSA, because an RSA key takes as long as fifty hooks.
	w.options = jujutest.Config{
		"key-type":        "ecdsa-p256",
		"gateway-kind":    pick(w, "istio", "istio", "gateway-api", "none"),
		"csr-domain-name": pick(w, "a.example", "a.example", ""),
	}
	w.gateway = w.deploy(w.model, gatewayApp, "../..", gateway.New(w.cluster.Cluster), pick(w, 1, 2, 3), w.options)
	w.secret, err = w.model.AddSecret("own", w.userPair())
	require.NoError(t, err)
	password, err := w.model.AddSecret("password", jujutest.SecretContent{"password": "changeit"})
	require.NoError(t, err)
	require.NoError(t, w.model.GrantSecret("password", w.gateway))
	w.setOptions(jujutest.Config{"keystore-password-secret-id": password, "keystore-formats": pick(w, "", "", "jks")})
	return w
}

func (w *world) close() { require.NoError(w, w.controller.Close()) }

func (w *world) now() time.Time { return w.controller.Now() }

func (w *world) log(format string, args ...any) {
	w.Logf("%s %s", w.now().Format("02 15:04:05"), fmt.Sprintf(format, args...))
}

func pick[T any](w *world, choices ...T) T { return rapid.SampledFrom(choices).Draw(w.T, "choice") }

func (w *world) deploy(model *jujutest.Model, name, dir string, code juju.Charm, units int, config jujutest.Config) *jujutest.Application {
	charm, err := jujutest.NewCharm(os.DirFS(dir), code)
	require.NoError(w, err)
	app, err := model.Deploy(charm, jujutest.DeployOptions{Name: name, Units: units, Config: config})
	require.NoError(w, err)
	return app
}

// app deploys an application when it is first needed.
func (w *world) app(name string) *jujutest.Application {
	if app, ok := w.apps[name]; ok {
		return app
	}
	signer := func(model *jujutest.Model, units int, config jujutest.Config) *jujutest.Application {
		config["certificate-validity"] = "6h"
		return w.deploy(model, name, "../issuer", issuer.New(w.cluster.Cluster), units, config)
	}
	var app *jujutest.Application
	switch name {
	case ownCA:
		app = signer(w.model, pick(w, 1, 2), jujutest.Config{})
	case bridge:
		app = signer(w.model, pick(w, 1, 2), jujutest.Config{"cert-manager-issuer": "ClusterIssuer/ca"})
	case farCA:
		far, err := w.controller.AddModel("far", w.model.Config())
		require.NoError(w, err)
		app = signer(far, 1, jujutest.Config{})
		url, err := app.Offer(name, "certificates")
		require.NoError(w, err)
		require.NoError(w, w.model.Consume(url, name))
	case rogue:
		app = providertest.Deploy(w, w.model, name)
	default:
		face := map[string]string{web: "ingress", notebook: "ingress", keeper: "ingress-auth", client: "istio-gateway-info", truster: "certificate_transfer"}
		app = providertest.Play(w, w.model, name, "requires: {link: "+face[name]+"}")
	}
	w.apps[name] = app
	return app
}

func kinds() []kube.Kind {
	kind := func(group, version, name, resource string) kube.Kind {
		return kube.Kind{Group: group, Versions: []string{version}, Name: name, Resource: resource}
	}
	return []kube.Kind{
		kind(istioGroup, "v1beta1", "Gateway", "gateways"),
		kind(istioGroup, "v1beta1", "VirtualService", "virtualservices"),
		kind(istioGroup, "v1alpha3", "EnvoyFilter", "envoyfilters"),
		kind(apiGroup, "v1", "Gateway", "gateways"),
		kind(apiGroup, "v1", "HTTPRoute", "httproutes"),
		kind("cert-manager.io", "v1", "CertificateRequest", "certificaterequests"),
	}
}

func serviceRef(namespace string) kube.Ref {
	return kube.Ref{Kind: "Service", Namespace: namespace, Name: "istio-ingressgateway-workload"}
}

// putService gives the gateway pods of both namespaces their Service.
func (w *world) putService(address string, httpsTarget int32) {
	service := corev1.Service{Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{
		{Port: 80, TargetPort: intstr.FromInt32(8080)}, {Port: 443, TargetPort: intstr.FromInt32(httpsTarget)},
	}}}
	if address != "" {
		service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: address}}
	}
	w.cluster.Put(serviceRef(namespace), service)
	w.cluster.Put(serviceRef("istio-system"), service)
}

// userPair makes content for the user's secret that fits every name in use.
func (w *world) userPair() jujutest.SecretContent {
	pair := w.outsiders.ca.Issue(w, pkitest.From(w.now(), 1000*24*time.Hour), "a.example", "b.example")
	w.oracle.noteKey(pair.Chain.Leaf().RawSubjectPublicKeyInfo, userSource)
	return jujutest.SecretContent{"tls-crt": pair.Chain.PEM(), "tls-key": pkitest.KeyPEM(w, pair.Key)}
}

func (w *world) intercept(request kubetest.Request) kubetest.Fault {
	if request.Kind == "Secret" && request.Name == "" {
		require.NotEmpty(w, request.Selector, "all Secrets were listed")
	}
	if w.apiFault == nil {
		return kubetest.None
	}
	fault := w.apiFault(request)
	w.oracle.disturbed = w.oracle.disturbed || fault != kubetest.None
	return fault
}
