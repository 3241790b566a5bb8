package gateway

import (
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// The listeners' names, which other people's routes may use as sectionName.
const (
	httpListener  gatewayv1.SectionName = "http"
	httpsListener gatewayv1.SectionName = "https"
)

// apiGateway returns the Gateway and, for a redirect, its HTTPRoute.
func apiGateway(l layout, on listeners) objects {
	spec := gatewayv1.GatewaySpec{GatewayClassName: gatewayv1.ObjectName(l.Class)}
	listener := func(name gatewayv1.SectionName, port int32, protocol gatewayv1.ProtocolType, from gatewayv1.FromNamespaces) gatewayv1.Listener {
		namespaces := &gatewayv1.RouteNamespaces{From: &from}
		if on.closed || on.plainShut && name == httpListener {
			namespaces = noNamespaces()
		}
		return gatewayv1.Listener{Name: name, Port: port, Protocol: protocol, AllowedRoutes: &gatewayv1.AllowedRoutes{Namespaces: namespaces}}
	}
	switch {
	case on.http:
		spec.Listeners = append(spec.Listeners, listener(httpListener, l.HTTPPort, gatewayv1.HTTPProtocolType, gatewayv1.NamespacesFromAll))
	case on.redirect:
		// As narrow as the API allows: any route here would outrank the redirect.
		spec.Listeners = append(spec.Listeners, listener(httpListener, l.HTTPPort, gatewayv1.HTTPProtocolType, gatewayv1.NamespacesFromSame))
	}
	if on.https {
		https := listener(httpsListener, l.HTTPSPort, gatewayv1.HTTPSProtocolType, gatewayv1.NamespacesFromAll)
		https.TLS = &gatewayv1.ListenerTLSConfig{
			Mode: new(gatewayv1.TLSModeTerminate),
			CertificateRefs: []gatewayv1.SecretObjectReference{{
				Group: new(gatewayv1.Group("")), Kind: new(gatewayv1.Kind(secretKind.Name)), Name: gatewayv1.ObjectName(l.secretName()),
			}},
		}
		spec.Listeners = append(spec.Listeners, https)
	}

	all := objects{record(l, on, apiGatewayKind.New(l.Namespace, l.Name, withSpec(spec)))}
	if on.redirect && !on.closed {
		redirect := &gatewayv1.HTTPRequestRedirectFilter{Scheme: new("https"), StatusCode: new(http.StatusFound)}
		if l.HTTPSPort != httpsPort {
			redirect.Port = &l.HTTPSPort
		}
		all = append(all, httpRoute(l, l.Namespace, l.Name+redirectSuffix, []gatewayv1.SectionName{httpListener}, gatewayv1.HTTPRouteRule{
			Matches: matchPrefix("/"),
			Filters: []gatewayv1.HTTPRouteFilter{{Type: gatewayv1.HTTPRouteFilterRequestRedirect, RequestRedirect: redirect}},
		}))
	}
	return all
}

// noNamespaces selects those without the label that Kubernetes gives them all.
func noNamespaces() *gatewayv1.RouteNamespaces {
	return &gatewayv1.RouteNamespaces{From: new(gatewayv1.NamespacesFromSelector), Selector: &metav1.LabelSelector{
		MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "kubernetes.io/metadata.name", Operator: metav1.LabelSelectorOpDoesNotExist}},
	}}
}

// apiGatewayOpenToAll reports whether a listener admits applications' routes.
func apiGatewayOpenToAll(gateway kube.Object, name gatewayv1.SectionName) bool {
	return slices.ContainsFunc(specOf[gatewayv1.GatewaySpec](gateway).Listeners, func(listener gatewayv1.Listener) bool {
		return listener.Name == name && admitted(listener) == gatewayv1.NamespacesFromAll
	})
}

func apiGatewayClosed(gateway kube.Object) bool {
	return !slices.ContainsFunc(specOf[gatewayv1.GatewaySpec](gateway).Listeners, func(listener gatewayv1.Listener) bool {
		return admitted(listener) != gatewayv1.NamespacesFromSelector
	})
}

func admitted(listener gatewayv1.Listener) gatewayv1.FromNamespaces {
	if allowed := listener.AllowedRoutes; allowed != nil && allowed.Namespaces != nil && allowed.Namespaces.From != nil {
		return *allowed.Namespaces.From
	}
	return gatewayv1.NamespacesFromSame
}

// apiRoute is in the backend's namespace, where it needs no ReferenceGrant.
func apiRoute(l layout, on listeners, name string, route ingress.Route) kube.Object {
	rule := gatewayv1.HTTPRouteRule{
		Matches: matchPrefix(route.Prefix),
		BackendRefs: []gatewayv1.HTTPBackendRef{{BackendRef: gatewayv1.BackendRef{
			Weight: new(int32(1)),
			BackendObjectReference: gatewayv1.BackendObjectReference{
				Group: new(gatewayv1.Group("")), Kind: new(gatewayv1.Kind(serviceKind.Name)),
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
	if on.http {
		sections = append(sections, httpListener)
	}
	if on.https {
		sections = append(sections, httpsListener)
	}
	return httpRoute(l, route.Namespace, name, sections, rule)
}

func httpRoute(l layout, namespace, name string, sections []gatewayv1.SectionName, rule gatewayv1.HTTPRouteRule) kube.Object {
	spec := gatewayv1.HTTPRouteSpec{Rules: []gatewayv1.HTTPRouteRule{rule}}
	for _, section := range sections {
		spec.ParentRefs = append(spec.ParentRefs, gatewayv1.ParentReference{
			Group: new(gatewayv1.Group(gatewayAPIGroup)), Kind: new(gatewayv1.Kind(apiGatewayKind.Name)),
			Namespace: new(gatewayv1.Namespace(l.Namespace)), Name: gatewayv1.ObjectName(l.Name), SectionName: &section,
		})
	}
	return httpRouteKind.New(namespace, name, withSpec(spec))
}

func matchPrefix(prefix string) []gatewayv1.HTTPRouteMatch {
	return []gatewayv1.HTTPRouteMatch{{Path: &gatewayv1.HTTPPathMatch{Type: new(gatewayv1.PathMatchPathPrefix), Value: &prefix}}}
}
