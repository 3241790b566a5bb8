package model

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// Published returns the route by which a relation's application is known: that
// of its first host that is no wildcard, if it has several.
func (g Gateway) Published(origin Origin) (published Route, ok bool) {
	for _, route := range g.Routes {
		if route.Origin() == origin && !route.Repeated && (!ok || config.IsWildcard(published.Host) && !config.IsWildcard(route.Host)) {
			published, ok = route, true
		}
	}
	return published, ok
}

// BaseURL returns what comes before a route's prefix in its URL, or "" while the
// gateway has no name or address. Under a wildcard, the host is the application's name.
func (g Gateway) BaseURL(route Route) string {
	host := strings.Replace(route.Host, "*", route.Service, 1)
	if host == "" {
		host = g.hostname()
	}
	if g.Site(route.Host).HTTPS() {
		return baseURL("https", host, g.Platform.HTTPS.Public, 443)
	}
	return baseURL("http", host, g.Platform.HTTP.Public, 80)
}

// ChallengeURL returns what comes before [ChallengePrefix] for one of the
// gateway's names, or "" while it has none.
func (g Gateway) ChallengeURL() string {
	hosts := []string{g.Sites.Hostname}
	for _, site := range g.Hosts {
		hosts = append(hosts, site.Host)
	}
	return baseURL("http", firstUsable(append(hosts, g.Platform.Addresses.Strings()...)), g.Platform.HTTP.Public, 80)
}

// hostname returns the default site's host. Over TLS it is one that the
// certificate is good for, if there is any.
func (g Gateway) hostname() string {
	hosts := slices.Concat([]string{g.Sites.Hostname}, g.Sites.Names.Strings(), g.Platform.Addresses.Strings())
	if g.Default.HTTPS() {
		certified := g.certifiedByDefault()
		covered := slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return !config.Covers(certified, host) })
		hosts = slices.Concat(covered, certified.Strings(), hosts)
	}
	return firstUsable(hosts)
}

// certifiedByDefault returns the names for which the default site serves HTTPS.
func (g Gateway) certifiedByDefault() pki.Names {
	if !g.Default.HTTPS() {
		return pki.Names{}
	}
	return pki.CertificateNames(g.Certificates.Of("").Chain.Leaf())
}

// checkURLs speaks up if applications are given a URL that clients would refuse.
func (g *Gateway) checkURLs() {
	told := slices.ContainsFunc(g.Routes, func(route Route) bool { return route.Host == "" && route.Form.IsTraefik() })
	host := g.hostname()
	if !told || host == "" || !g.Default.HTTPS() {
		return
	}
	switch site := g.SiteFor(host); {
	case g.Platform.Can.ListenerPicksCertificate && site.Secret != "" && config.IsWildcard(site.Host) &&
		!config.Covers(pki.CertificateNames(g.Certificates.Of(site.Host).Chain.Leaf()), host):
		g.report(NoCertificate.Blocked("%s gets the certificate of %s, which does not cover it; set external-hostname to a name outside that wildcard", host, site.Host).About(host))
	case !config.Covers(g.certifiedByDefault(), host):
		g.report(NoCertificate.Blocked("the certificate does not cover %s, the host in applications' URLs; set external-hostname", host).About(host))
	}
}

func firstUsable(hosts []string) string {
	for _, host := range hosts {
		// A certificate's own names have not been checked.
		if _, err := pki.ParseNames(host); err == nil && host != "" && !strings.ContainsAny(host, "*/ ") {
			return host
		}
	}
	return ""
}

func baseURL(scheme, host string, port, usual int32) string {
	if host == "" {
		return ""
	}
	return scheme + "://" + strings.TrimSuffix(net.JoinHostPort(host, strconv.Itoa(int(port))), fmt.Sprintf(":%d", usual))
}
