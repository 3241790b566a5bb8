package prometheus_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/sidetest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/prometheus"
)

func publishing(spec prometheus.Spec) juju.Charm {
	return func(ctx context.Context, h *juju.Hook) error {
		return prometheus.Provider{Endpoint: sidetest.Endpoint}.Publish(ctx, h, spec)
	}
}

func related() jujutest.State { return sidetest.Related(jujutest.RelationState{RemoteApp: "prom"}) }

func TestJobsNameEveryUnitAndBringTheirAlerts(t *testing.T) {
	t.Parallel()
	spec := prometheus.Spec{Jobs: []prometheus.Job{
		{Port: 8000},
		{Name: "db", Targets: []string{"db:9187"}, Path: "stats", HTTPS: true, CA: "roots", Interval: 1500 * time.Millisecond, Labels: map[string]string{"tier": "db"}},
	}}
	var network juju.Network
	out := sidetest.Run(t, func(ctx context.Context, h *juju.Hook) (err error) {
		network, err = h.Network(ctx, sidetest.Endpoint)
		require.NoError(t, err)
		return publishing(spec)(ctx, h)
	}, related())
	relation := out.Relations[0]
	assert.JSONEq(t, `[
		{"metrics_path": "/metrics", "static_configs": [{"targets": ["*:8000"]}]},
		{"job_name": "db", "metrics_path": "/stats", "scheme": "https", "tls_config": {"ca_file": "roots"}, "scrape_interval": "2s",
		 "static_configs": [{"targets": ["db:9187"], "labels": {"tier": "db"}}]}]`, relation.AppData["scrape_jobs"])
	assert.Equal(t, juju.Databag{
		"prometheus_scrape_unit_address": network.Interfaces[0].Addresses[0].Value, "prometheus_scrape_unit_name": "my-app/0",
	}, relation.UnitData)
	assert.Regexp(t, `"HostDown".*"HostMetricsMissing"`, relation.AppData["alert_rules"])
	sidetest.Check(t, publishing(spec), related())
}

func TestAFollowerGivesOnlyItsHost(t *testing.T) {
	t.Parallel()
	in := related()
	in.Leader = false
	for host, want := range map[string]string{"web-0.example": "web-0.example", "fd00::7": "[fd00::7]", "[fd00::7]": "[fd00::7]"} {
		relation := sidetest.Run(t, publishing(prometheus.Spec{Jobs: []prometheus.Job{{Port: 80}}, Host: host}), in).Relations[0]
		assert.Equal(t, want, relation.UnitData["prometheus_scrape_unit_address"])
		assert.Empty(t, relation.AppData)
	}
}

func TestRulesNeedNoTargetAndCarryTheTopology(t *testing.T) {
	t.Parallel()
	spec := prometheus.Spec{Rules: []prometheus.Rule{
		{Record: "deadline", Expr: "vector(7)"},
		{Alert: "Late", Expr: "deadline < time()", For: time.Minute, Labels: map[string]string{"severity": "warning"}, Annotations: map[string]string{"summary": "Late."}},
	}}
	var uuid string
	relation := sidetest.Run(t, func(ctx context.Context, h *juju.Hook) error {
		uuid = h.Model.UUID
		require.NoError(t, os.WriteFile(filepath.Join(h.Getenv("JUJU_CHARM_DIR"), "metadata.yaml"), []byte("name: web-k8s"), 0o600))
		return publishing(spec)(ctx, h)
	}, related()).Relations[0]

	topology := `"juju_model": "test", "juju_model_uuid": "` + uuid + `", "juju_application": "my-app", "juju_charm": "web-k8s"`
	assert.JSONEq(t, `{"groups": [{"name": "test_`+uuid[:8]+`_my-app_rules", "rules": [
		{"record": "deadline", "expr": "vector(7)", "labels": {`+topology+`}},
		{"alert": "Late", "expr": "deadline < time()", "for": "60s", "labels": {"severity": "warning", `+topology+`}, "annotations": {"summary": "Late."}}
	]}]}`, relation.AppData["alert_rules"])
	assert.JSONEq(t, `{"model": "test", "model_uuid": "`+uuid+`", "application": "my-app", "unit": "my-app/0", "charm_name": "web-k8s"}`, relation.AppData["scrape_metadata"])
	assert.Equal(t, "[]", relation.AppData["scrape_jobs"])
	assert.Empty(t, relation.UnitData)
	assert.Len(t, spec.Rules[1].Labels, 1, "the charm's own map is left alone")
}

func TestAnEmptySpecWithdrawsEverything(t *testing.T) {
	t.Parallel()
	before := sidetest.Run(t, publishing(prometheus.Spec{Jobs: []prometheus.Job{{Port: 80}}}), related())
	after := sidetest.Run(t, publishing(prometheus.Spec{}), before.State)
	assert.Subset(t, after.Relations[0].AppData, juju.Databag{"scrape_jobs": "[]", "alert_rules": "{}"})
}

func TestAnUnusableSpecIsNotSent(t *testing.T) {
	t.Parallel()
	jobs := func(jobs ...prometheus.Job) prometheus.Spec { return prometheus.Spec{Jobs: jobs} }
	rule := func(rule prometheus.Rule) prometheus.Spec { return prometheus.Spec{Rules: []prometheus.Rule{rule}} }
	for want, spec := range map[string]prometheus.Spec{
		"job 1: it needs a port or targets":               jobs(prometheus.Job{}),
		"job 1: port 70000":                               jobs(prometheus.Job{Port: 70000}),
		`job db: target "http://db:80" must be host:port`: jobs(prometheus.Job{Name: "db", Targets: []string{"http://db:80"}}),
		"job 1: it has a CA, so it needs HTTPS":           jobs(prometheus.Job{Port: 80, CA: "roots"}),
		`two jobs have the name ""`:                       jobs(prometheus.Job{Port: 80}, prometheus.Job{Port: 81}),
		"rule 1: it needs either Alert or Record":         rule(prometheus.Rule{Expr: "1"}),
		"rule a b: its name must be":                      rule(prometheus.Rule{Record: "a b", Expr: "1"}),
		"rule A: it needs an expression":                  rule(prometheus.Rule{Alert: "A"}),
		"rule a: only an alert has For":                   rule(prometheus.Rule{Record: "a", Expr: "1", For: time.Second}),
		`rule A: the name "run-book" must be`:             rule(prometheus.Rule{Alert: "A", Expr: "1", Annotations: map[string]string{"run-book": "x"}}),
	} {
		out := sidetest.Run(t, publishing(spec), related())
		assert.Contains(t, out.Status.String(), "blocked: cannot publish on link: "+want)
		assert.Empty(t, out.Record.Writes)
	}
}

func TestRefusedRulesBlockAndRefusedJobsAreLoggedWhenTheyCome(t *testing.T) {
	t.Parallel()
	code := publishing(prometheus.Spec{Jobs: []prometheus.Job{{Port: 80}}})
	in := related()
	in.Relations[0].RemoteAppData = juju.Databag{"event": "{}"}
	assert.Equal(t, "active", sidetest.Run(t, code, in).Status.String())

	in.Relations[0].RemoteAppData = juju.Databag{"event": `{"errors": "parse error"}`}
	assert.Equal(t, "blocked: prom refused the alert rules; its debug-log says why", sidetest.Run(t, code, in).Status.String())
	assert.Equal(t, "active", sidetest.Run(t, publishing(prometheus.Spec{}), in).Status.String(), "the rules are withdrawn")

	in.Relations[0].RemoteAppData = juju.Databag{"event": `{"scrape_job_errors": "bad job"}`}
	assert.NotContains(t, fmt.Sprint(sidetest.Run(t, code, in).Record.Logs), "bad job")
	out, err := sidetest.Charm(t, code).Run(t.Context(), in, in.Relations[0].Changed())
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(out.Record.Logs), "bad job")
	assert.Equal(t, "active", out.Status.String())
}

func TestARefusalHidesNoFailedReadOnAnotherRelation(t *testing.T) {
	t.Parallel()
	code := publishing(prometheus.Spec{Jobs: []prometheus.Job{{Port: 80}}})
	in := sidetest.Related(
		jujutest.RelationState{RemoteApp: "first", RemoteAppData: juju.Databag{"event": `{"errors": "parse error"}`}},
		jujutest.RelationState{RemoteApp: "second"},
	)
	out := sidetest.Run(t, code, in)
	assert.Zero(t, out.Secret("alarm-0"))
	out = sidetest.Run(t, code, in, sidetest.FailLast(out, "relation-get"))
	assert.NotZero(t, out.Secret("alarm-0"), "the charm is woken to try again")
}

func TestLiteralTextSurvivesBeingATemplate(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"plain", "{{ $labels.x }}", "{{{", "}} {{- \"a\" \\ \n {{/*"} {
		parsed, err := template.New("").Parse(prometheus.Literal(text))
		require.NoError(t, err)
		var got strings.Builder
		require.NoError(t, parsed.Execute(&got, nil))
		assert.Equal(t, text, got.String())
	}
}
