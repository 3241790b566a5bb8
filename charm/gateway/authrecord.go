package gateway

import (
	"context"
	"strings"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// authKey lists, in the peers' data, the authenticators' relations while the gateway
// is not open. No filter names them then, so a new leader that has yet to hear of
// one would open the gateway without it.
const authKey = "authenticators"

// recallAuth marks as undecided each recorded relation that this unit cannot see,
// and does not know to have ended.
func (r *run) recallAuth(ctx context.Context, v *view, given config.Given) error {
	// An existing Gateway may stay, if the configuration that asks for none is refused.
	noGateway := given.Layout.Kind == config.None && len(v.inventory.Items().In(inventory.Gateway)) == 0
	if noGateway || v.inventory.Open() {
		return nil
	}
	peers, err := r.hook.Peers(ctx, peersEndpoint)
	if err != nil || peers == nil {
		return err
	}
	data, err := peers.AppData(ctx)
	v.recordedAuth = data[authKey]
	for name := range strings.FieldsSeq(v.recordedAuth) {
		origin := model.Origin(name)
		if _, listed := v.Requests.Undecided[origin]; listed {
			continue
		}
		unseen, err := origin.MayExist(ctx, r.hook)
		r.note(err)
		if unseen {
			v.Requests.Undecided[origin], v.Live.Auth[origin] = true, model.Auth{Origin: origin}
			v.client.Poll() // If it is ending, no hook will say so to this unit.
		}
	}
	return err
}

// recordAuth writes the record, after a plan has been applied. A failed commit can
// leave an old record behind, which nothing reads while the gateway is open.
func (r *run) recordAuth(ctx context.Context, v view) error {
	var origins []string
	if !v.inventory.Open() && v.Config.Layout.Kind != config.None {
		for _, auth := range v.Authenticators() {
			origins = append(origins, string(auth.Origin))
		}
	}
	record := strings.Join(origins, " ")
	if record == v.recordedAuth {
		return nil
	}
	peers, err := r.hook.Peers(ctx, peersEndpoint)
	if err != nil || peers == nil {
		return err
	}
	return peers.SetAppData(ctx, juju.Databag{authKey: record})
}
