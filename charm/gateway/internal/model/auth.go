package model

import (
	"maps"
	"slices"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/ingressauth"
)

// Auth is the service that must approve each request.
type Auth struct {
	Origin Origin
	// Service is in the model's namespace.
	Service ingressauth.Service
}

// WantsAuth reports whether any relation asks, or may ask, for authentication.
func (f Facts) WantsAuth() bool { return len(f.Requests.Auth)+len(f.Live.Auth) > 0 }

// planAuth closes the gateway if authentication is asked for and cannot be enforced.
func (g *Gateway) planAuth(f Facts) {
	asked, obstacle := askedAuth(f)
	switch {
	case len(asked) == 0 && !g.Layout.RequireAuth:
		return
	case g.Platform.CannotAuthenticate != nil:
		obstacle = g.Platform.CannotAuthenticate
	case len(asked) == 0:
		obstacle = new(Closed.Blocked("gateway closed: require-auth is set; integrate ingress-auth with an authentication service"))
	case len(asked) > 1:
		obstacle = new(Closed.Blocked("gateway closed: there are %d ingress-auth relations; remove all but one", len(asked)))
	}
	if obstacle != nil {
		g.Closed = true
		g.report(*obstacle)
		return
	}
	g.Auth = &asked[0]
	g.report(Authenticated.Active("authenticating through %s", g.Auth.Service.Name))
}

// askedAuth returns an entry for each relation, and why one cannot be used.
func askedAuth(f Facts) (asked []Auth, obstacle *Condition) {
	// While a relation is undecided, its filter says what it last asked for.
	for _, origin := range slices.Sorted(maps.Keys(f.Live.Auth)) {
		if !f.Requests.Undecided[origin] {
			continue
		}
		asked = append(asked, Auth{origin, f.Live.Auth[origin]})
		if f.Live.Auth[origin].Name == "" {
			obstacle = new(Closed.Waiting("gateway closed until %s can be read", origin))
		}
	}
	for _, request := range f.Requests.Auth {
		origin := OriginOf(request.Relation)
		if slices.ContainsFunc(asked, func(a Auth) bool { return a.Origin == origin }) {
			continue
		}
		asked = append(asked, Auth{origin, request.Service})
		switch request.State {
		case ingress.Invalid:
			obstacle = new(Closed.Blocked("gateway closed: ingress-auth from %s: %v", request.Relation.RemoteApp, request.Err))
		case ingress.Pending, ingress.Unreadable:
			obstacle = new(Closed.Waiting("gateway closed until %s names its authentication service on %s", request.Relation.RemoteApp, origin))
		}
	}
	return asked, obstacle
}

// CannotAuthenticate is the obstacle of a kind of gateway that checks no request.
func CannotAuthenticate(kind config.Kind) *Condition {
	return new(Closed.Blocked("gateway closed: gateway-kind=%s cannot enforce authentication; use istio, or remove ingress-auth and unset require-auth", kind))
}
