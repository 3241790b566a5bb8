package gateway

import (
	"context"
	"slices"
	"strings"

	"github.com/juju/errors"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// observeIntruders finds other people's routes that would defeat require-tls by
// outranking the redirect. A Gateway API listener that redirects must admit
// routes from the Gateway's own namespace, and Istio merges all the routes of
// all the Gateways on one port.
func observeIntruders(ctx context.Context, client *kube.Client, e entrance, cluster *live) (objects, error) {
	l := e.layout
	if !l.RequireTLS || l.Kind != kindIstio && l.Kind != kindGatewayAPI {
		return nil, nil
	}
	kind, namespace, intrudes := httpRouteKind, l.Namespace, func(route kube.Object) bool { return onPlainListener(route, l) }
	if l.Kind == kindIstio {
		plain := e.plainIstioGateways(cluster.rivals)
		kind, namespace, intrudes = virtualServiceKind, "", func(route kube.Object) bool { return routesThrough(route, plain) }
	}
	routes, err := client.ListAll(ctx, kind, namespace)
	if errors.Is(err, kube.ErrNotServed) {
		return nil, nil
	}
	return objects(routes).where(func(route kube.Object) bool { return !client.Owns(route) && intrudes(route) }), err
}

func intrusions(e entrance, on listeners) (statuses []juju.Status) {
	for _, route := range e.intruders {
		switch {
		case e.layout.Kind == kindIstio:
			statuses = append(statuses, juju.Blocked("%s serves plain text on port %d despite require-tls; attach it to the Gateway %s instead", route, e.layout.HTTPPort, e.layout.Name))
		case on.plainShut:
			statuses = append(statuses, juju.Blocked("HTTP is closed because %s would serve plain text despite require-tls; give it sectionName: https", route))
		}
	}
	return statuses
}

// plainIstioGateways lists those on our HTTP port, as "namespace/name".
func (e entrance) plainIstioGateways(rivals objects) []string {
	l := e.layout
	names := []string{l.Namespace + "/" + l.Name + redirectSuffix}
	for _, rival := range rivals {
		spec := istioSpec(rival)
		if samePods(l.Selector, spec.Selector) && slices.ContainsFunc(spec.ports(), func(port int32) bool { return e.sameSocket(port, l.HTTPPort) }) {
			names = append(names, rival.Namespace+"/"+rival.Name)
		}
	}
	return names
}

// routesThrough reports whether a VirtualService has backends on one of the gateways.
func routesThrough(route kube.Object, gateways []string) bool {
	spec := specOf[virtualServiceSpec](route)
	hasBackends := slices.ContainsFunc(spec.HTTP, func(rule istioHTTPRoute) bool { return len(rule.Route) > 0 })
	return hasBackends && slices.ContainsFunc(spec.Gateways, func(name string) bool {
		if name = strings.TrimPrefix(name, "./"); !strings.Contains(name, "/") {
			name = route.Namespace + "/" + name
		}
		return slices.Contains(gateways, name)
	})
}

// onPlainListener reports whether an HTTPRoute has backends and asks for the
// Gateway's HTTP listener.
func onPlainListener(route kube.Object, l layout) bool {
	spec := specOf[gatewayv1.HTTPRouteSpec](route)
	hasBackends := slices.ContainsFunc(spec.Rules, func(rule gatewayv1.HTTPRouteRule) bool { return len(rule.BackendRefs) > 0 })
	return hasBackends && slices.ContainsFunc(spec.ParentRefs, func(parent gatewayv1.ParentReference) bool {
		return string(parent.Name) == l.Name &&
			(parent.Namespace == nil && route.Namespace == l.Namespace || parent.Namespace != nil && string(*parent.Namespace) == l.Namespace) &&
			(parent.SectionName == nil || *parent.SectionName == httpListener) &&
			(parent.Port == nil || *parent.Port == l.HTTPPort)
	})
}
