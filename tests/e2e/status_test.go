package e2e

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/rig"
	"github.com/gateway-tls/gateway-tls/tests/rig/need"
)

// awaitStatus has the charm look until its status matches.
func (m inProcess) awaitStatus(pattern string) {
	m.t.Helper()
	require.NoError(m.t, rig.Eventually(m.t.Context(), func(ctx context.Context) error {
		if _, err := m.controller.Settle(ctx); err != nil {
			return err
		}
		if _, err := m.gateway.Leader().Fire(ctx, jujutest.Hook("update-status")); err != nil {
			return err
		}
		if status := m.gateway.Info().Status.String(); !regexp.MustCompile(pattern).MatchString(status) {
			return fmt.Errorf("%q does not match `%s`", status, pattern)
		}
		return nil
	}))
}

// awaitCheck repeats check-gateway until its failure contains some text or, given none, it passes.
func (m inProcess) awaitCheck(want string) {
	m.t.Helper()
	require.NoError(m.t, rig.Eventually(m.t.Context(), func(ctx context.Context) error {
		// The record holds the action's error too.
		record, _ := m.gateway.Leader().Fire(ctx, jujutest.Action("check-gateway", nil))
		if !strings.Contains(record.Failure, want) || want == "" && record.Err != nil {
			return fmt.Errorf("check-gateway gives %q, %v", record.Failure, record.Results)
		}
		return nil
	}))
}

func TestTheStatusFollowsARealController(t *testing.T) {
	t.Parallel()
	// The charm's clock is a day ahead of the cluster's, so nothing counts as starting.
	m := newInProcessAt(t, time.Now().Add(24*time.Hour), jujutest.Config{"gateway-kind": "gateway-api", "gateway-class": "absent"})
	m.awaitStatus("^blocked: GatewayClass absent not found")
	traefik := need.Traefik(t, shared, m.Name())
	require.NoError(t, m.gateway.Configure(jujutest.Config{"gateway-class": "traefik"}))
	m.awaitStatus("^blocked: .*the listener http: .*[eE]ntry[pP]oint")
	require.NoError(t, m.gateway.Configure(jujutest.Config{"http-port": traefik.HTTPPort, "https-port": traefik.HTTPSPort}))
	m.awaitStatus("^active: serving plain HTTP")

	provider := m.relateProvider()
	provider.answerFor(10*time.Second, pkitest.From(time.Now().Add(-time.Hour), 90*24*time.Hour))
	m.relate("shop", "requires: {ingress: ingress}", juju.Databag{"model": `"` + m.Name() + `"`, "name": `"shop"`, "port": "8080"})
	m.awaitStatus("^blocked: shop is not served: Service .*/shop does not exist[^;]*;[^;]*$")
	m.awaitCheck("answers 500")
	require.NoError(t, shared.StartBackend(t.Context(), m.Name(), "shop", 8080))
	m.awaitStatus("^active: serving HTTPS; certificate[^;]*$")
	m.awaitCheck("")

	// A route of someone else's that names the host takes the page, and the status says so.
	site, page := traefik.Site(host), "/"+m.Name()+"-shop"
	require.NoError(t, shared.StartBackend(t.Context(), m.Name(), "rival", 8080))
	require.NoError(t, shared.Apply(t.Context(), fmt.Sprintf(rivalRoute, m.Name(), host, page)))
	_, err := site.Await(t.Context(), site.HTTPS(page), []byte(provider.ca.Chain.PEM()), "200 rival got "+page)
	require.NoError(t, err)
	m.awaitStatus("^blocked: shop is not served: HTTPRoute .*/rival takes the requests")
	m.kubectl("delete", "httproute", "rival")

	m.kubectl("patch", "secret", secretName, "--patch", `{"stringData": {"tls.crt": "edited"}}`)
	m.awaitStatus("^active")
	m.awaitCheck("")
	assert.Equal(t, 1, strings.Count(fmt.Sprint(m.Log(0)), "reverted a change to Secret "+m.Name()+"/"+secretName))
	assert.Contains(t, fmt.Sprint(m.Log(0)), "by=kubectl-patch")

	traefik.Stop()
	require.NoError(t, m.gateway.Configure(jujutest.Config{"redirect-http": false}))
	m.awaitStatus("^blocked: no controller has answered for Gateway .*traefik.io/gateway-controller")
}

const rivalRoute = `
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: %q, name: rival}
spec:
  parentRefs: [{name: istio-gateway, sectionName: https}]
  hostnames: [%q]
  rules: [{matches: [{path: {value: %q}}], backendRefs: [{name: rival, port: 8080}]}]
`

func TestAnOverdueRenewalPagesWithNoHookRun(t *testing.T) {
	t.Parallel()
	need.Program(t, "prometheus")
	// The charm's clock starts behind Prometheus's, and stands still while no hook is to run.
	m := newInProcessAt(t, time.Now().Add(-4*time.Hour), jujutest.Config{"renew-at": 0.5})
	_, metrics := m.relate("prometheus", "requires: {metrics: prometheus_scrape}", nil)
	provider := m.relateProvider()
	provider.answerFor(10*time.Second, pkitest.From(m.controller.Now(), 90*24*time.Hour))
	prometheus, err := cluster.StartPrometheus(t.Context(), t.TempDir(), metrics.AppData(m.gateway))
	require.NoError(t, err)
	t.Cleanup(prometheus.Stop)
	requireSilence := func() {
		t.Helper()
		alerts, err := prometheus.Alerts(t.Context())
		require.NoError(t, err)
		require.Empty(t, alerts)
		series, err := prometheus.Query(t.Context(), `tls_certificate_not_after_timestamp_seconds{certificate="default",source="ca"}`, time.Now())
		require.NoError(t, err)
		require.Len(t, series, 1, "silence is not for want of rules")
	}
	requireSilence()

	// A certificate of four hours is due after two, and overdue half an hour later.
	overdue := time.Now().Add(5 * time.Second).Truncate(time.Second)
	issued := overdue.Add(-150 * time.Minute)
	m.controller.Advance(issued.Sub(m.controller.Now()))
	_, err = m.gateway.Leader().Fire(t.Context(), jujutest.Action("renew-certificate", nil))
	require.NoError(t, err)
	provider.answerFor(10*time.Second, pkitest.From(issued, 4*time.Hour))
	m.settleActive()
	require.NoError(t, prometheus.Load(t.Context(), metrics.AppData(m.gateway)))
	var alerts []cluster.Alert
	require.NoError(t, rig.Eventually(t.Context(), func(ctx context.Context) (err error) {
		if alerts, err = prometheus.Alerts(ctx); err == nil && len(alerts) == 0 {
			return errors.New("there is no alert")
		}
		return err
	}))
	assert.False(t, time.Now().Before(overdue), "it fired early")
	require.Len(t, alerts, 1)
	assert.Equal(t, "CertificateRenewalOverdue firing", alerts[0].Labels["alertname"]+" "+alerts[0].State)
	assert.Contains(t, alerts[0].Annotations["description"], "Check that gateway-tls and its source, ca, are running")

	m.controller.Advance(time.Since(m.controller.Now()))
	provider.answerFor(10*time.Second, pkitest.From(m.controller.Now(), 4*time.Hour))
	require.NoError(t, prometheus.Load(t.Context(), metrics.AppData(m.gateway)))
	requireSilence()
}
