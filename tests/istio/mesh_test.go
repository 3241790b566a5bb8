//go:build istio

package istio

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	securityv1 "istio.io/api/security/v1alpha1"

	"github.com/gateway-tls/gateway-tls/charm/istioca"
	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/rig"
)

const meshManifest = `
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: istio-system, name: istiod, labels: {app: istiod}}
spec:
  selector: {matchLabels: {app: istiod}}
  template:
    metadata: {labels: {app: istiod}}
    spec: {containers: [{name: discovery, image: none}]}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: default, name: shop}}
`

// mesh is istio-ca and an istiod, for which the test is the kubelet.
type mesh struct {
	jujuModel
	cluster *cluster.Cluster
	// relay is the charms' way to the API server.
	relay  *cluster.Relay
	app    *jujutest.Application
	istiod *istiod
	// volume is where cacerts is mounted, and mounted the version that is there.
	volume, mounted string
}

// newMesh deploys istio-ca, with Juju's clock at an offset from the real one.
// istiod refuses a CA from its future, so a story that skips days starts in the past.
func newMesh(t *testing.T, c *cluster.Cluster, offset time.Duration) *mesh {
	relay, err := c.StartRelay()
	require.NoError(t, err)
	name := newModelName()
	require.NoError(t, createNamespace(t.Context(), c, name))
	m := &mesh{cluster: c, relay: relay, volume: t.TempDir()}
	m.jujuModel = newJujuModel(t, name, relay.Kubeconfig, jujutest.Options{Start: time.Now().Add(offset).Truncate(time.Second)})
	m.app = m.deploy("istio-ca", os.DirFS("../../charm/istioca"), istioca.New(kube.FromEnvironment),
		jujutest.Config{"istio-namespace": istioNamespace, "api-timeout": rig.APITimeout})
	t.Cleanup(func() {
		if m.istiod != nil && t.Failed() {
			t.Log(m.istiod.Log())
		}
		m.stopIstiod()
		_, err := c.Kubectl(context.Background(), "--namespace", istioNamespace, "delete", "--ignore-not-found", "secret/cacerts", "configmap/istio-ca-root-cert")
		assert.NoError(t, err)
	})
	return m
}

// relateIssuer relates a tls-issuer called "ca" that signs CAs.
func (m *mesh) relateIssuer(config jujutest.Config) *jujutest.Application {
	m.t.Helper()
	app := m.deployTLSIssuer("ca", config)
	require.NoError(m.t, app.Configure(jujutest.Config{"allow-ca-requests": true}))
	m.integrate("istio-ca:certificates", "ca")
	m.settle()
	return app
}

// startIstiod starts istiod on the present cacerts, in place of any that runs.
func (m *mesh) startIstiod(settings ...string) {
	m.t.Helper()
	m.stopIstiod()
	require.NoError(m.t, m.mount(m.t.Context()))
	var err error
	m.istiod, err = startIstiod(m.t.Context(), m.cluster, m.volume, settings...)
	require.NoError(m.t, err)
}

func (m *mesh) stopIstiod() {
	if m.istiod != nil {
		m.istiod.stop()
		m.istiod = nil
	}
}

// mount updates the volume as a kubelet does: each file is a link through
// ..data, which is swapped in one step. An absent Secret leaves no files.
func (m *mesh) mount(ctx context.Context) error {
	secret, err := m.cluster.Secret(ctx, istioNamespace, "cacerts")
	if err != nil && !errors.Is(err, cluster.ErrNotFound) {
		return err
	}
	if secret.Metadata.ResourceVersion == m.mounted {
		return nil
	}
	m.mounted = secret.Metadata.ResourceVersion
	version, err := os.MkdirTemp(m.volume, "..version")
	for name, data := range secret.Data {
		err = errors.Join(err, os.WriteFile(filepath.Join(version, name), data, 0o600))
	}
	next := filepath.Join(m.volume, "..data_tmp")
	err = errors.Join(err, os.Symlink(filepath.Base(version), next), os.Rename(next, filepath.Join(m.volume, "..data")))
	for name := range secret.Data {
		if linkErr := os.Symlink(filepath.Join("..data", name), filepath.Join(m.volume, name)); !errors.Is(linkErr, os.ErrExist) {
			err = errors.Join(err, linkErr)
		}
	}
	return err
}

// await waits until istio-ca has a status, and the volume what it wrote.
func (m *mesh) await(level, message string) {
	m.t.Helper()
	eventually(m.t, func(ctx context.Context) error {
		return errors.Join(m.checkStatus(ctx, m.app, level, message), m.mount(ctx))
	})
}

// signer returns the CA in cacerts.
func (m *mesh) signer() *x509.Certificate {
	m.t.Helper()
	secret, err := m.cluster.Secret(m.t.Context(), istioNamespace, "cacerts")
	require.NoError(m.t, err)
	certs, err := pki.ParseCertificates(string(secret.Data["ca-cert.pem"]))
	require.NoError(m.t, err)
	return certs[0]
}

// restartedAt returns the annotation that has istiod's Deployment replace its pods.
func (m *mesh) restartedAt() string {
	m.t.Helper()
	out, err := m.cluster.Kubectl(m.t.Context(), "--namespace", istioNamespace, "get", "deployment/istiod",
		"--output", `jsonpath={.spec.template.metadata.annotations.kubectl\.kubernetes\.io/restartedAt}`)
	require.NoError(m.t, err)
	return out
}

// expectPublished checks the roots that istiod now tells workloads to trust.
func (m *mesh) expectPublished(roots ...string) {
	m.t.Helper()
	published, err := m.istiod.publishedRoots(m.t.Context())
	require.NoError(m.t, err)
	assert.Equal(m.t, strings.Fields(strings.Join(roots, "\n")), strings.Fields(published))
}

// expectWorkloadUnder waits until istiod gives a workload a certificate that
// peers who trust only root accept, as a server and as a client. If signer is
// not nil, it must have signed.
func (m *mesh) expectWorkloadUnder(root string, signer *x509.Certificate) {
	m.t.Helper()
	token, err := serviceAccountToken(m.t.Context(), m.cluster, "default", "shop")
	require.NoError(m.t, err)
	request := &securityv1.IstioCertificateRequest{Csr: pki.EncodeRequest(pkitest.RequestFrom(m.t, pkitest.Key(m.t), x509.CertificateRequest{}))}
	eventually(m.t, func(ctx context.Context) error {
		if err := m.mount(ctx); err != nil {
			return err
		}
		return m.istiod.call(ctx, token, func(ctx context.Context, conn *grpc.ClientConn) error {
			response, err := securityv1.NewIstioCertificateServiceClient(conn).CreateCertificate(ctx, request)
			if err != nil {
				return err
			}
			return verifyWorkload(strings.Join(response.GetCertChain(), "\n"), root, signer)
		})
	})
}

func verifyWorkload(chain, root string, signer *x509.Certificate) error {
	certs, err := pki.ParseCertificates(chain)
	if err != nil {
		return err
	}
	leaf := certs[0]
	if identity := fmt.Sprint(leaf.URIs); identity != "[spiffe://cluster.local/ns/default/sa/shop]" {
		return fmt.Errorf("the certificate is for %s", identity)
	}
	if signer != nil {
		err = leaf.CheckSignatureFrom(signer)
	}
	roots, intermediates := x509.NewCertPool(), x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(root))
	intermediates.AppendCertsFromPEM([]byte(chain))
	for _, usage := range []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth} {
		_, verifyErr := leaf.Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates, KeyUsages: []x509.ExtKeyUsage{usage}})
		err = errors.Join(err, verifyErr)
	}
	return err
}
