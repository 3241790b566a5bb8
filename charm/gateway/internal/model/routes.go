package model

import (
	"slices"
	"strings"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// ChallengePrefix is where a CA fetches the answers to ACME's HTTP-01 challenges.
const ChallengePrefix = "/.well-known/acme-challenge/"

// Route sends some requests to a related application.
type Route struct {
	ingress.Route
	Relation *juju.Relation
	// Host is empty for the default site.
	Host string
	// Repeated marks a default site's route that is repeated on a host, because a
	// gateway looks no further than the routes of the host that was asked for.
	Repeated bool
}

// Origin returns the route's relation.
func (r Route) Origin() Origin { return OriginOf(r.Relation) }

// Name names the route's object in a namespace.
func (g Gateway) Name(r Route, namespace string) string {
	return g.Layout.ObjectName(namespace, g.App, r.Service+"-"+r.Relation.ID.String()+HostSuffix(r.Host))
}

// HostSuffix ends the names of a host's objects. The default site's have none.
func HostSuffix(host string) string {
	if host == "" {
		return ""
	}
	return "-" + config.HostID(host)
}

// NoRoute is the condition of a relation that gets no route.
func NoRoute(relation *juju.Relation, problem string) Condition {
	c := RouteRefused.Blocked("no route for %s (%s): %s", relation.RemoteApp, relation, problem)
	c.Route = OriginOf(relation)
	return c
}

// kept returns the routes of undecided relations, which stay as they are.
func (f Facts) kept() []LiveRoute {
	return slices.DeleteFunc(slices.Clone(f.Live.Routes), func(route LiveRoute) bool { return !f.Requests.Undecided[route.Origin] })
}

// planRoutes gives a route to each relation that can have one. Of two that want
// the same prefix the older gets it, unless an undecided relation has it now.
func (g *Gateway) planRoutes(f Facts, hosts Hosts) {
	if g.Layout.Kind == config.None && len(f.Requests.Routes)+len(f.Requests.Challenges) > 0 {
		g.report(RouteRefused.Blocked("gateway-kind=none has no routes; choose another kind, or remove the ingress relations"))
		return
	}
	g.Kept = f.kept()
	holders := map[string]string{}
	for _, kept := range g.Kept {
		if kept.Host == "" && !kept.Challenge {
			holders[strings.TrimSuffix(kept.Prefix, "/")] = string(kept.Origin)
		}
	}
	for _, request := range f.Requests.Routes {
		route := Route{Route: request.Route, Relation: request.Relation}
		prefix, own := strings.TrimSuffix(route.Prefix, "/"), hosts.of(route.Origin())
		switch holder, taken := holders[prefix]; {
		case request.State == ingress.Invalid:
			g.report(NoRoute(route.Relation, request.Err.Error()))
		case request.State != ingress.Ready:
		case hosts.Refused[route.Origin()] != "":
			g.report(NoRoute(route.Relation, hosts.Refused[route.Origin()]))
		case len(own) > 0:
			for _, host := range own {
				route.Host, route.Prefix, route.Rewrite = host.Name, "/", "/"
				g.Routes = append(g.Routes, route)
			}
		case taken:
			g.report(NoRoute(route.Relation, holder+" already has the prefix "+route.Prefix+"; change one or remove a relation"))
		default:
			holders[prefix] = route.Relation.RemoteApp
			g.Routes = append(g.Routes, route)
		}
	}
	g.repeatRoutes(f)
	g.planChallenges(f)
}

// repeatRoutes puts the login callback on every host, and every path route on
// the host that their URLs name.
func (g *Gateway) repeatRoutes(f Facts) {
	inURLs := g.SiteFor(g.Sites.Hostname).Host
	for _, route := range g.Routes {
		if route.Host != "" || route.Prefix == "/" {
			continue
		}
		for _, site := range g.Hosts {
			if site.Host == inURLs || g.isLogin(f, route) {
				route.Host, route.Repeated = site.Host, true
				g.Routes = append(g.Routes, route)
			}
		}
	}
}

// isLogin reports whether a route leads to the authentication service.
func (g Gateway) isLogin(f Facts, route Route) bool {
	for _, request := range f.Requests.Auth {
		if request.Relation.RemoteApp == route.Relation.RemoteApp {
			return true
		}
	}
	for _, offer := range f.Requests.ForwardAuth {
		if offer.Relation.RemoteApp == route.Relation.RemoteApp {
			return true
		}
	}
	if g.Auth == nil {
		return false
	}
	asked, _ := g.Auth.Address(g.Layout.Namespace)
	return asked.Service == route.Service && asked.Namespace == route.Namespace
}

// planChallenges routes ACME's challenges, on every site that has a route of its
// own on HTTP, to the oldest relation that asks for them.
func (g *Gateway) planChallenges(f Facts) {
	taken := slices.ContainsFunc(g.Kept, func(kept LiveRoute) bool { return kept.Challenge })
	for _, request := range f.Requests.Challenges {
		switch {
		case request.State == ingress.Invalid:
			g.report(NoRoute(request.Relation, request.Err.Error()))
		case request.State != ingress.Ready || g.Closed:
		case taken:
			g.report(NoRoute(request.Relation, "another application already answers the challenges; remove a relation"))
		default:
			taken = true
			route := Route{Route: request.Route, Relation: request.Relation}
			route.Prefix, route.Rewrite = ChallengePrefix, ChallengePrefix
			for _, site := range g.AllSites() {
				route.Host = site.Host
				if site.Host == "" || site.HTTP != HTTPOff {
					g.Challenges = append(g.Challenges, route)
				}
			}
		}
	}
}

// AnswersChallenges reports whether HTTP must stay open for ACME's challenges.
func (g Gateway) AnswersChallenges() bool {
	return !g.Closed && (len(g.Challenges) > 0 || slices.ContainsFunc(g.Kept, func(kept LiveRoute) bool { return kept.Challenge }))
}
