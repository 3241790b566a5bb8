package model

import (
	"maps"
	"slices"
	"strings"

	"github.com/gateway-tls/gateway-tls/lib/ingress"
)

// isHidden reports whether a name is the one that Juju makes up for an
// application in another model.
func isHidden(remoteApp string) bool { return strings.HasPrefix(remoteApp, "remote-") }

// AppName is what an authenticator calls the application behind a request. In
// Traefik's form it names itself. In istio-pilot's form it names only its Service,
// which has to do where Juju hides the application's name.
func AppName(route ingress.Route, remoteApp string) string {
	if route.Form.IsTraefik() || isHidden(remoteApp) {
		return route.Service
	}
	return remoteApp
}

// planExemptions finds the routes that forward-auth does not protect. An
// undecided relation's route is exempt only if it records its application.
func (g *Gateway) planExemptions(f Facts) {
	if g.Auth == nil || g.Auth.Forward == nil {
		return
	}
	g.Exempt = map[Origin][]string{}
	for origin, names := range f.Live.Exempt {
		if f.Requests.Undecided[origin] {
			g.Exempt[origin] = names
		}
	}
	for _, route := range g.Routes {
		app := route.Relation.RemoteApp
		g.Exempt[route.Origin()] = slices.Compact([]string{AppName(route.Route, app), app})
	}
	maps.DeleteFunc(g.Exempt, func(_ Origin, names []string) bool { return slices.ContainsFunc(names, g.Auth.Forward.Protects) })
	g.protectHidden(f)
}

// protectHidden fails closed while the authenticator names an application that no
// relation answers to. That may be any application whose name is not known here.
func (g *Gateway) protectHidden(f Facts) {
	unmatched := slices.DeleteFunc(slices.Clone(g.Auth.Forward.Apps), func(name string) bool {
		return slices.ContainsFunc(f.Requests.Routes, func(r ingress.Request) bool {
			return name == r.Relation.RemoteApp || name == AppName(r.Route, r.Relation.RemoteApp)
		})
	})
	if len(unmatched) == 0 {
		return
	}
	for _, route := range g.Backends() {
		nameless := isHidden(route.Relation.RemoteApp) && !route.Form.IsTraefik()
		if nameless && g.Exempt[route.Origin()] != nil && !g.isLogin(f, route) {
			delete(g.Exempt, route.Origin())
			g.report(Authenticated.Active("also authenticating %s, which is in another model and may be %.80s", route.Service, unmatched[0]))
		}
	}
}
