package model

import (
	"strings"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Route sends some requests to a related application.
type Route struct {
	ingress.Route
	Relation *juju.Relation
}

// Origin returns the route's relation.
func (r Route) Origin() Origin { return OriginOf(r.Relation) }

// Name names the route's object in a namespace.
func (g Gateway) Name(r Route, namespace string) string {
	return g.Layout.ObjectName(namespace, g.App, r.Service+"-"+r.Relation.ID.String())
}

// NoRoute is the condition of a relation that gets no route.
func NoRoute(relation *juju.Relation, problem string) Condition {
	return RouteRefused.Blocked("no route for %s (%s): %s", relation.RemoteApp, relation, problem)
}

// planRoutes gives a route to each relation that can have one. Of two that want
// the same prefix the older gets it, unless an undecided relation has it now.
func (g *Gateway) planRoutes(f Facts) {
	if g.Layout.Kind == config.None && len(f.Requests.Routes) > 0 {
		g.report(RouteRefused.Blocked("gateway-kind=none has no routes; choose another kind, or remove the ingress relations"))
		return
	}
	holders := map[string]string{}
	for origin, prefix := range f.Live.Prefixes {
		if f.Requests.Undecided[origin] {
			holders[strings.TrimSuffix(prefix, "/")] = string(origin)
		}
	}
	for _, request := range f.Requests.Routes {
		route := Route{Route: request.Route, Relation: request.Relation}
		prefix := strings.TrimSuffix(route.Prefix, "/")
		switch holder, taken := holders[prefix]; {
		case request.State == ingress.Invalid:
			g.report(NoRoute(route.Relation, request.Err.Error()))
		case request.State != ingress.Ready:
		case taken:
			g.report(NoRoute(route.Relation, holder+" already has the prefix "+route.Prefix+"; change one or remove a relation"))
		default:
			holders[prefix] = route.Relation.RemoteApp
			g.Routes = append(g.Routes, route)
			if route.Scheme == ingress.HTTPS {
				g.report(BackendTLS.Active("%s speaks HTTPS and needs a DestinationRule or BackendTLSPolicy from you", route.Relation.RemoteApp))
			}
		}
	}
}
