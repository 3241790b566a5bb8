package gateway

import (
	"maps"
	"slices"

	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/ingressauth"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// guard is the part of a plan that lets nothing pass unauthenticated.
type guard struct {
	closed bool
	// withdraw holds the Gateways to delete before anything else.
	withdraw objects
	// before and after hold the filter while the Gateways change, and since.
	before, after objects
	// exposed is whether the Gateways as they are must not be left standing.
	exposed  bool
	statuses []juju.Status
}

func planAuth(f facts) guard {
	l := f.entrance.layout
	filters := f.cluster.owned.ofKind(envoyFilterKind)
	service, o, obstacle := chooseAuth(f, filters)
	if obstacle != nil {
		// Kubeflow's controllers attach routes of their own to an Istio Gateway,
		// so it goes. A Gateway API one can refuse routes and keep its address.
		g := guard{closed: true, statuses: []juju.Status{*obstacle}}
		g.withdraw = f.cluster.owned.gateways().where(func(gateway kube.Object) bool {
			return l.Kind != kindGatewayAPI || gateway.Ref() != apiGatewayKind.Ref(l.Namespace, l.Name)
		})
		g.exposed = len(f.cluster.owned.gateways().where(admitsRoutes)) > 0
		return g
	}
	if o == "" {
		return guard{}
	}

	sockets := func(ports []int32) (result []int32) {
		for _, port := range ports {
			result = append(result, f.entrance.socket(port))
		}
		return result
	}
	// Both, even while one only redirects. Istio merges other Gateways' routes
	// onto that port, and updates listeners before routes when TLS comes on.
	wanted := sockets([]int32{l.HTTPPort, l.HTTPSPort})
	filter := from(o, authFilter(f.app, l, service, wanted))
	inPlace, _ := filters.find(filter.Ref())
	_, selector, covered := parseAuthFilter(inPlace)

	// A Gateway may stand only if the filter covers it now and will throughout.
	g := guard{after: objects{filter}}
	during := slices.Clone(wanted)
	for _, gateway := range f.cluster.owned.gateways().where(admitsRoutes) {
		spec := istioSpec(gateway)
		uses := sockets(spec.ports())
		protected := gateway.Kind.Group == istioGroup && maps.Equal(spec.Selector, l.Selector) && maps.Equal(selector, l.Selector) &&
			!slices.ContainsFunc(uses, func(socket int32) bool {
				return !slices.Contains(covered, socket) && !slices.Contains(covered, anyPort)
			})
		if protected {
			during = append(during, uses...)
		} else {
			g.withdraw, g.exposed = append(g.withdraw, gateway), true
		}
	}
	g.before = objects{from(o, authFilter(f.app, l, service, during))}
	g.statuses = []juju.Status{juju.Active("authenticating through %s", service.Name)}
	return g
}

// chooseAuth returns the service that must approve each request and the relation
// that names it, or why the gateway must stay closed, or neither.
func chooseAuth(f facts, filters objects) (ingressauth.Service, origin, *juju.Status) {
	l := f.entrance.layout
	var service ingressauth.Service
	var origins []origin
	var obstacle *juju.Status
	for _, request := range f.auth {
		o := relationOrigin(request.Relation)
		service, origins = request.Service, append(origins, o)
		switch request.State {
		case ingress.Invalid:
			obstacle = new(juju.Blocked("gateway closed: ingress-auth from %s: %v", request.Relation.RemoteApp, request.Err))
		case ingress.Pending, ingress.Unreadable:
			obstacle = new(juju.Waiting("gateway closed until %s names its authentication service on %s", request.Relation.RemoteApp, o))
		}
	}
	// While a relation is undecided, its filter says what it last asked for.
	for _, filter := range filters {
		if o := originOf(filter); f.undecided[o] {
			if !slices.Contains(origins, o) {
				origins = append(origins, o)
			}
			service, _, _ = parseAuthFilter(filter)
			if obstacle = nil; service.Name == "" {
				obstacle = new(juju.Waiting("gateway closed until %s can be read", o))
			}
		}
	}

	switch {
	case len(origins) == 0 && !l.RequireAuth:
		return service, "", nil
	case l.Kind != kindIstio:
		obstacle = new(juju.Blocked("gateway closed: gateway-kind=%s cannot enforce authentication; use istio, or remove ingress-auth and unset require-auth", l.Kind))
	case len(origins) == 0:
		obstacle = new(juju.Blocked("gateway closed: require-auth is set; integrate ingress-auth with an authentication service"))
	case len(origins) > 1:
		obstacle = new(juju.Blocked("gateway closed: there are %d ingress-auth relations; remove all but one", len(origins)))
	case f.cluster.noFilters:
		obstacle = new(juju.Blocked("gateway closed: the cluster does not serve the CRD envoyfilters.%s; install Istio", istioGroup))
	case f.entrance.service == nil:
		// A filter in the wrong namespace or on the wrong port does nothing.
		obstacle = new(juju.Blocked("gateway closed: without %s the filter cannot be placed; set gateway-namespace and gateway-service-name", f.entrance))
	}
	if obstacle != nil {
		return service, "", obstacle
	}
	return service, origins[0], nil
}

// admitsRoutes reports whether a request could reach an application through
// one of the charm's Gateways.
func admitsRoutes(gateway kube.Object) bool {
	if gateway.Kind.Group == istioGroup {
		return !istioSpec(gateway).onlyRedirects()
	}
	return !apiGatewayClosed(gateway)
}
