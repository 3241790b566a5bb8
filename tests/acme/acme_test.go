package acme

import (
	"context"
	"crypto/x509"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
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
	need.Program(t, "traefik")
	c, err := cluster.Start(t.Context(), cluster.GatewayAPI)
	require.NoError(t, err)
	t.Cleanup(c.Stop)
	juju, err := jujucli.Minijuju(c.Kubeconfig)
	require.NoError(t, err)
	t.Cleanup(juju.Stop)
	m := model{t: t, cluster: c}
	m.Model, err = juju.AddModel(t.Context(), "public")
	require.NoError(t, err)
	m.traefik, err = c.StartTraefik(t.Context(), m.Name)
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(m.Report(context.Background()), m.traefik.Log())
		}
	})
	return m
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
	m.deploy("tls-issuer", "tls-issuer", jujucli.ConfigFlags("api-timeout=2m")...)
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
	var visitors []*visitor
	for _, app := range apps {
		site := m.traefik.Site(app + ".example")
		page, err := site.Await(t.Context(), site.HTTPS("/basket"), root, "200 "+app+" got /basket")
		require.NoError(t, err)
		assert.Equal(t, []string{site.Host}, page.Certificate.DNSNames)
		visitors = append(visitors, &visitor{site: site, root: root, want: page.String(), first: page.Certificate})

		plain, err := site.Fetch(t.Context(), site.HTTP("/basket"), nil)
		require.NoError(t, err)
		assert.NotEqual(t, http.StatusOK, plain.Status, "only challenges pass in plain text")
	}

	ctx, stop := context.WithCancel(t.Context())
	var traffic sync.WaitGroup
	defer traffic.Wait()
	defer stop()
	for _, v := range visitors {
		traffic.Go(func() { v.visit(t.Context(), ctx.Done()) })
		require.NoError(t, ca.SuggestRenewal(v.first, time.Now().Add(-time.Hour), time.Now()))
	}
	for _, v := range visitors {
		require.NoError(t, rig.Eventually(t.Context(), v.sawRenewal))
	}
	m.await("tls-issuer", "2 certificates issued")
	m.await("gateway-tls", "HTTPS")
	stop()
	traffic.Wait()
	for _, v := range visitors {
		t.Logf("%s: %d requests, %d failed", v.site.Host, v.requests, len(v.failures))
		assert.Empty(t, v.failures)
	}
}

// A visitor fetches a page 20 times a second, each time with a new handshake.
type visitor struct {
	site  rig.Site
	root  []byte
	want  string
	first *x509.Certificate

	mu       sync.Mutex
	requests int
	failures []error
	renewed  bool
}

func (v *visitor) visit(ctx context.Context, stop <-chan struct{}) {
	for tick := time.Tick(50 * time.Millisecond); ; {
		page, err := v.site.Fetch(ctx, v.site.HTTPS("/basket"), v.root)
		if err == nil && page.String() != v.want {
			err = fmt.Errorf("got %q", page)
		}
		v.mu.Lock()
		v.requests++
		if err != nil {
			v.failures = append(v.failures, err)
		} else if !page.Certificate.Equal(v.first) {
			v.renewed = true
		}
		v.mu.Unlock()
		select {
		case <-stop:
			return
		case <-tick:
		}
	}
}

func (v *visitor) sawRenewal(context.Context) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.renewed {
		return fmt.Errorf("%s still has its first certificate", v.site.Host)
	}
	return nil
}
