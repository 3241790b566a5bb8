package model

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/ingressauth"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

const provider Origin = "certificates:1"

// A given is one fact that a case adds to those of a new deployment.
type given func(*Facts)

func requireTLS(f *Facts)  { f.Config.Layout.RequireTLS = true }
func requireAuth(f *Facts) { f.Config.Layout.RequireAuth = true }
func noRedirect(f *Facts)  { f.Config.Layout.Redirect = false }
func httpsTaken(f *Facts)  { f.Platform.HTTPS.Taken = new(PortConflict.Blocked("taken")) }

func authenticator(state ingress.State) given {
	relation := &juju.Relation{Endpoint: IngressAuthEndpoint, RemoteApp: "login"}
	return func(f *Facts) {
		f.Requests.Auth = []ingressauth.Request{{Relation: relation, State: state, Service: ingressauth.Service{Name: "login", Port: 80}}}
	}
}

func certificate(c Certificate) given {
	return func(f *Facts) { f.Certificates = append(f.Certificates, c) }
}

func pending(host string) given {
	return certificate(Certificate{Host: host, Sources: []Origin{provider}})
}

func issued(host string, names ...string) given {
	return certificate(Certificate{Host: host, Sources: []Origin{provider}, Source: provider, Chain: pki.Chain{{DNSNames: names}}, Files: Files{}})
}

func was(site LiveSite) given { return func(f *Facts) { f.Live.Sites = append(f.Live.Sites, site) } }

func hosts(all ...config.Host) given { return func(f *Facts) { f.Config.Sites.Hosts = all } }

// asks adds a relation whose number is above those before it.
func asks(app, prefix string) given {
	return func(f *Facts) {
		f.Requests.Routes = append(f.Requests.Routes, ingress.Request{
			Relation: &juju.Relation{Endpoint: "ingress", ID: juju.RelationID(len(f.Requests.Routes) + 1), RemoteApp: app},
			State:    ingress.Ready, Route: ingress.Route{Form: ingress.KubeflowV1, Service: app, Prefix: prefix},
		})
	}
}

func undecided(host, prefix string) given {
	return func(f *Facts) {
		f.Requests.Undecided = map[Origin]bool{"ingress:0": true}
		f.Live.Routes = []LiveRoute{{Origin: "ingress:0", Host: host, Prefix: prefix}}
	}
}

// outline says in one line what a plan serves: each site's two ports, and then the routes.
func outline(g Gateway) string {
	if g.Closed {
		return "closed"
	}
	var parts []string
	for _, site := range g.AllSites() {
		ports := string(cmp.Or(site.HTTP, "off"))
		if site.HTTPS() {
			ports += "+https"
		}
		for _, other := range g.Covering(site) {
			ports += " and on " + cmp.Or(other.Host, "*")
		}
		parts = append(parts, cmp.Or(site.Host, "*")+" "+ports)
	}
	for _, route := range g.Routes {
		parts = append(parts, fmt.Sprintf("%s%s to %s", route.Host, route.Prefix, route.Service))
	}
	return strings.Join(parts, ", ")
}

func TestThePlan(t *testing.T) {
	t.Parallel()
	var (
		secure  = issued("", "www.example")
		shop    = config.Host{Name: "shop.example", Application: "shop"}
		hasShop = func(f *Facts) { hosts(shop)(f); asks("shop", "/shop")(f) }
	)
	for _, c := range []struct {
		name  string
		facts []given
		want  string
		// trouble is the reason of each condition that is not active.
		trouble []Reason
	}{
		{"without a source HTTP has the routes", nil, "* routes", nil},
		{"so it has while the first certificate is pending", []given{pending("")}, "* routes", nil},
		{"with a certificate HTTP redirects", []given{secure}, "* redirect+https", nil},
		{"without the redirect both ports have the routes", []given{secure, noRedirect}, "* routes+https", nil},
		{"require-tls without the redirect shuts HTTP", []given{secure, noRedirect, requireTLS}, "* off+https", nil},
		{"require-tls without a source only redirects", []given{requireTLS}, "* redirect", []Reason{NoCertificate}},
		{"a lost pair does not open HTTP", []given{pending(""), was(LiveSite{Source: provider})}, "* redirect", nil},
		{"the end of its source does", []given{was(LiveSite{Source: provider})}, "* routes", nil},
		{"a failed read does not", []given{certificate(Certificate{Unavailable: true})}, "* redirect", nil},
		{"nor does it shut HTTP", []given{certificate(Certificate{Unavailable: true}), was(LiveSite{PlainText: true})}, "* routes", nil},
		{"a first Gateway on a taken port is not made", []given{secure, httpsTaken, asks("web", "/a")}, "* off", []Reason{PortConflict}},
		{"a later one does without the port", []given{secure, httpsTaken, was(LiveSite{PlainText: true})}, "* routes", []Reason{PortConflict}},

		{"require-auth without a service closes", []given{requireAuth}, "closed", []Reason{Closed}},
		{"so does a service that has not named itself", []given{authenticator(ingress.Pending)}, "closed", []Reason{Closed}},
		{"a service opens", []given{requireAuth, authenticator(ingress.Ready)}, "* routes", nil},

		{"the older relation gets a prefix", []given{asks("old", "/a/"), asks("new", "/a")}, "* routes, /a/ to old", []Reason{RouteRefused}},
		{"an undecided relation keeps its prefix", []given{undecided("", "/a/"), asks("new", "/a")}, "* routes", []Reason{RouteRefused}},
		{"and its host", []given{undecided("shop.example", "/"), hasShop}, "* routes, shop.example routes, /shop to shop", nil},

		{"a host without an application blocks", []given{hosts(shop)}, "* routes, shop.example routes", []Reason{NoApplication}},
		{"a pending host leaves the default site alone", []given{secure, hasShop, pending("shop.example")},
			"* redirect+https, shop.example routes, shop.example/ to shop", nil},
		{"a host with a certificate needs no default one", []given{requireTLS, hasShop, issued("shop.example", "shop.example")},
			"* redirect, shop.example redirect+https, shop.example/ to shop", nil},
		{"a host that counts on the default certificate does", []given{requireTLS, hasShop, certificate(Certificate{Host: "shop.example", UsesDefault: true})},
			"* redirect, shop.example redirect, shop.example/ to shop", []Reason{NoCertificate}},
		{"the default certificate stands in for an unusable secret", []given{
			issued("", "shop.example"), asks("shop", "/shop"), was(LiveSite{Host: "shop.example"}),
			hosts(config.Host{Name: "shop.example", Application: "shop", Secret: "secret:a"}),
			certificate(Certificate{Host: "shop.example", Sources: []Origin{HostSecret}}),
		}, "* redirect+https, shop.example redirect+https, shop.example/ to shop", nil},
		{"a host is also on the listener of a wildcard that covers it", []given{
			hosts(config.Host{Name: "*.a.example", Application: "all"}, config.Host{Name: "b.a.example", Application: "b"}),
			asks("all", "/all"), asks("b", "/b"), issued("*.a.example", "*.a.example"), issued("b.a.example", "b.a.example"),
		}, "* routes, *.a.example redirect+https, b.a.example redirect+https and on *.a.example, *.a.example/ to all, b.a.example/ to b", nil},
		{"the login route is on every host", []given{hasShop, asks("login", "/login"), asks("web", "/web"), authenticator(ingress.Ready)},
			"* routes, shop.example routes, shop.example/ to shop, /login to login, /web to web, shop.example/login to login", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := Facts{
				Config:   config.Config{Layout: config.Layout{Kind: config.Istio, Name: "gateway", Redirect: true}},
				Platform: Platform{Can: Abilities{IngressAuth: true}},
			}
			for _, add := range c.facts {
				add(&f)
			}
			g := Plan(f)
			require.Equal(t, c.want, outline(g))
			var trouble []Reason
			for _, condition := range g.Conditions {
				if condition.Level != juju.LevelActive {
					trouble = append(trouble, condition.Reason)
				}
			}
			assert.Equal(t, c.trouble, trouble, "%v", g.Conditions)
		})
	}
}
