package issuer_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func TestARequirerCostsTheSameHoweverManyThereAre(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.client()
	var costs []int
	total := 0
	for i := range 100 {
		w.controller.Advance(time.Second) // a later expiry makes the charm write its state
		w.calls = 0
		app, r := w.requirer(fmt.Sprint("app", i)), w.request("a.test")
		app.ask(r)
		app.chain(r)
		costs, total = append(costs, w.calls), total+w.calls
	}
	t.Logf("tool calls: the 2nd %d, the 30th %d, all 100 %d", costs[1], costs[29], total)
	assert.LessOrEqual(t, costs[29], 80)
	assert.LessOrEqual(t, costs[29], costs[1]*12/10)
	assert.LessOrEqual(t, total, 8000)
	assert.Contains(t, w.status(), "100 certificates issued")
}

func TestARelationsOwnHookStillReportsOnTheOthers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, jujutest.Config{"allowed-domains": "a.test"})
	prometheus := w.relate("prometheus", "prometheus_scrape")
	first, second := w.requirer("first"), w.requirer("second")
	first.ask(w.request("a.test"), w.request("b.test"))
	second.ask(w.request("x.a.test"))
	narrow, rules := w.status(), prometheus.rules()
	assert.Contains(t, narrow, "2 certificates issued; 1 request refused (first: ")
	assert.Empty(t, w.fire("update-status").Writes)
	assert.Equal(t, narrow, w.status())
	assert.Equal(t, rules, prometheus.rules())

	require.NoError(t, first.relation.Remove())
	w.settle()
	assert.Equal(t, `active: signing with its own CA "tls-issuer"; 1 certificate issued`, w.status())
}

func TestAFollowerDoesLittleForARequirer(t *testing.T) {
	t.Parallel()
	cost := func(units int) int {
		w := deploy(t, units, nil)
		w.client()
		w.calls = 0
		w.requirer("app").ask(w.request("a.test"))
		return w.calls
	}
	assert.Less(t, cost(2), cost(1)*3/2)
}
