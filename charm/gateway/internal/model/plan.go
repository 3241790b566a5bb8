package model

import (
	"slices"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/internal/words"
)

// Plan decides what the gateway should be.
func Plan(f Facts) Gateway {
	g := Gateway{App: f.App, Layout: f.Config.Layout, Sites: f.Config.Sites, Platform: f.Platform}
	g.Certificates = slices.DeleteFunc(slices.Clone(f.Certificates), func(c Certificate) bool { return c.Files == nil })
	if g.Layout.Kind == config.Unknown {
		g.Closed = g.Layout.RequireAuth || g.Layout.RequireClientCert || len(f.Requests.Auth)+len(f.Requests.ForwardAuth) > 0
		return g
	}
	g.Default = planSite(f, f.Certificates.Of(""))
	g.planPolicy(f)
	g.planAuth(f)
	givenUp := g.avoidConflicts(f)
	if givenUp {
		return g
	}
	hosts := f.Hosts()
	g.planHosts(f, hosts)
	g.planRoutes(f, hosts)
	g.checkApplications(f, hosts)
	g.planExemptions(f)
	g.planBackends(f)
	g.checkURLs()
	g.Conditions = append(g.describe(f), g.Conditions...)
	return g
}

func (g *Gateway) report(conditions ...Condition) { g.Conditions = append(g.Conditions, conditions...) }

// planSite opens plain HTTP only where it is sure that TLS was never on, or that
// the operator has taken its source away.
func planSite(f Facts, c Certificate) Site {
	l := f.Config.Layout
	site := Site{Host: c.Host, HTTP: HTTPRedirect}
	if c.Files != nil {
		site.Secret, site.Source = l.SecretName(c.Host), c.Source
		switch {
		case l.Redirect:
		case l.RequireTLS:
			site.HTTP = HTTPOff
		default:
			site.HTTP = HTTPRoutes
		}
		return site
	}
	var wasPlain bool
	for _, was := range f.Live.Sites {
		if was.Host == c.Host && slices.Contains(c.Sources, was.Source) {
			site.Source = was.Source // the pair is lost, but not its source
			return site
		}
		wasPlain = wasPlain || was.Host == c.Host && was.PlainText
	}
	switch {
	case len(f.Live.Sites) == 0 && len(c.Sources) > 0 && !c.Sources[0].IsRelation():
		site.Source = c.Sources[0] // it may have been good until now
	case l.RequireTLS, c.Unavailable && !wasPlain:
	default:
		site.HTTP = HTTPRoutes
	}
	return site
}

// avoidConflicts leaves out a listener whose port someone else has, since adding
// it could take the port from them. A gateway that is not there yet is then not
// made at all, which the result reports.
func (g *Gateway) avoidConflicts(f Facts) (givenUp bool) {
	if g.Closed {
		return false
	}
	if taken := g.Platform.HTTPS.Taken; taken != nil && g.Default.HTTPS() {
		g.report(*taken)
		g.Default = planSite(f, f.Certificates.Of("").Withheld())
		if f.Live.Certificates().Of("").Files == nil {
			g.Certificates = slices.DeleteFunc(g.Certificates, func(c Certificate) bool { return c.Host == "" })
		}
	}
	if taken := g.Platform.HTTP.Taken; taken != nil && g.Default.HTTP != HTTPOff {
		g.report(*taken)
		g.Default.HTTP = HTTPOff
	}
	if len(g.ConditionsOf(PortConflict)) == 0 || len(f.Live.Sites) > 0 {
		return false
	}
	g.Default, g.Auth = Site{}, nil
	if len(f.Live.Secrets) == 0 {
		g.Certificates = nil
	}
	return true
}

// describe says what the gateway is doing, where no source's status does.
func (g Gateway) describe(f Facts) []Condition {
	conditions := g.describeHosts()
	sourceless := len(f.Certificates.Of("").Sources) == 0
	needed := len(g.Hosts) == 0 ||
		slices.ContainsFunc(g.Routes, func(route Route) bool { return route.Host == "" }) ||
		slices.ContainsFunc(f.Certificates, func(c Certificate) bool { return c.UsesDefault })
	if sourceless && !needed {
		return conditions
	}
	remedy := "integrate a certificate provider or set tls-secret-id"
	if g.Sites.Names.IsEmpty() && !g.Sites.CertifiesAddress() {
		remedy = "set external-hostname, for the applications without a host"
	}
	switch l := g.Layout; {
	case sourceless && l.RequireTLS:
		return append(conditions, NoCertificate.Blocked("require-tls is set and there is no certificate; %s", remedy))
	case sourceless && l.Kind == config.None:
		return append(conditions, NoCertificate.Active("no certificate, so no Secret; %s", remedy))
	case l.Kind == config.None && g.Default.HTTPS():
		return append(conditions, Serving.Active("keeping Secret %s/%s", l.PodNamespace, g.Default.Secret))
	case l.Kind == config.None, g.Closed, !g.Default.Routed():
		return conditions
	case g.Default.HTTPS():
		return append(conditions, Serving.Active("serving HTTPS"))
	}
	return append(conditions, Serving.Active("serving plain HTTP; for HTTPS %s", remedy))
}

func (g Gateway) describeHosts() []Condition {
	var secure int
	var plain []string
	for _, site := range g.Hosts {
		if site.HTTPS() {
			secure++
		} else if site.Routed() {
			plain = append(plain, site.Host)
		}
	}
	switch {
	case len(g.Hosts) == 0, g.Closed, g.Layout.Kind == config.None:
		return nil
	case len(plain) > 0:
		return []Condition{Serving.Active("HTTPS on %d of %d hosts, and plain HTTP on %s", secure, len(g.Hosts), words.List(plain))}
	}
	return []Condition{Serving.Active("HTTPS on %d of %d hosts", secure, len(g.Hosts))}
}
