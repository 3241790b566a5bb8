package gateway

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// While nothing is pending, the hook of an ingress relation reads no other
// ingress relation; see [juju.Scope]. It does all the rest, and treats the other
// routes as undecided, so they stay as they are. Whenever one route could bear
// on another, the hook is widened to all of them. What is only starting does not
// count as pending, because even a narrow hook inspects every route.

// idle reports whether the hook's relation asks for what it asked before.
func (r *run) idle(ctx context.Context) bool {
	if r.scope.Whole() {
		return false
	}
	_, err := ingress.Provider{Endpoint: ingressEndpoint}.RequestsIn(ctx, r.scope)
	return err == nil && r.scope.Idle()
}

// chooseScope widens the hook if the options are new, or if anything but the
// routes depends on the ingress relations.
func (r *run) chooseScope(ctx context.Context, options config.Options, given config.Given) {
	r.scope.DependsOn("options", options)
	authenticators, err := r.hook.Relations(ctx, model.ForwardAuthEndpoint)
	switch {
	case given.Layout.Kind == config.None:
		r.scope.Unfinished() // even a relation that asks for nothing is refused
	case given.Sites.Subdomains, len(given.Sites.Hosts) > 0:
		r.scope.Widen() // certificates and listeners follow the applications
	case err != nil, len(authenticators) > 0:
		r.scope.Widen() // an authenticator is told of every application
	}
}

// outOfScope reports whether an origin is a relation that this hook leaves alone.
func (r *run) outOfScope(origin model.Origin) bool {
	endpoint, id, ok := origin.Relation()
	return ok && endpoint == ingressEndpoint && !r.scope.Covers(id)
}

// plan makes the plan. It first reads every relation if the hook's route competes
// with another, or if what all routes share has changed.
func (r *run) plan(ctx context.Context, v *view, given config.Given) (model.Gateway, error) {
	g, narrow := model.Plan(v.Facts), !r.scope.Whole()
	shared := g
	shared.Routes, shared.Kept, shared.Certificates, shared.Conditions = nil, nil, nil, nil
	shared.BackendRoots = model.Roots{} // they are read only for a route that needs them
	r.scope.DependsOn("gateway", shared)
	r.scope.DependsOn("url", g.BaseURL(model.Route{}))
	if len(g.ConditionsOf(model.RouteRefused)) > 0 {
		r.scope.Widen()
	}
	if !narrow || !r.scope.Whole() {
		return g, nil
	}
	whole, err := r.look(ctx, given)
	whole.Certificates = v.Certificates
	*v = whole
	return model.Plan(v.Facts), err
}

// routeSummary is enough to inspect a route without reading its relation.
type routeSummary struct {
	ingress.Route
	Application string
}

// withRoutesOutOfScope adds the routes that earlier hooks planned for the other
// relations. They are fit for the status alone.
func (r *run) withRoutesOutOfScope(planned []model.Route) []model.Route {
	summaries := map[juju.RelationID]routeSummary{}
	for _, route := range planned {
		summaries[route.Relation.ID] = routeSummary{route.Route, route.Relation.RemoteApp}
	}
	all := slices.Clone(planned)
	for id, summary := range juju.Summaries(r.scope, "routes", summaries) {
		if !r.scope.Covers(id) {
			all = append(all, model.Route{Route: summary.Route, Relation: &juju.Relation{ID: id, Endpoint: ingressEndpoint, RemoteApp: summary.Application}})
		}
	}
	slices.SortStableFunc(all, func(a, b model.Route) int { return cmp.Compare(a.Relation.ID, b.Relation.ID) })
	return all
}

// finishScope puts the notes on routes last, with those that earlier hooks made of
// the routes out of scope, so that the status reads the same after any hook.
func (r *run) finishScope() {
	var others []model.Condition
	notes := map[juju.RelationID][]model.Condition{}
	for _, condition := range r.conditions {
		endpoint, id, ok := condition.Route.Relation()
		if ok && endpoint == ingressEndpoint && condition.Level == juju.LevelActive {
			notes[id] = append(notes[id], condition)
		} else {
			others = append(others, condition)
		}
	}
	r.conditions = others
	all := juju.Summaries(r.scope, "notes", notes)
	for _, id := range slices.Sorted(maps.Keys(all)) {
		r.report(all[id]...)
	}
	r.scope.Done() // which has no effect unless the hook ends active or starting
}
