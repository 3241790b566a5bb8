package gateway

import (
	"slices"

	"github.com/gateway-tls/gateway-tls/lib/kube"
)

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

// chooseListeners opens plain HTTP only where it is sure that TLS was never on,
// or that the operator has taken its source away.
func chooseListeners(f facts) listeners {
	l := f.entrance.layout
	if served, ok := f.sources.serving(); ok {
		return listeners{https: true, http: !l.Redirect && !l.RequireTLS, redirect: l.Redirect, source: served.origin}
	}
	gateways := f.cluster.owned.gateways()
	for _, gateway := range gateways {
		if f.sources.has(originOf(gateway)) {
			return listeners{redirect: true, source: originOf(gateway)} // the pair is lost, but not its source
		}
	}
	switch {
	case len(gateways) == 0 && f.sources.has(userOrigin):
		return listeners{redirect: true, source: userOrigin} // it may have been good until now
	case l.RequireTLS, f.sources.unread && !slices.ContainsFunc(gateways, carriesPlainText):
		return listeners{redirect: true}
	}
	return listeners{http: true}
}

// carriesPlainText reports whether one of the charm's Gateways has routes on HTTP.
func carriesPlainText(gateway kube.Object) bool {
	if gateway.Kind.Group == istioGroup {
		spec := istioSpec(gateway)
		return !spec.onlyRedirects() && slices.ContainsFunc(spec.Servers, func(server istioServer) bool { return server.TLS == nil })
	}
	return apiGatewayOpenToAll(gateway, httpListener)
}
