package inventory

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// Manifest is what a renderer makes of a model. The certificates' Secrets are
// added here.
type Manifest struct {
	// Withdraw holds the Gateways and routes to delete before anything else, because they
	// would let requests through unchecked.
	Withdraw Items
	// Objects are those that should exist. Any other is deleted.
	Objects []kube.Object
	// Finally holds later forms of some objects, to write once no Gateway is left
	// that needs the earlier one.
	Finally []kube.Object
	// Closed, if set, is a Gateway in a form that admits no route. It is written
	// instead of deleting one that falls short of a security demand.
	Closed *kube.Object
}

// Outcome says how applying a manifest went.
type Outcome struct {
	// GatewaysReady is whether the default site's Gateways are as the manifest has them.
	GatewaysReady bool
	// Routed marks the routes that are as the manifest has them. Refused holds
	// the error for each relation with a route that the cluster did not take.
	Routed  map[RouteID]bool
	Refused map[model.Origin]error
	// Errors holds the other calls that failed.
	Errors     []error
	Conditions []model.Condition
}

// RouteID tells the routes apart: a relation has at most one on each site.
type RouteID struct {
	Origin model.Origin
	Host   string
}

// wanted returns all that should exist, in the order of writing.
func (inv *Inventory) wanted(g model.Gateway, m Manifest) (wanted Items) {
	for _, c := range g.Certificates {
		if g.Layout.Name != "" {
			wanted = append(wanted, inv.describe(inv.noteHolder(g.Subdomains[c.Host], certificateSecret(g.Layout, c))))
		}
	}
	for _, object := range m.Objects {
		wanted = append(wanted, inv.describe(object))
	}
	for i, item := range wanted {
		recordExemption(g, item)
		wanted[i].Object = inv.noteKinds(item.Object, wanted)
	}
	slices.SortStableFunc(wanted, func(a, b Item) int { return cmp.Compare(a.Role, b.Role) })
	return wanted
}

// Check asks whether the cluster would take a manifest, apart from its routes to
// applications. It changes nothing.
func (inv *Inventory) Check(ctx context.Context, g model.Gateway, m Manifest) error {
	for _, item := range inv.wanted(g, m).In(Filter, Certificate, Gateway, Redirect) {
		if err := inv.client.Check(ctx, item.Object); err != nil {
			return err
		}
	}
	return nil
}

// Apply brings the cluster in line with a manifest. Each object fails alone: a
// refusal holds up only what [applier.mayWrite] and [applier.mayDelete] make
// depend on it. The work is safe to stop at any point. Objects of undecided
// relations stay as they are.
func (inv *Inventory) Apply(ctx context.Context, g model.Gateway, m Manifest, undecided map[model.Origin]bool, now time.Time) Outcome {
	a := &applier{
		Inventory: inv, gateway: g, wanted: inv.wanted(g, m), ready: map[kube.Ref]bool{}, mutated: map[kube.Ref]bool{},
		outcome: Outcome{Routed: map[RouteID]bool{}, Refused: map[model.Origin]error{}},
	}
	for _, item := range m.Withdraw {
		a.remove(ctx, item, true)
		left, _ := a.items.Find(item.Ref())
		a.withdrawalFailed = a.withdrawalFailed || left.Role == Gateway && left.InEffect
		a.uncheckedRoute = a.uncheckedRoute || left.Role == Route && left.InEffect
	}
	for _, item := range a.wanted {
		if a.mayWrite(item) {
			a.write(ctx, item)
		}
	}
	a.closeLax(ctx, m)
	unsafe := func(item Item) bool {
		_, withdrawn := m.Withdraw.Find(item.Ref())
		return a.unsafe(item) || withdrawn && item.InEffect && !a.ready[item.Ref()]
	}
	for _, item := range a.items.In(Gateway, Redirect, Challenge, Route, RoutePolicy, Filter, Support, Certificate) {
		_, wanted := a.wanted.Find(item.Ref())
		if urgent := unsafe(item); urgent || !wanted && !undecided[item.Origin()] && a.mayDelete(item) {
			a.remove(ctx, item, urgent)
		}
	}
	a.forgetKinds(ctx)
	for _, object := range m.Finally {
		if a.ready[object.Ref()] && a.gatewaysSettled() {
			a.write(ctx, a.describe(a.noteKinds(object, a.wanted)))
		}
	}
	a.verify(unsafe, now)
	return a.outcome
}

// applier carries out one call of Apply.
type applier struct {
	*Inventory
	gateway model.Gateway
	wanted  Items
	// ready marks the wanted objects that the cluster is known to hold.
	ready map[kube.Ref]bool
	// mutated marks those that it changed as they were written.
	mutated map[kube.Ref]bool
	// withdrawalFailed is whether a Gateway that had to go first still carries requests.
	withdrawalFailed bool
	// uncheckedRoute is whether a route that had to go first is still attached.
	uncheckedRoute bool
	outcome        Outcome
}

// mayWrite reports whether all that an object depends on is in place.
func (a *applier) mayWrite(item Item) bool {
	switch {
	case item.Role == Filter && a.withdrawalFailed:
		_, exists := a.items.Find(item.Ref())
		return !exists // a change could take it off that Gateway
	case item.Role == Gateway && !a.secretsStored(item):
		return false
	case item.Role == Gateway && item.InEffect:
		return !a.uncheckedRoute && a.allReady(a.wanted.In(Filter))
	case item.Role == Route && !a.allReady(a.wanted.In(RoutePolicy).Where(item.sameOrigin)):
		return false
	case item.Role == Gateway, item.Role == RoutePolicy, item.Role == Route:
		return a.allReady(a.gatewaysOf(item.Host()).Where(inEffect))
	case item.Role == Redirect, item.Role == Challenge:
		return a.allReady(a.gatewaysOf(item.Host()))
	}
	return true
}

// mayDelete reports whether nothing depends any longer on an unwanted object.
func (a *applier) mayDelete(item Item) bool {
	if a.gateway.Layout.Kind == config.Unknown && item.Role != Certificate {
		return false
	}
	switch item.Role {
	case Gateway, Redirect:
		return a.allReady(a.gatewaysOf(item.Host())) // it serves until its successor does
	case Route, Challenge:
		moving := slices.ContainsFunc(a.wanted, item.sameOrigin)
		return !moving || a.allReady(a.gatewaysOf(item.Host()))
	case RoutePolicy:
		return a.allReady(a.items.In(Route).Where(item.sameOrigin))
	case Filter:
		return a.gatewaysSettled()
	}
	return !slices.ContainsFunc(a.items, func(gateway Item) bool { return gateway.refersTo(item) })
}

// unsafe reports whether an object goes against a security demand, so that it
// must go even though nothing takes its place.
func (a *applier) unsafe(item Item) bool {
	return a.gateway.Layout.RequireTLS && item.PlainText || a.gateway.Closed && item.Role == Gateway && item.InEffect || a.lax(item)
}

// gatewaysOf returns the wanted Gateways that a host's objects may attach to.
func (a *applier) gatewaysOf(host string) Items {
	return a.wanted.Where(func(item Item) bool { return item.Role == Gateway && (item.Host() == "" || item.Host() == host) })
}

func inEffect(item Item) bool { return item.InEffect }

func (a *applier) allReady(items Items) bool {
	return !slices.ContainsFunc(items, func(item Item) bool { return !a.ready[item.Ref()] })
}

// gatewaysSettled reports whether every Gateway that admits routes is as wanted.
func (a *applier) gatewaysSettled() bool { return a.allReady(a.items.In(Gateway).Where(inEffect)) }

// secretsStored reports whether a Gateway's Secrets exist. One that could not be
// updated will do.
func (a *applier) secretsStored(gateway Item) bool {
	return !slices.ContainsFunc(a.wanted.Where(gateway.refersTo), func(secret Item) bool {
		stored, _ := a.items.Find(secret.Ref())
		return !stored.InEffect && !a.ready[secret.Ref()]
	})
}

func (a *applier) write(ctx context.Context, item Item) {
	_, err := a.client.Apply(ctx, item.Object)
	stored, _ := a.refresh(item.Ref())
	isRoute := item.Role == Route || item.Role == Challenge
	mutated := err == nil && !a.client.Holds(item.Object)
	a.mutated[item.Ref()] = mutated
	// A filter that is not as it was written may check nothing, and a terminating
	// one may go at any moment. So may the clients' roots.
	unreliable := item.Role == Filter && mutated || (item.Role == Filter || item.Role == Support) && stored.DeletionTimestamp != nil
	a.ready[item.Ref()] = err == nil && !unreliable
	switch {
	case mutated:
		a.report(model.Mutated.Blocked("Kubernetes changed %s as it was written; exempt it from the admission rule that does so", item))
	case err != nil && isRoute && a.client.Outage() == nil:
		a.outcome.Refused[item.Origin()] = err
	case err != nil:
		a.fail(err)
	}
	if isRoute {
		a.outcome.Routed[RouteID{item.Origin(), item.Host()}] = a.ready[item.Ref()]
	}
}

// remove deletes an object, and disables one that a finalizer or a policy keeps.
// An urgent one is disabled whatever the obstacle.
func (a *applier) remove(ctx context.Context, item Item, urgent bool) {
	err := a.client.Delete(ctx, item.Object)
	a.fail(err)
	a.ready[item.Ref()] = false
	left, _ := a.refresh(item.Ref())
	if left.InEffect && (urgent || err == nil || errors.Is(err, errors.NotValid)) {
		_, err := a.client.Apply(ctx, a.kindOf(item.Object).Disable(left.Object))
		a.fail(err)
		a.refresh(item.Ref())
	}
}

// finalizerPatience is how long a finalizer may take before the operator is asked to look.
const finalizerPatience = 2 * time.Minute

// verify judges what the cluster holds in the end.
func (a *applier) verify(unsafe func(Item) bool, now time.Time) {
	a.outcome.GatewaysReady = a.allReady(a.gatewaysOf(""))
	for _, item := range a.items {
		if unsafe(item) && a.client.Outage() == nil {
			a.report(model.Exposed.Blocked("%s must go for security, and still carries requests; delete it", item))
		}
		if item.DeletionTimestamp == nil {
			continue
		}
		finalizers := strings.Join(item.Finalizers, ", ")
		if now.Sub(item.DeletionTimestamp.Time) < finalizerPatience {
			a.report(model.Terminating.Waiting("waiting for the finalizer %s to release %s", finalizers, item))
			a.client.Poll()
		} else {
			a.report(model.Terminating.Blocked("the finalizer %s keeps %s from being deleted; check its controller, or remove it", finalizers, item))
		}
	}
}

func (a *applier) report(condition model.Condition) {
	a.outcome.Conditions = append(a.outcome.Conditions, condition)
}

func (a *applier) fail(err error) {
	if err != nil && !slices.ContainsFunc(a.outcome.Errors, func(other error) bool { return other.Error() == err.Error() }) {
		a.outcome.Errors = append(a.outcome.Errors, err)
	}
}
