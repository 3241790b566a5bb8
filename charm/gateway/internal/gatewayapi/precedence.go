package gatewayapi

import (
	"context"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
)

// findShadows names other people's HTTPRoutes that take all of a route's requests.
// A route that names the host wins, then the longest prefix, then the oldest.
func (r *Renderer) findShadows(ctx context.Context, g model.Gateway) (conditions []model.Condition, err error) {
	placed := r.inventory.Placed(g)
	if len(placed) == 0 {
		return nil, nil
	}
	others, err := r.inventory.Others(ctx, httpRouteKind)
	for _, other := range others {
		theirs := inventory.SpecOf[gatewayv1.HTTPRouteSpec](other)
		theirs.ParentRefs = slices.DeleteFunc(theirs.ParentRefs, func(parent gatewayv1.ParentReference) bool { return !r.isParent(other.Namespace, parent) })
		if len(theirs.ParentRefs) == 0 {
			continue
		}
		hosts, prefixes := hostsOf(theirs.Hostnames), prefixesOf(theirs)
		_, claimed := g.ClaimsURLs(hosts)
		for _, route := range placed {
			ours := strings.TrimSuffix(route.Prefix, "/") + "/"
			sameHost := len(hosts) == 0 && route.Host == "" || slices.Contains(hosts, route.Host)
			byAge := sameHost && slices.Contains(prefixes, ours) && inventory.Older(other, route.Item.Object)
			byHost := route.Host == "" && claimed && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(ours, prefix) })
			if (byAge || byHost) && shareListener(theirs.ParentRefs, inventory.SpecOf[routeSpec](route.Item.Object).ParentRefs) {
				conditions = append(conditions, route.ShadowedBy(other))
			}
		}
	}
	return conditions, err
}

func hostsOf(names []gatewayv1.Hostname) (hosts []string) {
	for _, name := range names {
		hosts = append(hosts, string(name))
	}
	return hosts
}

// prefixesOf returns the prefixes under which a route takes every request, each with a final slash.
func prefixesOf(spec gatewayv1.HTTPRouteSpec) (prefixes []string) {
	for _, rule := range spec.Rules {
		for _, m := range rule.Matches {
			byPrefix := m.Path != nil && m.Path.Value != nil && (m.Path.Type == nil || *m.Path.Type == gatewayv1.PathMatchPathPrefix)
			if byPrefix && m.Method == nil && len(m.Headers)+len(m.QueryParams) == 0 {
				prefixes = append(prefixes, strings.TrimSuffix(*m.Path.Value, "/")+"/")
			}
		}
	}
	return prefixes
}

func shareListener(theirs, ours []gatewayv1.ParentReference) bool {
	return slices.ContainsFunc(theirs, func(a gatewayv1.ParentReference) bool {
		return a.SectionName == nil && a.Port == nil || slices.ContainsFunc(ours, func(b gatewayv1.ParentReference) bool {
			return a.SectionName != nil && b.SectionName != nil && *a.SectionName == *b.SectionName
		})
	})
}
