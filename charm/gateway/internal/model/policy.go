package model

import (
	"fmt"
	"slices"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
)

// The endpoints whose relations the model tells apart.
const (
	IngressAuthEndpoint = "ingress-auth"
	ForwardAuthEndpoint = "forward-auth"
	ClientCAEndpoint    = "client-ca-cert"
	BackendCAEndpoint   = "receive-ca-cert"
)

// Abilities says which of the operator's demands a gateway is known to honour.
// The zero value honours none.
type Abilities struct {
	// Of names the option that chose the gateway, as in "gateway-class=traefik".
	Of string
	// IngressAuth and ForwardAuth are the two ways to authenticate. With
	// ServicesOnly the authenticator must be a Service that speaks plain HTTP.
	IngressAuth, ForwardAuth, ServicesOnly bool
	ClientCerts                            bool
	// MinTLS is the highest minimum that can be had.
	MinTLS config.TLSVersion
	// Annotations is whether the gateway's Service can be annotated.
	Annotations bool
	// ListenerPicksCertificate is whether a client gets the certificate of the
	// listener that matches its host, even where another would cover that host.
	ListenerPicksCertificate bool
}

// Roots are the CA certificates that an endpoint's relations have sent.
type Roots struct {
	// From is empty if there is no relation.
	From []Origin
	PEM  string
}

// HSTS returns the value of the Strict-Transport-Security header, or "" for none.
func (g Gateway) HSTS() string {
	if g.Layout.HSTSMaxAge == 0 {
		return ""
	}
	return fmt.Sprintf("max-age=%d", g.Layout.HSTSMaxAge)
}

// Verifies reports whether the gateway checks a backend's certificate with
// [Gateway.BackendRoots].
func (g Gateway) Verifies(r Route) bool { return r.Scheme == ingress.HTTPS && g.BackendRoots.PEM != "" }

// Backends returns one route for each relation that has any.
func (g Gateway) Backends() (backends []Route) {
	for _, route := range g.Routes {
		if !slices.ContainsFunc(backends, func(other Route) bool { return other.Origin() == route.Origin() }) {
			backends = append(backends, route)
		}
	}
	return backends
}

// BackendName names an object that all of a relation's routes share, in a namespace.
func (g Gateway) BackendName(r Route, namespace string) string {
	r.Host = ""
	return g.Name(r, namespace)
}

// Secrets names the Secrets of the certificates that are served.
func (g Gateway) Secrets() (names []string) {
	for _, site := range g.AllSites() {
		if site.Secret != "" {
			names = append(names, site.Secret)
		}
	}
	return names
}

// close lets no request through, for a reason.
func (g *Gateway) close(why Condition) {
	g.Closed = true
	g.report(why)
}

// cannotEnforce is the reason to close a gateway that would ignore a demand.
func (a Abilities) cannotEnforce(demand, remedy string) Condition {
	return Closed.Blocked("gateway closed: %s cannot enforce %s; use Istio, or %s", a.Of, demand, remedy)
}

// planPolicy closes the gateway if it cannot treat clients as the options demand.
func (g *Gateway) planPolicy(f Facts) {
	l, can, roots := g.Layout, g.Platform.Can, f.Requests.ClientRoots
	if l.MinTLS > can.MinTLS {
		g.close(can.cannotEnforce("min-tls-version="+string(l.MinTLS), "unset it"))
	}
	switch {
	case !l.RequireClientCert:
	case !can.ClientCerts:
		g.close(can.cannotEnforce("require-client-cert", "unset it"))
	case len(roots.From) == 0:
		g.close(Closed.Blocked("gateway closed: require-client-cert is set; integrate client-ca-cert with the clients' CA"))
	case roots.PEM == "":
		g.close(Closed.Waiting("gateway closed until a CA certificate arrives on %s", roots.From[0]))
	default:
		g.ClientRoots = roots
		g.report(ClientsVerified.Active("requiring client certificates"))
	}
	if len(l.Annotations) > 0 && !can.Annotations {
		g.report(InvalidOption.Blocked("%s cannot apply gateway-annotations; unset it, and annotate the gateway's Service where that is deployed", can.Of))
	}
}

// planBackends says what each backend that speaks HTTPS still needs.
func (g *Gateway) planBackends(f Facts) {
	g.BackendRoots = f.Requests.BackendRoots
	for _, route := range g.Backends() {
		switch app := route.Relation.RemoteApp; {
		case route.Scheme != ingress.HTTPS, g.Verifies(route):
		case len(g.BackendRoots.From) > 0:
			g.report(BackendTLS.Waiting("%s speaks HTTPS; waiting for a CA certificate on %s", app, g.BackendRoots.From[0]).AboutRoute(route))
		default:
			g.report(BackendTLS.Active("%s speaks HTTPS and needs a DestinationRule or BackendTLSPolicy from you, or its CA on receive-ca-cert", app).AboutRoute(route))
		}
	}
}
