package istio

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/service"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// Render returns the objects for a gateway. A closed one has no Gateway at all,
// because Kubeflow's controllers attach routes of their own to it.
func (r *Renderer) Render(g model.Gateway) inventory.Manifest {
	m := inventory.Manifest{Objects: gateways(g)}
	for _, site := range g.AllSites() {
		if site.HTTP == model.HTTPRedirect && !g.Closed {
			m.Objects = append(m.Objects, redirectRoute(g, site))
		}
	}
	for _, route := range g.Challenges {
		m.Objects = append(m.Objects, challengeRoute(g, route))
	}
	for _, route := range g.Routes {
		if route.Host == "" || g.Attached(g.Site(route.Host)) {
			m.Objects = append(m.Objects, applicationRoute(g, route))
		}
	}
	m.Objects = r.preferLongestPrefix(m.Objects)
	if g.Closed {
		m.Withdraw = r.inventory.Items().In(inventory.Gateway)
	}
	r.addPolicy(&m, g)
	return m
}

// gateways returns a Gateway for each site's routes, and one more for what HTTP
// answers besides them. Were two hosts to share a Gateway, a wildcard's routes
// would also appear on every host under it.
func gateways(g model.Gateway) (all []kube.Object) {
	if g.Closed {
		return nil
	}
	l := g.Layout
	add := func(name, host string, servers ...server) {
		gateway := gatewayKind.New(l.Namespace, name, inventory.WithSpec(gatewaySpec{l.Selector, servers}))
		all = append(all, inventory.Record(g, inventory.ForHost(host, gateway.Exclusive("spec.selector", nil))))
	}
	for _, site := range g.AllSites() {
		if servers := serversOf(l, site); len(servers) > 0 {
			add(l.Name+model.HostSuffix(site.Host), site.Host, servers...)
		}
	}
	if g.AnswersChallenges() || slices.ContainsFunc(g.AllSites(), func(site model.Site) bool { return site.HTTP == model.HTTPRedirect }) {
		add(l.Name+config.RedirectSuffix, "", server{Port: port{redirectPortName, l.HTTPPort, "HTTP"}, Hosts: []string{"*"}})
	}
	return all
}

// serversOf returns the servers of a site's own Gateway.
func serversOf(l config.Layout, site model.Site) (servers []server) {
	if site.HTTP == model.HTTPRoutes && !site.OnDefault {
		servers = append(servers, httpServer(l, site))
	}
	if site.Secret != "" {
		servers = append(servers, httpsServer(l, site))
	}
	return servers
}

func httpServer(l config.Layout, site model.Site) server {
	return server{Port: port{"http", l.HTTPPort, "HTTP"}, Hosts: hostsOf(site.Host)}
}

func httpsServer(l config.Layout, site model.Site) server {
	return server{Port: port{"https", l.HTTPSPort, "HTTPS"}, Hosts: hostsOf(site.Host), TLS: terminateWith(l, site.Secret)}
}

func hostsOf(host string) []string { return []string{cmp.Or(host, "*")} }

// redirectRoute stands in for Istio's own httpsRedirect. That is a 301, which
// browsers would keep after the certificate has gone.
func redirectRoute(g model.Gateway, site model.Site) kube.Object {
	gateway := g.Layout.Name + config.RedirectSuffix
	rule := httpRoute{Redirect: &redirect{Scheme: "https", Port: g.Platform.HTTPS.Public, RedirectCode: http.StatusFound}}
	return inventory.ForHost(site.Host, virtualService(g, "", gateway+model.HostSuffix(site.Host), site.Host, []string{gateway}, rule))
}

// challengeRoute comes before the redirect, since Istio puts a rule for every path last.
func challengeRoute(g model.Gateway, route model.Route) kube.Object {
	l := g.Layout
	rule := httpRoute{Match: []match{{URI: stringMatch{Prefix: route.Prefix}}}, Route: backendsOf(route)}
	return inventory.ForRoute(route, virtualService(g, route.Origin(), g.Name(route, l.Namespace), route.Host, []string{l.Name + config.RedirectSuffix}, rule))
}

func backendsOf(route model.Route) []backend {
	var to backend
	to.Destination.Host = service.Host(route.Service, route.Namespace)
	to.Destination.Port.Number = route.Port
	return []backend{to}
}

func applicationRoute(g model.Gateway, route model.Route) kube.Object {
	rule := httpRoute{Match: []match{{URI: stringMatch{Prefix: route.Prefix}}}, Rewrite: &rewrite{route.Rewrite}, Route: backendsOf(route)}
	switch {
	case route.Host != "" && !route.Repeated:
		rule.Rewrite = nil
	case route.Form.IsTraefik():
		// Istio's prefixes are plain text: /model-app would also take
		// /model-app2, and stripping it would leave //path.
		rule.Match = []match{{URI: stringMatch{Exact: route.Prefix}}, {URI: stringMatch{Prefix: route.Prefix + "/"}}}
		if route.Rewrite == route.Prefix {
			rule.Rewrite = nil
		}
	case strings.HasSuffix(route.Rewrite, "/") && !strings.HasSuffix(route.Prefix, "/"):
		// Istio replaces just the text that matched, so the slash must be part of it.
		rule.Match = slices.Insert(rule.Match, 0, match{URI: stringMatch{Prefix: route.Prefix + "/"}})
	}
	l, site := g.Layout, g.Site(route.Host)
	var parents []string
	if site.Host == "" || site.OnDefault {
		parents = append(parents, l.Name)
	}
	if site.Host != "" && len(serversOf(l, site)) > 0 {
		parents = append(parents, l.Name+model.HostSuffix(site.Host))
	}
	for _, other := range g.Covering(site) {
		parents = append(parents, l.Name+model.HostSuffix(other.Host))
	}
	return inventory.ForRoute(route, virtualService(g, route.Origin(), g.Name(route, l.Namespace), route.Host, parents, rule))
}

func virtualService(g model.Gateway, origin model.Origin, name, host string, gateways []string, rule httpRoute) kube.Object {
	l := g.Layout
	spec := virtualServiceSpec{Hosts: hostsOf(host), HTTP: withPolicy(g, origin, name, []httpRoute{rule})}
	for _, gateway := range gateways {
		spec.Gateways = append(spec.Gateways, l.Namespace+"/"+gateway)
	}
	return virtualServiceKind.New(l.Namespace, name, inventory.WithSpec(spec))
}
