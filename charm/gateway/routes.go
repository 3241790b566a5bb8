package gateway

import (
	"strings"

	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// route is one ingress relation's VirtualService or HTTPRoute.
type route struct {
	relation *juju.Relation
	object   kube.Object
}

// planRoutes returns a route for each relation that can have one, and a status
// for each that cannot. Of two that want the same prefix the older keeps it.
func planRoutes(f facts, on listeners) (routes []route, statuses []juju.Status) {
	l := f.entrance.layout
	if l.Kind == kindNone && len(f.routes) > 0 {
		return nil, []juju.Status{juju.Blocked("gateway-kind=none has no routes; choose another kind, or remove the ingress relations")}
	}
	taken := map[string]*juju.Relation{}
	for _, request := range f.routes {
		relation, want := request.Relation, request.Route
		prefix := strings.TrimSuffix(want.Prefix, "/")
		switch {
		case request.State == ingress.Invalid:
			statuses = append(statuses, routeProblem(relation, request.Err.Error()))
			continue
		case request.State != ingress.Ready:
			continue
		case taken[prefix] != nil:
			statuses = append(statuses, routeProblem(relation, taken[prefix].RemoteApp+" already has the prefix "+want.Prefix+"; change one or remove a relation"))
			continue
		case want.Scheme == ingress.HTTPS:
			statuses = append(statuses, juju.Active("%s speaks HTTPS and needs a DestinationRule or BackendTLSPolicy from you", relation.RemoteApp))
		}
		taken[prefix] = relation

		suffix := want.Service + "-" + relation.ID.String()
		switch {
		case l.Kind == kindIstio:
			object := istioRoute(l, l.objectName(l.Namespace, f.app, suffix), want)
			routes = append(routes, route{relation, from(relationOrigin(relation), object)})
		case on.open():
			object := apiRoute(l, on, l.objectName(want.Namespace, f.app, suffix), want)
			routes = append(routes, route{relation, from(relationOrigin(relation), object)})
		}
	}
	return routes, statuses
}

func routeProblem(relation *juju.Relation, problem string) juju.Status {
	return juju.Blocked("no route for %s (%s): %s", relation.RemoteApp, relation, problem)
}
