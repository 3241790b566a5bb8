package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/service"
	"github.com/gateway-tls/gateway-tls/internal/times"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// inspect reports what keeps clients from being served although the charm's own
// objects are in place. It only reads, and its findings change only the status.
func (r *run) inspect(ctx context.Context, v view, g model.Gateway) error {
	g.Routes = r.withRoutesOutOfScope(g.Routes)
	if !g.Open() || v.client.Outage() != nil {
		return nil
	}
	proxy, proxyErr := v.renderer.Inspect(ctx, v.client, g, r.hook.Now())
	backends, err := r.inspectBackends(ctx, v, g)
	// A controller's complaint about a missing backend says the same less clearly.
	proxy = slices.DeleteFunc(proxy, func(c model.Condition) bool {
		return c.Reason == model.NotProgrammed && c.Route != "" && slices.ContainsFunc(backends, func(b model.Condition) bool { return b.Route == c.Route })
	})
	for _, condition := range slices.Concat(proxy, backends) {
		if !condition.Recheck.IsZero() {
			r.scope.Watch(condition.Status, condition.Recheck)
		}
		r.report(condition)
	}
	return errors.Join(proxyErr, err)
}

// inspectBackends requires the Service and the port that each route, and the
// authentication filter, send requests to.
func (r *run) inspectBackends(ctx context.Context, v view, g model.Gateway) (conditions []model.Condition, err error) {
	type backend struct {
		ref  kube.Ref
		port int
		// from is the object that sends requests there.
		from    inventory.Item
		blocked func(problem string) model.Condition
	}
	var backends []backend
	if g.Auth != nil {
		filters := v.inventory.Items().In(inventory.Filter).Where(func(filter inventory.Item) bool { return filter.Origin() == g.Auth.Origin })
		if to, isService := g.Auth.Address(g.Layout.Namespace); isService && len(filters) > 0 {
			backends = append(backends, backend{service.Kind.Ref(to.Namespace, to.Service), to.Port, filters[0], func(problem string) model.Condition {
				return model.Unreachable.Blocked("requests are refused, since they cannot be authenticated: %s", problem)
			}})
		}
	}
	for _, route := range v.inventory.Placed(g) {
		backends = append(backends, backend{service.Kind.Ref(route.Namespace, route.Service), route.Port, route.Item, func(problem string) model.Condition {
			return route.Unserved(model.NoBackend, problem)
		}})
	}
	// Without the time at which an object was made, a start cannot be told from a fault.
	backends = slices.DeleteFunc(backends, func(b backend) bool { return b.from.CreationTimestamp.IsZero() })
	if len(backends) == 0 {
		return nil, nil
	}
	namespace := backends[0].ref.Namespace
	if slices.ContainsFunc(backends, func(b backend) bool { return b.ref.Namespace != namespace }) {
		namespace = "" // one list of all namespaces, and not one for each
	}
	services, err := service.List(ctx, v.client, namespace)
	if err != nil {
		return nil, err
	}
	for _, b := range backends {
		grace := model.Grace{Since: b.from.CreationTimestamp.Time, Now: r.hook.Now(), Patience: model.StartPatience}
		switch s := services.Named(b.ref); {
		case !s.Found:
			conditions = append(conditions, grace.Waiting(b.blocked(fmt.Sprintf("%s does not exist; check the name that the application sends", s))))
		case !s.Accepts(b.port):
			// Juju makes the Service with a placeholder, until the charm opens its port.
			grace.Since = times.Later(b.from.Changed(), s.Created)
			conditions = append(conditions, grace.Waiting(b.blocked(
				fmt.Sprintf("%s has no port %d (it has %s); have the application open that port, or send another", s, b.port, s.Ports()))))
		}
	}
	return conditions, nil
}
