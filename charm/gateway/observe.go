package gateway

import (
	"context"
	"errors"
	"slices"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/certs"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/ingressauth"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// view is what the leader has learned. Its inventory is nil if the cluster could
// not be read, and its renderer until a configuration has been resolved.
type view struct {
	model.Facts
	client    *kube.Client
	inventory *inventory.Inventory
	renderer  renderer
	// recordedAuth is what the peers' data holds under [authKey], if that was read.
	recordedAuth string
}

// syncer returns what finds the certificates for the view.
func (v view) syncer(h *juju.Hook, renewal *certs.Renewal) certs.Syncer {
	s := certs.Syncer{
		Hook: h, Config: v.Config, Addresses: v.Platform.Addresses, Renewal: renewal,
		Hosts: v.Hosts().All, HostsUndecided: v.Config.Sites.Subdomains && v.Requests.Incomplete,
	}
	if v.inventory != nil {
		s.Live = &v.Live
	}
	return s
}

// readRequests gives an error if it cannot tell whether authentication is asked
// for. Any other trouble leaves some relations undecided.
func (r *run) readRequests(ctx context.Context) (model.Requests, error) {
	requests := model.Requests{Undecided: map[model.Origin]bool{}}
	listed := func(relation *juju.Relation, state ingress.State, why error) {
		requests.Undecided[model.OriginOf(relation)] = state == ingress.Unreadable
		if state == ingress.Unreadable {
			r.note(why)
		}
	}
	var err error
	requests.Routes, err = ingress.Provider{Endpoint: ingressEndpoint}.RequestsIn(ctx, r.scope)
	r.note(err)
	requests.Incomplete = err != nil || slices.ContainsFunc(requests.Routes, func(r ingress.Request) bool { return r.State == ingress.Unreadable })
	requests.Challenges, err = ingress.Provider{Endpoint: model.ChallengeEndpoint}.Requests(ctx, r.hook)
	r.note(err)
	for _, request := range slices.Concat(requests.Routes, requests.Challenges) {
		listed(request.Relation, request.State, request.Err)
	}
	requests.Auth, err = ingressauth.Provider{Endpoint: model.IngressAuthEndpoint}.Requests(ctx, r.hook)
	for _, request := range requests.Auth {
		listed(request.Relation, request.State, request.Err)
	}
	return requests, errors.Join(err, r.readForwardAuth(ctx, &requests))
}

// observe reads the charm's objects. With an error the view still has the
// requests, and the given configuration.
func (r *run) observe(ctx context.Context, given config.Given, requests model.Requests) (view, error) {
	v := view{Facts: model.Facts{App: r.hook.Unit.App(), Config: given.Config, Requests: requests}}
	var err error
	if v.client, err = kube.Connect(r.hook, r.cluster, kube.Options{Timeout: given.Timeout}); err != nil {
		return v, err
	}
	inv, err := inventory.Read(ctx, v.client, kinds(), given.Layout.In(v.client.Namespace))
	if err != nil {
		return v, err
	}
	v.inventory, v.Live = inv, inv.Live()
	v.Config = given.Fallback(inv.Applied()) // until the given one has been tried

	// A relation that is not listed may be one that this unit has yet to see.
	for _, item := range inv.Items().In(inventory.Route, inventory.Challenge, inventory.RoutePolicy, inventory.Filter) {
		if r.outOfScope(item.Origin()) {
			requests.Undecided[item.Origin()] = true
		} else if _, listed := requests.Undecided[item.Origin()]; !listed {
			requests.Undecided[item.Origin()], err = item.Origin().MayExist(ctx, r.hook)
			r.note(err)
		}
	}
	r.readRoots(ctx, &v)
	err = r.recallAuth(ctx, &v, given)
	return v, err
}
