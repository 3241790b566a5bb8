package inventory

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// kindsAnnotation lists, on each Gateway, the optional kinds of which the charm
// may have objects. A kind is noted before its first object is written and until
// its last has gone, so a hook need not list the others.
const kindsAnnotation = "gateway-tls.github.io/kinds"

// readOptional lists the optional kinds that a Gateway notes, or all of them if
// there is no Gateway to tell.
func (inv *Inventory) readOptional(ctx context.Context, l config.Layout) error {
	gateways := inv.items.In(Gateway)
	for _, kind := range inv.kinds {
		noted := slices.ContainsFunc(gateways, func(gateway Item) bool {
			return slices.Contains(strings.Split(gateway.Annotations[kindsAnnotation], ","), kind.Name)
		})
		if !kind.Optional || !noted && (len(gateways) > 0 || l.Kind == config.None) {
			continue
		}
		if err := inv.ReadOptional(ctx, kind.Kind); err != nil {
			return err
		}
	}
	return nil
}

// ReadOptional lists an optional kind, unless that has been done. Only then does
// [Inventory.Serves] know of it.
func (inv *Inventory) ReadOptional(ctx context.Context, kind kube.Kind) error {
	if inv.listed[idOf(kind)] {
		return nil
	}
	inv.listed[idOf(kind)] = true
	return inv.readKind(ctx, Kind{Kind: kind}, func(ctx context.Context, kind Kind) error {
		found, err := inv.client.List(ctx, kind.Kind, "")
		for _, object := range found {
			// Istio copies a Gateway's labels to the Service that it makes for it.
			if len(object.OwnerReferences) == 0 {
				inv.put(object)
			}
		}
		return err
	})
}

// noteKinds returns a Gateway that notes the optional kinds which exist or are
// wanted. It returns any other object as it is.
func (inv *Inventory) noteKinds(gateway kube.Object, wanted Items) kube.Object {
	if gateway.Kind.Name != "Gateway" {
		return gateway
	}
	var names []string
	for _, item := range slices.Concat(inv.items, wanted) {
		if inv.kindOf(item.Object).Optional {
			names = append(names, item.Kind.Name)
		}
	}
	gateway.Annotations = maps.Clone(gateway.Annotations)
	delete(gateway.Annotations, kindsAnnotation)
	slices.Sort(names)
	if len(names) > 0 {
		gateway.Annotations[kindsAnnotation] = strings.Join(slices.Compact(names), ",")
	}
	return gateway
}

// forgetKinds takes off the Gateways the kinds whose last object has just gone.
func (a *applier) forgetKinds(ctx context.Context) {
	for _, gateway := range a.wanted.In(Gateway) {
		final := a.noteKinds(gateway.Object, a.wanted)
		if a.ready[gateway.Ref()] && final.Annotations[kindsAnnotation] != gateway.Annotations[kindsAnnotation] {
			a.write(ctx, a.describe(final))
		}
	}
}

// DescribeRoutePolicy is the Describe of a kind that has no other role or trait.
func DescribeRoutePolicy(kube.Object) Traits { return Traits{Role: RoutePolicy} }
