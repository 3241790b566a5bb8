package acme

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/acmetest"
	"github.com/gateway-tls/gateway-tls/internal/testing/loopback"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/jujucli"
	"github.com/gateway-tls/gateway-tls/tests/rig"
	"github.com/gateway-tls/gateway-tls/tests/rig/need"
)

// model is a minijuju model with a Traefik of its own. Its methods fail the test
// on any error.
type model struct {
	*jujucli.Model
	t       *testing.T
	cluster *cluster.Cluster
	traefik *cluster.Traefik
}

func newModel(t *testing.T) model {
	c, err := cluster.Start(t.Context(), cluster.GatewayAPI)
	require.NoError(t, err)
	t.Cleanup(c.Stop)
	const name = "public"
	return model{Model: need.Model(t, c.Kubeconfig, name), t: t, cluster: c, traefik: need.Traefik(t, c, name)}
}

func (m model) juju(args ...string) {
	m.t.Helper()
	_, err := m.Run(m.t.Context(), args...)
	require.NoError(m.t, err)
}

func (m model) deploy(charm, app string, flags ...string) {
	m.t.Helper()
	path, err := rig.Charm(charm)
	require.NoError(m.t, err)
	m.juju(append([]string{"deploy", path, app}, flags...)...)
}

func (m model) await(app, message string) {
	m.t.Helper()
	_, err := m.Await(m.t.Context(), jujucli.Reports(app, "active", regexp.MustCompile(message)))
	require.NoError(m.t, err)
}

// soonAgain has the charm ask for renewal information as often as it will, which
// is every minute. Pebble says 6 hours.
type soonAgain struct{ http.ResponseWriter }

func (w soonAgain) WriteHeader(status int) {
	w.Header().Set("Retry-After", "1")
	w.ResponseWriter.WriteHeader(status)
}

func askOften(ca http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, acmetest.RenewalInfoPath) {
			w = soonAgain{w}
		}
		ca.ServeHTTP(w, r)
	})
}

func TestTwoHostsAreCertifiedUnderRequireTLSAndRenewedWithoutAFailedRequest(t *testing.T) {
	t.Parallel()
	m, apps := newModel(t), []string{"shop", "blog"}
	ca, err := acmetest.Start(t.Context(), acmetest.Options{HTTPPort: m.traefik.HTTPPort, Wrap: askOften})
	require.NoError(t, err)
	t.Cleanup(ca.Close)
	port, err := loopback.Reserve()
	require.NoError(t, err)
	t.Cleanup(port.Release)

	options := append(m.traefik.CharmConfig(), "require-tls=true", "hosts={shop.example: shop, blog.example: blog}")
	m.deploy("gateway-tls", "gateway-tls", append(jujucli.ConfigFlags(options...), "--trust")...)
	for _, app := range apps {
		m.deploy("hello", app)
		require.NoError(t, m.cluster.StartBackend(t.Context(), m.Name, app, 8080))
		m.juju("integrate", app+":ingress", "gateway-tls:ingress")
	}
	// A call that timed out would end the hook under a validation, and cost 5 min of back-off.
	m.deploy("tls-issuer", "tls-issuer", jujucli.ConfigFlags("api-timeout="+rig.APITimeout)...)
	require.NoError(t, m.cluster.Expose(t.Context(), m.Name, "tls-issuer", port.Number)) // as Juju would

	m.juju("config", "tls-issuer", "acme-server="+ca.Directory, "acme-ca-certificates="+ca.ServerRoot, "acme-challenge-port="+strconv.Itoa(port.Number))
	m.juju("integrate", "tls-issuer:acme-challenge", "gateway-tls:acme-challenge")
	// The charm gives a gateway 5 s to take up a route, which a busy machine may not.
	// Nothing listens behind the route yet, so 502 shows that it is there.
	for _, app := range apps {
		site := m.traefik.Site(app + ".example")
		_, err := site.Await(t.Context(), site.HTTP("/.well-known/acme-challenge/probe"), nil, "502 Bad Gateway")
		require.NoError(t, err)
	}
	m.juju("integrate", "gateway-tls:certificates", "tls-issuer:certificates")

	root := []byte(pki.EncodeCertificates(ca.Root))
	var pages []rig.Page
	for _, app := range apps {
		site := m.traefik.Site(app + ".example")
		page, err := site.Await(t.Context(), site.HTTPS("/basket"), root, "200 "+app+" got /basket")
		require.NoError(t, err)
		assert.Equal(t, []string{site.Host}, page.Certificate.DNSNames)
		pages = append(pages, page)

		plain, err := site.Fetch(t.Context(), site.HTTP("/basket"), nil)
		require.NoError(t, err)
		assert.NotEqual(t, http.StatusOK, plain.Status, "only challenges pass in plain text")
	}

	var streams []*rig.Stream
	for _, page := range pages {
		site := m.traefik.Site(page.Certificate.DNSNames[0])
		stream := site.Stream(site.HTTPS("/basket"), root, page.String())
		defer stream.Stop()
		streams = append(streams, stream)
		require.NoError(t, ca.SuggestRenewal(page.Certificate, time.Now().Add(-time.Hour), time.Now()))
	}
	for _, stream := range streams {
		require.NoError(t, stream.AwaitCertificates(t.Context(), 2))
	}
	m.await("tls-issuer", "2 certificates issued")
	m.await("gateway-tls", "HTTPS")
	for i, stream := range streams {
		stream.Stop()
		assert.NoError(t, stream.Err())
		t.Logf("%s: %d requests", apps[i], stream.Requests())
	}
}
