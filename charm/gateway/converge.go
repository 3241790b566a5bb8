package gateway

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// addressPatience is how long the charm polls for a new Gateway's address.
// After that update-status looks often enough.
const addressPatience = time.Hour

// converge plans and applies, and then tells the relations and the operator.
func (r *run) converge(ctx context.Context, client *kube.Client, f facts) {
	p, err := r.choosePlan(ctx, client, &f)
	var applied outcome
	if err == nil {
		applied, err = p.apply(ctx, client)
	}
	if r.note(err) && !errors.Is(err, errors.Timeout) {
		r.note(deleteAll(ctx, client, p.lastResort))
	}
	r.report(p.statuses...)
	r.report(r.sources.statuses()...)
	r.report(applied.statuses...)
	r.report(f.entrance.doubts(p.listeners, f.now)...)
	if err != nil || f.entrance.layout.Kind == kindUnknown {
		return
	}

	untold, err := r.publishGateway(ctx, f, p, applied)
	r.note(err)
	switch uncertified := r.config.request.Names.IsEmpty() && r.sources.related() && f.entrance.addresses.IsEmpty(); {
	case uncertified && f.secret == nil:
		r.report(juju.Waiting("%s has no address to certify yet; wait for one, or set csr-domain-name", f.entrance))
	case uncertified || untold:
		r.report(juju.Active("%s has no address", f.entrance))
	default:
		return
	}
	gateways := f.cluster.owned.gateways()
	if len(gateways) == 0 || gateways[0].CreationTimestamp.IsZero() || f.now.Sub(gateways[0].CreationTimestamp.Time) < addressPatience {
		client.Poll()
	}
}

// choosePlan tries a new layout out before anything is changed for it. A name
// that is taken or a CRD that is missing must not strand the Gateway that is
// there, so the plan, and f, then go back to the layout last applied.
func (r *run) choosePlan(ctx context.Context, client *kube.Client, f *facts) (plan, error) {
	p := makePlan(*f)
	if recorded, _ := f.cluster.applied(client.Namespace); recorded.String() == f.entrance.layout.String() {
		return p, nil
	}
	refusal := p.check(ctx, client)
	previous, ok := r.appliedLayout(client, f.cluster)
	if refusal == nil || errors.Is(refusal, errors.Timeout) || !ok || previous.String() == f.entrance.layout.String() {
		return p, refusal
	}
	r.note(refusal)
	entrance, err := observeEntrance(ctx, client, previous, f.cluster)
	if err != nil {
		return p, err
	}
	f.entrance = entrance
	return makePlan(*f), nil
}
