// Package issuer is the tls-issuer charm. It answers the tls-certificates
// relation from its own CA, from an imported one, through cert-manager, or from
// an ACME server.
//
// Every hook on the leader does the same: read the config, the stored state and
// the requests; let the configured back end answer those that need it; then
// publish state, roots and answers, which Juju commits in one transaction.
// Private keys are the only thing kept outside it, each in a secret of its own.
package issuer

import (
	"cmp"
	"context"
	"errors"

	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/acme"
	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/backend"
	"github.com/gateway-tls/gateway-tls/internal/leader"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// The endpoints in metadata.yaml.
const (
	certificatesEndpoint = "certificates"
	sendCAEndpoint       = "send-ca-cert"
	peersEndpoint        = "peers"
)

// New returns the charm. It turns to cluster only for cert-manager, and for
// ACME with more than one unit.
func New(cluster kube.Cluster) juju.Charm {
	return func(ctx context.Context, h *juju.Hook) error {
		i := &issuer{Env: backend.Env{Hook: h, Now: h.Now(), Cluster: cluster}}
		switch h.Event.Kind {
		case juju.Install:
			return notStarted()
		case juju.Stop:
			return nil
		case juju.Remove:
			return i.remove(ctx)
		}
		i.scope = h.Scope(ctx, certificatesEndpoint)
		if h.Event.Kind == juju.ActionRun {
			return i.act(ctx, h.Event.Action)
		}
		return i.reconcile(ctx)
	}
}

// issuer is one hook's facts, and the state as the hook changes it.
type issuer struct {
	backend.Env
	scope *juju.Scope

	config config
	peers  *juju.Relation
	state  state
	inbox  *tlscerts.Inbox
	// stored is what the state said when the hook began.
	stored struct {
		roots     pki.Chain
		discarded []int
	}

	// info describes the back end, once it is open.
	info *backend.Info
	// requests holds what the back end was given.
	requests map[*tlscerts.Order]*backend.Request
	// unrenewable holds the denials of orders that keep an earlier certificate.
	unrenewable map[*tlscerts.Order]*tlscerts.Denial
}

func notStarted() error { return juju.Waiting("waiting for the unit to start") }

func (i *issuer) reconcile(ctx context.Context) error {
	if i.idle(ctx) {
		i.scope.Skip()
		return nil
	}
	if err := i.loadState(ctx); err != nil {
		return err
	}
	leads, err := i.Hook.IsLeader(ctx)
	if err != nil {
		return err
	}
	i.scope.Done() // This has no effect unless the hook ends active.
	if !leads {
		return i.standBy(ctx)
	}
	announceErr := leader.Announce(ctx, i.Hook, peersEndpoint)
	if err := i.observe(ctx); err != nil {
		return errors.Join(announceErr, err, i.sendRoots(ctx))
	}
	return errors.Join(announceErr, i.serve(ctx))
}

// idle reports whether this is a relation's own hook that brings nothing new.
func (i *issuer) idle(ctx context.Context) bool {
	if i.scope.Whole() {
		return false
	}
	_, err := tlscerts.Provider{Endpoint: certificatesEndpoint}.ReadIn(ctx, i.scope)
	return err == nil && i.scope.Idle()
}

func (i *issuer) standBy(ctx context.Context) error {
	i.Hook.Report(juju.Active("standing by; the leader signs"))
	// A follower's inbox is empty. Reading it lets its later hooks be idle.
	return errors.Join(i.readInbox(ctx), i.sendRoots(ctx), acme.Introduce(ctx, i.Hook))
}

// observe reads what the leader works from.
func (i *issuer) observe(ctx context.Context) error {
	started, err := i.Hook.Started(ctx)
	if err != nil || !started {
		return cmp.Or(err, notStarted())
	}
	if err := i.readConfig(ctx); err != nil {
		return err
	}
	if i.config.source == acmeServer {
		i.scope.Widen() // orders and limits go by names, which relations share
	}
	return i.readInbox(ctx)
}

func (i *issuer) readInbox(ctx context.Context) (err error) {
	provider := tlscerts.Provider{Endpoint: certificatesEndpoint, Capabilities: i.config.capabilities()}
	i.inbox, err = provider.ReadIn(ctx, i.scope)
	return err
}

// serve answers the inbox. Whatever was done before a back end gave up is
// still published. Statuses are reported here, so that they fail no action.
func (i *issuer) serve(ctx context.Context) error {
	statuses, err := juju.SplitStatuses(i.answer(ctx, i.backEnd()), i.tidy(ctx))
	i.Hook.Report(statuses...)
	publishErr := i.publish(ctx)
	facts := i.report()
	if publishErr != nil {
		return errors.Join(err, publishErr) // some facts may be missing, so the earlier rules stand
	}
	return errors.Join(err, i.monitor(ctx, facts))
}

func (i *issuer) publish(ctx context.Context) error {
	if leads, err := i.Hook.IsLeader(ctx); err != nil || !leads {
		return cmp.Or[error](err, backend.Deposed())
	}
	if err := i.saveState(ctx); err != nil {
		return err
	}
	err := i.inbox.Publish(ctx)
	newRoots := !i.stored.roots.Equal(i.state.Roots.Certificates())
	if i.scope.Whole() || newRoots {
		err = errors.Join(err, i.sendRoots(ctx))
	}
	if !i.scope.Whole() && newRoots {
		// The other relations may need certificates under the new root.
		i.scope.Unfinished()
		i.Hook.WakeAt(i.Now)
	}
	// Only now is it known which certificates had room. One that had none is
	// signed afresh by each hook, and must not change the state each time.
	for _, order := range i.inbox.Orders {
		i.state.Roots.Cover(order.Chain)
	}
	return errors.Join(err, i.saveState(ctx))
}
