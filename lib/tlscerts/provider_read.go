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

// A desk is the provider's view of one relation.
type desk struct {
	relation *juju.Relation
	units    []juju.Unit
	orders   []*Order
	byDER    map[string]*Order
	// rejected denies the requests that never became orders.
	rejected []wireDenial
	problems []juju.Status
	// spoken is whether any databag has the request key, and partial whether
	// any could not be read.
	spoken, partial bool
}

// readDesk returns what it could read, with the first error. The desk is nil
// if what we published is unknown, since then nothing may be written.
func readDesk(ctx context.Context, h *juju.Hook, relation *juju.Relation, issuers certificateCache) (*desk, error) {
	ours, err := relation.AppData(ctx)
	if err != nil {
		return nil, err
	}
	d := &desk{relation: relation, byDER: map[string]*Order{}}
	requests, err := d.readRequests(ctx)
	d.partial = err != nil

	published := readPublished(ours, issuers)
	d.takeOrders(requests, published)
	absent := published.without(requests)
	if len(absent) == 0 {
		return d, err
	}
	complete, completeErr := d.complete(ctx, h)
	if !complete {
		d.hold(absent, published)
	}
	return d, cmp.Or(err, completeErr)
}

func (d *desk) readRequests(ctx context.Context) ([]wireRequest, error) {
	bag, appErr := d.relation.RemoteAppData(ctx)
	requests := d.requestsIn(bag)
	units, err := d.relation.RemoteUnits(ctx)
	d.units = units
	for _, unit := range units {
		bag, unitErr := d.relation.RemoteUnitData(ctx, unit)
		requests, err = append(requests, d.requestsIn(bag)...), cmp.Or(err, unitErr)
	}
	return requests, cmp.Or(appErr, err)
}

func (d *desk) requestsIn(bag juju.Databag) []wireRequest {
	app := d.relation.RemoteApp
	if bag[requestsKey] == "" {
		if cmp.Or(bag["cert_requests"], bag["common_name"], bag["client_cert_requests"], bag["application_cert_requests"]) != "" {
			d.report(juju.Blocked("%s speaks the legacy tls-certificates protocol (v0), which has no signing requests; "+
				"refresh it or remove the relation", app))
		}
		return nil
	}
	d.spoken = true
	requests, skipped, err := decodeList[wireRequest](bag, requestsKey)
	switch {
	case err != nil:
		d.report(juju.Active("ignoring requests from %s: %v", app, err))
	case skipped > 0:
		d.report(juju.Active("ignoring a malformed request from %s", app))
	}
	return requests
}

func (d *desk) report(problem juju.Status) {
	if !slices.Contains(d.problems, problem) {
		d.problems = append(d.problems, problem)
	}
}

// takeOrders makes one order of each distinct request.
func (d *desk) takeOrders(requests []wireRequest, published publishedAnswers) {
	// Past the limit, what has a certificate keeps its place.
	waiting := func(r wireRequest) int { return 1 - min(1, len(published.answers[r.CSR].Chain)) }
	slices.SortStableFunc(requests, func(a, b wireRequest) int { return cmp.Compare(waiting(a), waiting(b)) })

	seen := map[string]bool{}
	for _, request := range requests {
		if seen[request.CSR] {
			continue
		}
		seen[request.CSR] = true
		if len(seen) > MaxOrders {
			d.reject(request.CSR, fmt.Sprintf("the relation has more than %d requests; withdraw some", MaxOrders))
			d.report(juju.Blocked("%s has more than %d requests, and the rest are refused; have it withdraw some", d.relation.RemoteApp, MaxOrders))
			continue
		}
		order, err := d.newOrder(request.CSR, published)
		if err != nil {
			d.reject(request.CSR, err.Error())
			d.report(juju.Active("ignoring a malformed request from %s", d.relation.RemoteApp))
			continue
		}
		order.CA = request.CA
		d.add(order)
	}
}

// add merges the spellings of one request.
func (d *desk) add(order *Order) {
	if same, ok := d.byDER[string(order.CSR.Raw)]; ok {
		same.spellings = append(same.spellings, order.spellings...)
		return
	}
	d.byDER[string(order.CSR.Raw)] = order
	d.orders = append(d.orders, order)
}

func (d *desk) newOrder(text string, published publishedAnswers) (*Order, error) {
	if !mayEcho(text) {
		return nil, fmt.Errorf("the request is empty, larger than %d KiB, or holds a private key", maxOrderBytes>>10)
	}
	csr, err := pki.ParseRequest(text)
	if err != nil {
		return nil, err
	}
	return &Order{Relation: d.relation, CSR: csr, Answer: published.answerTo(text), spellings: []string{text}}, nil
}

func mayEcho(text string) bool {
	return text != "" && len(text) <= maxOrderBytes && !strings.Contains(text, "PRIVATE KEY-")
}

func (d *desk) reject(text, why string) {
	if mayEcho(text) {
		d.rejected = append(d.rejected, wireDenial{CSR: text, Error: Denial{Code: OtherDenial, Message: why}})
	}
}

// hold keeps the answers to requests that are out of sight.
func (d *desk) hold(texts []string, published publishedAnswers) {
	for _, text := range texts {
		order, err := d.newOrder(text, published)
		if err != nil {
			d.reject(text, err.Error())
			continue
		}
		order.Held, order.CA = true, len(order.Chain) > 0 && order.Chain.Leaf().IsCA
		d.add(order)
	}
}

// deskSummary is what a narrow hook knows of a relation that it does not read.
type deskSummary struct {
	// Requests is a digest of all that is asked for.
	Requests []byte        `json:"requests"`
	Problems []juju.Status `json:"problems,omitempty"`
}

func (d *desk) summary() deskSummary {
	digest := sha256.New()
	for _, order := range d.orders {
		_, _ = fmt.Fprintln(digest, order.CA, order.Held, order.spellings) // a hash takes every write
	}
	_, _ = fmt.Fprintln(digest, d.spoken, d.rejected)
	return deskSummary{digest.Sum(nil), d.problems}
}

// complete reports whether a request that is not on the desk was withdrawn.
func (d *desk) complete(ctx context.Context, h *juju.Hook) (bool, error) {
	switch {
	case d.partial:
		return false, nil
	case h.Event.Kind == juju.UpdateStatus:
		// Juju has nothing else to deliver, so units that are silent mean it:
		// current Python libraries withdraw by deleting the key.
		return d.spoken || len(d.units) > 0, nil
	case !d.spoken:
		// The requirer is scaled to zero, or its new unit has yet to speak.
		return false, nil
	}
	// A leader that is leaving sees every remote unit depart, and a new one
	// sees them join one at a time.
	if leaving, err := h.Leaving(ctx); err != nil || leaving {
		return false, err
	}
	goal, err := h.GoalState(ctx)
	remote := goal.Relations[d.relation.Endpoint]
	if _, listed := remote[d.relation.RemoteApp]; !listed {
		return false, err // it is in another model, so its units are unknown
	}
	for name, state := range remote {
		unit := juju.Unit(name)
		if strings.HasPrefix(name, d.relation.RemoteApp+"/") && state.Status != "dying" && !slices.Contains(d.units, unit) {
			return false, nil
		}
	}
	return true, nil
}
