package ingress

import (
	"context"
	"fmt"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/leader"
	"github.com/gateway-tls/gateway-tls/lib/internal/sdi"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// State says what a [Request] holds, here and in package ingressauth.
type State int

// The states of a request.
const (
	// Unreadable means that Juju failed to answer, so nothing is known. Keep
	// whatever exists for the relation.
	Unreadable State = iota
	// Pending means that the requirer has asked for nothing yet.
	Pending
	// Invalid means that the requirer's data cannot be used.
	Invalid
	// Ready means that the request can be served.
	Ready
)

// String returns the state's name in lower case.
func (s State) String() string {
	return map[State]string{Unreadable: "unreadable", Pending: "pending", Invalid: "invalid", Ready: "ready"}[s]
}

// Request is what one relation asks for.
type Request struct {
	Relation *juju.Relation
	State    State
	// Route is set if State is Ready.
	Route Route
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
// listed.
//
// On the leader it also announces the versions that Kubeflow's requirers wait
// for, and withdraws the URL of a request that is Pending or Invalid.
func (p Provider) Requests(ctx context.Context, h *juju.Hook) ([]Request, error) {
	relations, err := h.Relations(ctx, p.Endpoint)
	if err != nil {
		return nil, err
	}
	return receiveAll(ctx, h, relations), nil
}

// RequestsIn is [Provider.Requests] for the relations that scope covers. The
// scope is then idle if its relation asks for what it asked before, and
// unfinished if anything could not be read.
func (p Provider) RequestsIn(ctx context.Context, scope *juju.Scope) ([]Request, error) {
	relations, err := scope.Relations(ctx, p.Endpoint)
	if err != nil {
		scope.Unfinished()
		return nil, err
	}
	requests := receiveAll(ctx, scope.Hook(), relations)
	asked := map[juju.RelationID]string{}
	for _, request := range requests {
		switch request.State {
		case Unreadable:
			scope.Unfinished()
		case Invalid, Ready:
			asked[request.Relation.ID] = fmt.Sprintf("%#v %v", request.Route, request.Err)
		case Pending:
		}
	}
	juju.Summaries(scope, "ingress."+p.Endpoint, asked)
	return requests, nil
}

func receiveAll(ctx context.Context, h *juju.Hook, relations []*juju.Relation) []Request {
	requests := make([]Request, len(relations))
	for i, relation := range relations {
		request, err := receive(ctx, h, relation)
		if err != nil {
			request = Request{State: Unreadable, Err: err}
		}
		request.Relation = relation
		requests[i] = request
	}
	return requests
}

func receive(ctx context.Context, h *juju.Hook, relation *juju.Relation) (Request, error) {
	theirs, err := relation.RemoteAppData(ctx)
	if err != nil {
		return Request{}, err
	}
	request := decodeRequest(theirs, h.Model.Name)
	if leads, err := h.IsLeader(ctx); err != nil || !leads {
		return request, err
	}
	ours := juju.Databag{}
	if ours[sdi.VersionsKey], err = announcement(ctx, relation, theirs); err != nil {
		return Request{}, err
	}
	if !request.Route.Form.IsTraefik() {
		ours[urlKey] = ""
	}
	return request, relation.SetAppData(ctx, ours)
}

func decodeRequest(theirs juju.Databag, ownModel string) Request {
	var route Route
	var err error
	if theirs[sdi.VersionsKey] != "" {
		route, err = decodeKubeflow(theirs, ownModel)
	} else if form := traefikForm(theirs); form != "" {
		route, err = decodeTraefik(theirs, form)
	}
	switch {
	case err != nil:
		return Request{State: Invalid, Err: err}
	case route == Route{}:
		return Request{State: Pending}
	}
	return Request{State: Ready, Route: route}
}

// announcement returns the versions to publish, or "" for none.
//
// Up to patch 14, Traefik's v2 library raises an exception when asked for the
// URL while our databag holds anything but no URL. So a requirer known to be
// Traefik's is told no versions, and a silent one only once it has a unit, by
// when that library has normally spoken.
func announcement(ctx context.Context, relation *juju.Relation, theirs juju.Databag) (string, error) {
	if theirs[sdi.VersionsKey] == "" {
		if traefikForm(theirs) != "" {
			return "", nil
		}
		if units, err := relation.RemoteUnits(ctx); len(units) == 0 {
			return "", err
		}
	}
	return kubeflowVersions().String(), nil
}

// Publish tells the requirer where its route is served: at baseURL, such as
// "https://example.com", followed by the route's prefix. It does nothing on a
// follower, for a request that is not Ready, or for Kubeflow's forms, which
// have no room for a URL. A baseURL that is no such URL gives errors.NotValid.
func (p Provider) Publish(ctx context.Context, h *juju.Hook, request Request, baseURL string) error {
	if request.State != Ready || !request.Route.Form.IsTraefik() {
		return nil
	}
	value, err := encodeURL(strings.TrimSuffix(baseURL, "/")+request.Route.Prefix, request.Route.Form)
	if err != nil {
		return fmt.Errorf("cannot publish on %s: %w", request.Relation, err)
	}
	return leader.SetAppData(ctx, h, request.Relation, juju.Databag{urlKey: value})
}

// Withdraw tells the requirer that its route is not being served. It does
// nothing on a follower, or for a request that is Unreadable.
func (p Provider) Withdraw(ctx context.Context, h *juju.Hook, request Request) error {
	if request.State == Unreadable {
		return nil
	}
	return leader.SetAppData(ctx, h, request.Relation, juju.Databag{urlKey: ""})
}
