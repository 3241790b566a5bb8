package model

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/gateway-tls/gateway-tls/lib/forwardauth"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/ingressauth"
)

// Auth is the service that must approve requests.
type Auth struct {
	Origin Origin
	// Service is what ingress-auth names, in the model's namespace. It is asked
	// about every request.
	Service ingressauth.Service
	// Forward is set instead for forward-auth, which protects some applications.
	Forward *forwardauth.Authenticator
}

// Address is a port of a Kubernetes Service.
type Address struct {
	Namespace, Service string
	Port               int
}

// Address returns the Service that is asked, given the model's namespace. It
// gives false for a URL that does not certainly name one.
func (a Auth) Address(namespace string) (Address, bool) {
	if a.Forward == nil {
		return Address{namespace, a.Service.Name, a.Service.Port}, a.Service.Name != ""
	}
	host := strings.TrimSuffix(a.Forward.URL.Hostname(), ".")
	_, notIP := netip.ParseAddr(host)
	switch labels := strings.Split(strings.TrimSuffix(host, ".cluster.local"), "."); {
	case len(labels) == 1 && notIP != nil:
		return Address{namespace, host, a.Forward.Port()}, true
	case len(labels) == 3 && labels[2] == "svc":
		return Address{labels[1], labels[0], a.Forward.Port()}, true
	}
	return Address{}, false
}

// Known reports whether it is known which service to ask.
func (a Auth) Known() bool { return a.Service.Name != "" || a.Forward != nil }

// WantsAuth reports whether any relation asks, or may ask, for authentication.
func (f Facts) WantsAuth() bool {
	return len(f.Requests.Auth)+len(f.Requests.ForwardAuth)+len(f.Live.Auth) > 0
}

// Authenticators has an entry for each relation that asks, or may ask, for authentication.
func (f Facts) Authenticators() []Auth {
	asked, _ := askedAuth(f)
	return asked
}

// Checks reports whether the requests of a relation's route need approval.
// Those of the redirect, which has no origin, do only under ingress-auth.
func (g Gateway) Checks(origin Origin) bool {
	if g.Auth == nil || origin.IsChallenge() || origin == "" && g.Auth.Forward != nil {
		return false
	}
	return g.Exempt[origin] == nil
}

// planAuth closes the gateway if authentication is asked for and cannot be enforced.
func (g *Gateway) planAuth(f Facts) {
	asked, unusable := askedAuth(f)
	if len(asked) == 0 && !g.Layout.RequireAuth {
		return
	}
	if obstacle := g.authObstacle(asked, unusable); obstacle != nil {
		g.close(*obstacle)
		return
	}
	g.Auth = &asked[0]
	switch forward := g.Auth.Forward; {
	case forward == nil:
		g.report(Authenticated.Active("authenticating through %s", g.Auth.Service.Name))
	case len(forward.Apps) == 0:
		g.report(Authenticated.Active("%s protects no application yet", g.Auth.Origin))
	default:
		g.report(Authenticated.Active("authenticating %.200s through %s", strings.Join(forward.Apps, ", "), forward.URL.Hostname()))
	}
}

func (g *Gateway) authObstacle(asked []Auth, unusable *Condition) *Condition {
	can := g.Platform.Can
	over := func(endpoint string) bool {
		return slices.ContainsFunc(asked, func(a Auth) bool { return a.Origin.Endpoint() == endpoint })
	}
	switch {
	case !can.IngressAuth && !can.ForwardAuth:
		return new(can.cannotEnforce("authentication", "remove ingress-auth and forward-auth and unset require-auth"))
	case !can.IngressAuth && over(IngressAuthEndpoint):
		return new(can.cannotEnforce(IngressAuthEndpoint, "replace it with forward-auth"))
	case g.Platform.CannotAuthenticate != nil:
		return g.Platform.CannotAuthenticate
	case len(asked) == 0:
		return new(Closed.Blocked("gateway closed: require-auth is set; integrate ingress-auth or forward-auth with an authentication service"))
	case len(asked) > 1:
		return new(Closed.Blocked("gateway closed: there are %d relations on ingress-auth and forward-auth; remove all but one", len(asked)))
	case unusable != nil || asked[0].Forward == nil:
		return unusable
	}
	auth := asked[0]
	if _, isService := auth.Address(g.Layout.Namespace); can.ServicesOnly && (!isService || auth.Forward.URL.Scheme != "http") {
		return new(Closed.Blocked("gateway closed: Istio cannot ask %s://%s; have %s give an address like http://NAME.MODEL.svc.cluster.local:PORT",
			auth.Forward.URL.Scheme, auth.Forward.URL.Host, auth.Origin))
	}
	if g.Layout.RequireAuth && len(auth.Forward.Apps) == 0 {
		return new(Closed.Blocked("gateway closed: require-auth is set and %s protects no application; enrol one with the authenticator", auth.Origin))
	}
	return nil
}

// askedAuth returns an entry for each relation, and why one cannot be used.
func askedAuth(f Facts) (asked []Auth, obstacle *Condition) {
	// While a relation is undecided, its filter says what it last asked for.
	for _, origin := range slices.Sorted(maps.Keys(f.Live.Auth)) {
		if !f.Requests.Undecided[origin] {
			continue
		}
		asked = append(asked, f.Live.Auth[origin])
		if !f.Live.Auth[origin].Known() {
			obstacle = new(Closed.Waiting("gateway closed until %s can be read", origin))
		}
	}
	add := func(auth Auth, app string, state ingress.State, why error) {
		if slices.ContainsFunc(asked, func(a Auth) bool { return a.Origin == auth.Origin }) {
			return
		}
		asked = append(asked, auth)
		switch state {
		case ingress.Invalid:
			obstacle = new(Closed.Blocked("gateway closed: %s from %s: %v", auth.Origin.Endpoint(), app, why))
		case ingress.Pending, ingress.Unreadable:
			obstacle = new(Closed.Waiting("gateway closed until %s names its authentication service on %s", app, auth.Origin))
		}
	}
	for _, r := range f.Requests.Auth {
		add(Auth{Origin: OriginOf(r.Relation), Service: r.Service}, r.Relation.RemoteApp, r.State, r.Err)
	}
	for _, r := range f.Requests.ForwardAuth {
		add(Auth{Origin: OriginOf(r.Relation), Forward: &r.Authenticator}, r.Relation.RemoteApp, r.State, r.Err)
	}
	return asked, obstacle
}
