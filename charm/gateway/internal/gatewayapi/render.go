package gatewayapi

import (
	"net/http"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// Render returns the objects for a gateway. A closed one keeps its Gateway, and
// so its address, and admits no route.
func (r *Renderer) Render(g model.Gateway) inventory.Manifest {
	m := inventory.Manifest{Objects: []kube.Object{r.gateway(g)}}
	if g.Closed {
		m.Withdraw = r.inventory.Items().In(inventory.Gateway).Where(func(gateway inventory.Item) bool { return gateway.Ref() != r.ref() })
		return m
	}
	if g.Default.HTTP == model.HTTPRedirect {
		m.Objects = append(m.Objects, redirectRoute(g.Layout))
	}
	if g.Open() {
		for _, route := range g.Routes {
			m.Objects = append(m.Objects, inventory.From(route.Origin(), applicationRoute(g, route)))
		}
	}
	return m
}

func (r *Renderer) gateway(g model.Gateway) kube.Object {
	l := g.Layout
	spec := gatewayv1.GatewaySpec{GatewayClassName: gatewayv1.ObjectName(l.Class), Listeners: r.listeners(g)}
	if r.controller == istioController && r.hasInfrastructure {
		// Without any annotation here Istio copies the Gateway's own to its pods,
		// which every change of an option would then roll.
		spec.Infrastructure = &gatewayv1.GatewayInfrastructure{
			Annotations: map[gatewayv1.AnnotationKey]gatewayv1.AnnotationValue{"gateway-tls.github.io/managed": "true"},
		}
	}
	// Others may add listeners, but not to a closed gateway.
	claims := func(name string) bool {
		return g.Closed || name == string(httpListener) || name == string(httpsListener)
	}
	return inventory.Record(g, gatewayKind.New(l.Namespace, l.Name, inventory.WithSpec(spec)).Exclusive("spec.listeners", claims))
}

func (r *Renderer) listeners(g model.Gateway) (all []gatewayv1.Listener) {
	plain, secure := namespacesFrom(gatewayv1.NamespacesFromAll), namespacesFrom(gatewayv1.NamespacesFromAll)
	switch {
	case g.Closed:
		plain, secure = noNamespaces(), noNamespaces()
	case r.httpShut(g):
		plain = noNamespaces()
	case g.Default.HTTP == model.HTTPRedirect:
		// As narrow as the API allows: any route here would outrank the redirect.
		plain = namespacesFrom(gatewayv1.NamespacesFromSame)
	}
	if g.Default.HTTP != model.HTTPOff {
		all = append(all, listener(httpListener, g.Layout.HTTPPort, gatewayv1.HTTPProtocolType, plain))
	}
	if g.Default.HTTPS() {
		https := listener(httpsListener, g.Layout.HTTPSPort, gatewayv1.HTTPSProtocolType, secure)
		https.TLS = terminateWith(g.Default.Secret)
		all = append(all, https)
	}
	return all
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

func redirectRoute(l config.Layout) kube.Object {
	redirect := &gatewayv1.HTTPRequestRedirectFilter{Scheme: new("https"), StatusCode: new(http.StatusFound)}
	if l.HTTPSPort != httpsPort {
		redirect.Port = &l.HTTPSPort
	}
	return httpRoute(l, l.Namespace, l.Name+config.RedirectSuffix, []gatewayv1.SectionName{httpListener}, gatewayv1.HTTPRouteRule{
		Matches: matchPrefix("/"),
		Filters: []gatewayv1.HTTPRouteFilter{{Type: gatewayv1.HTTPRouteFilterRequestRedirect, RequestRedirect: redirect}},
	})
}

// applicationRoute is in the backend's namespace, where it needs no ReferenceGrant.
func applicationRoute(g model.Gateway, route model.Route) kube.Object {
	rule := gatewayv1.HTTPRouteRule{
		Matches: matchPrefix(route.Prefix),
		BackendRefs: []gatewayv1.HTTPBackendRef{{BackendRef: gatewayv1.BackendRef{
			Weight: new(int32(1)),
			BackendObjectReference: gatewayv1.BackendObjectReference{
				Group: new(gatewayv1.Group("")), Kind: new(gatewayv1.Kind("Service")),
				Name: gatewayv1.ObjectName(route.Service), Port: new(int32(route.Port)),
			},
		}}},
	}
	if route.Rewrite != route.Prefix {
		rule.Filters = []gatewayv1.HTTPRouteFilter{{Type: gatewayv1.HTTPRouteFilterURLRewrite, URLRewrite: &gatewayv1.HTTPURLRewriteFilter{
			Path: &gatewayv1.HTTPPathModifier{Type: gatewayv1.PrefixMatchHTTPPathModifier, ReplacePrefixMatch: &route.Rewrite},
		}}}
	}
	var sections []gatewayv1.SectionName
	if g.Default.HTTP == model.HTTPRoutes {
		sections = append(sections, httpListener)
	}
	if g.Default.HTTPS() {
		sections = append(sections, httpsListener)
	}
	return httpRoute(g.Layout, route.Namespace, g.Name(route, route.Namespace), sections, rule)
}

func httpRoute(l config.Layout, namespace, name string, sections []gatewayv1.SectionName, rule gatewayv1.HTTPRouteRule) kube.Object {
	spec := gatewayv1.HTTPRouteSpec{Rules: []gatewayv1.HTTPRouteRule{rule}}
	for _, section := range sections {
		spec.ParentRefs = append(spec.ParentRefs, gatewayv1.ParentReference{
			Group: new(gatewayv1.Group(group)), Kind: new(gatewayv1.Kind(gatewayKind.Name)),
			Namespace: new(gatewayv1.Namespace(l.Namespace)), Name: gatewayv1.ObjectName(l.Name), SectionName: &section,
		})
	}
	return httpRouteKind.New(namespace, name, inventory.WithSpec(spec))
}

func matchPrefix(prefix string) []gatewayv1.HTTPRouteMatch {
	return []gatewayv1.HTTPRouteMatch{{Path: &gatewayv1.HTTPPathMatch{Type: new(gatewayv1.PathMatchPathPrefix), Value: &prefix}}}
}
