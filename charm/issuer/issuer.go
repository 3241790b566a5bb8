// Package issuer is the tls-issuer charm. It answers the tls-certificates
// relation from its own CA, from an imported one, or through cert-manager.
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
	"time"

	"github.com/gateway-tls/gateway-tls/internal/leader"
	"github.com/gateway-tls/gateway-tls/lib/certtransfer"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// The endpoints in metadata.yaml.
const (
	certificatesEndpoint = "certificates"
	sendCAEndpoint       = "send-ca-cert"
	peersEndpoint        = "peers"
)

// New returns the charm. It turns to cluster only for cert-manager.
func New(cluster kube.Cluster) juju.Charm {
	return func(ctx context.Context, h *juju.Hook) error {
		i := &issuer{hook: h, cluster: cluster, now: h.Now()}
		switch h.Event.Kind {
		case juju.Install:
			return notStarted()
		case juju.Stop:
			return nil
		case juju.Remove:
			return i.remove(ctx)
		case juju.ActionRun:
			return i.act(ctx, h.Event.Action)
		}
		return i.reconcile(ctx)
	}
}

// issuer is one hook's facts, and the state as the hook changes it.
type issuer struct {
	hook    *juju.Hook
	cluster kube.Cluster
	now     time.Time

	config config
	peers  *juju.Relation
	state  state
	inbox  *tlscerts.Inbox
	// removable lists the CA generations discarded before this hook.
	removable []int
	// stranded lists the refused orders that keep an earlier certificate.
	stranded []refusal
}

func notStarted() error { return juju.Waiting("waiting for the unit to start") }

func (i *issuer) reconcile(ctx context.Context) error {
	if err := i.loadState(ctx); err != nil {
		return err
	}
	leads, err := i.hook.IsLeader(ctx)
	if err != nil {
		return err
	}
	if !leads {
		i.hook.Report(juju.Active("standing by; the leader signs"))
		return i.sendRoots(ctx)
	}
	announceErr := leader.Announce(ctx, i.hook, peersEndpoint)
	if err := i.observe(ctx); err != nil {
		return errors.Join(announceErr, err, i.sendRoots(ctx))
	}
	return errors.Join(announceErr, i.serve(ctx))
}

// observe reads what the leader works from.
func (i *issuer) observe(ctx context.Context) error {
	started, err := i.hook.Started(ctx)
	if err != nil || !started {
		return cmp.Or(err, notStarted())
	}
	if i.config, err = readConfig(ctx, i.hook); err != nil {
		return err
	}
	provider := tlscerts.Provider{Endpoint: certificatesEndpoint, Capabilities: i.config.capabilities()}
	i.inbox, err = provider.Read(ctx, i.hook)
	return err
}

// serve answers the inbox. Whatever was done before a back end gave up is
// still published.
func (i *issuer) serve(ctx context.Context) error {
	backEnd := i.serveFromOwnCA
	switch {
	case i.config.bridged():
		backEnd = i.serveFromCertManager
	case i.config.CASecret != "":
		backEnd = i.serveFromImportedCA
	}
	err := i.carryOn(backEnd(ctx), i.leaveCertManager(ctx), i.removeOldKeys(ctx))
	err = errors.Join(err, i.publish(ctx))
	i.reportOrders()
	return err
}

func (i *issuer) publish(ctx context.Context) error {
	if leads, err := i.hook.IsLeader(ctx); err != nil || !leads {
		return cmp.Or[error](err, juju.Waiting("this unit is no longer the leader; the new leader will finish"))
	}
	if err := i.saveState(ctx); err != nil {
		return err
	}
	err := errors.Join(i.sendRoots(ctx), i.inbox.Publish(ctx))
	// Only now is it known which certificates had room. One that had none is
	// signed afresh by each hook, and must not change the state each time.
	for _, order := range i.inbox.Orders {
		i.state.Roots.cover(order.Chain)
	}
	return errors.Join(err, i.saveState(ctx))
}

func (i *issuer) sendRoots(ctx context.Context) error {
	return certtransfer.Provider{Endpoint: sendCAEndpoint}.Publish(ctx, i.hook, i.state.Roots.certificates())
}
