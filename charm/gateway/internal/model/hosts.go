package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// Host is a name at which one application is served.
type Host struct {
	config.Host
	// Origin is the application's ingress relation, or empty while it has none.
	Origin Origin
	// Earlier names the application that still has the host, because the
	// configured one is not related.
	Earlier string
}

// Hosts is the outcome of giving applications their hosts.
type Hosts struct {
	All []Host
	// Refused says why a relation cannot have the host that it should.
	Refused map[Origin]string
}

// Hosts returns the hosts that the option hosts lists or routing-mode=subdomain implies.
// An undecided relation keeps the ones that it has. So does one whose request is
// invalid, which then costs it its route but not its key.
func (f Facts) Hosts() Hosts {
	sites := f.Config.Sites
	hosts := Hosts{Refused: map[Origin]string{}}
	for _, configured := range sites.Hosts {
		host := Host{Host: configured, Origin: f.holderOf(configured)}
		if host.Origin == "" {
			host.Origin, host.Earlier = f.earlierHolderOf(configured)
		}
		hosts.All = append(hosts.All, host)
	}
	if !sites.Subdomains {
		return hosts
	}
	for _, kept := range f.kept() {
		if strings.HasSuffix(kept.Host, "."+sites.Hostname) && kept.Prefix == "/" && !hosts.has(kept.Host) {
			hosts.All = append(hosts.All, Host{Host: config.Host{Name: kept.Host}, Origin: kept.Origin})
		}
	}
	recorded := slices.Clone(f.Live.Sites)
	for _, secret := range f.Live.Secrets {
		recorded = append(recorded, LiveSite{Host: secret.Host, Holder: secret.Holder})
	}
	for _, site := range recorded {
		if strings.HasSuffix(site.Host, "."+sites.Hostname) && f.isInDoubt(site.Holder) && !hosts.has(site.Host) && len(hosts.of(site.Holder)) == 0 {
			hosts.All = append(hosts.All, Host{Host: config.Host{Name: site.Host}, Origin: site.Holder})
		}
	}
	for _, request := range f.Requests.Routes {
		origin := OriginOf(request.Relation)
		if request.State != ingress.Ready || !request.Route.Form.IsTraefik() || len(hosts.of(origin)) > 0 {
			continue
		}
		name := request.Route.Namespace + "-" + request.Route.Service + "." + sites.Hostname
		if problem := hosts.refusal(name, sites); problem != "" {
			hosts.Refused[origin] = problem
		} else {
			hosts.All = append(hosts.All, Host{Host: config.Host{Name: name, Application: request.Relation.RemoteApp}, Origin: origin})
		}
	}
	// The order must not depend on which relations could be read.
	slices.SortFunc(hosts.All[len(sites.Hosts):], func(a, b Host) int { return cmp.Compare(a.Name, b.Name) })
	return hosts
}

// isInDoubt reports whether an ingress relation is undecided, or its request invalid.
func (f Facts) isInDoubt(origin Origin) bool {
	return origin != "" && (f.Requests.Undecided[origin] || slices.ContainsFunc(f.Requests.Routes, func(request ingress.Request) bool {
		return request.State == ingress.Invalid && OriginOf(request.Relation) == origin
	}))
}

// holderOf returns the relation that a configured host is for, or the undecided
// one that has it now. Juju hides the name of an application in another model, so
// that one is taken at its word.
func (f Facts) holderOf(host config.Host) Origin {
	for _, kept := range f.kept() {
		if kept.Host == host.Name && kept.Prefix == "/" {
			return kept.Origin
		}
	}
	for _, request := range f.Requests.Routes {
		if request.Relation.RemoteApp == host.Application {
			return OriginOf(request.Relation)
		}
	}
	for _, request := range f.Requests.Routes {
		if isHidden(request.Relation.RemoteApp) && request.Route.Service == host.Application {
			return OriginOf(request.Relation)
		}
	}
	return ""
}

// earlierHolderOf returns the relation that has a host now, and its application.
// It keeps the host, so that a misspelt name takes no site down.
func (f Facts) earlierHolderOf(host config.Host) (Origin, string) {
	for _, request := range f.Requests.Routes {
		origin := OriginOf(request.Relation)
		if slices.ContainsFunc(f.Live.Routes, func(live LiveRoute) bool {
			return live.Origin == origin && live.Host == host.Name && live.Prefix == "/"
		}) {
			return origin, request.Relation.RemoteApp
		}
	}
	return "", ""
}

// refusal says why there cannot be one more host, or gives "".
func (hosts Hosts) refusal(name string, sites config.Sites) string {
	certified := 0
	for _, host := range hosts.All {
		if host.NamesSource() || !config.Covers(sites.Names, host.Name) {
			certified++
		}
	}
	switch _, err := config.ParseName(name); {
	case err != nil:
		return name + " is too long for DNS; give the application a host in hosts"
	case hosts.has(name):
		return "another application already has the host " + name + "; give this one a host in hosts"
	case certified >= config.MaxHosts && !config.Covers(sites.Names, name):
		return fmt.Sprintf("%d hosts have a certificate of their own, which is the limit; add *.%s to csr-domain-name", certified, sites.Hostname)
	}
	return ""
}

func (hosts Hosts) has(name string) bool {
	return slices.ContainsFunc(hosts.All, func(host Host) bool { return host.Name == name })
}

func (hosts Hosts) of(origin Origin) []Host {
	return slices.DeleteFunc(slices.Clone(hosts.All), func(host Host) bool { return host.Origin != origin })
}

// Matches reports whether a gateway sends requests for a name to a host. Unlike
// in a certificate, a wildcard there stands for any number of labels.
func Matches(host, name string) bool {
	return host == name || config.IsWildcard(host) && strings.HasSuffix(name, host[1:])
}

// planHosts gives each host its site. A host's certificate, or the lack of one,
// decides nothing about any other.
func (g *Gateway) planHosts(f Facts, hosts Hosts) {
	covered := g.certifiedByDefault()
	for _, host := range hosts.All {
		own := f.Certificates.Of(host.Name)
		site := planSite(f, own)
		// A host that names a provider does not move to the default certificate, but stays on it until it has its own.
		wasOnDefault := slices.ContainsFunc(f.Live.Sites, func(was LiveSite) bool { return was.Host == host.Name && was.OnlyDefault })
		site.OnDefault = config.Covers(covered, host.Name) && (site.HTTPS() || host.Provider == "" || wasOnDefault)
		if site.OnDefault || own.UsesDefault && !g.Default.HTTPS() {
			site.HTTP = g.Default.HTTP
		}
		g.Hosts = append(g.Hosts, site)
		g.describeHost(host, site, own)
	}
	g.Subdomains = map[string]Origin{}
	for _, host := range hosts.All[len(g.Sites.Hosts):] {
		g.Subdomains[host.Name] = host.Origin
	}
}

// Covering returns the other sites on whose HTTPS listener a wildcard's
// application would get a host's requests, unless the host's routes are there too.
// A browser reuses a connection for any name that its certificate covers, and a
// host without a certificate has no listener of its own.
func (g Gateway) Covering(site Site) (others []Site) {
	var onDefault bool
	for _, wildcard := range g.Hosts {
		if wildcard.Host == site.Host || !Matches(wildcard.Host, site.Host) {
			continue
		}
		if wildcard.Secret != "" && config.Covers(pki.CertificateNames(g.Certificates.Of(wildcard.Host).Chain.Leaf()), site.Host) {
			others = append(others, wildcard)
		}
		onDefault = onDefault || wildcard.OnDefault
	}
	if onDefault && !site.OnDefault && config.Covers(g.certifiedByDefault(), site.Host) {
		others = append(others, g.Default)
	}
	return others
}

// Attached reports whether any listener carries a site's routes.
func (g Gateway) Attached(site Site) bool { return site.Routed() || len(g.Covering(site)) > 0 }

func (g *Gateway) describeHost(host Host, site Site, own Certificate) {
	switch {
	case own.ProviderUnrelated && site.HTTPS():
		g.report(NoCertificate.Blocked("%s keeps its earlier certificate, since %s is not related; correct hosts, or run: juju integrate %s:certificates %s",
			host.Name, host.Provider, g.App, host.Provider))
	case own.ProviderUnrelated:
		g.report(NoCertificate.Blocked("%s has no certificate; run: juju integrate %s:certificates %s", host.Name, g.App, host.Provider))
	case site.HTTPS(), len(own.Sources) > 0, own.UsesDefault, own.Unavailable:
	case g.Layout.RequireTLS:
		g.report(NoCertificate.Blocked("require-tls is set and %s has no certificate; integrate a certificate provider or name a source in hosts", host.Name))
	}
	if host.Earlier != "" {
		g.report(RouteRefused.Blocked("%s still leads to %s, since %s is not related; correct hosts, or run: juju integrate %s:ingress %s",
			host.Name, host.Earlier, host.Application, g.App, host.Application))
	}
}

// checkApplications speaks up for each host that no application's route serves.
// An application that is related without a host may be the one that was meant.
func (g *Gateway) checkApplications(f Facts, hosts Hosts) {
	if g.Layout.Kind == config.None {
		return
	}
	var hostless []string
	for _, route := range g.Routes {
		if route.Host == "" {
			hostless = append(hostless, AppName(route.Route, route.Relation.RemoteApp))
		}
	}
	fate := "gets only a path"
	switch {
	case !g.Default.Routed():
		fate = "is not served"
	case !g.Default.HTTPS():
		fate += " on plain HTTP"
	}
	for _, host := range hosts.All {
		pending := slices.ContainsFunc(f.Requests.Routes, func(request ingress.Request) bool {
			return request.State == ingress.Pending && OriginOf(request.Relation) == host.Origin
		})
		integrate := fmt.Sprintf("run: juju integrate %s:ingress %s", g.App, host.Application)
		switch {
		case pending:
			g.report(NoApplication.Waiting("waiting for %s to ask for the route of %s", host.Application, host.Name).About(host.Name))
		case host.Origin != "":
		case len(hostless) > 0:
			g.report(NoApplication.Blocked("%s has no application, and what hosts does not name (%s) %s; correct %q in hosts, or %s",
				host.Name, words.List(hostless), fate, host.Application, integrate).About(host.Name))
		default:
			g.report(NoApplication.Blocked("%s has no application; %s", host.Name, integrate).About(host.Name))
		}
	}
}
