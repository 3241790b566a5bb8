package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/pebble"
	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/tooltest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

const lifetime = 3 * time.Hour

// site is the charm with a real Pebble and a real server, beside a provider
// that signs from an intermediate CA.
type site struct {
	t                  *testing.T
	controller         *jujutest.Controller
	model              *jujutest.Model
	app                *jujutest.Application
	ca                 pkitest.CA
	address, directory string
}

func deploy(t *testing.T) *site {
	tooltest.Find(t, "openssl", "install OpenSSL")
	binary := tooltest.FindPebble(t)
	s := &site{t: t, address: tooltest.ReserveAddress(t), directory: t.TempDir()}
	s.ca = pkitest.Root(t, "root", pkitest.Validity{}).Intermediate(t, "intermediate", pkitest.Validity{})

	var err error
	s.controller, err = jujutest.NewController(jujutest.Options{
		StartPod: func(ctx context.Context, pod jujutest.Pod) (map[string]string, func(), error) {
			if len(pod.Containers) == 0 {
				return nil, nil, nil
			}
			daemon, err := pebble.Start(ctx, binary, pod.Root, pod.Containers[0], os.Getenv("PATH"))
			if err != nil {
				return nil, nil, err
			}
			return nil, daemon.Stop, nil
		},
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.controller.Close()) })
	s.model, err = s.controller.AddModel("m", jujutest.ModelConfig{UpdateStatusInterval: time.Hour})
	require.NoError(t, err)

	provider, err := jujutest.NewCharm(jujutest.Inline("{name: ca, summary: s, description: d, provides: {certificates: tls-certificates}}"), s.sign)
	require.NoError(t, err)
	_, err = s.model.Deploy(provider, jujutest.DeployOptions{})
	require.NoError(t, err)
	server, err := jujutest.NewCharm(os.DirFS("."), charm)
	require.NoError(t, err)
	s.app, err = s.model.Deploy(server, jujutest.DeployOptions{Config: jujutest.Config{"listen": s.address, "directory": s.directory}})
	require.NoError(t, err)
	s.wait(0)
	return s
}

func (s *site) sign(ctx context.Context, h *juju.Hook) error {
	inbox, err := tlscerts.Provider{Endpoint: "certificates"}.Read(ctx, h)
	if err != nil {
		return err
	}
	for _, order := range inbox.Orders {
		if len(order.Chain) == 0 {
			order.Grant(s.ca.Sign(s.t, order.CSR, pkitest.From(h.Now(), lifetime)))
		}
	}
	return inbox.Publish(ctx)
}

func (s *site) integrate() *jujutest.Relation {
	relation, err := s.model.Integrate("https-server", "ca")
	require.NoError(s.t, err)
	s.wait(0)
	return relation
}

// wait settles the model and lets d pass on its clock.
func (s *site) wait(d time.Duration) {
	s.t.Helper()
	_, err := s.controller.RunFor(s.t.Context(), d)
	require.NoError(s.t, err)
}

func (s *site) configure(config jujutest.Config) {
	require.NoError(s.t, s.app.Configure(config))
	s.wait(0)
}

func (s *site) status() string { return s.app.Leader().Info().Status.String() }

// served fetches a page, trusting only the root, and returns the certificate.
func (s *site) served(name string) (leaf *x509.Certificate) {
	s.t.Helper()
	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: s.ca.Pool(), ServerName: name, Time: s.controller.Now},
	}}
	require.EventuallyWithT(s.t, func(t *assert.CollectT) {
		response, err := client.Get("https://" + s.address)
		require.NoError(t, err)
		defer response.Body.Close()
		assert.Equal(t, http.StatusOK, response.StatusCode)
		leaf = response.TLS.PeerCertificates[0]
	}, time.Minute, 50*time.Millisecond)
	return leaf
}

func (s *site) requireOff() {
	s.t.Helper()
	_, err := net.Dial("tcp", s.address)
	require.ErrorContains(s.t, err, "connection refused")
	files, err := os.ReadDir(s.directory)
	require.NoError(s.t, err)
	require.Empty(s.t, files)
	require.Regexp(s.t, "^blocked", s.status())
}

func TestItServesRenewsAndStopsWithTheRelation(t *testing.T) {
	t.Parallel()
	s := deploy(t)
	s.requireOff()

	relation := s.integrate()
	first := s.served("https-server.example")
	assert.Regexp(t, "^active", s.status())
	key, err := os.Stat(filepath.Join(s.directory, "tls.key"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), key.Mode())

	s.wait(lifetime / 2)
	assert.Equal(t, first, s.served("https-server.example"))
	sameKey, err := os.Stat(filepath.Join(s.directory, "tls.key"))
	require.NoError(t, err)
	assert.Equal(t, key.ModTime(), sameKey.ModTime(), "idle hooks write nothing")

	s.wait(lifetime / 4)
	renewed := s.served("https-server.example")
	assert.True(t, renewed.NotAfter.After(first.NotAfter))
	assert.NotEqual(t, first.PublicKey, renewed.PublicKey)

	require.NoError(t, relation.Remove())
	s.wait(0)
	s.requireOff()
}

func TestANewPodServesTheSameCertificate(t *testing.T) {
	t.Parallel()
	s := deploy(t)
	s.integrate()
	first := s.served("https-server.example")

	require.NoError(t, os.Remove(filepath.Join(s.directory, "tls.key")))
	s.app.Leader().ReplacePod()
	s.wait(0)
	assert.Equal(t, first, s.served("https-server.example"))
}

func TestBadOptionsBlockButNeitherStopTheServerNorKeepTheKey(t *testing.T) {
	t.Parallel()
	s := deploy(t)
	relation := s.integrate()
	s.configure(jujutest.Config{"names": " Shop.Example, "})
	first := s.served("shop.example")

	s.configure(jujutest.Config{"listen": "8443"})
	assert.Contains(t, s.status(), "blocked: set listen to")
	s.configure(jujutest.Config{"names": "not..a..name"})
	assert.Regexp(t, "^blocked: .*names", s.status())
	assert.Equal(t, first, s.served("shop.example"))

	require.NoError(t, relation.Remove())
	s.wait(0)
	s.requireOff()
}
