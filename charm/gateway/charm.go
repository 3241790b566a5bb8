// Package gateway is the gateway-tls charm.
//
// Every hook observes Juju and Kubernetes, plans in a pure function of those
// facts and the time, applies the difference and reports one status. Trouble in
// one part is reported and treated as "unknown", and the others carry on.
package gateway

import (
	"context"
	"errors"

	"github.com/gateway-tls/gateway-tls/internal/leader"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// The charm's endpoints.
const (
	certificatesEndpoint = "certificates"
	ingressEndpoint      = "ingress"
	authEndpoint         = "ingress-auth"
	infoEndpoint         = "gateway-info"
	caEndpoint           = "send-ca-cert"
	peersEndpoint        = "peers"
)

// New returns the charm, which reaches Kubernetes through cluster.
func New(cluster kube.Cluster) juju.Charm {
	return func(ctx context.Context, h *juju.Hook) error {
		r := &run{hook: h, cluster: cluster}
		r.note(r.reconcile(ctx))
		if h.Event.Action != nil {
			r.note(r.answer(ctx, h.Event.Action))
		}
		h.Report(r.statuses...)
		return r.failure
	}
}

// run is one hook.
type run struct {
	hook    *juju.Hook
	cluster kube.Cluster

	config  config
	sources sources

	statuses []juju.Status
	// failure joins the errors that are not statuses, for juju.Run to judge.
	failure error
}

func (r *run) report(statuses ...juju.Status) { r.statuses = append(r.statuses, statuses...) }

// note records an error without stopping, and reports whether there was one.
func (r *run) note(err error) bool {
	if status, ok := errors.AsType[juju.Status](err); ok {
		r.report(status)
	} else {
		r.failure = errors.Join(r.failure, err)
	}
	return err != nil
}

func (r *run) reconcile(ctx context.Context) error {
	leaving, err := r.hook.Leaving(ctx)
	if err != nil {
		return err
	}
	if leaving {
		return r.leave(ctx)
	}
	var given options
	if err := r.hook.Config(ctx, &given); err != nil {
		return err
	}
	r.config = given.parse()

	leads, err := r.hook.IsLeader(ctx)
	if err != nil {
		return err
	}
	if !leads {
		return r.standBy(ctx, juju.Active("standing by; the leader manages the gateway"))
	}
	r.note(leader.Announce(ctx, r.hook, peersEndpoint))
	started, err := r.hook.Started(ctx)
	if err != nil {
		return err
	}
	if !started {
		return r.standBy(ctx, juju.Waiting("waiting for the unit to start"))
	}
	r.note(r.lead(ctx))
	r.hook.ReportApp(r.statuses...)
	if r.failure != nil {
		r.hook.ReportApp(juju.Waiting("%v; will try again", r.failure))
	}
	return nil
}

// standBy is the part of a unit that leaves Kubernetes alone. It still repeats
// the requests and passes on the CA.
func (r *run) standBy(ctx context.Context, status juju.Status) error {
	r.report(status)
	r.sources = r.observeSources(ctx, r.config.asBefore(), nil)
	return r.publishCA(ctx)
}

// leave deletes the charm's objects when the last unit goes. The certificate
// stays in Juju, so a later unit restores them.
func (r *run) leave(ctx context.Context) error {
	r.report(juju.Maintenance("leaving"))
	if r.hook.Event.Kind != juju.Remove {
		return nil
	}
	goal, err := r.hook.GoalState(ctx)
	if err != nil || goal.PlannedUnits() > 0 {
		return err
	}
	var given options
	r.note(r.hook.Config(ctx, &given)) // the objects can be found without it
	r.config = given.parse()
	client, err := kube.Connect(r.hook, r.cluster, kube.Options{Timeout: r.config.timeout, AnyUnit: true})
	if err != nil {
		return err
	}
	live, err := observeCluster(ctx, client, r.config)
	if err == nil {
		err = deleteAll(ctx, client, live.owned)
	}
	if err != nil {
		r.hook.Log.WarnContext(ctx, "Kubernetes objects are left behind; delete them by label", "labels", client.Selector(), "error", err)
	}
	return err
}
