package istioca_test

import (
	"crypto/x509"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gateway-tls/gateway-tls/charm/issuer"
	"github.com/gateway-tls/gateway-tls/charm/istioca"
	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// These tests play istiod. The real one is in tests/istio.

const (
	day       = 24 * time.Hour
	namespace = "istio-system"
)

var (
	epoch       = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	configMaps  = kube.Kind{Versions: []string{"v1"}, Name: "ConfigMap", Resource: "configmaps"}
	deployments = kube.Kind{Group: "apps", Versions: []string{"v1"}, Name: "Deployment", Resource: "deployments"}
	cacerts     = kube.Ref{Kind: "Secret", Namespace: namespace, Name: "cacerts"}
)

type world struct {
	*testing.T
	controller *jujutest.Controller
	model      *jujutest.Model
	app        *jujutest.Application
	cluster    *kubetest.Server
	// multiroot makes istiod publish each change of roots without a restart.
	multiroot bool
}

func newCluster() *kubetest.Server {
	cluster := kubetest.New(configMaps, deployments)
	installIstiod(cluster, namespace)
	return cluster
}

func installIstiod(cluster *kubetest.Server, namespace string) {
	cluster.Put(deployments.Ref(namespace, "istiod"), metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "istiod"}}})
}

func loadCharm(t *testing.T, cluster *kubetest.Server) *jujutest.Charm {
	charm, err := jujutest.NewCharm(os.DirFS("."), istioca.New(cluster.Cluster))
	require.NoError(t, err)
	return charm
}

// newWorld has the charm beside an istiod that runs on a root of its own.
func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{T: t, cluster: newCluster()}
	w.publish(pkitest.Root(t, "Self-signed", pkitest.Validity{}).Chain.PEM())
	w.cluster.AfterWrite = func(request kubetest.Request) {
		if request.Ref == cacerts && w.multiroot {
			w.reload()
		}
	}
	var err error
	w.controller, err = jujutest.NewController(jujutest.Options{JujuVersion: "3.4.3", Start: epoch})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, w.controller.Close()) })
	// With update-status this rare, only the charm's own alarm keeps its times.
	w.model, err = w.controller.AddModel("test", jujutest.ModelConfig{UpdateStatusInterval: 1000 * day, NoRetry: true})
	require.NoError(t, err)
	w.app, err = w.model.Deploy(loadCharm(t, w.cluster), jujutest.DeployOptions{Trust: true, Config: jujutest.Config{"istio-namespace": namespace}})
	require.NoError(t, err)
	w.wait(0)
	return w
}

// newMesh is a world whose istiod has started on a CA from the tls-issuer "ca".
func newMesh(t *testing.T) (*world, *jujutest.Application) {
	w := newWorld(t)
	ca := w.relateIssuer("ca", nil)
	w.restartIstiod()
	w.expect("active: istiod has a CA from ca, valid until 2030-04-01T00:00:00Z")
	return w, ca
}

func (w *world) wait(d time.Duration) {
	w.Helper()
	_, err := w.controller.RunFor(w.Context(), d)
	require.NoError(w, err)
}

func (w *world) configure(app *jujutest.Application, config jujutest.Config) {
	w.Helper()
	require.NoError(w, app.Configure(config))
	w.wait(0)
}

func (w *world) fire(app *jujutest.Application, event jujutest.Event) jujutest.Record {
	w.Helper()
	record, err := app.Leader().Fire(w.Context(), event)
	require.NoError(w, err, record.Failure)
	w.wait(0)
	return record
}

func (w *world) run(action string) map[string]any {
	w.Helper()
	return w.fire(w.app, jujutest.Action(action, nil)).Results
}

func (w *world) expect(status string) {
	w.Helper()
	require.Contains(w, w.app.Leader().Info().Status.String(), status)
	level, _, _ := strings.Cut(status, ":")
	require.Equal(w, level, w.app.Info().Status.Name, "the application's status")
}

func (w *world) relate(name string) *jujutest.Relation {
	w.Helper()
	relation, err := w.model.Integrate("istio-ca", name)
	require.NoError(w, err)
	w.wait(0)
	return relation
}

func (w *world) unrelate(name string) {
	w.Helper()
	relation, err := w.model.Relation("istio-ca", name)
	require.NoError(w, err)
	require.NoError(w, relation.Remove())
	w.wait(0)
}

func (w *world) relateIssuer(name string, config jujutest.Config) *jujutest.Application {
	w.Helper()
	charm, err := jujutest.NewCharm(os.DirFS("../issuer"), issuer.New(w.cluster.Cluster))
	require.NoError(w, err)
	app, err := w.model.Deploy(charm, jujutest.DeployOptions{Name: name, Config: jujutest.Config{"allow-ca-requests": true}})
	require.NoError(w, err)
	w.configure(app, config)
	w.relate(name)
	return app
}

// playProvider relates a provider, and returns a function with which it answers
// the newest request from a template.
func (w *world) playProvider() func(pkitest.CA, x509.Certificate) pki.Chain {
	app := providertest.Deploy(w, w.model, "ca")
	relation := w.relate("ca")
	return func(ca pkitest.CA, template x509.Certificate) pki.Chain {
		w.Helper()
		requests := providertest.Requests(w, relation)
		request := requests[len(requests)-1]
		template.Subject = request.Subject
		chain := ca.Certify(w, template, request.PublicKey, pkitest.From(w.controller.Now(), 90*day))
		require.NoError(w, relation.SetAppData(app, providertest.Bag(providertest.Answer(request, chain))))
		w.wait(0)
		return chain
	}
}

// file returns one file of cacerts, or nothing without the Secret.
func (w *world) file(name string) string {
	var secret corev1.Secret
	w.cluster.Get(cacerts, &secret)
	return string(secret.Data[name])
}

func (w *world) signer() pki.Chain {
	w.Helper()
	pair, err := pki.ParsePair(w.file("cert-chain.pem"), w.file("ca-key.pem"), "")
	require.NoError(w, err)
	require.Equal(w, pair.Chain[:1].PEM(), w.file("ca-cert.pem"))
	return pair.Chain
}

func (w *world) publish(roots string) {
	w.cluster.Put(configMaps.Ref(namespace, "istio-ca-root-cert"), corev1.ConfigMap{Data: map[string]string{"root-cert.pem": roots}})
}

// reload makes istiod take the roots in cacerts.
func (w *world) reload() { w.publish(w.file("root-cert.pem")) }

// restartIstiod also lets the charm notice, as it would at the next update-status.
func (w *world) restartIstiod() {
	w.Helper()
	w.reload()
	w.wait(time.Minute)
	w.fire(w.app, jujutest.Hook("update-status"))
}

// writes returns what has been written in Kubernetes since it was last called.
func (w *world) writes() (refs []kube.Ref) {
	for _, request := range w.cluster.Requests() {
		if request.IsWrite() {
			refs = append(refs, request.Ref)
		}
	}
	return refs
}

func (w *world) keysInJuju() (n int) {
	for _, secret := range w.model.Secrets() {
		if secret.Owner == "istio-ca" && secret.Revisions[len(secret.Revisions)-1].Content["private-key"] != "" {
			n++
		}
	}
	return n
}
