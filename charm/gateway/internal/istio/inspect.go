package istio

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/juju/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/internal/times"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// Inspect follows a client's way through the Service, the pods and the routes,
// since Istio writes no status on its own objects.
func (r *Renderer) Inspect(ctx context.Context, client *kube.Client, g model.Gateway, now time.Time) ([]model.Condition, error) {
	ours := r.inventory.Items().In(inventory.Gateway).Where(func(item inventory.Item) bool { return item.InEffect && item.Kind.Group == group })
	if len(ours) == 0 {
		return nil, nil
	}
	gateway := slices.MinFunc(ours, func(a, b inventory.Item) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	conditions := r.inspectService(g)
	pods, err := r.inspectPods(ctx, client, g, model.Grace{Since: gateway.CreationTimestamp.Time, Now: now, Patience: model.StartPatience})
	if err != nil && !errors.Is(err, kube.ErrNotServed) {
		return conditions, err
	}
	shadowed, err := r.findShadows(ctx, g)
	return slices.Concat(conditions, pods, shadowed), err
}

func (r *Renderer) inspectService(g model.Gateway) (conditions []model.Condition) {
	if !r.service.Found {
		return nil
	}
	for _, gateway := range gateways(g) {
		for _, server := range specOf(gateway).Servers {
			if r.service.MayExpose(server.Port.Number) {
				continue
			}
			option := "http-port"
			if server.TLS != nil {
				option = "https-port"
			}
			c := model.Unreachable.Blocked("%s does not expose port %d (it has %s); add it there, or change %s", r.service, server.Port.Number, r.service.Ports(), option)
			if server.TLS == nil && slices.ContainsFunc(g.AllSites(), model.Site.HTTPS) {
				c.Reason = model.NotProgrammed
			}
			if server.Port.Name == redirectPortName && !g.AnswersChallenges() { // a Service may be meant for HTTPS alone
				c = model.NotProgrammed.Active("HTTP is not redirected: %s does not expose port %d", r.service, server.Port.Number)
			}
			conditions = append(conditions, c)
		}
	}
	if r.service.Spec.Type == corev1.ServiceTypeLoadBalancer && r.service.Addresses.IsEmpty() {
		conditions = append(conditions, model.NoAddress.Active("%s has no address", r.service)) // active, since clients may come by a node port
	}
	return conditions
}

// inspectPods requires a ready pod that has the Gateway's labels, is behind the
// Service, and runs where the Secrets and the filter are.
func (r *Renderer) inspectPods(ctx context.Context, client *kube.Client, g model.Gateway, grace model.Grace) ([]model.Condition, error) {
	l := r.layout
	pods, err := client.ListMatching(ctx, podKind, l.PodNamespace, l.Selector)
	if err != nil {
		return nil, err
	}
	if len(pods) == 0 {
		return r.explainNoPods(ctx, client, grace)
	}
	behind := labels.SelectorFromValidatedSet(r.service.Spec.Selector)
	pods = slices.DeleteFunc(pods, func(pod kube.Object) bool { return !behind.Matches(labels.Set(pod.Labels)) })
	if len(pods) == 0 {
		return []model.Condition{model.Unreachable.Blocked("%s leads to no pod with the labels %s; correct gateway-service-name or gateway-selector", r.service, l.Selector)}, nil
	}
	if moved := r.movedPorts(g); len(moved) > 0 {
		return moved, nil
	}
	conflicts, err := r.findHostConflicts(ctx, g, pods)
	return append(r.inspectReadiness(pods, grace.Now), conflicts...), err
}

// inspectReadiness requires one ready pod. Without one, the pod that has been
// down longest tells whether this is still a start.
func (r *Renderer) inspectReadiness(pods []kube.Object, now time.Time) []model.Condition {
	grace := model.Grace{Now: now, Patience: model.StartPatience}
	for _, pod := range pods {
		ready, since := readiness(pod)
		if ready {
			return nil
		}
		if grace.Since.IsZero() || since.Before(grace.Since) {
			grace.Since = since
		}
	}
	return []model.Condition{grace.Waiting(model.Unreachable.Blocked(
		"no pod with the labels %s is ready; run: kubectl describe pods -n %s -l %[1]s", r.layout.Selector, r.layout.PodNamespace))}
}

// movedPorts names another Service of the pods that makes Istio listen on a socket
// to which ours does not lead.
func (r *Renderer) movedPorts(g model.Gateway) (conditions []model.Condition) {
	for _, gateway := range gateways(g) {
		for _, number := range specOf(gateway).ports() {
			if _, decides := r.service.Target(number); decides || !r.service.Found {
				continue // Istio may as well take our Service's word
			}
			for _, other := range r.otherServices {
				if socket, _ := other.Target(number); socket != number && len(other.Spec.Selector) > 0 && !r.service.MayExpose(socket) {
					conditions = append(conditions, model.Unreachable.Blocked(
						"%s moves the gateway's port %d to where %s does not lead; give that Service another port", other, number, r.service))
				}
			}
		}
	}
	return conditions
}

// explainNoPods tells a wrong option from a gateway that is not installed yet.
func (r *Renderer) explainNoPods(ctx context.Context, client *kube.Client, grace model.Grace) ([]model.Condition, error) {
	l := r.layout
	if selector := r.service.Spec.Selector; len(selector) > 0 {
		behind, err := client.ListMatching(ctx, podKind, l.PodNamespace, selector)
		if err != nil {
			return nil, err
		}
		if len(behind) > 0 {
			return []model.Condition{model.Unreachable.Blocked("the pods behind %s lack the labels %s; set gateway-selector=%s", r.service, l.Selector, labels.Set(selector))}, nil
		}
	}
	elsewhere, err := client.ListMatching(ctx, podKind, "", l.Selector)
	if err != nil {
		return nil, err
	}
	if len(elsewhere) == 0 {
		return []model.Condition{grace.Waiting(model.Unreachable.Blocked("no pod has the labels %s; install Istio's gateway, or correct gateway-selector", l.Selector))}, nil
	}
	namespace := elsewhere[0].Namespace
	if len(r.inventory.Items().In(inventory.Certificate)) == 0 {
		// A Gateway selects pods in any namespace, and plain HTTP needs nothing beside them.
		return []model.Condition{model.NotProgrammed.Active("the gateway's pods are in %s; for HTTPS set gateway-namespace=%[1]s", namespace)}, nil
	}
	return []model.Condition{model.Unreachable.Blocked("the gateway's pods are in %s and cannot read a Secret in %s; set gateway-namespace=%[1]s and gateway-service-name", namespace, l.PodNamespace)}, nil
}

// readiness reports whether a pod takes requests, and since when that is so.
func readiness(object kube.Object) (ready bool, since time.Time) {
	var pod struct {
		Status struct{ Conditions []corev1.PodCondition }
	}
	_ = object.Decode(&pod) // a status that cannot be read is not ready
	since = object.CreationTimestamp.Time
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			ready, since = c.Status == corev1.ConditionTrue, times.Later(since, c.LastTransitionTime.Time)
		}
	}
	if ready && object.DeletionTimestamp != nil {
		// A Service drops a pod when it is deleted. The timestamp is the end of its grace period.
		seconds := *cmp.Or(object.DeletionGracePeriodSeconds, new(int64))
		return false, object.DeletionTimestamp.Add(-time.Duration(seconds) * time.Second)
	}
	return ready, since
}
