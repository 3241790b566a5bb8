// Package gateway is the gateway-tls charm.
//
// Every hook observes Juju and Kubernetes, resolves one configuration, syncs the
// certificates, plans in a pure function, applies the difference and reports one
// status. Trouble in one part is reported and treated as "unknown", and the
// others carry on.
package gateway

import (
	"context"
	"errors"
	"slices"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/certs"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/internal/leader"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// The charm's endpoints, besides [certs.Endpoint] and [model.ChallengeEndpoint].
const (
	ingressEndpoint = "ingress"
	infoEndpoint    = "gateway-info"
	caEndpoint      = "send-ca-cert"
	peersEndpoint   = "peers"
)

// New returns the charm, which reaches Kubernetes through cluster.
func New(cluster kube.Cluster) juju.Charm {
	return func(ctx context.Context, h *juju.Hook) error {
		r := &run{hook: h, cluster: cluster, scope: h.Scope(ctx, ingressEndpoint)}
		if r.idle(ctx) {
			r.scope.Skip()
			return nil
		}
		r.note(r.dispatch(ctx))
		if h.Event.Action != nil {
			r.note(r.answer(ctx, h.Event.Action))
		}
		r.note(r.log(ctx))
		h.Report(r.statuses()...)
		return r.failure
	}
}

// run is one hook.
type run struct {
	hook    *juju.Hook
	cluster kube.Cluster
	scope   *juju.Scope

	// certificates is what the hook has found, for an action to show.
	certificates certs.Set
	// applied is nil unless the hook got as far as applying a plan.
	applied *applied

	conditions []model.Condition
	// failure joins the errors that are not statuses, for juju.Run to judge.
	failure error
}

// applied is a plan, with what it was made from and what became of it.
type applied struct {
	view
	gateway model.Gateway
	outcome inventory.Outcome
}

func (r *run) report(conditions ...model.Condition) {
	for _, condition := range conditions {
		if !slices.Contains(r.conditions, condition) {
			r.conditions = append(r.conditions, condition)
		}
	}
}

// note records errors without stopping.
func (r *run) note(errs ...error) {
	statuses, failure := juju.SplitStatuses(errs...)
	r.report(model.CallFailed.WithEach(statuses)...)
	r.failure = errors.Join(r.failure, failure)
}

func (r *run) statuses() []juju.Status {
	statuses := make([]juju.Status, len(r.conditions))
	for i, condition := range r.conditions {
		statuses[i] = condition.Status
	}
	return statuses
}

// dispatch does this unit's part: only a leader that has started touches Kubernetes.
func (r *run) dispatch(ctx context.Context) error {
	leaving, err := r.hook.Leaving(ctx)
	if err != nil {
		return err
	}
	if leaving {
		return r.leave(ctx)
	}
	var options config.Options
	if err := r.hook.Config(ctx, &options); err != nil {
		return err
	}
	given := options.Parse()

	leads, err := r.hook.IsLeader(ctx)
	if err != nil {
		return err
	}
	if !leads {
		return r.standBy(ctx, given, model.StandingBy.Active("standing by; the leader manages the gateway"))
	}
	r.note(leader.Announce(ctx, r.hook, peersEndpoint))
	started, err := r.hook.Started(ctx)
	if err != nil {
		return err
	}
	if !started {
		return r.standBy(ctx, given, model.StandingBy.Waiting("waiting for the unit to start"))
	}
	r.chooseScope(ctx, options, given)
	r.note(r.reconcile(ctx, given))
	r.finishScope()
	r.hook.ReportApp(r.statuses()...)
	if r.failure != nil {
		r.hook.ReportApp(juju.Waiting("%v; will try again", r.failure))
	}
	return nil
}

// standBy is the part of a unit that leaves Kubernetes alone. It still repeats
// the requests and passes on the CAs.
func (r *run) standBy(ctx context.Context, given config.Given, condition model.Condition) error {
	r.report(condition)
	given.AsBefore = true
	return r.syncCertificates(ctx, view{Facts: model.Facts{Config: given.Config}}.syncer(r.hook, nil))
}

// leave deletes the charm's objects when the last unit goes. The certificates
// stay in Juju, so a later unit restores them.
func (r *run) leave(ctx context.Context) error {
	r.report(model.StandingBy.With(juju.Maintenance("leaving")))
	if r.hook.Event.Kind != juju.Remove {
		return nil
	}
	goal, err := r.hook.GoalState(ctx)
	if err != nil || goal.PlannedUnits() > 0 {
		return err
	}
	var options config.Options
	r.note(r.hook.Config(ctx, &options)) // the objects can be found without it
	given := options.Parse()
	client, err := kube.Connect(r.hook, r.cluster, kube.Options{Timeout: given.Timeout, AnyUnit: true})
	if err != nil {
		return err
	}
	layout := given.Layout.In(client.Namespace)
	layout.Kind = config.Unknown // so that every kind is listed
	inv, err := inventory.Read(ctx, client, kinds(), layout)
	if err == nil {
		err = errors.Join(inv.Apply(ctx, model.Gateway{Closed: true}, inventory.Manifest{}, nil, r.hook.Now()).Errors...)
	}
	if err != nil || len(inv.Items()) > 0 {
		r.hook.Log.WarnContext(ctx, "Kubernetes objects are left behind; delete them by label", "labels", client.Selector(), "error", err)
	}
	return err
}
