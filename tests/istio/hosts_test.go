//go:build istio

package istio

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

const (
	twoHosts      = "{shop.example: shop, api.example: api}"
	challengePath = "/.well-known/acme-challenge/token"
)

// expectChains waits until the TLS filter chains are for just these server names,
// one each and with a secret each. "*" is the chain that takes any other name.
func (m *model) expectChains(names ...string) {
	m.t.Helper()
	slices.Sort(names)
	m.awaitProxy(func(p proxy) error {
		var got, secrets []string
		for _, c := range p.chains {
			switch {
			case c.tls == nil:
				continue
			case len(c.serverNames) == 0:
				got = append(got, "*")
			default:
				got = append(got, strings.Join(c.serverNames, "+"))
			}
			secrets = append(secrets, c.secretNames()[0])
		}
		slices.Sort(got)
		slices.Sort(secrets)
		if !slices.Equal(got, names) || len(slices.Compact(slices.Clone(secrets))) != len(names) {
			return fmt.Errorf("the chains are for %q with the secrets %q, want one of each for %q", got, secrets, names)
		}
		return nil
	})
}

func TestEachHostHasAFilterChainWithItsOwnCertificate(t *testing.T) {
	t.Parallel()
	onEach(t, []installation{istioctl, gatewayAPI}, func(t *testing.T, in installation) {
		m := newModel(t, in, jujutest.Config{"csr-domain-name": "www.example"})
		bought := pkitest.Root(t, "Bought", pkitest.Validity{})
		pair := bought.Issue(t, pkitest.Validity{}, "*.tenant.example")
		secret, err := m.AddSecret("tenants", jujutest.SecretContent{"tls-crt": pair.Chain.PEM(), "tls-key": pkitest.KeyPEM(t, pair.Key)})
		require.NoError(t, err)
		require.NoError(t, m.GrantSecret("tenants", m.gateway))
		m.configure(jujutest.Config{"hosts": fmt.Sprintf(`
shop.example: shop
api.example: {application: api, provider: corporate}
"*.tenant.example": {application: tenants, secret: %q}`, secret)})
		for _, app := range []string{"shop", "api", "tenants"} {
			m.deployApplication(app)
		}
		blog := m.deployApplication("blog")
		public, corporate := m.deployIssuer("public", nil), m.deployIssuer("corporate", nil)
		m.await("active", "HTTPS")

		m.expectChains("*", "shop.example", "api.example", "*.tenant.example")
		for _, site := range []struct{ host, root, name, app string }{
			{"shop.example", public, "shop.example", "shop"},
			{"api.example", corporate, "api.example", "api"},
			{"alice.tenant.example", bought.Chain.PEM(), "*.tenant.example", "tenants"},
		} {
			assert.Equal(t, []string{site.name}, m.handshake(site.host, site.root).DNSNames)
			m.expect("https://"+site.host+blog+"/", site.app+":8080 "+blog+"/")
			m.expect("http://"+site.host+"/cart", "302 https://"+site.host+"/cart")
		}
		m.handshake("www.example", public)
		m.expect("https://www.example"+blog+"/post", "blog:8080 /post")
		m.expectNoFindings()

		shop := m.handshake("shop.example", public)
		m.removeRelation("gateway-tls", "corporate")
		m.expectChains("*", "shop.example", "*.tenant.example")
		m.expect("http://api.example/v1", "api:8080 /v1")
		m.expect("http://shop.example/cart", "302 https://shop.example/cart")
		assert.True(t, shop.Equal(m.handshake("shop.example", public)), "another host's provider took this certificate with it")
	})
}

func askForIngress(ctx context.Context, h *juju.Hook) error {
	_, err := ingress.Requirer{Endpoint: "ingress"}.Ask(ctx, h, ingress.Options{Port: backendPort})
	return err
}

// newChallengedModel returns a gateway with two hosts and no certificate yet,
// under require-tls, whose ACME challenges go to the application "acme".
func newChallengedModel(t *testing.T, in installation) *model {
	m := newModel(t, in, jujutest.Config{"csr-domain-name": "www.example", "hosts": twoHosts, "require-tls": true})
	m.deployApplication("shop")
	m.deployApplication("api")
	m.deployBackend("acme", "requires: {ingress: ingress}", askForIngress)
	m.integrate("acme", "gateway-tls:acme-challenge")
	return m
}

// expectOnlyChallengesInPlainText waits until every host leads its challenges to
// their responder, with no redirect and no ext_authz, and nothing else to a backend.
func (m *model) expectOnlyChallengesInPlainText() {
	m.t.Helper()
	for _, host := range []string{"shop.example", "api.example", "www.example"} {
		m.awaitProxy(func(p proxy) error {
			if got := p.get("http://" + host + challengePath); got != "acme:8080 "+challengePath {
				return fmt.Errorf("a challenge for %s leads to %q", host, got)
			}
			for _, path := range []string{"/", "/cart", "/.well-known/other", "/.well-known/acme-challenge-not/token"} {
				if got := p.get("http://" + host + path); !strings.HasSuffix(got, "404") && !strings.HasSuffix(got, "302 https://"+host+path) {
					return fmt.Errorf("http://%s%s leads to %q", host, path, got)
				}
			}
			return nil
		})
	}
}

func TestChallengesComeAheadOfTheRedirect(t *testing.T) {
	t.Parallel()
	onEach(t, []installation{canonical, gatewayAPI}, func(t *testing.T, in installation) {
		m := newChallengedModel(t, in)
		m.await("blocked", "certificate")
		m.expectOnlyChallengesInPlainText()

		m.deployIssuer("ca", nil)
		m.await("active", "HTTPS")
		for _, host := range []string{"shop.example", "api.example", "www.example"} {
			m.expect("http://"+host+"/cart", "302 https://"+host+"/cart")
		}
		m.expectOnlyChallengesInPlainText()
		m.expectNoFindings()

		m.removeRelation("gateway-tls", "acme")
		m.expect("http://shop.example"+challengePath, "302 https://shop.example"+challengePath)
	})
}

func TestEveryHostIsCheckedAndOnlyChallengesPassOutsideExtAuthz(t *testing.T) {
	t.Parallel()
	m := newChallengedModel(t, canonical)
	// On plain HTTP beside HTTPS, the filter covers the listener that carries the challenges.
	m.configure(jujutest.Config{"require-auth": true, "require-tls": false, "redirect-http": false})
	login := m.deployBackend("login", "requires: {ingress: ingress, ingress-auth: ingress-auth}", askForIngress)
	data := juju.Databag{"_supported_versions": "[v1]", "data": fmt.Sprintf("{service: login, port: %d}", backendPort)}
	require.NoError(t, m.integrate("login:ingress-auth", "gateway-tls:ingress-auth").SetAppData(login, data))
	m.integrate("login:ingress", "gateway-tls:ingress")
	m.deployIssuer("ca", nil)
	m.await("active", "HTTPS")

	callback := "/" + m.Name() + "-login/callback"
	for host, app := range map[string]string{"shop.example": "shop", "api.example": "api"} {
		for _, origin := range []string{"http://" + host, "https://" + host} {
			m.expect(origin+"/cart", "login:8080 then "+app+":8080 /cart")
			m.expect(origin+callback, "login:8080 then login:8080 "+callback)
		}
		m.expect("http://"+host+challengePath, "acme:8080 "+challengePath)
		m.expect("https://"+host+challengePath, "login:8080 then "+app+":8080 "+challengePath)
	}

	m.configure(jujutest.Config{"require-tls": true, "redirect-http": true})
	m.expectOnlyChallengesInPlainText()
	m.expect("https://shop.example/cart", "login:8080 then shop:8080 /cart")
}
