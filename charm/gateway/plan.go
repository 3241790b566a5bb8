package gateway

import (
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/ingressauth"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// facts is everything that a plan depends on.
type facts struct {
	app      string
	now      time.Time
	cluster  *live
	entrance entrance
	sources  sources
	// secret is nil without a certificate.
	secret secretData
	routes []ingress.Request
	auth   []ingressauth.Request
	// undecided marks the relations whose objects must stay as they are.
	undecided map[origin]bool
}

// plan is the way from the cluster as it is to the cluster as it should be. The
// fields are in the order of work, which is safe to stop at any point.
type plan struct {
	// withdraw holds the Gateways that would let requests through unchecked.
	withdraw objects
	// core is the filter, the Secret and then the Gateways that name it.
	core   objects
	routes []route
	// plainRoutes holds the HTTPRoutes that require-tls forbids as they are. Any
	// that is not rewritten above is deleted.
	plainRoutes objects
	// prune is what is left over.
	prune objects
	// finish takes the ports of pruned Gateways out of the filter.
	finish objects

	// lastResort is what to delete if the work above is refused.
	lastResort objects

	listeners listeners
	statuses  []juju.Status
}

func makePlan(f facts) plan {
	l := f.entrance.layout
	p := plan{listeners: chooseListeners(f)}
	if l.Kind == kindUnknown {
		return planSecretAlone(f, p)
	}
	guard := planAuth(f)
	p.listeners.closed = guard.closed
	p.listeners.plainShut = p.listeners.redirect && len(f.entrance.intruders) > 0
	p.withdraw, p.core, p.finish = guard.withdraw, guard.before, guard.after
	p.statuses = append(describe(f, p.listeners), guard.statuses...)

	if f.secret != nil {
		p.core = append(p.core, from(p.listeners.source, tlsSecret(l, f.secret)))
	}
	switch l.Kind {
	case kindIstio:
		p.core = append(p.core, istioGateways(f.entrance, p.listeners)...)
		p.statuses = append(p.statuses, istioClashes(f.entrance, p.listeners, f.cluster.rivals)...)
	case kindGatewayAPI:
		p.core = append(p.core, apiGateway(l, p.listeners)...)
	}
	p.statuses = append(p.statuses, intrusions(f.entrance, p.listeners)...)
	var refused []juju.Status
	p.routes, refused = planRoutes(f, p.listeners)
	p.statuses = append(p.statuses, refused...)

	wanted := map[kube.Ref]bool{}
	for _, object := range slices.Concat(p.withdraw, p.core) {
		wanted[object.Ref()] = true
	}
	for _, route := range p.routes {
		wanted[route.object.Ref()] = true
	}
	p.prune = f.cluster.owned.where(func(object kube.Object) bool {
		return !wanted[object.Ref()] && !f.undecided[originOf(object)]
	})
	if l.RequireTLS {
		p.plainRoutes = f.cluster.owned.ofKind(httpRouteKind).where(func(route kube.Object) bool { return onPlainListener(route, l) })
	}
	p.lastResort = slices.Concat(p.plainRoutes, lastResort(f, guard))
	return p
}

// planSecretAlone keeps the Secret in step and touches nothing else.
func planSecretAlone(f facts, p plan) plan {
	p.listeners.closed = true
	if f.secret == nil {
		p.prune = f.cluster.owned.ofKind(secretKind)
	} else {
		p.core = objects{from(p.listeners.source, tlsSecret(f.entrance.layout, f.secret))}
	}
	return p
}

// lastResort keeps three promises when the Gateway cannot be written: nothing
// passes unauthenticated, require-tls holds, and a Secret does not outlive both
// its source and the Gateways that name it.
func lastResort(f facts, guard guard) objects {
	gateways := f.cluster.owned.gateways()
	unsafe := func(gateway kube.Object) bool {
		return guard.exposed || f.entrance.layout.RequireTLS && carriesPlainText(gateway)
	}
	doomed := gateways.where(unsafe)
	if slices.ContainsFunc(gateways, func(gateway kube.Object) bool { return !unsafe(gateway) && originOf(gateway) != "" }) {
		return doomed
	}
	return append(doomed, f.cluster.owned.ofKind(secretKind).where(func(secret kube.Object) bool { return !f.sources.has(originOf(secret)) })...)
}

// describe says what the gateway is doing, where no source's status does.
func describe(f facts, on listeners) []juju.Status {
	l := f.entrance.layout
	const remedy = "integrate a certificate provider or set tls-secret-id"
	var status juju.Status
	switch sourceless := len(f.sources.all) == 0; {
	case sourceless && l.RequireTLS:
		status = juju.Blocked("require-tls is set and there is no certificate; %s", remedy)
	case sourceless && l.Kind == kindNone:
		status = juju.Active("no certificate, so no Secret; %s", remedy)
	case l.Kind == kindNone && on.https:
		status = juju.Active("keeping %s", l.secretRef())
	case l.Kind == kindNone, !on.open():
		return nil
	case on.https:
		status = juju.Active("serving HTTPS")
	default:
		status = juju.Active("serving plain HTTP; for HTTPS %s", remedy)
	}
	return []juju.Status{status}
}

// record notes on a Gateway what it was made from.
func record(l layout, on listeners, gateway kube.Object) kube.Object {
	gateway.Annotations[layoutAnnotation] = l.String()
	return from(on.source, gateway)
}
