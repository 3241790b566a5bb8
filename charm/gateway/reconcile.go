package gateway

import (
	"context"
	"errors"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/certs"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
)

// reconcile is the leader's hook.
func (r *run) reconcile(ctx context.Context, given config.Given) error {
	r.report(model.InvalidOption.WithEach(given.Problems)...)

	// Observe, and resolve the one configuration that all the rest works with.
	v, err := r.look(ctx, given)
	syncer := v.syncer(r.hook, r.renewal(ctx))

	// Sync even while Kubernetes is down, so that certificates are renewed and
	// removed keys deleted regardless.
	r.note(r.syncCertificates(ctx, syncer))
	if err != nil {
		r.report(r.certificates.Conditions()...)
		return err
	}
	encoded, encodeErr := syncer.Encode(ctx, r.certificates)
	v.Certificates, err = v.inventory.Admit(ctx, v.Config.Layout, encoded)
	r.note(encodeErr, err)

	// Plan, render and apply.
	gateway, err := r.plan(ctx, &v, given)
	if err != nil {
		return err
	}
	before := v.inventory.Items()
	outcome := v.inventory.Apply(ctx, gateway, v.renderer.Render(gateway), v.Requests.Undecided, r.hook.Now())
	r.note(r.logRestored(ctx, before, v.inventory.Items()), r.recordAuth(ctx, v))

	// Tell the operator and the relations.
	r.report(gateway.Conditions...)
	r.report(r.certificates.Conditions()...)
	r.reportOutcome(gateway, outcome)
	r.report(v.renderer.Conditions(gateway)...)
	r.note(r.inspect(ctx, v, gateway), r.publish(ctx, v, gateway, outcome))
	r.applied = &applied{v, gateway, outcome}
	return r.monitor(ctx)
}

// look reads the relations and the cluster, and resolves the configuration. It
// returns a view even with an error, as [run.observe] does.
func (r *run) look(ctx context.Context, given config.Given) (view, error) {
	requests, authErr := r.readRequests(ctx)
	v, err := r.observe(ctx, given, requests)
	if err == nil && authErr == nil {
		err = r.resolve(ctx, &v, given)
	}
	return v, errors.Join(authErr, err)
}

func (r *run) syncCertificates(ctx context.Context, syncer certs.Syncer) (err error) {
	r.certificates, err = syncer.Sync(ctx)
	return errors.Join(err, r.publishAuthorities(ctx))
}
