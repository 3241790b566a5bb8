package main

import (
	"context"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// The sizes that the goals for bringing up relations speak of.
const (
	someRelations = 30
	manyRelations = 100
)

// cost is what a charm's hooks have taken.
type cost struct {
	hooks, calls int
	time         time.Duration
}

func (c *cost) add(record jujutest.Record) {
	c.hooks, c.calls, c.time = c.hooks+1, c.calls+len(record.Calls), c.time+record.Duration
}

// bringUp is a provider whose relations were added one after another.
type bringUp struct {
	scenario
	// each holds the cost of each relation.
	each []cost
}

// nth returns the cost of one relation, counted from 1.
func (b bringUp) nth(n int) cost { return b.each[n-1] }

// first returns the cost of that many relations together.
func (b bringUp) first(n int) (total cost) {
	for _, c := range b.each[:n] {
		total = cost{total.hooks + c.hooks, total.calls + c.calls, total.time + c.time}
	}
	return total
}

// bringUpScenarios gives a peer fewer relations, since Python would take minutes.
func bringUpScenarios(charms archives, peers []scenario) []scenario {
	requirers := workload{role: provider, relations: manyRelations, requests: 1, oneByOne: true}
	routes := workload{role: gateway, relations: manyRelations, kind: "istio", oneByOne: true}
	scenarios := []scenario{
		{charm: "gateway-tls", path: charms.gateway, endpoint: "certificates", workload: routes},
		{charm: "tls-issuer", path: charms.issuer, endpoint: "certificates", workload: requirers},
	}
	for _, peer := range peers {
		if peer.workload == tenRequirers() {
			peer.relations, peer.oneByOne = someRelations, true
			scenarios = append(scenarios, peer)
		}
	}
	return scenarios
}

// bringUp lets each relation settle, and then its request, before it adds the next.
func (l *lab) bringUp(ctx context.Context, sc scenario) (bringUp, error) {
	result := bringUp{scenario: sc}
	d, err := l.start(ctx, sc)
	if err != nil {
		return result, err
	}
	for range sc.relations {
		d.spent = cost{}
		if err := d.addRelations(ctx, 1); err != nil {
			return result, err
		}
		result.each = append(result.each, d.spent)
	}
	return result, d.checkActive()
}
