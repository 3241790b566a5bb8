package e2e

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"log"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/jujucli"
	"github.com/gateway-tls/gateway-tls/tests/rig"
	"github.com/gateway-tls/gateway-tls/tests/rig/need"
)

const (
	host       = "shop.example"
	secretName = "istio-gateway-gateway-secret"
)

// shared is the cluster of every test that needs none of its own.
var shared *cluster.Cluster

func TestMain(m *testing.M) {
	var err error
	if shared, err = cluster.Start(context.Background(), cluster.Istio, cluster.GatewayAPI, cluster.CertManager); err != nil {
		log.Fatal(err)
	}
	defer shared.Stop()
	if err := shared.DefineTraefik(context.Background()); err != nil {
		log.Panic(err)
	}
	m.Run()
}

func ownCluster(t *testing.T, crds ...cluster.CRDs) *cluster.Cluster {
	c, err := cluster.Start(t.Context(), crds...)
	require.NoError(t, err)
	t.Cleanup(c.Stop)
	return c
}

// model is a test's own model. Its methods fail the test on any error.
type model struct {
	*jujucli.Model
	t       *testing.T
	cluster *cluster.Cluster
}

func newModel(t *testing.T) model {
	return newModelOn(t, shared, shared.Kubeconfig)
}

func newModelName() string {
	return "test-" + strings.ToLower(rand.Text()[:6])
}

// newModelOn makes a model whose charms reach c through the given kubeconfig.
func newModelOn(t *testing.T, c *cluster.Cluster, kubeconfig string) model {
	return model{Model: need.Model(t, kubeconfig, newModelName()), t: t, cluster: c}
}

func (m model) juju(args ...string) string {
	m.t.Helper()
	out, err := m.Run(m.t.Context(), args...)
	require.NoError(m.t, err)
	return strings.TrimSpace(out)
}

func (m model) kubectl(args ...string) string {
	m.t.Helper()
	out, err := m.cluster.Kubectl(m.t.Context(), append([]string{"--namespace", m.Name}, args...)...)
	require.NoError(m.t, err)
	return strings.TrimSpace(out)
}

// deploy deploys a packed charm, trusted, with options as key=value.
func (m model) deploy(charm, app string, options ...string) {
	m.t.Helper()
	path, err := rig.Charm(charm)
	require.NoError(m.t, err)
	m.juju(append([]string{"deploy", path, app, "--trust"}, jujucli.ConfigFlags(options...)...)...)
}

func (m model) deployGateway(options ...string) {
	m.t.Helper()
	m.deploy("gateway-tls", "gateway-tls", append([]string{"csr-domain-name=" + host, "api-timeout=" + rig.APITimeout}, options...)...)
}

// deployGatewayOnTraefik deploys gateway-tls for a Traefik of the model's own.
func (m model) deployGatewayOnTraefik(options ...string) rig.Site {
	m.t.Helper()
	traefik := need.Traefik(m.t, m.cluster, m.Name)
	m.deployGateway(append(traefik.CharmConfig(), options...)...)
	return traefik.Site(host)
}

// deployApplication puts a backend behind the ingress relation, and returns
// the prefix that Traefik's form of the interface gives it.
func (m model) deployApplication(app string, options ...string) string {
	m.t.Helper()
	m.deploy("hello", app, options...)
	require.NoError(m.t, m.cluster.StartBackend(m.t.Context(), m.Name, app, 8080))
	m.juju("integrate", app+":ingress", "gateway-tls:ingress")
	return "/" + m.Name + "-" + app
}

// deployIssuer deploys tls-issuer as "ca" and relates it.
func (m model) deployIssuer(options ...string) {
	m.t.Helper()
	m.deploy("tls-issuer", "ca", append(options, "api-timeout="+rig.APITimeout)...)
	m.juju("integrate", "gateway-tls:certificates", "ca:certificates")
}

// issuerCA returns the CA that the application "ca" says it signs with.
func (m model) issuerCA() []byte {
	m.t.Helper()
	ca, err := m.Action(m.t.Context(), "ca", "get-ca-certificate", "ca-certificate")
	require.NoError(m.t, err)
	return []byte(ca)
}

func (m model) await(app, status, message string) jujucli.Status {
	m.t.Helper()
	return m.awaitAll(jujucli.Reports(app, status, regexp.MustCompile(message)))
}

func (m model) awaitAll(conditions ...jujucli.Condition) jujucli.Status {
	m.t.Helper()
	accept := func(jujucli.Status) error { return m.cluster.AcceptGateways(m.t.Context(), m.Name) }
	status, err := m.Await(m.t.Context(), append([]jujucli.Condition{accept}, conditions...)...)
	require.NoError(m.t, err)
	return status
}

func (m model) awaitPage(site rig.Site, url string, ca []byte, want string) rig.Page {
	m.t.Helper()
	page, err := site.Await(m.t.Context(), url, ca, want)
	require.NoError(m.t, err)
	return page
}

func (m model) secret() cluster.Secret {
	m.t.Helper()
	secret, err := m.cluster.Secret(m.t.Context(), m.Name, secretName)
	require.NoError(m.t, err)
	return secret
}

// handshake verifies the Secret's pair against ca and returns its leaf.
func (m model) handshake(ca []byte) *x509.Certificate {
	m.t.Helper()
	leaf, err := m.secret().Handshake(m.t.Context(), host, ca)
	require.NoError(m.t, err)
	return leaf
}
