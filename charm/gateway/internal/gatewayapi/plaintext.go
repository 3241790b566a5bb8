package gatewayapi

import (
	"context"
	"slices"
	"strings"

	"github.com/juju/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// While HTTP redirects, any route on its listener outranks the redirect, and the
// API admits routes only by namespace. So the listener admits as few namespaces
// as it can, and the charm looks at what else is in them.

// solverLabel marks the routes of cert-manager's HTTP-01 solver.
const solverLabel = "acme.cert-manager.io/http01-solver"

// findOthersRoutes finds the solvers' routes, and the other owners' routes that
// would be admitted along with those or with our own.
func (r *Renderer) findOthersRoutes(ctx context.Context, client *kube.Client, f model.Facts) error {
	labelled, err := client.ListMatching(ctx, httpRouteKind, "", labels.Set{solverLabel: "true"})
	if err != nil && !errors.Is(err, kube.ErrNotServed) {
		return err
	}
	r.sortRoutes(client, slices.DeleteFunc(labelled, func(route kube.Object) bool { return !inventory.SpecOf[routeSpec](route).onlyAnswersChallenges() }))

	namespaces := slices.Clone(r.solvers)
	for _, request := range f.Requests.Challenges {
		if request.State == ingress.Ready {
			namespaces = append(namespaces, request.Route.Namespace)
		}
	}
	for _, route := range f.Live.Routes {
		if route.Challenge {
			namespaces = append(namespaces, route.Namespace)
		}
	}
	namespaces = slices.DeleteFunc(namespaces, func(namespace string) bool { return namespace == r.layout.Namespace })
	if r.layout.RequireTLS {
		namespaces = append(namespaces, r.layout.Namespace)
	}
	for _, namespace := range distinct(namespaces) {
		for _, kind := range []kube.Kind{httpRouteKind, grpcRouteKind} {
			routes, err := client.ListAll(ctx, kind, namespace)
			if err != nil && !errors.Is(err, kube.ErrNotServed) {
				return err
			}
			r.sortRoutes(client, routes)
		}
	}
	return nil
}

// sortRoutes notes the other owners' routes that ask for the HTTP listener.
func (r *Renderer) sortRoutes(client *kube.Client, routes []kube.Object) {
	for _, route := range routes {
		switch spec := inventory.SpecOf[routeSpec](route); {
		case client.Owns(route), !spec.hasBackends(), !r.onHTTP(route.Namespace, spec):
		case spec.onlyAnswersChallenges():
			r.solvers = append(r.solvers, route.Namespace)
		default:
			r.plainTextRoutes = append(r.plainTextRoutes, route)
		}
	}
}

// onlyAnswersChallenges reports whether a route has the shape of a solver's: it
// matches nothing but ACME's challenges, and passes them on as they are.
func (s routeSpec) onlyAnswersChallenges() bool {
	other := func(match routeMatch) bool {
		path := match.Path
		return path.Value == nil || !strings.HasPrefix(*path.Value+"/", model.ChallengePrefix) || path.Type != nil && *path.Type == gatewayv1.PathMatchRegularExpression
	}
	for _, rule := range s.Rules {
		if len(rule.Matches) == 0 || len(rule.Filters) > 0 || slices.ContainsFunc(rule.Matches, other) {
			return false
		}
	}
	return true
}

// onHTTP reports whether a route in a namespace asks for the Gateway's HTTP listener.
func (r *Renderer) onHTTP(namespace string, spec routeSpec) bool {
	return slices.ContainsFunc(spec.ParentRefs, func(parent gatewayv1.ParentReference) bool {
		return r.isParent(namespace, parent) && mayUseHTTP(parent) && (parent.Port == nil || *parent.Port == r.layout.HTTPPort)
	})
}

// listensOnHTTP reports whether the Gateway has an HTTP listener.
func (r *Renderer) listensOnHTTP(g model.Gateway) bool {
	return g.AnswersChallenges() || len(r.solvers) > 0 && !g.Closed ||
		slices.ContainsFunc(g.AllSites(), func(site model.Site) bool { return site.HTTP != model.HTTPOff })
}

// httpNamespaces says whose routes the HTTP listener admits. Under require-tls a
// namespace with a route that would carry plain text is left out.
func (r *Renderer) httpNamespaces(g model.Gateway) gatewayv1.RouteNamespaces {
	if g.Default.HTTP == model.HTTPRoutes {
		return namespacesFrom(gatewayv1.NamespacesFromAll)
	}
	admitted := append([]string{g.Layout.Namespace}, r.solvers...)
	for _, route := range g.Challenges {
		admitted = append(admitted, route.Namespace)
	}
	for _, route := range g.Routes {
		if g.Site(route.Host).HTTP == model.HTTPRoutes {
			admitted = append(admitted, route.Namespace)
		}
	}
	for _, kept := range g.Kept {
		if kept.Challenge || g.Site(kept.Host).HTTP == model.HTTPRoutes {
			admitted = append(admitted, kept.Namespace)
		}
	}
	admitted = slices.DeleteFunc(distinct(admitted), func(namespace string) bool {
		return g.Layout.RequireTLS && slices.ContainsFunc(r.plainTextRoutes, func(route kube.Object) bool { return route.Namespace == namespace })
	})
	switch {
	case len(admitted) == 0:
		return noNamespaces()
	case slices.Equal(admitted, []string{g.Layout.Namespace}):
		return namespacesFrom(gatewayv1.NamespacesFromSame)
	}
	return gatewayv1.RouteNamespaces{From: new(gatewayv1.NamespacesFromSelector), Selector: &metav1.LabelSelector{
		MatchExpressions: []metav1.LabelSelectorRequirement{{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: admitted}},
	}}
}

func (r *Renderer) plainTextConditions(g model.Gateway) (conditions []model.Condition) {
	if g.Closed || g.Default.HTTP == model.HTTPRoutes || !r.listensOnHTTP(g) {
		return nil
	}
	for _, route := range r.plainTextRoutes {
		var c model.Condition
		switch {
		case !g.Layout.RequireTLS:
			c = model.PlainTextRoute.Active("%s is served over plain HTTP too, since its namespace answers ACME challenges; give it sectionName: https", route)
		case route.Namespace == g.Layout.Namespace:
			c = model.PlainTextRoute.Blocked("HTTP is closed because %s would serve plain text despite require-tls; give it sectionName: https", route)
		default:
			c = model.PlainTextRoute.Blocked("ACME challenges are not routed to its namespace because %s would serve plain text despite require-tls; give it sectionName: https", route)
		}
		conditions = append(conditions, c)
	}
	return conditions
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
