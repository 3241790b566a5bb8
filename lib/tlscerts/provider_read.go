package tlscerts

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

const maxOrderBytes = 32 << 10

// A relationInbox is one relation's part of an [Inbox].
type relationInbox struct {
	relation *juju.Relation
	units    []juju.Unit
	orders   []*Order
	byDER    map[string]*Order
	// rejected denies the requests that never became orders.
	rejected []wireDenial
	problems []juju.Status
	// hasRequestsKey is whether any of the requirer's databags has that key.
	hasRequestsKey bool
	// partial is whether any of them could not be read.
	partial bool
}

// readRelation returns what it could read, with the first error. The result is nil
// if what we published is unknown, since then nothing may be written.
func readRelation(ctx context.Context, h *juju.Hook, relation *juju.Relation, issuers certificateCache) (*relationInbox, error) {
	ours, err := relation.AppData(ctx)
	if err != nil {
		return nil, err
	}
	r := &relationInbox{relation: relation, byDER: map[string]*Order{}}
	requests, err := r.readRequests(ctx)
	r.partial = err != nil

	published := readPublished(ours, issuers)
	r.takeOrders(requests, published)
	absent := published.without(requests)
	if len(absent) == 0 {
		return r, err
	}
	complete, completeErr := r.complete(ctx, h)
	if !complete {
		r.hold(absent, published)
	}
	return r, cmp.Or(err, completeErr)
}

func (r *relationInbox) readRequests(ctx context.Context) ([]wireRequest, error) {
	bag, appErr := r.relation.RemoteAppData(ctx)
	requests := r.requestsIn(bag)
	units, err := r.relation.RemoteUnits(ctx)
	r.units = units
	for _, unit := range units {
		bag, unitErr := r.relation.RemoteUnitData(ctx, unit)
		requests, err = append(requests, r.requestsIn(bag)...), cmp.Or(err, unitErr)
	}
	return requests, cmp.Or(appErr, err)
}

func (r *relationInbox) requestsIn(bag juju.Databag) []wireRequest {
	app := r.relation.RemoteApp
	if bag[requestsKey] == "" {
		if cmp.Or(bag["cert_requests"], bag["common_name"], bag["client_cert_requests"], bag["application_cert_requests"]) != "" {
			r.report(juju.Blocked("%s speaks the legacy tls-certificates protocol (v0), which has no signing requests; "+
				"refresh it or remove the relation", app))
		}
		return nil
	}
	r.hasRequestsKey = true
	requests, skipped, err := decodeList[wireRequest](bag, requestsKey)
	switch {
	case err != nil:
		r.report(juju.Active("ignoring requests from %s: %v", app, err))
	case skipped > 0:
		r.report(juju.Active("ignoring a malformed request from %s", app))
	}
	return requests
}

func (r *relationInbox) report(problem juju.Status) {
	if !slices.Contains(r.problems, problem) {
		r.problems = append(r.problems, problem)
	}
}

// takeOrders makes one order of each distinct request.
func (r *relationInbox) takeOrders(requests []wireRequest, published publishedAnswers) {
	// Past the limit, what has a certificate keeps its place.
	var granted, others []wireRequest
	for _, request := range requests {
		if len(published.answers[request.CSR].Chain) > 0 {
			granted = append(granted, request)
		} else {
			others = append(others, request)
		}
	}

	seen := map[string]bool{}
	for _, request := range append(granted, others...) {
		if seen[request.CSR] {
			continue
		}
		seen[request.CSR] = true
		if len(seen) > MaxOrders {
			r.reject(request.CSR, fmt.Sprintf("the relation has more than %d requests; withdraw some", MaxOrders))
			r.report(juju.Blocked("%s has more than %d requests, and the rest are refused; have it withdraw some", r.relation.RemoteApp, MaxOrders))
			continue
		}
		order, err := r.newOrder(request.CSR, published)
		if err != nil {
			r.reject(request.CSR, err.Error())
			r.report(juju.Active("ignoring a malformed request from %s", r.relation.RemoteApp))
			continue
		}
		order.CA = request.CA
		r.add(order)
	}
}

// add merges the spellings of one request.
func (r *relationInbox) add(order *Order) {
	if same, ok := r.byDER[string(order.CSR.Raw)]; ok {
		same.spellings = append(same.spellings, order.spellings...)
		return
	}
	r.byDER[string(order.CSR.Raw)] = order
	r.orders = append(r.orders, order)
}

func (r *relationInbox) newOrder(text string, published publishedAnswers) (*Order, error) {
	if !canAnswer(text) {
		return nil, fmt.Errorf("the request is empty, larger than %d KiB, or holds a private key", maxOrderBytes>>10)
	}
	csr, err := pki.ParseRequest(text)
	if err != nil {
		return nil, err
	}
	return &Order{Relation: r.relation, CSR: csr, Answer: published.answerTo(text), spellings: []string{text}}, nil
}

// canAnswer reports whether a request is fit to repeat in our databag, as every answer does.
func canAnswer(text string) bool {
	return text != "" && len(text) <= maxOrderBytes && !strings.Contains(text, "PRIVATE KEY-")
}

func (r *relationInbox) reject(text, why string) {
	if canAnswer(text) {
		r.rejected = append(r.rejected, wireDenial{CSR: text, Error: Denial{Code: OtherDenial, Message: why}})
	}
}

// hold keeps the answers to requests that are out of sight.
func (r *relationInbox) hold(texts []string, published publishedAnswers) {
	for _, text := range texts {
		order, err := r.newOrder(text, published)
		if err != nil {
			r.reject(text, err.Error())
			continue
		}
		order.Held, order.CA = true, len(order.Chain) > 0 && order.Chain.Leaf().IsCA
		r.add(order)
	}
}

// relationSummary is what a scoped hook knows of a relation that it does not read.
type relationSummary struct {
	// Requests is a digest of all that is asked for.
	Requests []byte        `json:"requests"`
	Problems []juju.Status `json:"problems,omitempty"`
}

func (r *relationInbox) summary() relationSummary {
	digest := sha256.New()
	for _, order := range r.orders {
		_, _ = fmt.Fprintln(digest, order.CA, order.Held, order.spellings) // a hash takes every write
	}
	_, _ = fmt.Fprintln(digest, r.hasRequestsKey, r.rejected)
	return relationSummary{digest.Sum(nil), r.problems}
}

// complete reports whether a request that is not among the orders was withdrawn.
func (r *relationInbox) complete(ctx context.Context, h *juju.Hook) (bool, error) {
	switch {
	case r.partial:
		return false, nil
	case h.Event.Kind == juju.UpdateStatus:
		// Juju has no other hook to deliver, so a unit without the key has withdrawn
		// its requests: current Python libraries do that by deleting the key.
		return r.hasRequestsKey || len(r.units) > 0, nil
	case !r.hasRequestsKey:
		// The requirer is scaled to zero, or its new unit has yet to write its requests.
		return false, nil
	}
	// A leader that is leaving sees every remote unit depart, and a new one
	// sees them join one at a time.
	if leaving, err := h.Leaving(ctx); err != nil || leaving {
		return false, err
	}
	goal, err := h.GoalState(ctx)
	remote := goal.Relations[r.relation.Endpoint]
	if _, listed := remote[r.relation.RemoteApp]; !listed {
		return false, err // it is in another model, so its units are unknown
	}
	for name, state := range remote {
		unit := juju.Unit(name)
		if strings.HasPrefix(name, r.relation.RemoteApp+"/") && state.Status != "dying" && !slices.Contains(r.units, unit) {
			return false, nil
		}
	}
	return true, nil
}
