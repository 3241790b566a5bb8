//go:build release

package releases

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/jujucli"
	"github.com/gateway-tls/gateway-tls/tests/rig"
	"github.com/gateway-tls/gateway-tls/tests/rig/need"
)

const (
	host       = "shop.example"
	secretName = "istio-gateway-gateway-secret"
)

func TestARefreshFromTheReleaseLosesNothing(t *testing.T) {
	t.Parallel()
	// The release is packed as its users did, with its own charmpack.
	archives := t.TempDir()
	for name, dir := range releasedCharms {
		runIn(t, released, "go", "run", "./cmd/charmpack", "pack", "--arch", runtime.GOARCH, "-o", archives, "--main", "./hooks/"+name, dir)
	}
	c, err := cluster.Start(t.Context(), cluster.Istio, cluster.GatewayAPI, cluster.CertManager)
	require.NoError(t, err)
	t.Cleanup(c.Stop)

	t.Run("Istio with authentication", func(t *testing.T) {
		t.Parallel()
		m := newModel(t, c, "istio", archives)
		m.kubectl("create", "service", "clusterip", "istio-ingressgateway-workload", "--tcp=80:8080", "--tcp=443:8443")
		pod := map[string]string{"istio": "ingressgateway", "app": "istio-ingressgateway-workload"}
		require.NoError(t, c.AddPod(t.Context(), m.Name, "proxy", pod))
		require.NoError(t, c.StartBackend(t.Context(), m.Name, "login", 4180))
		m.deployRelease("tls-issuer")
		m.deploySite("require-auth=true")
		m.juju("deploy", m.packed("hello"), "login", "--config", "auth-port=4180")
		m.juju("integrate", "login:ingress-auth", "gateway-tls:ingress-auth")
		m.refresh("Gateway", "VirtualService", "EnvoyFilter")
		m.recoverAndRenew()
	})

	t.Run("Gateway API under Traefik", func(t *testing.T) {
		t.Parallel()
		m := newModel(t, c, "traefik", archives)
		traefik := need.Traefik(t, c, m.Name)
		m.deployRelease("tls-issuer")
		m.deploySite(traefik.CharmConfig()...)
		visit := func() rig.Page {
			site, path := traefik.Site(host), "/"+m.Name+"-shop/cart"
			page, err := site.Await(t.Context(), site.HTTPS(path), m.root, "200 shop got "+path)
			require.NoError(t, err)
			return page
		}
		m.refresh("Gateway", "HTTPRoute")
		assert.Equal(t, m.serial(), visit().Certificate.SerialNumber.String())
		m.recoverAndRenew()
		visit()
	})

	t.Run("cert-manager behind tls-issuer", func(t *testing.T) {
		t.Parallel()
		_, err := c.CertManager()
		require.NoError(t, err)
		m := newModel(t, c, "cert-manager", archives)
		ca := pkitest.Root(t, "Company Root", pkitest.Validity{})
		m.kubectl("create", "secret", "generic", "company", "--from-literal=tls.crt="+ca.Chain.PEM(), "--from-literal=tls.key="+pkitest.KeyPEM(t, ca.Key))
		require.NoError(t, c.Apply(t.Context(), fmt.Sprintf(
			`{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {namespace: %s, name: company}, spec: {ca: {secretName: company}}}`, m.Name)))
		m.deployRelease("tls-issuer", "cert-manager-issuer=Issuer/company")
		m.deploySite("gateway-kind=gateway-api")
		m.refresh("Gateway", "HTTPRoute")
		m.recoverAndRenew()
	})
}

// model runs the release's charms at first. Its methods fail the test on any error.
type model struct {
	*jujucli.Model
	t        *testing.T
	cluster  *cluster.Cluster
	archives string
	// root is the CA of the release's tls-issuer. refresh sets it.
	root []byte
}

func newModel(t *testing.T, c *cluster.Cluster, name, archives string) *model {
	return &model{Model: need.Model(t, c.Kubeconfig, name), t: t, cluster: c, archives: archives}
}

func (m *model) juju(args ...string) string {
	m.t.Helper()
	out, err := m.Run(m.t.Context(), args...)
	require.NoError(m.t, err)
	return strings.TrimSpace(out)
}

func (m *model) kubectl(args ...string) string {
	m.t.Helper()
	out, err := m.cluster.Kubectl(m.t.Context(), append([]string{"--namespace", m.Name}, args...)...)
	require.NoError(m.t, err)
	return out
}

// packed returns the archive that make packed from the checkout.
func (m *model) packed(charm string) string {
	path, err := rig.Charm(charm)
	require.NoError(m.t, err)
	return path
}

func (m *model) deployRelease(charm string, options ...string) {
	m.t.Helper()
	archive := filepath.Join(m.archives, charm+"_"+runtime.GOARCH+".charm")
	m.juju(append([]string{"deploy", archive, "--trust", "--num-units=2", "--config", "api-timeout=" + rig.APITimeout}, jujucli.ConfigFlags(options...)...)...)
}

// deploySite deploys the release's gateway-tls, with keystores and an application.
func (m *model) deploySite(options ...string) {
	m.t.Helper()
	password := m.juju("add-secret", "keystore", "password=correct horse")
	m.deployRelease("gateway-tls", append(options, "csr-domain-name="+host, "keystore-formats=jks,pkcs12", "keystore-password-secret-id="+password)...)
	m.juju("grant-secret", "keystore", "gateway-tls")
	m.juju("integrate", "gateway-tls:certificates", "tls-issuer:certificates")
	m.juju("deploy", m.packed("hello"), "shop")
	require.NoError(m.t, m.cluster.StartBackend(m.t.Context(), m.Name, "shop", 8080))
	m.juju("integrate", "shop:ingress", "gateway-tls:ingress")
}

func (m *model) awaitHTTPS() jujucli.Status {
	m.t.Helper()
	status, err := m.Await(m.t.Context(),
		func(jujucli.Status) error { return m.cluster.AcceptGateways(m.t.Context(), m.Name) },
		jujucli.Reports("gateway-tls", "active", regexp.MustCompile("HTTPS")),
		jujucli.Reports("tls-issuer", "active", regexp.MustCompile("")),
		jujucli.Reports("shop", "active", regexp.MustCompile("https://")))
	require.NoError(m.t, err)
	return status
}

func (m *model) secret() cluster.Secret {
	m.t.Helper()
	secret, err := m.cluster.Secret(m.t.Context(), m.Name, secretName)
	require.NoError(m.t, err)
	return secret
}

// serial verifies the Secret's pair against the release's root, and returns its serial number.
func (m *model) serial() string {
	m.t.Helper()
	leaf, err := m.secret().Handshake(m.t.Context(), host, m.root)
	require.NoError(m.t, err)
	return leaf.SerialNumber.String()
}

// snapshot returns, by name, all that a refresh must keep.
func (m *model) snapshot() map[string]string {
	m.t.Helper()
	kept := map[string]string{"URL": m.awaitHTTPS().Applications["shop"].Units["shop/0"].Workload.Message}
	for key, data := range m.secret().Data {
		kept["data "+key] = string(data)
	}
	const kinds = "secrets,gateways.networking.istio.io,virtualservices,envoyfilters,gateways.gateway.networking.k8s.io,httproutes"
	for line := range strings.Lines(m.kubectl("get", kinds, "--output", `jsonpath={range .items[*]}{.kind} {.metadata.name}={.metadata.uid}{"\n"}{end}`)) {
		object, uid, _ := strings.Cut(line, "=")
		kept[object] = uid
	}
	for action, app := range map[string]string{"show-certificate": "gateway-tls", "get-ca-certificate": "tls-issuer", "get-issued-certificates": "tls-issuer"} {
		var tasks map[string]struct{ Results any }
		require.NoError(m.t, json.Unmarshal([]byte(m.juju("run", app+"/leader", action, "--format=json")), &tasks))
		for _, task := range tasks {
			flatten(kept, action, task.Results)
		}
	}
	return kept
}

// flatten stores the values of nested results under dotted names.
func flatten(into map[string]string, name string, value any) {
	nested, ok := value.(map[string]any)
	if !ok {
		into[name] = fmt.Sprint(value)
	}
	for key, inner := range nested {
		flatten(into, name+"."+key, inner)
	}
}

// refresh moves to the checkout's charms one at a time, and checks after each
// that nothing is lost. The release must have made objects of the given kinds.
func (m *model) refresh(kinds ...string) {
	m.t.Helper()
	before := m.snapshot()
	m.root = []byte(before["get-ca-certificate.ca-certificate"])
	for _, prefix := range append(kinds, "Secret", "data tls.key", "data keystore.jks", "show-certificate.serial", "get-issued-certificates.") {
		require.Contains(m.t, fmt.Sprint(before), prefix)
	}
	for _, app := range []string{"gateway-tls", "tls-issuer"} {
		m.juju("refresh", app, "--path", m.packed(app))
		after := m.snapshot()
		for name, value := range before {
			assert.Equal(m.t, value, after[name], "%s, after the refresh of %s", name, app)
		}
	}
}

// recoverAndRenew shows that the new charms have the keys that the release
// stored in Juju, and did not merely leave the cluster alone.
func (m *model) recoverAndRenew() {
	m.t.Helper()
	key, serial := m.secret().Data["tls.key"], m.serial()
	m.kubectl("delete", "secret", secretName)
	m.juju("sim", "elect", "gateway-tls/1")
	m.juju("sim", "elect", "tls-issuer/1")
	m.awaitHTTPS()
	assert.Equal(m.t, key, m.secret().Data["tls.key"])
	assert.Equal(m.t, serial, m.serial())

	m.juju("run", "gateway-tls/leader", "renew-certificate")
	require.NoError(m.t, rig.Eventually(m.t.Context(), func(context.Context) error {
		m.awaitHTTPS()
		if m.serial() == serial {
			return fmt.Errorf("the certificate %s has not been renewed", serial)
		}
		return nil
	}))
}
