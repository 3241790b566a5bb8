// Package ingressauth implements both sides of Kubeflow's ingress-auth
// interface, over which an application such as oidc-gatekeeper asks a gateway
// to check every request with it first.
//
// Call the methods in every hook, on every unit. They leave to the leader what
// is the leader's, and write only what changed.
package ingressauth

import (
	"cmp"
	"context"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/internal/leader"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/internal/sdi"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Request is what one relation asks for.
type Request struct {
	Relation *juju.Relation
	// State has the meanings that it has for a route. In each the operator has
	// asked for authentication, so only Ready should ever open a gateway.
	State ingress.State
	// Service is set if State is Ready.
	Service Service
	// Err is set if State is Invalid, to one line for a status that leaves
	// naming the relation to the charm, or if it is Unreadable.
	Err error
}

// Provider is the gateway's side.
type Provider struct {
	// Endpoint is the name under "provides" in the charm's metadata.
	Endpoint string
}

// Requests returns one request for each relation, oldest first. Trouble with
// one relation is in its own State; an error means that they could not be
// listed. On the leader it also announces the version that requirers wait for.
func (p Provider) Requests(ctx context.Context, h *juju.Hook) ([]Request, error) {
	relations, err := h.Relations(ctx, p.Endpoint)
	if err != nil {
		return nil, err
	}
	requests := make([]Request, len(relations))
	for i, relation := range relations {
		theirs, err := exchange(ctx, h, relation, juju.Databag{sdi.VersionsKey: versions().String()})
		requests[i] = Request{State: ingress.Unreadable, Err: err}
		if err == nil {
			requests[i] = decodeRequest(theirs)
		}
		requests[i].Relation = relation
	}
	return requests, nil
}

func decodeRequest(theirs juju.Databag) Request {
	switch service, err := decode(theirs); {
	case err != nil:
		return Request{State: ingress.Invalid, Err: err}
	case service.Name == "":
		return Request{State: ingress.Pending}
	default:
		return Request{State: ingress.Ready, Service: service}
	}
}

// Requirer is the authenticating application's side.
type Requirer struct {
	// Endpoint is the name under "requires" in the charm's metadata.
	Endpoint string
}

// Ask names the service on every relation. An empty Name means the Service
// that Juju makes for the application. The interface has no answer.
//
// An unusable service leaves the earlier one standing. It, and a provider with
// no version in common, give an error that matches errors.NotValid and is a
// blocked [juju.Status], so the charm can simply return it.
func (r Requirer) Ask(ctx context.Context, h *juju.Hook, service Service) error {
	service.Name = cmp.Or(service.Name, h.Unit.App())
	data, err := encode(service)
	if err != nil {
		return field.Blocked("cannot ask for authentication: %v", err)
	}
	relations, err := h.Relations(ctx, r.Endpoint)
	for _, relation := range relations {
		theirs, exchangeErr := exchange(ctx, h, relation, juju.Databag{sdi.VersionsKey: versions().String(), sdi.DataKey: data})
		if _, disagreement := versions().Agree(theirs); disagreement != nil {
			exchangeErr = field.Blocked("cannot use ingress-auth from %s: %v", relation.RemoteApp, disagreement)
		}
		err = cmp.Or(err, exchangeErr)
	}
	return err
}

// exchange writes our data, if this unit leads, and returns theirs.
func exchange(ctx context.Context, h *juju.Hook, relation *juju.Relation, ours juju.Databag) (juju.Databag, error) {
	if err := leader.SetAppData(ctx, h, relation, ours); err != nil {
		return nil, err
	}
	return relation.RemoteAppData(ctx)
}
