package gatewayapi

import (
	"regexp"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// Render returns the objects for a gateway. A closed one keeps its Gateway, and
// so its address, and admits no route.
func (r *Renderer) Render(g model.Gateway) inventory.Manifest {
	m := inventory.Manifest{Objects: []kube.Object{r.gateway(g)}}
	if g.Closed {
		r.addPolicy(&m, g)
		return m
	}
	for _, site := range g.AllSites() {
		if site.HTTP == model.HTTPRedirect {
			m.Objects = append(m.Objects, r.redirectRoute(g, site))
		}
	}
	for _, route := range g.Challenges {
		m.Objects = append(m.Objects, challengeRoute(g, route))
	}
	for _, route := range g.Routes {
		if g.Attached(g.Site(route.Host)) {
			m.Objects = append(m.Objects, r.applicationRoutes(g, route)...)
		}
	}
	r.addPolicy(&m, g)
	return m
}

// ourListener matches the names of the charm's listeners.
var ourListener = regexp.MustCompile(`^(http|https|https-.+-[0-9a-f]{8})$`)

func (r *Renderer) gateway(g model.Gateway) kube.Object {
	l := g.Layout
	spec := gatewayv1.GatewaySpec{GatewayClassName: gatewayv1.ObjectName(l.Class), Listeners: r.listeners(g), Infrastructure: r.infrastructure(g)}
	// Others may add listeners, but not to a closed gateway.
	claims := func(name string) bool {
		return g.Closed || ourListener.MatchString(name)
	}
	gateway := recordClaims(g, gatewayKind.New(l.Namespace, l.Name, inventory.WithSpec(spec)))
	return inventory.Record(g, gateway.Exclusive("spec.listeners", claims).Exclusive("spec.infrastructure.annotations", r.wasAnnotated))
}

// listeners returns one listener for HTTP, which all sites share, and one for each certificate.
func (r *Renderer) listeners(g model.Gateway) (all []gatewayv1.Listener) {
	plain, secure := r.httpNamespaces(g), namespacesFrom(gatewayv1.NamespacesFromAll)
	if g.Closed {
		plain, secure = noNamespaces(), noNamespaces()
	}
	if r.listensOnHTTP(g) {
		all = append(all, listener(httpListener, g.Layout.HTTPPort, gatewayv1.HTTPProtocolType, plain))
	}
	for _, site := range g.AllSites() {
		if site.Secret == "" {
			continue
		}
		https := listener(httpsListenerOf(site), g.Layout.HTTPSPort, gatewayv1.HTTPSProtocolType, secure)
		https.TLS = terminateWith(site.Secret)
		https.TLS.Options = r.tlsOptions(g)
		if site.Host != "" {
			https.Hostname = new(gatewayv1.Hostname(site.Host))
		}
		all = append(all, https)
	}
	return all
}

func httpsListenerOf(site model.Site) gatewayv1.SectionName {
	return httpsListener + gatewayv1.SectionName(model.HostSuffix(site.Host))
}

func namespacesFrom(from gatewayv1.FromNamespaces) gatewayv1.RouteNamespaces {
	return gatewayv1.RouteNamespaces{From: &from}
}

func listener(name gatewayv1.SectionName, port int32, protocol gatewayv1.ProtocolType, namespaces gatewayv1.RouteNamespaces) gatewayv1.Listener {
	return gatewayv1.Listener{Name: name, Port: port, Protocol: protocol, AllowedRoutes: &gatewayv1.AllowedRoutes{Namespaces: &namespaces}}
}

func terminateWith(secret string) *gatewayv1.ListenerTLSConfig {
	return &gatewayv1.ListenerTLSConfig{
		Mode: new(gatewayv1.TLSModeTerminate),
		CertificateRefs: []gatewayv1.SecretObjectReference{{
			Group: new(gatewayv1.Group("")), Kind: new(gatewayv1.Kind("Secret")), Name: gatewayv1.ObjectName(secret),
		}},
	}
}
