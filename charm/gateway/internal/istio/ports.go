package istio

import (
	"context"
	"slices"

	"github.com/juju/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/service"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// A Gateway's port is not always the socket that the proxy listens on. If a
// Service of the pods has a port with that number, Istio listens on its target.

// usualOffset is what istioctl's and Canonical's Services add to 80 and 443.
const usualOffset = 8000

// portBehind returns the Gateway's port that clients reach on a public one.
func portBehind(front service.Service, public int32) int32 {
	target, exposed := front.Target(public)
	if !exposed {
		return public + usualOffset
	}
	if socket, _ := front.Target(target); target == service.AnyPort || socket != target {
		return public
	}
	return target
}

// publicPort returns the port that clients use for a Gateway's port.
func (r *Renderer) publicPort(number int32) int32 {
	public, exposed := r.service.Public(number)
	if !exposed && (number == 80+usualOffset || number == 443+usualOffset) {
		return number - usualOffset
	}
	return public
}

func (r *Renderer) sameSocket(a, b int32) bool {
	socketA, _ := r.service.Target(a)
	socketB, _ := r.service.Target(b)
	return a == b || socketA == socketB && socketA != service.AnyPort
}

// sockets returns every socket that Istio might choose for some of a Gateway's
// ports. It takes the first Service that has the port, in an order of its own,
// and the number itself if none of them selects the pods.
func (r *Renderer) sockets(numbers ...int32) []int32 {
	sockets := slices.Clone(numbers)
	for _, s := range append(slices.Clip(r.otherServices), r.service) {
		for _, number := range numbers {
			target, _ := s.Target(number)
			sockets = append(sockets, target)
		}
	}
	return sockets
}

// findOtherServices finds the Services that select the gateway's pods or, while
// there are no pods, those that could.
func (r *Renderer) findOtherServices(ctx context.Context, client *kube.Client, all service.All) error {
	l := r.layout
	for _, other := range all {
		remaps := func(number int32) bool {
			target, _ := other.Target(number)
			return target != number
		}
		if other.Ref != r.service.Ref && !labels.Conflicts(other.Spec.Selector, l.Selector) && (remaps(l.HTTPPort) || remaps(l.HTTPSPort)) {
			r.otherServices = append(r.otherServices, other)
		}
	}
	if len(r.otherServices) == 0 {
		return nil
	}
	pods, err := client.ListMatching(ctx, podKind, l.PodNamespace, l.Selector)
	if len(pods) > 0 {
		r.otherServices = slices.DeleteFunc(r.otherServices, func(other service.Service) bool {
			selector := labels.SelectorFromValidatedSet(other.Spec.Selector)
			return !slices.ContainsFunc(pods, func(pod kube.Object) bool { return selector.Matches(labels.Set(pod.Labels)) })
		})
	}
	if errors.Is(err, kube.ErrNotServed) {
		return nil
	}
	return err
}
