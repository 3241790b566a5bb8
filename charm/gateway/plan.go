package gateway

import (
	"slices"

	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/ingressauth"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// facts is everything that a plan depends on.
type facts struct {
	app      string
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
	// prune is what is left over.
	prune objects
	// finish narrows the filter to the ports still in use.
	finish objects

	// lastResort is what to delete if the work above is refused.
	lastResort objects

	listeners listeners
	statuses  []juju.Status
}

// listeners says what the gateway does on its two ports.
type listeners struct {
	// https and http are whether the port carries routes, when not closed.
	https, http bool
	// redirect is whether HTTP answers with a redirect instead.
	redirect bool
	// plainShut is whether HTTP cannot even redirect, because someone else's
	// route would be served there too.
	plainShut bool
	// closed is whether no route may be reached, for want of authentication.
	closed bool
	// source is the certificate's origin, if HTTPS is or should be on.
	source origin
}

func (l listeners) open() bool { return !l.closed && (l.http || l.https) }

func chooseListeners(f facts) listeners {
	l := f.entrance.layout
	if served, ok := f.sources.serving(); ok {
		return listeners{https: true, http: !l.Redirect && !l.RequireTLS, redirect: l.Redirect, source: served.origin}
	}
	for _, gateway := range f.cluster.owned.gateways() {
		if f.sources.has(originOf(gateway)) {
			// The pair is lost, but the operator has not given up TLS.
			return listeners{redirect: true, source: originOf(gateway)}
		}
	}
	return listeners{http: !l.RequireTLS, redirect: l.RequireTLS}
}

func makePlan(f facts) plan {
	l := f.entrance.layout
	p := plan{listeners: chooseListeners(f)}
	guard := planAuth(f, p.listeners)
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
		p.statuses = append(p.statuses, intrusions(f.entrance, p.listeners)...)
	}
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
		// An HTTPRoute says which listener it is on, so it could go on serving
		// plain text.
		stale := object.Kind.Name == httpRouteKind.Name && l.RequireTLS && onPlainListener(object, l)
		return !wanted[object.Ref()] && (stale || !f.undecided[originOf(object)])
	})
	p.lastResort = lastResort(f, guard)
	return p
}

// lastResort keeps two promises when the Gateway cannot be written: nothing
// passes unauthenticated, and a Secret exists only while its source does.
func lastResort(f facts, guard guard) objects {
	gateways := f.cluster.owned.gateways()
	orphans := f.cluster.owned.ofKind(secretKind).where(func(secret kube.Object) bool { return !f.sources.has(originOf(secret)) })
	switch {
	case guard.exposed:
		return append(gateways, orphans...)
	case len(gateways.where(func(gateway kube.Object) bool { return originOf(gateway) != "" })) == 0:
		return orphans // no Gateway names them
	}
	return nil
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
		status = juju.Active("keeping %s", secretKind.Ref(l.PodNamespace, l.secretName()))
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
