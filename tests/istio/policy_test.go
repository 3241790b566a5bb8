//go:build istio

package istio

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	upstreamv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// ownHosts gives two applications a certificate each, beside the default one.
const ownHosts = "{admin.example: admin, '*.tenant.example': tenants}"

// newThreeSites serves shop, admin and tenants over HTTPS, and returns a URL of each.
func newThreeSites(t *testing.T, in installation, config jujutest.Config) (*model, map[string]string) {
	t.Helper()
	config["csr-domain-name"], config["hosts"] = host, ownHosts
	m := newModel(t, in, config)
	pages := map[string]string{"shop": host + m.deployApplication("shop") + "/x", "admin": "admin.example/x", "tenants": "a.tenant.example/x"}
	m.deployApplication("admin")
	m.deployApplication("tenants")
	m.deployIssuer("ca", nil)
	return m, pages
}

// relateWith relates a new application over an interface, and sets its data.
func (m *model) relateWith(name, role, face, endpoint string, data juju.Databag) (update func(juju.Databag)) {
	m.t.Helper()
	app := m.deployBackend(name, role+": {link: "+face+"}", nil)
	relation := m.integrate(name, "gateway-tls:"+endpoint)
	update = func(data juju.Databag) {
		require.NoError(m.t, relation.SetAppData(app, data))
		m.settle()
	}
	update(data)
	return update
}

func (m *model) sendRoots(endpoint string) (root string) {
	root = pkitest.Root(m.t, "Sent", pkitest.Validity{}).Chain.PEM()
	encoded, _ := json.Marshal([]string{root}) // cannot fail
	m.relateWith("roots", "provides", "certificate_transfer", endpoint, juju.Databag{"version": "1", "certificates": string(encoded)})
	return root
}

// rootsOf returns the CA certificates that istiod sends for a TLS context.
func (p proxy) rootsOf(common *tlsv3.CommonTlsContext) string {
	name := common.GetCombinedValidationContext().GetValidationContextSdsSecretConfig().GetName()
	return string(p.secrets[name].GetValidationContext().GetTrustedCa().GetInlineBytes())
}

// routeTo returns the route that a URL takes, or nil.
func (p proxy) routeTo(address string) *routev3.Route {
	u, _ := url.Parse(address) // the tests' own
	c, _ := p.chainFor(u)
	_, route := p.routeFor(c, u)
	return route
}

// addedHeaders returns a line for each header that a URL's route adds to its answers.
func (p proxy) addedHeaders(address string) string {
	var lines strings.Builder
	for _, added := range p.routeTo(address).GetResponseHeadersToAdd() {
		fmt.Fprintf(&lines, "%s: %s\n", strings.ToLower(added.GetHeader().GetKey()), added.GetHeader().GetValue())
	}
	return lines.String()
}

func TestForwardAuthIsOnEveryChainAndPassesOverOnlyTheUnprotected(t *testing.T) {
	t.Parallel()
	onEach(t, []installation{istioctl, gatewayAPI}, func(t *testing.T, in installation) {
		m, pages := newThreeSites(t, in, jujutest.Config{"require-auth": true, "hsts-max-age": 60})
		callback := m.deployApplication("login") + "/callback"
		m.relateWith("acme", "requires", "ingress", "acme-challenge", juju.Databag{"model": `"` + m.Name() + `"`, "name": `"acme"`, "port": "8080"})
		update := m.relateWith("sso", "provides", "forward_auth", "forward-auth", juju.Databag{
			"decisions_address": "http://login." + m.Name() + ".svc.cluster.local:8080/decisions", "app_names": `["shop", "admin"]`, "headers": `["X-User"]`,
		})
		m.await("active", "authenticating admin, shop through login")
		m.expect("https://"+pages["shop"], "login:8080 then shop:8080 /x")
		m.expect("https://"+pages["admin"], "login:8080 then admin:8080 /x")
		m.expect("https://"+pages["tenants"], "tenants:8080 /x")
		m.expect("https://admin.example"+callback, "login:8080 /callback")
		m.expect("http://admin.example/.well-known/acme-challenge/token", "acme:8080 /.well-known/acme-challenge/token")
		p := m.expect("http://"+pages["tenants"], "302 https://"+pages["tenants"])
		require.Len(t, p.chains, 4)
		for _, c := range p.chains {
			assert.Equal(t, "/decisions", c.authz.GetHttpService().GetPathPrefix(), c.serverNames)
		}

		update(juju.Databag{"app_names": `["tenants"]`})
		m.expect("https://"+pages["tenants"], "login:8080 then tenants:8080 /x")
		m.expect("https://"+pages["admin"], "admin:8080 /x")
		m.expectNoFindings()
	})
}

func TestIngressAuthIsOnEveryChainOfIstiosClass(t *testing.T) {
	t.Parallel()
	m, pages := newThreeSites(t, gatewayAPI, jujutest.Config{"redirect-http": false})
	m.deployLogin()
	m.await("active", "authenticating through login")
	for app, page := range pages {
		m.expect("https://"+page, "login:8080 then "+app+":8080 /x")
	}
	m.expectChecked(80, 443)
}

func TestEveryTLSChainVerifiesClientsAndRefusesOldVersions(t *testing.T) {
	t.Parallel()
	onEach(t, []installation{istioctl, gatewayAPI}, func(t *testing.T, in installation) {
		m, pages := newThreeSites(t, in, jujutest.Config{"require-client-cert": true, "min-tls-version": "1.3"})
		root := m.sendRoots("client-ca-cert")
		m.await("active", "HTTPS on 2 of 2 hosts.*requiring client certificates")
		for app, page := range pages {
			m.expect("https://"+page, app+":8080 /x")
			m.expect("http://"+page, "302 https://"+page)
		}
		m.awaitProxy(func(p proxy) error {
			secure := slices.DeleteFunc(slices.Clone(p.chains), func(c chain) bool { return c.tls == nil })
			for _, c := range secure {
				common := c.tls.GetCommonTlsContext()
				if !c.tls.GetRequireClientCertificate().GetValue() || p.rootsOf(common) != root ||
					common.GetTlsParams().GetTlsMinimumProtocolVersion() != tlsv3.TlsParameters_TLSv1_3 {
					return fmt.Errorf("the chain for %v has %v", c.serverNames, c.tls)
				}
			}
			if len(secure) != len(pages) {
				return fmt.Errorf("%d chains have TLS", len(secure))
			}
			return nil
		})
		m.expectNoFindings()

		m.removeRelation("gateway-tls", "roots")
		m.await("blocked", "gateway closed")
		m.expectChecked()
	})
}

func TestHSTSIsSentOverHTTPSAlone(t *testing.T) {
	t.Parallel()
	// With 443 the Gateway's port is the Service's, and not the listener's.
	for in, port := range map[*installation]int{&istioctl: 443, &gatewayAPI: 0} {
		t.Run(in.name, func(t *testing.T) {
			t.Parallel()
			m, pages := newThreeSites(t, *in, jujutest.Config{"hsts-max-age": 600, "redirect-http": false, "https-port": port})
			m.await("active", "HTTPS on 2 of 2 hosts")
			for app, page := range pages {
				// istiod may see the HTTPS listener before the route that adds the header.
				m.awaitProxy(func(p proxy) error {
					for url, want := range map[string]string{"http://" + page: "", "https://" + page: "strict-transport-security: max-age=600\n"} {
						if got, added := p.get(url), p.addedHeaders(url); got != app+":8080 /x" || added != want {
							return fmt.Errorf("%s leads to %q with the headers %q, want %s with %q", url, got, added, app, want)
						}
					}
					return nil
				})
			}
		})
	}
}

func TestBackendsAreAddressedInTheirOwnProtocol(t *testing.T) {
	t.Parallel()
	onEach(t, []installation{istioctl, gatewayAPI}, func(t *testing.T, in installation) {
		m := newModel(t, in, jujutest.Config{"csr-domain-name": host})
		root := m.sendRoots("receive-ca-cert")
		backend := func(name, scheme string) string {
			update := m.relateWith(name, "requires", "ingress", "ingress", nil)
			m.kubectl("patch", "service", name, "--patch", `{"spec": {"selector": {"app": "`+name+`"}}}`)
			update(juju.Databag{"model": `"` + m.Name() + `"`, "name": `"` + name + `"`, "port": "8080", "scheme": `"` + scheme + `"`})
			return "http://" + host + "/" + m.Name() + "-" + name + "/"
		}
		api, vault := backend("api", "h2c"), backend("vault", "https")
		m.await("active", "plain HTTP")
		m.awaitProxy(func(p proxy) error {
			cluster := p.clusters[p.routeTo(api).GetRoute().GetCluster()]
			options, err := unpack[upstreamv3.HttpProtocolOptions](cluster.GetTypedExtensionProtocolOptions()["envoy.extensions.upstreams.http.v3.HttpProtocolOptions"])
			if err != nil || options.GetExplicitHttpConfig().GetHttp2ProtocolOptions() == nil {
				return errors.Join(err, fmt.Errorf("the cluster %q does not speak HTTP/2", cluster.GetName()))
			}
			return nil
		})
		m.awaitProxy(func(p proxy) error {
			upstream, err := unpack[tlsv3.UpstreamTlsContext](p.clusters[p.routeTo(vault).GetRoute().GetCluster()].GetTransportSocket().GetTypedConfig())
			names := upstream.GetCommonTlsContext().GetCombinedValidationContext().GetDefaultValidationContext().GetMatchSubjectAltNames() //nolint:staticcheck // istiod sends this field
			want := "vault." + m.Name() + ".svc.cluster.local"
			if err != nil || upstream.GetSni() != want || len(names) != 1 || names[0].GetExact() != want || p.rootsOf(upstream.GetCommonTlsContext()) != root {
				return errors.Join(err, fmt.Errorf("vault is reached with %v", upstream))
			}
			return nil
		})
	})
}

func TestIstiodAnnotatesTheGatewaysService(t *testing.T) {
	t.Parallel()
	m := newModel(t, gatewayAPI, jujutest.Config{"gateway-annotations": "lb.example/internal=true"})
	m.awaitProxy(func(p proxy) error {
		if p.service.Annotations["lb.example/internal"] != "true" {
			return fmt.Errorf("the Service has the annotations %v", p.service.Annotations)
		}
		return nil
	})
}
