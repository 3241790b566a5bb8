package alerts_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/rig"
	"github.com/gateway-tls/gateway-tls/tests/rig/need"
)

const day = 24 * time.Hour

// These mirror the types of charm/internal/monitoring.
type (
	facts struct {
		Certificates []certificate
		Requests     []request
		Closed       string
	}
	certificate struct {
		Name, Source                 string
		NotBefore, NotAfter, RenewAt time.Time
		CA                           bool
		Unused                       string
	}
	request struct {
		Name, Denied string
		Since        time.Time
	}
)

// issued returns a certificate. With 0 for renewAfter nothing renews it.
func issued(name string, at time.Time, life, renewAfter time.Duration) certificate {
	c := certificate{Name: name, Source: "issuer", NotBefore: at, NotAfter: at.Add(life), CA: strings.HasSuffix(name, "CA")}
	if renewAfter != 0 {
		c.RenewAt = at.Add(renewAfter)
	}
	return c
}

// databags returns what a charm publishes for each case.
func databags(t *testing.T, cases map[string]facts) (all map[string]map[string]string) {
	t.Helper()
	input, err := json.Marshal(cases)
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), "go", "run", "./charm/internal/monitoring/databags")
	cmd.Dir, cmd.Stdin = "../..", bytes.NewReader(input)
	output, err := rig.Output(cmd)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal([]byte(output), &all))
	return all
}

func TestOnARealPrometheus(t *testing.T) {
	need.Program(t, "prometheus")
	now := time.Now().Truncate(time.Second)
	ago := func(days int) time.Time { return now.Add(-time.Duration(days) * day) }
	const odd = `{{ $nonsense }} "é" \`
	unused := issued("unused CA", now, 90*day, 60*day)
	unused.Unused = "istiod uses another root"
	published := databags(t, map[string]facts{
		"new": {
			Certificates: []certificate{
				issued("six days", now, 6*day, 4*day), issued("ninety days", now, 90*day, 60*day), issued("late renewal", now, 100*day, 97*day),
				issued("bought", now, 365*day, 0), issued("root CA", now, 3650*day, 0),
			},
			Requests: []request{{Name: "asked", Since: now.Add(day)}},
		},
		"troubled": {
			Certificates: []certificate{
				issued("overdue", ago(70), 90*day, 60*day), issued("ending", ago(360), 365*day, 0), issued(odd, ago(100), 90*day, 60*day),
				issued("ending CA", ago(3600), 3650*day, 0), issued("ended CA", ago(400), 365*day, 0), unused,
			},
			Requests: []request{{Name: "ignored", Since: ago(1)}, {Name: "undated"}, {Name: "denied", Denied: odd}},
			Closed:   "no authenticator",
		},
		"renewed": {Certificates: []certificate{issued("overdue", now, 90*day, 60*day)}},
	})
	prometheus, err := cluster.StartPrometheus(t.Context(), t.TempDir(), published["new"])
	require.NoError(t, err)
	t.Cleanup(prometheus.Stop)

	t.Run("a healthy deployment raises nothing", func(t *testing.T) {
		alerts, err := prometheus.Alerts(t.Context())
		require.NoError(t, err)
		assert.Empty(t, alerts)
	})

	t.Run("the dashboard shows every certificate", func(t *testing.T) {
		_, err := prometheus.Alerts(t.Context()) // The series exist only once the rules have been evaluated.
		require.NoError(t, err)
		table := dashboardQueries(t)
		require.Len(t, table, 5)
		left := map[string]time.Duration{}
		at := time.Now()
		for i, expr := range table {
			samples, err := prometheus.Query(t.Context(), expr, at)
			require.NoError(t, err)
			assert.Len(t, samples, []int{5, 3, 5, 5, 5}[i], expr) // Two are never renewed.
			for _, sample := range samples {
				assert.Equal(t, "issuer", sample.Labels["source"])
				if i == 0 {
					left[sample.Labels["certificate"]] = time.Duration(sample.Value * float64(time.Second))
				}
			}
		}
		assert.WithinDuration(t, now.Add(6*day), at.Add(left["six days"]), time.Second)
	})

	t.Run("each alert begins and ends on the clock alone", func(t *testing.T) {
		const never = 20 * 365 * day
		rules := alertRules(t, published["new"])
		spans := map[string][2]time.Duration{
			"CertificateRenewalOverdue six days":     {4*day + 12*time.Hour, 6 * day},
			"CertificateExpiresSoon six days":        {6*day - 16*time.Hour, 6 * day},
			"CertificateExpired six days":            {6 * day, never},
			"CertificateRenewalOverdue ninety days":  {61 * day, 90 * day},
			"CertificateExpiresSoon ninety days":     {80 * day, 90 * day},
			"CertificateExpired ninety days":         {90 * day, never},
			"CertificateRenewalOverdue late renewal": {97*day + 18*time.Hour, 100 * day},
			"CertificateExpiresSoon late renewal":    {99 * day, 100 * day},
			"CertificateExpired late renewal":        {100 * day, never},
			"CertificateExpiresSoon bought":          {335 * day, 365 * day},
			"CertificateExpired bought":              {365 * day, never},
			"CAExpiresSoon root CA":                  {3560 * day, 3650 * day},
			"CAExpired root CA":                      {3650 * day, never},
			"CertificateRequestUnanswered asked":     {day + time.Hour, never},
		}
		require.Len(t, rules, len(spans))
		for name, span := range spans {
			for after, fires := range map[time.Duration]bool{0: false, span[0] - time.Second: false, span[0]: true, span[1] - time.Second: true, span[1]: span[1] == never} {
				samples, err := prometheus.Query(t.Context(), rules[name].Expr, now.Add(after))
				require.NoError(t, err, name)
				assert.Equal(t, fires, len(samples) > 0, "%s after %s", name, after)
			}
		}
	})

	t.Run("trouble raises each alert", func(t *testing.T) {
		require.NoError(t, prometheus.Load(t.Context(), published["troubled"]))
		alerts, err := prometheus.Alerts(t.Context())
		require.NoError(t, err)
		rules := alertRules(t, published["troubled"])
		var got []string
		for _, alert := range alerts {
			name := alert.Labels["alertname"] + " " + alert.Labels["certificate"]
			if wait := rules[name].For; wait != "" {
				got = append(got, name+": "+alert.Labels["severity"]+" after "+wait)
			} else {
				got = append(got, name+": "+alert.Labels["severity"]+" "+alert.State)
			}
			assert.Equal(t, "gateway", alert.Labels["juju_application"])
			assert.NotEmpty(t, alert.Annotations["description"])
			if name == "CertificateRequestDenied denied" {
				assert.Contains(t, alert.Annotations["summary"], odd)
			}
		}
		assert.ElementsMatch(t, []string{
			"CertificateRenewalOverdue overdue: warning firing",
			"CertificateExpiresSoon ending: warning firing",
			"CertificateExpired " + odd + ": critical firing",
			"CAExpiresSoon ending CA: warning firing",
			"CAExpired ended CA: critical firing",
			"CertificateRequestUnanswered ignored: warning firing",
			"CertificateRequestUnanswered undated: warning after 3600s",
			"CertificateRequestDenied denied: warning firing",
			"CANotInUse unused CA: warning after 900s",
			"GatewayClosed : critical after 300s",
		}, got)
	})

	t.Run("renewal silences it", func(t *testing.T) {
		require.NoError(t, prometheus.Load(t.Context(), published["renewed"]))
		alerts, err := prometheus.Alerts(t.Context())
		require.NoError(t, err)
		assert.Empty(t, alerts)
	})

	t.Run("rules that it refuses are noticed", func(t *testing.T) {
		broken := strings.Replace(published["renewed"]["alert_rules"], "vector(", "vector((", 1)
		assert.ErrorContains(t, prometheus.Load(t.Context(), map[string]string{"alert_rules": broken}), "could not parse expression")
	})
}

type rule struct {
	Alert, Expr, For string
	Labels           map[string]string
}

// alertRules returns the alerting rules in a databag, by alert and certificate.
func alertRules(t *testing.T, databag map[string]string) map[string]rule {
	t.Helper()
	var file struct{ Groups []struct{ Rules []rule } }
	require.NoError(t, json.Unmarshal([]byte(databag["alert_rules"]), &file))
	require.Len(t, file.Groups, 1)
	rules := map[string]rule{}
	for _, r := range file.Groups[0].Rules {
		if r.Alert != "" {
			rules[r.Alert+" "+r.Labels["certificate"]] = r
		}
	}
	return rules
}

// dashboardQueries returns those of every panel, with "All" chosen in each menu.
func dashboardQueries(t *testing.T) (queries []string) {
	t.Helper()
	text, err := os.ReadFile("../../charm/internal/monitoring/dashboard.json")
	require.NoError(t, err)
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal(text, &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, strings.NewReplacer("$model", ".*", "$application", ".*").Replace(target.Expr))
		}
	}
	return queries
}
