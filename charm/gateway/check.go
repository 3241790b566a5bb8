package gateway

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/probe"
	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// checkTimeout bounds all of check-gateway's visits, since no hook runs meanwhile.
// It is within the minute for which juju run waits by default.
const checkTimeout = 45 * time.Second

func (r *run) checkGateway(ctx context.Context, action *juju.Action) error {
	if refusal, err := r.requireApplied(ctx, action); refusal != "" {
		return cmp.Or(err, action.Fail(ctx, "%s", refusal))
	}
	var params struct {
		Address string `json:"address"`
	}
	if err := action.Params(ctx, &params); err != nil {
		return err
	}
	g := r.applied.gateway
	if g.Layout.Kind == config.None && len(g.Certificates) == 0 {
		return action.Fail(ctx, "there is neither a Gateway nor a certificate to check")
	}
	if !g.Open() {
		return action.Fail(ctx, "the gateway is closed, so there is nothing to check: %s", r.problems())
	}
	text := field.Trim(params.Address)
	if known := g.Platform.Addresses.Strings(); text == "" && len(known) > 0 {
		text = known[0]
	}
	if text == "" {
		return action.Fail(ctx, "%s has no address; give one with address=HOST or address=HOST:PORT", g.Platform.AddressFrom)
	}
	address, err := probe.ParseAddress(text)
	if err != nil {
		return action.Fail(ctx, "address: %v", err)
	}

	hosts := map[string]probe.Report{}
	var problems []string
	visiting, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	for _, report := range probe.Visit(visiting, targets(g, address), r.hook.Now()) {
		hosts[resultKey(hosts, report.Host)] = report
		if len(report.Problems) > 0 {
			problems = append(problems, report.Host+": "+strings.Join(report.Problems, ", and "))
		}
	}
	if err := action.SetResults(ctx, struct {
		Address string                  `json:"address"`
		Hosts   map[string]probe.Report `json:"hosts"`
	}{address.Host, hosts}); err != nil || len(problems) == 0 {
		return err
	}
	return action.Fail(ctx, "%s", strings.Join(problems, "; "))
}

// targets returns every name that the gateway is known by. Without any it is
// known by its address.
func targets(g model.Gateway, address probe.Address) (all []probe.Target) {
	names := g.DefaultNames()
	if len(names) == 0 && (len(g.Hosts) == 0 || slices.ContainsFunc(g.Routes, func(route model.Route) bool { return route.Host == "" })) {
		names = []string{address.Host}
	}
	for _, name := range names {
		all = append(all, target(g, g.Default, name, address))
	}
	for _, site := range g.Hosts {
		all = append(all, target(g, site, site.Host, address))
	}
	return all
}

func target(g model.Gateway, site model.Site, name string, address probe.Address) probe.Target {
	// A wildcard is tried with a name that it stands for.
	t := probe.Target{Host: strings.Replace(name, "*", checkAction, 1), Redirects: site.HTTP == model.HTTPRedirect}
	// A port in the address, such as a node port, stands for that of HTTPS if any host has it.
	switch secure := slices.ContainsFunc(g.AllSites(), model.Site.HTTPS); {
	case site.HTTP == model.HTTPOff, g.Layout.Kind == config.None:
	case address.Port == 0:
		t.HTTP = address.At(g.Platform.HTTP.Public)
	case !secure:
		t.HTTP = address.At(address.Port)
	}
	if site.HTTPS() {
		certificate := g.Certificates.Of(certifiedHost(site))
		t.HTTPS, t.Stored = address.At(cmp.Or(address.Port, g.Platform.HTTPS.Public, 443)), certificate.Chain
		t.Authorities = append(model.StoredSecret{Files: certificate.Files}.Pair().Authorities(), certificate.Chain.Top())
	}
	for _, route := range g.Routes {
		if route.Host == site.Host {
			t.Paths = append(t.Paths, route.Prefix)
		}
	}
	t.Unrouted = unrouted(g, site)
	return t
}

// unrouted says why no application is behind a host, or gives "". A client cannot
// tell the 404 that follows from an application's own.
func unrouted(g model.Gateway, site model.Site) string {
	if site.Host == "" || g.Layout.Kind == config.None ||
		slices.ContainsFunc(g.Routes, func(route model.Route) bool { return route.Host == site.Host && !route.Repeated }) ||
		slices.ContainsFunc(g.Kept, func(kept model.LiveRoute) bool { return kept.Host == site.Host && !kept.Challenge }) {
		return ""
	}
	why := joinMessages(g.ConditionsOf(model.NoApplication), func(c model.Condition) bool { return c.Host == site.Host })
	return cmp.Or(why, "its application has no route; see show-routes")
}
