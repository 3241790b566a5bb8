package gatewayapi

import (
	"net/http"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

func (r *Renderer) redirectRoute(g model.Gateway, site model.Site) kube.Object {
	l := g.Layout
	redirect := &gatewayv1.HTTPRequestRedirectFilter{Scheme: new("https"), StatusCode: new(http.StatusFound)}
	if l.HTTPSPort != httpsPort {
		redirect.Port = &l.HTTPSPort
	}
	rules := r.wholeHost(g, site, gatewayv1.HTTPRouteRule{
		Matches: matchPrefix("/"),
		Filters: []gatewayv1.HTTPRouteFilter{{Type: gatewayv1.HTTPRouteFilterRequestRedirect, RequestRedirect: redirect}},
	})
	name := l.Name + config.RedirectSuffix + model.HostSuffix(site.Host)
	return inventory.ForHost(site.Host, httpRoute(l, l.Namespace, name, site.Host, []gatewayv1.SectionName{httpListener}, rules...))
}

func challengeRoute(g model.Gateway, route model.Route) kube.Object {
	sections := []gatewayv1.SectionName{httpListener}
	return inventory.ForRoute(route, httpRoute(g.Layout, route.Namespace, g.Name(route, route.Namespace), route.Host, sections, ruleFor(route, route.Service)))
}

// applicationRoutes are in the backend's namespace, where they need no
// ReferenceGrant. There is one, unless the two ports need different rules.
func (r *Renderer) applicationRoutes(g model.Gateway, route model.Route) (objects []kube.Object) {
	site, rule := g.Site(route.Host), ruleFor(route, r.serviceOf(g, route))
	rule.Filters = append(r.authFilters(g, route), rule.Filters...)
	add := func(suffix string, rule gatewayv1.HTTPRouteRule, sections ...gatewayv1.SectionName) {
		rules := []gatewayv1.HTTPRouteRule{rule}
		if !route.Repeated {
			rules = r.wholeHost(g, site, rule)
		}
		name := g.Name(route, route.Namespace) + suffix
		objects = append(objects, inventory.ForRoute(route, httpRoute(g.Layout, route.Namespace, name, route.Host, sections, rules...)))
	}
	var plain, secure []gatewayv1.SectionName
	if site.HTTP == model.HTTPRoutes {
		plain = append(plain, httpListener)
	}
	if site.OnDefault {
		secure = append(secure, httpsListener)
	}
	if site.Secret != "" {
		secure = append(secure, httpsListenerOf(site))
	}
	for _, other := range g.Covering(site) {
		secure = append(secure, httpsListenerOf(other))
	}
	if g.HSTS() == "" || len(secure) == 0 {
		add("", rule, slices.Concat(plain, secure)...)
		return objects
	}
	if len(plain) > 0 {
		add("-http", rule, plain...)
	}
	add("", withHSTS(g, rule), secure...)
	return objects
}

func ruleFor(route model.Route, service string) gatewayv1.HTTPRouteRule {
	rule := gatewayv1.HTTPRouteRule{
		Matches: matchPrefix(route.Prefix),
		BackendRefs: []gatewayv1.HTTPBackendRef{{BackendRef: gatewayv1.BackendRef{
			Weight: new(int32(1)),
			BackendObjectReference: gatewayv1.BackendObjectReference{
				Group: new(gatewayv1.Group("")), Kind: new(gatewayv1.Kind("Service")),
				Name: gatewayv1.ObjectName(service), Port: new(int32(route.Port)),
			},
		}}},
	}
	if route.Rewrite != route.Prefix {
		rule.Filters = []gatewayv1.HTTPRouteFilter{{Type: gatewayv1.HTTPRouteFilterURLRewrite, URLRewrite: &gatewayv1.HTTPURLRewriteFilter{
			Path: &gatewayv1.HTTPPathModifier{Type: gatewayv1.PrefixMatchHTTPPathModifier, ReplacePrefixMatch: &route.Rewrite},
		}}}
	}
	return rule
}

// The API's limits on matches, in a rule and in a route.
const maxRuleMatches, maxRouteMatches = 64, 128

// wholeHost returns the rules that make a rule for "/" take all of a host's paths.
//
// The API ranks routes by host first, so the rule alone should do. Traefik ranks
// them by path, so there the host must claim the default site's prefixes too. It
// then ranks hosts by length, where a.example ties with *.example, and last by the
// number of rules that follow.
func (r *Renderer) wholeHost(g model.Gateway, site model.Site, rule gatewayv1.HTTPRouteRule) []gatewayv1.HTTPRouteRule {
	rules := []gatewayv1.HTTPRouteRule{rule}
	if site.Host == "" || r.controller != traefikController {
		return rules
	}
	prefixes := foreignPrefixes(g, site)
	for chunk := range slices.Chunk(prefixes[:min(len(prefixes), maxRouteMatches-2)], maxRuleMatches) {
		claim := rule
		claim.Matches = nil
		for _, prefix := range chunk {
			claim.Matches = append(claim.Matches, matchPrefix(prefix)...)
		}
		rules = append(rules, claim)
	}
	if !config.IsWildcard(site.Host) {
		rules = append(rules, rule)
	}
	return rules
}

// foreignPrefixes returns the default site's prefixes that are not meant to be served on a host.
func foreignPrefixes(g model.Gateway, site model.Site) []string {
	prefixes := map[string][]string{}
	for _, route := range g.Routes {
		prefixes[route.Host] = append(prefixes[route.Host], route.Prefix)
	}
	for _, kept := range g.Kept {
		if !kept.Challenge {
			prefixes[kept.Host] = append(prefixes[kept.Host], kept.Prefix)
		}
	}
	return slices.DeleteFunc(distinct(prefixes[""]), func(prefix string) bool { return prefix == "/" || slices.Contains(prefixes[site.Host], prefix) })
}

func httpRoute(l config.Layout, namespace, name, host string, sections []gatewayv1.SectionName, rules ...gatewayv1.HTTPRouteRule) kube.Object {
	spec := gatewayv1.HTTPRouteSpec{Rules: rules}
	if host != "" {
		spec.Hostnames = []gatewayv1.Hostname{gatewayv1.Hostname(host)}
	}
	for _, section := range sections {
		spec.ParentRefs = append(spec.ParentRefs, gatewayv1.ParentReference{
			Group: new(gatewayv1.Group(group)), Kind: new(gatewayv1.Kind(gatewayKind.Name)),
			Namespace: new(gatewayv1.Namespace(l.Namespace)), Name: gatewayv1.ObjectName(l.Name), SectionName: &section,
		})
	}
	return httpRouteKind.New(namespace, name, inventory.WithSpec(spec))
}

func matchPrefix(prefix string) []gatewayv1.HTTPRouteMatch {
	return []gatewayv1.HTTPRouteMatch{{Path: &gatewayv1.HTTPPathMatch{Type: new(gatewayv1.PathMatchPathPrefix), Value: &prefix}}}
}
