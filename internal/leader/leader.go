// Package leader holds the steps that only an application's leader takes.
package leader

import (
	"context"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Announce wakes the other units after an election, through the peer relation.
// Juju tells a deposed leader nothing, so it would keep its alarm and go on
// showing the application's status as it last saw it. Call it on the leader.
func Announce(ctx context.Context, h *juju.Hook, peersEndpoint string) error {
	if h.Event.Kind != juju.LeaderElected {
		return nil
	}
	peers, err := h.Peers(ctx, peersEndpoint)
	if err != nil || peers == nil {
		return err
	}
	return peers.SetAppData(ctx, juju.Databag{"leader": string(h.Unit)})
}

// SetAppData is [juju.Relation.SetAppData] on the leader, and does nothing on a
// follower.
func SetAppData(ctx context.Context, h *juju.Hook, relation *juju.Relation, data juju.Databag) error {
	if leads, err := h.IsLeader(ctx); err != nil || !leads {
		return err
	}
	return relation.SetAppData(ctx, data)
}
