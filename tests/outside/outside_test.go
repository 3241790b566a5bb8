package outside

import (
	"archive/zip"
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/jujucli"
	"github.com/gateway-tls/gateway-tls/tests/rig"
	"github.com/gateway-tls/gateway-tls/tests/rig/need"
)

// unpack extracts one of the user's archives without any code of ours.
func (s *shell) unpack(charm string) string {
	archive, err := zip.OpenReader(filepath.Join(s.home, "dist", charm+"_"+runtime.GOARCH+".charm"))
	require.NoError(s.t, err)
	defer archive.Close()
	dir := filepath.Join(s.dir, charm)
	require.NoError(s.t, os.CopyFS(dir, archive))
	return dir
}

func TestArchivesCarryWhatCharmhubShows(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for _, charm := range []string{"gateway-tls", "tls-issuer"} {
		dir := s.unpack(charm)
		for _, name := range []string{"README.md", "LICENSE", "icon.svg", "version"} {
			assert.FileExists(t, filepath.Join(dir, name))
		}
		assert.Equal(t, dir+": ok", s.run("charmpack", "check", dir))
	}
}

func TestANewCharmObtainsACertificate(t *testing.T) {
	t.Parallel()
	for name, inModule := range map[string]bool{"in an empty folder": false, "in an existing module": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShell(t)
			issuer := s.unpack("tls-issuer")
			if inModule {
				s.run("go", "mod", "init", "example.com/mine")
			}
			s.run("charmpack", "init", "shop")
			s.cd("shop")
			assert.Equal(t, map[bool]string{false: "example.com/shop", true: "example.com/mine"}[inModule], s.run("go", "list", "-m"))
			assert.NotContains(t, s.run("go", "list", "-m", module), "=>")
			assert.Contains(t, s.run("go", "test", "-v"), "--- PASS")
			archive := s.run("charmpack", "pack")

			s.juju("add-model", "dev")
			s.juju("deploy", "./"+archive, "--config", "names=shop.example,www.shop.example")
			s.juju("deploy", issuer)
			assert.Regexp(t, "^blocked", s.status("shop"))
			s.juju("integrate", "shop", "tls-issuer")
			assert.Regexp(t, "^active", s.status("shop"))

			block, _ := pem.Decode(s.action("shop", "show-certificate", "chain"))
			require.NotNil(t, block)
			leaf, err := x509.ParseCertificate(block.Bytes)
			require.NoError(t, err)
			roots := x509.NewCertPool()
			require.True(t, roots.AppendCertsFromPEM(s.action("tls-issuer", "get-ca-certificate", "ca-certificate")))
			_, err = leaf.Verify(x509.VerifyOptions{DNSName: "www.shop.example", Roots: roots})
			assert.NoError(t, err)
		})
	}
}

func TestUnpackedArchivesRunTheMainJob(t *testing.T) {
	t.Parallel()
	const (
		model, host = "shop", "shop.example"
		secretName  = "istio-gateway-gateway-secret"
		route       = "/shop-hello/"
		greeting    = "200 hello got " + route
	)
	ctx := t.Context()
	kube, err := cluster.Start(ctx, cluster.GatewayAPI)
	require.NoError(t, err)
	t.Cleanup(kube.Stop)
	s := newShell(t, "KUBECONFIG="+kube.Kubeconfig)
	s.juju("add-model", model)
	traefik := need.Traefik(t, kube, model)
	require.NoError(t, kube.StartBackend(ctx, model, "hello", 8080))

	deploy := []string{"deploy", s.unpack("gateway-tls"), "--trust", "--config", "csr-domain-name=" + host}
	s.juju(append(deploy, jujucli.ConfigFlags(traefik.CharmConfig()...)...)...)
	s.juju("deploy", s.unpack("tls-issuer"))
	s.juju("deploy", s.unpack("hello"))
	s.juju("integrate", "hello:ingress", "gateway-tls:ingress")
	site, ca := traefik.Site(host), s.action("tls-issuer", "get-ca-certificate", "ca-certificate")
	visit := func(url, want string) *x509.Certificate {
		t.Helper()
		page, err := site.Await(ctx, url, ca, want)
		require.NoError(t, err)
		// The charm looks for Traefik's answer a few seconds after each change.
		require.NoError(t, rig.Eventually(ctx, func(context.Context) error {
			if status := s.status("gateway-tls"); !strings.HasPrefix(status, "active") {
				return errors.New("gateway-tls is " + status)
			}
			return nil
		}))
		return page.Certificate
	}

	s.juju("integrate", "gateway-tls:certificates", "tls-issuer:certificates")
	first := visit(site.HTTPS(route), greeting)
	visit(site.HTTP(route), "302 "+site.HTTPS(route))

	s.juju("remove-relation", "gateway-tls:certificates", "tls-issuer:certificates")
	visit(site.HTTP(route), greeting)
	_, err = kube.Secret(ctx, model, secretName)
	require.ErrorIs(t, err, cluster.ErrNotFound)

	s.juju("integrate", "gateway-tls:certificates", "tls-issuer:certificates")
	second := visit(site.HTTPS(route), greeting)
	assert.NotEqual(t, first.RawSubjectPublicKeyInfo, second.RawSubjectPublicKeyInfo)
}
