package issuer

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// backOffGrace is how long after its next attempt was due a withdrawn request's
// back-off is remembered. A pending request goes with the requirer's leader, and
// the next leader brings it back.
const backOffGrace = 10 * time.Minute

// prune deletes the objects and tickets of requests that are known to be gone.
func (b *bridge) prune(ctx context.Context, wanted map[string]bool) error {
	names := slices.Concat(slices.Collect(maps.Keys(b.objects)), slices.Collect(maps.Keys(b.state.Tickets)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if wanted[name] {
			continue
		}
		object, exists := b.objects[name]
		relation := b.state.Tickets[name].Relation
		if id, err := strconv.Atoi(object.Labels[relationLabel]); err == nil {
			relation = juju.RelationID(id)
		}
		gone, err := b.inbox.Complete(ctx, relation)
		if gone && exists {
			err = b.client.Delete(ctx, object)
		}
		if gone && err == nil && b.now.Before(b.state.Tickets[name].RetryAt.Add(backOffGrace)) {
			gone, err = b.hook.RelationEnded(ctx, certificatesEndpoint, relation)
		}
		if err != nil {
			return err
		}
		if gone {
			delete(b.state.Tickets, name)
		}
	}
	return nil
}

// leaveCertManager deletes what is left after cert-manager-issuer was unset.
func (i *issuer) leaveCertManager(ctx context.Context) error {
	if !i.state.Bridged || i.config.bridged() {
		return nil
	}
	i.state.Tickets = nil
	err := i.sweep(ctx, kube.Options{Timeout: i.config.APITimeout.Duration})
	i.state.Bridged = err != nil
	return err
}

// remove deletes every CertificateRequest when the last unit goes, leader or
// not. The tickets stay, so scaling up again orders nothing twice.
func (i *issuer) remove(ctx context.Context) error {
	// Either may be out of reach by now, so each is only a hint.
	config, _ := readConfig(ctx, i.hook)
	if _ = i.loadState(ctx); !config.bridged() && !i.state.Bridged {
		return nil
	}
	goal, err := i.hook.GoalState(ctx)
	if err != nil || goal.PlannedUnits() > 0 {
		return err
	}
	return i.sweep(ctx, kube.Options{Timeout: config.APITimeout.Duration, AnyUnit: true})
}

func (i *issuer) sweep(ctx context.Context, options kube.Options) error {
	b := &bridge{issuer: i}
	if err := b.connect(ctx, options); err != nil && !errors.Is(err, kube.ErrNotServed) {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(b.objects)) {
		if err := b.client.Delete(ctx, b.objects[name]); err != nil {
			return err
		}
	}
	return nil
}
