package e2e

import (
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/gateway-tls/gateway-tls/charm/gateway"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// inProcess is gateway-tls running inside the test against the shared API
// server: minutes pass at once, and its requests can be watched.
type inProcess struct {
	*jujutest.Model
	t          *testing.T
	controller *jujutest.Controller
	gateway    *jujutest.Application
	api        *requestLog
}

func newInProcess(t *testing.T, config jujutest.Config) inProcess {
	return newInProcessAt(t, time.Time{}, config)
}

// newInProcessAt starts the simulated clock at a time or, given zero, now.
func newInProcessAt(t *testing.T, start time.Time, config jujutest.Config) inProcess {
	name := newModelName()
	_, err := shared.Kubectl(t.Context(), "create", "namespace", name)
	require.NoError(t, err)
	pod := map[string]string{"test": name, "app": "istio-ingressgateway-workload"}
	require.NoError(t, shared.AddPod(t.Context(), name, "proxy", pod))
	m := inProcess{t: t, api: &requestLog{}}
	m.controller, err = jujutest.NewController(jujutest.Options{Start: start})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, m.controller.Close()) })
	m.Model, err = m.controller.AddModel(name, jujutest.ModelConfig{NoRetry: true})
	require.NoError(t, err)

	cluster, err := clientcmd.BuildConfigFromFlags("", shared.Kubeconfig)
	require.NoError(t, err)
	cluster.Wrap(m.api.wrap)
	charm, err := jujutest.NewCharm(os.DirFS("../.."), gateway.New(func(*juju.Hook) (*rest.Config, string, error) {
		return rest.CopyConfig(cluster), name, nil
	}))
	require.NoError(t, err)
	// A selector of its own keeps an Istio Gateway from clashing with other tests'.
	own := jujutest.Config{"csr-domain-name": host, "gateway-selector": "test=" + name, "api-timeout": rig.APITimeout}
	m.gateway, err = m.Deploy(charm, jujutest.DeployOptions{Trust: true, Config: own})
	require.NoError(t, err)
	require.NoError(t, m.gateway.Configure(config))
	return m
}

// relate relates an application with one endpoint, no code and the given data.
func (m inProcess) relate(name, endpoint string, data juju.Databag) (*jujutest.Application, *jujutest.Relation) {
	m.t.Helper()
	app := providertest.Play(m.t, m.Model, name, endpoint)
	ours := "gateway-tls"
	if strings.Contains(endpoint, "{ingress: ingress}") {
		ours += ":ingress" // and not acme-challenge
	}
	relation, err := m.Integrate(ours, name)
	require.NoError(m.t, err)
	require.NoError(m.t, relation.SetAppData(app, data))
	return app, relation
}

// relateAuth gives the gateway the Service that it needs to place a filter, and
// an authentication service with the given data.
func (m inProcess) relateAuth(data string) {
	m.t.Helper()
	_, err := shared.Kubectl(m.t.Context(), "--namespace", m.Name(),
		"create", "service", "clusterip", "istio-ingressgateway-workload", "--tcp=80:8080", "--tcp=443:8443")
	require.NoError(m.t, err)
	require.NoError(m.t, shared.StartBackend(m.t.Context(), m.Name(), "login", 4180))
	m.relate("login", "requires: {ingress-auth: ingress-auth}", juju.Databag{"_supported_versions": "[v1]", "data": data})
}

// settleActive runs hooks until none is left, and expects the leader to be active
// once a controller has answered.
func (m inProcess) settleActive() {
	m.t.Helper()
	if strings.HasPrefix(m.status(), "waiting: starting: ") {
		require.NoError(m.t, shared.AcceptGateways(m.t.Context(), m.Name()))
		_, err := m.gateway.Leader().Fire(m.t.Context(), jujutest.Hook("config-changed")) // which also drops the alarm
		require.NoError(m.t, err)
	}
	require.Regexp(m.t, "^active", m.status())
}

// requestLog records requests to the API server.
type requestLog struct {
	mu     sync.Mutex
	reads  int
	writes []string
}

// take returns what was recorded since the last call.
func (l *requestLog) take() (reads int, writes []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	reads, writes = l.reads, l.writes
	l.reads, l.writes = 0, nil
	return reads, writes
}

func (l *requestLog) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		l.mu.Lock()
		if r.Method == http.MethodGet {
			l.reads++
		} else {
			l.writes = append(l.writes, r.Method+" "+r.URL.Path)
		}
		l.mu.Unlock()
		return next.RoundTrip(r)
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
