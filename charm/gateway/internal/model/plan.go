package model

import (
	"slices"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
)

// Plan decides what the gateway should be.
func Plan(f Facts) Gateway {
	g := Gateway{App: f.App, Layout: f.Config.Layout, Sites: f.Config.Sites, Platform: f.Platform}
	g.Certificates = slices.DeleteFunc(slices.Clone(f.Certificates), func(c Certificate) bool { return c.Files == nil })
	if g.Layout.Kind == config.Unknown {
		g.Closed = g.Layout.RequireAuth || len(f.Requests.Auth) > 0
		return g
	}
	g.Default = planSite(f, f.Certificates.Of(""))
	g.planAuth(f)
	g.planRoutes(f)
	g.avoidConflicts(f)
	g.Conditions = append(g.describe(f), g.Conditions...)
	return g
}

func (g *Gateway) report(conditions ...Condition) { g.Conditions = append(g.Conditions, conditions...) }

// planSite opens plain HTTP only where it is sure that TLS was never on, or that
// the operator has taken its source away.
func planSite(f Facts, c Certificate) Site {
	l := f.Config.Layout
	if c.Files != nil {
		site := Site{Secret: l.SecretName(), Source: c.Source}
		if l.Redirect {
			site.HTTP = HTTPRedirect
		} else if !l.RequireTLS {
			site.HTTP = HTTPRoutes
		}
		return site
	}
	for _, was := range f.Live.Certified {
		if was.Host == c.Host && slices.Contains(c.Sources, was.Source) {
			return Site{HTTP: HTTPRedirect, Source: was.Source} // the pair is lost, but not its source
		}
	}
	switch {
	case !f.Live.HasGateway && len(c.Sources) > 0 && !c.Sources[0].IsRelation():
		return Site{HTTP: HTTPRedirect, Source: c.Sources[0]} // it may have been good until now
	case l.RequireTLS, c.Unavailable && !f.Live.PlainText:
		return Site{HTTP: HTTPRedirect}
	}
	return Site{HTTP: HTTPRoutes}
}

// avoidConflicts leaves out a listener whose port someone else has, since adding
// it could take the port from them. A gateway that is not there yet is not made.
func (g *Gateway) avoidConflicts(f Facts) {
	if g.Closed {
		return
	}
	if taken := g.Platform.HTTPS.Taken; taken != nil && g.Default.HTTPS() {
		g.report(*taken)
		g.Default = planSite(f, f.Certificates.Of("").Withheld())
	}
	if taken := g.Platform.HTTP.Taken; taken != nil && g.Default.HTTP != HTTPOff {
		g.report(*taken)
		g.Default.HTTP = HTTPOff
	}
	if len(g.ConditionsOf(PortConflict)) == 0 {
		return
	}
	if !f.Live.HasGateway {
		g.Default, g.Routes, g.Auth = Site{}, nil, nil
	}
	if !g.Default.HTTPS() && len(f.Live.Secrets) == 0 {
		g.Certificates = nil
	}
}

// describe says what the gateway is doing, where no source's status does.
func (g Gateway) describe(f Facts) []Condition {
	const remedy = "integrate a certificate provider or set tls-secret-id"
	l := g.Layout
	var c Condition
	switch sourceless := len(f.Certificates.Of("").Sources) == 0; {
	case sourceless && l.RequireTLS:
		c = NoCertificate.Blocked("require-tls is set and there is no certificate; %s", remedy)
	case sourceless && l.Kind == config.None:
		c = NoCertificate.Active("no certificate, so no Secret; %s", remedy)
	case l.Kind == config.None && g.Default.HTTPS():
		c = Serving.Active("keeping Secret %s/%s", l.PodNamespace, g.Default.Secret)
	case l.Kind == config.None, !g.Open():
		return nil
	case g.Default.HTTPS():
		c = Serving.Active("serving HTTPS")
	default:
		c = Serving.Active("serving plain HTTP; for HTTPS %s", remedy)
	}
	return []Condition{c}
}
