package monitoring_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/charm/internal/monitoring"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// When each alert fires is tested on a real Prometheus, in tests/alerts.

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func publishing(t *testing.T, facts monitoring.Facts) *jujutest.Charm {
	t.Helper()
	charm, err := jujutest.NewCharm(jujutest.Inline("{name: gateway, provides: {metrics-endpoint: prometheus_scrape, grafana-dashboard: grafana_dashboard}}"),
		func(ctx context.Context, h *juju.Hook) error { return monitoring.Publish(ctx, h, facts) })
	require.NoError(t, err)
	return charm
}

func run(t *testing.T, facts monitoring.Facts, in jujutest.State) jujutest.Outcome {
	t.Helper()
	out, err := publishing(t, facts).Run(t.Context(), in, jujutest.Hook("update-status"))
	require.NoError(t, err)
	return out
}

func related() jujutest.State {
	return jujutest.State{Leader: true, Now: start, Relations: []jujutest.RelationState{
		{ID: 1, Endpoint: monitoring.MetricsEndpoint, RemoteApp: "prometheus"}, {ID: 2, Endpoint: monitoring.DashboardEndpoint, RemoteApp: "grafana"},
	}}
}

func troubled() monitoring.Facts {
	return monitoring.Facts{
		Certificates: []monitoring.Certificate{
			{Name: "shop.example", Source: "issuer", NotBefore: start, NotAfter: start.AddDate(0, 0, 90), RenewAt: start.AddDate(0, 0, 60)},
			{Name: "api.example", Source: "tls-secret-id", NotBefore: start, NotAfter: start.AddDate(1, 0, 0), Remedy: "Buy another."},
		},
		Requests: []monitoring.Request{{Name: "a.example", Since: start}, {Name: "b.example", Denied: "not\n  allowed"}},
		Closed:   "no authenticator; integrate one",
	}
}

func TestNeitherTimeNorOrderMakesAHookWrite(t *testing.T) {
	t.Parallel()
	facts := troubled()
	settled := run(t, facts, related())
	require.Len(t, settled.Record.Writes, 2)

	slices.Reverse(facts.Certificates)
	slices.Reverse(facts.Requests)
	settled.Now = start.AddDate(2, 0, 0)
	assert.Empty(t, run(t, facts, settled.State).Record.Writes)
	require.NoError(t, publishing(t, facts).Check(t.Context(), related()))
}

func TestEachAlertSaysWhatHappenedAndWhatToDo(t *testing.T) {
	t.Parallel()
	rules := run(t, troubled(), related()).Relation(monitoring.MetricsEndpoint).AppData["alert_rules"]
	for _, text := range []string{
		"The certificate shop.example of gateway was due for renewal at 2030-03-02T00:00:00Z and expires at 2030-04-01T00:00:00Z.",
		"Check that gateway and its source, issuer, are running.",
		"Buy another.",
		"for the certificate b.example failed: not allowed.",
		"whether the request awaits approval",
		"no authenticator; integrate one. Run `juju status gateway` for the cause.",
	} {
		assert.Contains(t, rules, text)
	}
	assert.Equal(t, strings.Count(rules, `"alert":`), strings.Count(rules, `"description":`))
}

func TestOfTwoWithOneNameTheWorseIsWatched(t *testing.T) {
	t.Parallel()
	rules := run(t, monitoring.Facts{
		Certificates: []monitoring.Certificate{{Name: "a", NotAfter: start.AddDate(2, 0, 0)}, {Name: "a", NotAfter: start.AddDate(1, 0, 0)}},
		Requests:     []monitoring.Request{{Name: "a"}, {Name: "a", Denied: "no"}},
	}, related()).Relation(monitoring.MetricsEndpoint).AppData["alert_rules"]
	assert.Regexp(t, "2031-01-01.*CertificateRequestDenied", rules)
	assert.NotRegexp(t, "2032-01-01|Unanswered", rules)
}

func TestAnUnrelatedLeaderListsTwoEndpointsAndAFollowerNone(t *testing.T) {
	t.Parallel()
	relationCalls := func(in jujutest.State) (tools []string) {
		for _, call := range run(t, troubled(), in).Record.Calls {
			if strings.HasPrefix(call.Tool, "relation-") {
				tools = append(tools, call.Tool)
			}
		}
		return tools
	}
	assert.Equal(t, []string{"relation-ids", "relation-ids"}, relationCalls(jujutest.State{Leader: true}))
	follower := related()
	follower.Leader = false
	assert.Empty(t, relationCalls(follower))
}
