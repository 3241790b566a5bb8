package gatewayapi

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// The types of condition, which Gateways, listeners and routes share.
const (
	accepted   = string(gatewayv1.ListenerConditionAccepted)
	programmed = string(gatewayv1.ListenerConditionProgrammed)
	resolved   = string(gatewayv1.ListenerConditionResolvedRefs)
	conflicted = string(gatewayv1.ListenerConditionConflicted)
)

// verdict is what a controller says of an object as it is now.
type verdict []metav1.Condition

func verdictOn(generation int64, conditions []metav1.Condition) verdict {
	return slices.DeleteFunc(slices.Clone(conditions), func(c metav1.Condition) bool {
		return c.ObservedGeneration != generation || c.Status == metav1.ConditionUnknown
	})
}

// complaint is a condition that says that something is wrong.
type complaint metav1.Condition

// complaint returns the first complaint that has one of the types, in their order.
func (v verdict) complaint(types ...string) (complaint, bool) {
	for _, kind := range types {
		for _, c := range v {
			if c.Type == kind && (c.Status == metav1.ConditionTrue) == (kind == conflicted) {
				return complaint(c), true
			}
		}
	}
	return complaint{}, false
}

func (c complaint) String() string { return fmt.Sprintf("%.300s", cmp.Or(c.Message, c.Reason)) }

func (c complaint) grace(now time.Time, patience time.Duration) model.Grace {
	return model.Grace{Since: c.LastTransitionTime.Time, Now: now, Patience: patience}
}

// awaitsAddress is true where there is no load balancer, though a node port
// works. Istio gives the same reason while the gateway has no pod, and only its
// message tells the two apart.
func (c complaint) awaitsAddress() bool {
	return c.Reason == string(gatewayv1.GatewayReasonAddressNotAssigned) && !strings.Contains(c.Message, "no instances found")
}

// Inspect reads what the controller says of the Gateway, its listeners and its routes.
func (r *Renderer) Inspect(ctx context.Context, client *kube.Client, g model.Gateway, now time.Time) ([]model.Condition, error) {
	item, exists := r.inventory.Items().Find(r.ref())
	if !exists {
		return nil, nil
	}
	gateway := r.live()
	conditions := r.inspectGateway(item, gateway, now)
	if len(verdictOn(gateway.Generation, gateway.Status.Conditions)) > 0 && !r.classless {
		conditions = slices.Concat(conditions, r.inspectListeners(g, gateway, now), r.inspectRoutes(g, now))
		conflicts, err := r.findHostConflicts(ctx, client, g, gateway)
		if err != nil {
			return conditions, err
		}
		conditions = append(conditions, conflicts...)
	}
	shadowed, err := r.findShadows(ctx, g)
	return append(conditions, shadowed...), err
}

func (r *Renderer) inspectGateway(item inventory.Item, gateway gatewayv1.Gateway, now time.Time) []model.Condition {
	if r.classless {
		c := model.Unreachable.Blocked("GatewayClass %s not found, so nothing serves the Gateway; install its controller, or correct gateway-class", r.layout.Class)
		everServed := slices.ContainsFunc(gateway.Status.Conditions, func(c metav1.Condition) bool { return c.ObservedGeneration > 0 })
		if !everServed {
			c = model.Grace{Since: item.CreationTimestamp.Time, Now: now, Patience: model.StartPatience}.Waiting(c)
		}
		return []model.Condition{c}
	}
	said := verdictOn(gateway.Generation, gateway.Status.Conditions)
	if c, refused := said.complaint(accepted); refused {
		return []model.Condition{c.grace(now, model.VerdictPatience).Waiting(
			model.Unreachable.Blocked("its controller does not accept %s: %s; check gateway-class and the ports", r.ref(), c))}
	}
	// The CRD gives a new Gateway these two conditions as Unknown, until a controller answers.
	unanswered := func(c metav1.Condition) bool {
		return (c.Type == accepted || c.Type == programmed) && !slices.Contains(said, c)
	}
	switch c, failing := said.complaint(programmed); {
	case failing && c.awaitsAddress():
		return []model.Condition{model.NoAddress.Active("%s is not programmed: %s", r.ref(), c)}
	case failing:
		return []model.Condition{c.grace(now, model.StartPatience).Waiting(
			model.Unreachable.Blocked("%s is not programmed: %s; check its pods and the log of its controller", r.ref(), c))}
	case slices.ContainsFunc(gateway.Status.Conditions, unanswered):
		return []model.Condition{model.Grace{Since: item.Changed(), Now: now, Patience: model.StartPatience}.Waiting(
			model.Unreachable.Blocked("no controller has answered for %s; check that %s is running and watches this namespace", r.ref(), r.controller))}
	}
	return nil
}

func (r *Renderer) inspectListeners(g model.Gateway, gateway gatewayv1.Gateway, now time.Time) (conditions []model.Condition) {
	types := []string{accepted, resolved, conflicted, programmed}
	if _, failing := verdictOn(gateway.Generation, gateway.Status.Conditions).complaint(programmed); failing {
		types = types[:3] // no listener is programmed unless the Gateway is
	}
	ours := r.listeners(g)
	for _, status := range gateway.Status.Listeners {
		c, refused := verdictOn(gateway.Generation, status.Conditions).complaint(types...)
		if refused && slices.ContainsFunc(ours, func(l gatewayv1.Listener) bool { return l.Name == status.Name }) {
			conditions = append(conditions, c.grace(now, model.VerdictPatience).Waiting(
				model.NotProgrammed.Blocked("its controller does not serve the listener %s: %s; check its port and Secret with kubectl describe", status.Name, c)))
		}
	}
	return conditions
}

func (r *Renderer) inspectRoutes(g model.Gateway, now time.Time) (conditions []model.Condition) {
	for _, route := range r.inventory.Placed(g) {
		conditions = append(conditions, r.inspectRoute(route.Item, now, func(problem string) model.Condition {
			return route.Unserved(model.NotProgrammed, problem)
		})...)
	}
	if g.Layout.RequireTLS && len(r.plainTextRoutes) > 0 { // the charm may have shut the listener itself
		return conditions
	}
	for _, item := range r.inventory.Items().In(inventory.Redirect) {
		conditions = append(conditions, r.inspectRoute(item, now, func(problem string) model.Condition {
			return model.NotProgrammed.Blocked("HTTP is not redirected: %s", problem)
		})...)
	}
	return conditions
}

// inspectRoute reports what the controller holds against a route. The function
// blocked turns such a problem into the route's condition.
func (r *Renderer) inspectRoute(item inventory.Item, now time.Time, blocked func(problem string) model.Condition) []model.Condition {
	var route gatewayv1.HTTPRoute
	if item.Kind.Group != group || item.Decode(&route) != nil {
		return nil
	}
	var said verdict
	for _, parent := range route.Status.Parents {
		if r.isParent(item.Namespace, parent.ParentRef) {
			said = append(said, verdictOn(route.Generation, parent.Conditions)...)
		}
	}
	if c, refused := said.complaint(accepted); refused {
		return []model.Condition{c.grace(now, model.VerdictPatience).Waiting(
			blocked(fmt.Sprintf("its controller does not accept %s: %s; see kubectl describe and the controller's log", item, c)))}
	}
	if c, unresolved := said.complaint(resolved); unresolved {
		return []model.Condition{c.grace(now, model.StartPatience).Waiting(
			blocked(fmt.Sprintf("its controller cannot resolve %s: %s; check the application's Service and pods", item, c)))}
	}
	if len(said) > 0 {
		return nil
	}
	return []model.Condition{model.Grace{Since: item.Changed(), Now: now, Patience: model.StartPatience}.Waiting(
		blocked(fmt.Sprintf("no controller has answered for %s; check that %s is running and watches that namespace", item, r.controller)))}
}

// isParent reports whether a route in a namespace means our Gateway.
func (r *Renderer) isParent(namespace string, parent gatewayv1.ParentReference) bool {
	return string(parent.Name) == r.layout.Name && string(*cmp.Or(parent.Namespace, new(gatewayv1.Namespace(namespace)))) == r.layout.Namespace
}
