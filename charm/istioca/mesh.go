package istioca

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/juju/errors"
	"gopkg.in/yaml.v3"
	corev1 "k8s.io/api/core/v1"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

const secretName = "cacerts"

var (
	secretKind     = kube.Kind{Versions: []string{"v1"}, Name: "Secret", Resource: "secrets"}
	configMapKind  = kube.Kind{Versions: []string{"v1"}, Name: "ConfigMap", Resource: "configmaps"}
	deploymentKind = kube.Kind{Group: "apps", Versions: []string{"v1"}, Name: "Deployment", Resource: "deployments"}
)

// mesh is one installation of Istio.
type mesh struct {
	client    *kube.Client
	namespace string
	// istiods holds a Deployment for each revision of Istio.
	istiods     []kube.Object
	trustDomain string
	// published is empty until istiod has run.
	published string
	bundle    bundle
	// strays are our Secrets in other namespaces.
	strays []kube.Ref
}

// observe reads the mesh that cacerts belongs to.
func (r *run) observe(ctx context.Context, client *kube.Client, wanted namespaceOption) (*mesh, error) {
	m, err := r.locate(ctx, client, wanted)
	if err != nil {
		return nil, err
	}
	switch secret, err := client.Get(ctx, secretKind, m.namespace, secretName); {
	case errors.Is(err, errors.NotFound):
	case err != nil:
		return nil, err
	case !client.Owns(secret):
		return nil, juju.Blocked("%s was made by someone else; back it up and delete it to let this charm take over", secret)
	default:
		m.bundle = readBundle(secret)
	}
	published, err := m.configMap(ctx, "istio-ca-root-cert")
	if err != nil {
		return nil, err
	}
	m.published = published[rootsFile]
	return m, m.readTrustDomain(ctx)
}

// locate chooses the namespace. cacerts leaves a running istiod only for
// another, so that a mistyped namespace cannot take the mesh's CA away.
func (r *run) locate(ctx context.Context, client *kube.Client, wanted namespaceOption) (*mesh, error) {
	secrets, err := client.Search(ctx, secretKind)
	if err != nil {
		return nil, err
	}
	var namespaces []string
	if wanted.valid {
		namespaces = append(namespaces, cmp.Or(wanted.name, client.Namespace))
	}
	for _, secret := range secrets {
		namespaces = append(namespaces, secret.Namespace)
	}
	if len(namespaces) == 0 {
		return nil, juju.Waiting("waiting for a valid istio-namespace")
	}
	m := &mesh{client: client, namespace: namespaces[0]}
	for _, namespace := range slices.Compact(namespaces) {
		m.istiods, err = client.ListMatching(ctx, deploymentKind, namespace, map[string]string{"app": "istiod"})
		if err != nil {
			return nil, err
		}
		if len(m.istiods) > 0 {
			m.namespace = namespace
			break
		}
		r.report(juju.Blocked("there is no istiod in the namespace %s; install Istio there, or set istio-namespace", namespace))
	}
	m.strays = slices.DeleteFunc(secrets, func(secret kube.Ref) bool { return secret.Namespace == m.namespace })
	return m, nil
}

// readTrustDomain finds the domain of the workloads' SPIFFE identities.
func (m *mesh) readTrustDomain(ctx context.Context) error {
	name := "istio"
	if len(m.istiods) > 0 {
		name += strings.TrimPrefix(m.istiods[0].Name, "istiod") // a revision's name follows both
	}
	data, err := m.configMap(ctx, name)
	var config struct {
		TrustDomain string `yaml:"trustDomain"`
	}
	_ = yaml.Unmarshal([]byte(data["mesh"]), &config) // istiod cannot use what does not parse either
	m.trustDomain = cmp.Or(config.TrustDomain, "cluster.local")
	return err
}

// configMap gives no data for a ConfigMap that is absent.
func (m *mesh) configMap(ctx context.Context, name string) (map[string]string, error) {
	object, err := m.client.Get(ctx, configMapKind, m.namespace, name)
	if errors.Is(err, errors.NotFound) {
		return nil, nil
	}
	var decoded corev1.ConfigMap
	if err == nil {
		err = object.Decode(&decoded)
	}
	return decoded.Data, err
}

// write makes cacerts hold the bundle.
func (m *mesh) write(ctx context.Context) error {
	if !m.bundle.signer.exists() {
		return m.remove(ctx, m.namespace)
	}
	secret, err := m.bundle.secret(m.namespace)
	if err == nil {
		_, err = m.client.Apply(ctx, secret)
	}
	return err
}

func (m *mesh) removeStrays(ctx context.Context) error {
	var errs []error
	for _, stray := range m.strays {
		errs = append(errs, m.remove(ctx, stray.Namespace))
	}
	return cmp.Or(errs...)
}

// remove deletes cacerts. If a finalizer holds it back, the key goes regardless.
func (m *mesh) remove(ctx context.Context, namespace string) error {
	secret, err := m.client.Get(ctx, secretKind, namespace, secretName)
	switch {
	case errors.Is(err, errors.NotFound):
		return nil
	case err != nil:
		return err
	case len(secret.Finalizers) == 0:
		return m.client.Delete(ctx, secret)
	}
	if _, err := m.client.Apply(ctx, secretKind.New(namespace, secretName, corev1.Secret{}).Exclusive("data", nil)); err != nil {
		return err
	}
	return cmp.Or[error](m.client.Delete(ctx, secret),
		juju.Blocked("%s is emptied, but kept by the finalizer %s; remove the finalizer", secret, strings.Join(secret.Finalizers, ", ")))
}
