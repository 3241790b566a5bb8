// Package istioca is the istio-ca charm. It gets an intermediate CA over the
// certificates relation and keeps it in the Secret cacerts, with which istiod
// signs the certificates of the mesh.
package istioca

import (
	"context"
	"crypto/x509/pkix"
	"errors"

	"github.com/gateway-tls/gateway-tls/charm/internal/monitoring"
	"github.com/gateway-tls/gateway-tls/internal/leader"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

var (
	requirer = tlscerts.Requirer{Endpoint: "certificates"}
	// The request holds no host name, so a provider's list of domains does not refuse it.
	request = tlscerts.Request{CA: true, Subject: pkix.Name{CommonName: "Istio CA"}}
)

// New returns the charm, which reaches Kubernetes through cluster.
func New(cluster kube.Cluster) juju.Charm {
	return func(ctx context.Context, h *juju.Hook) error {
		r := &run{hook: h, cluster: cluster}
		statuses, failure := juju.SplitStatuses(r.reconcile(ctx))
		r.report(statuses...)
		if h.Event.Action != nil && failure == nil {
			failure = r.answer(ctx, h.Event.Action)
		}
		h.Report(r.statuses...)
		h.ReportApp(r.statuses...)
		if failure != nil {
			h.ReportApp(juju.Waiting("%v; will try again", failure))
		}
		return failure
	}
}

// run is one hook.
type run struct {
	hook     *juju.Hook
	cluster  kube.Cluster
	statuses []juju.Status

	certs tlscerts.Certificates
	// mesh is set once cacerts is as it should be, and holds what was written.
	mesh *mesh
	// restarted names the Deployments that restart-istiod has restarted.
	restarted []string
	// watched is what the alert rules are made from.
	watched monitoring.Facts
}

func (r *run) report(statuses ...juju.Status) { r.statuses = append(r.statuses, statuses...) }

func (r *run) reconcile(ctx context.Context) error {
	switch leaving, err := r.hook.Leaving(ctx); {
	case err != nil:
		return err
	case leaving:
		return r.leave(ctx)
	}
	// The relation comes first, so that renewal goes on while Kubernetes is down.
	err := r.syncCertificates(ctx)
	if err != nil && len(r.certs.States) == 0 {
		return err
	}
	_, failure := juju.SplitStatuses(err) // the states hold those statuses too
	return errors.Join(failure, r.manageSecret(ctx, err != nil))
}

// manageSecret brings cacerts in line with the relations. partial says that one of
// them may have a CA that is not known now. The other is still renewed, but a change
// of root pauses, and only the end of its relation takes cacerts away.
func (r *run) manageSecret(ctx context.Context, partial bool) error {
	if err := r.mayLead(ctx); err != nil {
		return err
	}
	if err := leader.Announce(ctx, r.hook, "peers"); err != nil {
		return err
	}
	config, err := r.readConfig(ctx)
	if err != nil {
		return err
	}
	r.report(config.problems...)
	client, err := kube.Connect(r.hook, r.cluster, kube.Options{Timeout: config.timeout})
	if err != nil {
		return err
	}
	m, err := r.observe(ctx, client, config.namespace)
	if err != nil {
		return err
	}
	f, err := r.gather(ctx, m, config)
	if err != nil {
		return err
	}
	if partial {
		f.overlap = nil
	}
	m.bundle = m.bundle.next(f)
	r.reportProviders(m.bundle)
	if partial && !f.ended && !m.bundle.signer.exists() {
		return nil
	}
	if err := m.write(ctx); err != nil {
		return err
	}
	r.mesh = m
	if r.runs(restartAction) && m.bundle.signer.exists() {
		err = r.restartIstiod(ctx)
	}
	r.reportMesh(f)
	return errors.Join(err, m.removeStrays(ctx), monitoring.Publish(ctx, r.hook, r.watched))
}

func (r *run) syncCertificates(ctx context.Context) (err error) {
	sync := requirer.Sync
	if r.runs(renewAction) && r.mayLead(ctx) == nil {
		sync = requirer.Renew
	}
	r.certs, err = sync(ctx, r.hook, request)
	return err
}

// mayLead returns the status of a unit that must leave Kubernetes alone, or nil.
func (r *run) mayLead(ctx context.Context) error {
	switch leads, err := r.hook.IsLeader(ctx); {
	case err != nil:
		return err
	case !leads:
		return juju.Active("standing by; the leader manages cacerts")
	}
	switch started, err := r.hook.Started(ctx); {
	case err != nil:
		return err
	case !started:
		return juju.Waiting("waiting for the unit to start")
	}
	return nil
}

// leave deletes cacerts when the last unit goes.
func (r *run) leave(ctx context.Context) error {
	r.report(juju.Maintenance("leaving"))
	if r.hook.Event.Kind != juju.Remove {
		return nil
	}
	goal, err := r.hook.GoalState(ctx)
	if err != nil || goal.PlannedUnits() > 0 {
		return err
	}
	config, _ := r.readConfig(ctx) // without the options, the default timeout serves
	client, err := kube.Connect(r.hook, r.cluster, kube.Options{Timeout: config.timeout, AnyUnit: true})
	if err != nil {
		return err
	}
	secrets, err := client.Search(ctx, secretKind)
	if err == nil {
		err = (&mesh{client: client, strays: secrets}).removeStrays(ctx)
	}
	if err != nil {
		r.hook.Log.WarnContext(ctx, "cacerts is left behind; delete it by label", "labels", client.Selector(), "error", err)
	}
	return err
}
