package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Unserved is the condition of a route that exists and brings no client to its
// application. The problem ends with the next step.
func (r Route) Unserved(reason Reason, problem string) Condition {
	return reason.Blocked("%s is not served: %s", r.Relation.RemoteApp, problem).AboutRoute(r)
}

// ShadowedBy is the condition of a route whose requests go to someone else's.
func (r Route) ShadowedBy(other fmt.Stringer) Condition {
	return r.Unserved(Shadowed, fmt.Sprintf("%s takes the requests for %s first; narrow or remove it", other, r.Host+r.Prefix))
}

// ClaimsURLs reports whether some hosts include the one in the URLs of the
// default site's routes, and the default site is what answers it.
func (g Gateway) ClaimsURLs(hosts []string) (host string, claimed bool) {
	host = g.hostname()
	return host, g.SiteFor(host).Host == "" && slices.ContainsFunc(hosts, func(other string) bool { return Matches(strings.ToLower(other), host) })
}

// DefaultNames returns the names by which clients reach the default site.
func (g Gateway) DefaultNames() []string {
	names := slices.Concat([]string{g.Sites.Hostname}, g.Sites.Names.Strings())
	if g.Default.HTTPS() {
		names = g.certifiedByDefault().Strings()
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" || g.SiteFor(name).Host != "" })
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Claims returns the names that the operator means the gateway to answer for: its
// hosts, and those for which the default certificate is wanted.
func (g Gateway) Claims() (names []string) {
	if g.Closed {
		return nil
	}
	if g.Default.HTTPS() {
		names = append(g.Sites.Names.Strings(), g.hostname())
	}
	for _, site := range g.Hosts {
		names = append(names, site.Host)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// HostOf returns the name by which clients reach a route.
func (g Gateway) HostOf(route Route) string { return cmp.Or(route.Host, g.hostname()) }
