// Package model describes the gateway as it should be, in no vendor's words.
// [Plan] derives it from the facts and does nothing else; a renderer then turns
// it into objects.
package model

import (
	"slices"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
)

// Gateway is the gateway as it should be.
type Gateway struct {
	App      string
	Layout   config.Layout
	Sites    config.Sites
	Platform Platform

	// Hosts are the names that have an application of their own. Default is how
	// the gateway answers any other.
	Hosts   []Site
	Default Site
	// Subdomains holds the relation of each host that routing-mode=subdomain gives.
	Subdomains map[string]Origin
	// Certificates holds those that have a pair, and so a Secret.
	Certificates Certificates
	Routes       []Route
	// Challenges carry ACME's challenges over HTTP, past any redirect and authentication.
	Challenges []Route
	// Kept are the routes of undecided relations, which stay as they are.
	Kept []LiveRoute
	// Auth is nil unless requests are checked.
	Auth *Auth
	// Exempt names the application of each relation that forward-auth does not protect.
	Exempt map[Origin][]string
	// ClientRoots is set if clients must show a certificate and the gateway can
	// verify it. BackendRoots verify the backends that speak HTTPS.
	ClientRoots, BackendRoots Roots
	// Closed is whether no request may reach a route.
	Closed bool

	Conditions []Condition
}

// Site is how the gateway answers a host on its two ports.
type Site struct {
	// Host is empty for the default site.
	Host string
	HTTP HTTPMode
	// Secret names the Secret of the site's own certificate, if it has one.
	Secret string
	// OnDefault is whether the default site's certificate serves the host, alone
	// or besides its own. A browser reuses a connection for any name that it covers.
	OnDefault bool
	// Source is where the certificate comes from, if HTTPS is or should be on.
	Source Origin
}

// HTTPMode says what a site does with plain HTTP.
type HTTPMode string

// The modes.
const (
	HTTPOff      HTTPMode = ""
	HTTPRoutes   HTTPMode = "routes"
	HTTPRedirect HTTPMode = "redirect"
)

// HTTPS reports whether the site has routes on HTTPS.
func (s Site) HTTPS() bool { return s.Secret != "" || s.OnDefault }

// Routed reports whether the site has routes on either port.
func (s Site) Routed() bool { return s.HTTPS() || s.HTTP == HTTPRoutes }

// Open reports whether a request can reach an application.
func (g Gateway) Open() bool { return !g.Closed && slices.ContainsFunc(g.AllSites(), Site.Routed) }

// AllSites returns the default site and then the hosts'.
func (g Gateway) AllSites() []Site { return append([]Site{g.Default}, g.Hosts...) }

// Site returns a host's site, or the default one.
func (g Gateway) Site(host string) Site {
	for _, site := range g.Hosts {
		if site.Host == host {
			return site
		}
	}
	return g.Default
}

// SiteFor returns the site that answers requests for a name: the most specific that matches.
func (g Gateway) SiteFor(name string) Site {
	best := g.Default
	for _, site := range g.Hosts {
		if Matches(site.Host, name) && (best.Host == "" || Matches(best.Host, site.Host)) {
			best = site
		}
	}
	return best
}

// ConditionsOf returns the plan's conditions that have a reason.
func (g Gateway) ConditionsOf(reason Reason) []Condition {
	return slices.DeleteFunc(slices.Clone(g.Conditions), func(c Condition) bool { return c.Reason != reason })
}
