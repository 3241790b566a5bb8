// Package forwardauth implements both sides of the forward_auth interface, over
// which an authenticator such as oauth2-proxy has a gateway check requests with
// it first. The authenticator provides and the gateway requires, which is the
// reverse of ingress-auth.
//
// Call the methods in every hook, on every unit. They leave to the leader what
// is the leader's, and write only what changed.
package forwardauth

import (
	"context"
	"errors"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/internal/leader"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Offer is what one relation's authenticator has said.
type Offer struct {
	Relation *juju.Relation
	// State has the meanings that it has for a route. In each the operator has
	// asked for authentication, so only Ready should ever open a gateway.
	State ingress.State
	// Authenticator is set if State is Ready.
	Authenticator Authenticator
	// Err is set if State is Invalid, to one line for a status that leaves
	// naming the relation to the charm, or if it is Unreadable.
	Err error
}

// Requirer is the gateway's side.
type Requirer struct {
	// Endpoint is the name under "requires" in the charm's metadata.
	Endpoint string
}

// Offers returns one offer for each relation, oldest first. Trouble with one
// relation is in its own State; an error means that they could not be listed.
func (r Requirer) Offers(ctx context.Context, h *juju.Hook) ([]Offer, error) {
	relations, err := h.Relations(ctx, r.Endpoint)
	if err != nil {
		return nil, err
	}
	offers := make([]Offer, len(relations))
	for i, relation := range relations {
		offers[i] = readOffer(ctx, relation)
		offers[i].Relation = relation
	}
	return offers, nil
}

func readOffer(ctx context.Context, relation *juju.Relation) Offer {
	theirs, err := relation.RemoteAppData(ctx)
	if err != nil {
		return Offer{State: ingress.Unreadable, Err: err}
	}
	if theirs[addressKey] == "" || theirs[appsKey] == "" {
		return Offer{State: ingress.Pending}
	}
	authenticator, err := decode(theirs)
	if err != nil {
		return Offer{State: ingress.Invalid, Err: err}
	}
	return Offer{State: ingress.Ready, Authenticator: authenticator}
}

// Announce tells every authenticator which applications the gateway routes, in
// any order. An authenticator reports an error for one that it should protect
// and does not find there. A unit that failed to learn them should not call it.
func (r Requirer) Announce(ctx context.Context, h *juju.Hook, apps []string) error {
	return publish(ctx, h, r.Endpoint, routedData{Apps: sorted(apps)})
}

// Provider is the authenticator's side.
type Provider struct {
	// Endpoint is the name under "provides" in the charm's metadata.
	Endpoint string
}

// Offer names the authenticator on every relation.
//
// An unusable one leaves the earlier one standing, and gives an error that
// matches errors.NotValid and is a blocked [juju.Status], so the charm can
// simply return it.
func (p Provider) Offer(ctx context.Context, h *juju.Hook, authenticator Authenticator) error {
	data, err := encode(authenticator)
	if err != nil {
		return field.Blocked("cannot offer authentication: %v", err)
	}
	return publish(ctx, h, p.Endpoint, data)
}

// Routed returns the applications that the gateways say they route, sorted. With
// an error it still returns what the other relations gave.
func (p Provider) Routed(ctx context.Context, h *juju.Hook) ([]string, error) {
	relations, err := h.Relations(ctx, p.Endpoint)
	var apps []string
	for _, relation := range relations {
		var routed routedData
		theirs, readErr := relation.RemoteAppData(ctx)
		if decodeErr := theirs.Decode(&routed); decodeErr != nil {
			routed.Apps = nil
			readErr = field.Blocked("cannot use forward_auth from %s: ingress_app_names is not a JSON list of names", relation.RemoteApp)
		}
		apps, err = append(apps, routed.Apps...), errors.Join(err, readErr)
	}
	return sorted(apps), err
}

func publish[T offerData | routedData](ctx context.Context, h *juju.Hook, endpoint string, value T) error {
	data, err := juju.EncodeDatabag(value)
	if err != nil {
		return err
	}
	relations, err := h.Relations(ctx, endpoint)
	for _, relation := range relations {
		err = errors.Join(err, leader.SetAppData(ctx, h, relation, data))
	}
	return err
}
