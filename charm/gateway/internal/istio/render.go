package istio

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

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
	if g.Default.HTTP == model.HTTPRedirect && !g.Closed {
		m.Objects = append(m.Objects, redirectRoute(g))
	}
	for _, route := range g.Routes {
		m.Objects = append(m.Objects, inventory.From(route.Origin(), applicationRoute(g, route)))
	}
	switch {
	case g.Closed:
		m.Withdraw = r.inventory.Items().In(inventory.Gateway)
	case g.Auth != nil:
		r.addFilter(&m, g)
	}
	return m
}

// addFilter lets a Gateway stand only if the filter covers it now, and will
// throughout the change.
func (r *Renderer) addFilter(m *inventory.Manifest, g model.Gateway) {
	l, items := g.Layout, r.inventory.Items()
	filter := func(sockets []int32) kube.Object {
		return inventory.From(g.Auth.Origin, authFilter(g.App, l, g.Auth.Service, sockets))
	}
	// Both, even while one only redirects. Istio merges other Gateways' routes
	// onto that port, and updates listeners before routes when TLS comes on.
	sockets := r.sockets(l.HTTPPort, l.HTTPSPort)
	final := filter(sockets)
	inPlace, _ := items.Find(final.Ref())
	_, selector, covered := parseAuthFilter(inPlace.Object)
	uncovered := func(socket int32) bool {
		return !slices.Contains(covered, socket) && !slices.Contains(covered, service.AnyPort)
	}
	for _, gateway := range items.In(inventory.Gateway) {
		spec := specOf(gateway.Object)
		uses := r.sockets(spec.ports()...)
		switch {
		case !gateway.InEffect:
		case gateway.Kind.Group == group && maps.Equal(spec.Selector, l.Selector) && maps.Equal(selector, l.Selector) && !slices.ContainsFunc(uses, uncovered):
			sockets = append(sockets, uses...)
		default:
			m.Withdraw = append(m.Withdraw, gateway)
		}
	}
	m.Objects, m.Finally = append(m.Objects, filter(sockets)), append(m.Finally, final)
}

// gateways returns the Gateway that routes attach to and, for a redirect, a
// second one.
func gateways(g model.Gateway) (all []kube.Object) {
	if g.Closed {
		return nil
	}
	l := g.Layout
	add := func(name string, servers ...server) {
		gateway := gatewayKind.New(l.Namespace, name, inventory.WithSpec(gatewaySpec{l.Selector, servers}))
		all = append(all, inventory.Record(g, gateway.Exclusive("spec.selector", nil)))
	}
	var routed []server
	if g.Default.HTTP == model.HTTPRoutes {
		routed = append(routed, httpServer(l))
	}
	if g.Default.HTTPS() {
		routed = append(routed, httpsServer(l, g.Default.Secret))
	}
	if len(routed) > 0 {
		add(l.Name, routed...)
	}
	if g.Default.HTTP == model.HTTPRedirect {
		add(l.Name+config.RedirectSuffix, server{Port: port{redirectPortName, l.HTTPPort, "HTTP"}, Hosts: []string{"*"}})
	}
	return all
}

func httpServer(l config.Layout) server {
	return server{Port: port{"http", l.HTTPPort, "HTTP"}, Hosts: []string{"*"}}
}

func httpsServer(l config.Layout, secret string) server {
	return server{Port: port{"https", l.HTTPSPort, "HTTPS"}, Hosts: []string{"*"}, TLS: &serverTLS{Mode: "SIMPLE", CredentialName: secret}}
}

// redirectRoute stands in for Istio's own httpsRedirect. That is a 301, which
// browsers would keep after the certificate has gone.
func redirectRoute(g model.Gateway) kube.Object {
	name := g.Layout.Name + config.RedirectSuffix
	return virtualService(g.Layout, name, name, httpRoute{
		Redirect: &redirect{Scheme: "https", Port: g.Platform.HTTPS.Public, RedirectCode: http.StatusFound},
	})
}

func applicationRoute(g model.Gateway, route model.Route) kube.Object {
	var to backend
	to.Destination.Host = serviceHost(route.Service, route.Namespace)
	to.Destination.Port.Number = route.Port
	rule := httpRoute{Match: []match{{stringMatch{Prefix: route.Prefix}}}, Rewrite: &rewrite{route.Rewrite}, Route: []backend{to}}
	if route.Form.IsTraefik() {
		// Istio's prefixes are plain text: /model-app would also take
		// /model-app2, and stripping it would leave //path.
		rule.Match = []match{{stringMatch{Exact: route.Prefix}}, {stringMatch{Prefix: route.Prefix + "/"}}}
		if route.Rewrite == route.Prefix {
			rule.Rewrite = nil
		}
	}
	return virtualService(g.Layout, g.Name(route, g.Layout.Namespace), g.Layout.Name, rule)
}

func virtualService(l config.Layout, name, gateway string, rule httpRoute) kube.Object {
	return virtualServiceKind.New(l.Namespace, name, inventory.WithSpec(virtualServiceSpec{
		Gateways: []string{l.Namespace + "/" + gateway}, Hosts: []string{"*"}, HTTP: []httpRoute{rule},
	}))
}

func serviceHost(name, namespace string) string {
	return fmt.Sprintf("%s.%s.svc.cluster.local", name, namespace)
}
