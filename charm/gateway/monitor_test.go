package gateway

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

type rule struct {
	Alert, Record, Expr string
	Labels, Annotations map[string]string
}

func (w *world) prometheus() link {
	return w.relate("prometheus", "metrics-endpoint", "requires: {link: prometheus_scrape}")
}

// rules returns the published ones of a name, by the certificate that they are about.
func (l link) rules(name string) map[string]rule {
	l.w.Helper()
	var file struct{ Groups []struct{ Rules []rule } }
	require.NoError(l.w, json.Unmarshal([]byte(l.received()["alert_rules"]), &file))
	rules := map[string]rule{}
	for _, group := range file.Groups {
		for _, r := range group.Rules {
			if r.Alert+r.Record == name {
				rules[r.Labels["certificate"]] = r
			}
		}
	}
	return rules
}

const (
	expirySeries  = "tls_certificate_not_after_timestamp_seconds"
	renewalSeries = "tls_certificate_renewal_timestamp_seconds"
)

func vectorOf(t time.Time) string { return fmt.Sprintf("vector(%d)", t.Unix()) }

func TestEveryHostsCertificateIsMonitored(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		s := newSites(t, kind, 2)
		prometheus, grafana := s.prometheus(), s.relate("grafana", "grafana-dashboard", "requires: {link: grafana_dashboard}")
		assert.NotEmpty(t, grafana.received()["dashboards"])
		sources := map[string]string{}
		for name, r := range prometheus.rules(expirySeries) {
			sources[name] = r.Labels["source"]
			assert.Equal(t, vectorOf(s.leafIn(hostSecretRef(name)).NotAfter), r.Expr, name)
		}
		assert.Equal(t, map[string]string{"shop.example": "public", "api.example": "corporate", "*.tenant.example": "hosts"}, sources)
		assert.Len(t, prometheus.rules(renewalSeries), 2)
		assert.Contains(t, prometheus.rules("CertificateExpiresSoon")["*.tenant.example"].Annotations["description"], "juju update-secret")
		for _, alert := range []string{"GatewayClosed", "GatewayBlocked", "CertificateRequestUnanswered", "CertificateRequestDenied"} {
			assert.Empty(t, prometheus.rules(alert), alert)
		}
		s.jump(day)
		assert.Empty(t, s.fire("update-status").Writes)

		s.corporate.remove()
		assert.NotContains(t, prometheus.rules(expirySeries), "api.example")
		assert.Contains(t, prometheus.rules("GatewayBlocked")[""].Annotations["description"], "api.example has no certificate")
	})
}

func TestTheRulesFollowARequestAndTheSecret(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	prometheus, provider := w.prometheus(), w.provider("ca")
	assert.Contains(t, prometheus.rules("CertificateRequestUnanswered"), "default")
	provider.send(providertest.Denial(provider.newest(), "not that name"))
	assert.Contains(t, prometheus.rules("CertificateRequestDenied")["default"].Annotations["summary"], "not that name")
	assert.Empty(t, prometheus.rules("GatewayBlocked"), "one cause raises one alert")
	provider.sign()
	assert.Empty(t, prometheus.rules("CertificateRequestDenied"))
	first, overdue := prometheus.rules(expirySeries), prometheus.rules("CertificateRenewalOverdue")
	require.Contains(t, overdue, "default")

	w.jump(61 * day)
	assert.Equal(t, overdue, prometheus.rules("CertificateRenewalOverdue"), "asking is not renewing")
	w.failAPI(kubetest.Timeout)
	renewed := provider.sign()
	assert.Equal(t, first, prometheus.rules(expirySeries), "clients still get the old one")
	w.failFor(secretRef, kubetest.Refused, http.MethodPatch)
	w.jump(time.Minute)
	assert.Equal(t, first, prometheus.rules(expirySeries))
	assert.Contains(t, prometheus.rules("CertificateRenewalOverdue"), "default")
	w.failAPI(kubetest.None)
	w.look()
	assert.Equal(t, vectorOf(renewed.Leaf().NotAfter), prometheus.rules(expirySeries)["default"].Expr)
}

func TestAnOutageHasARuleOnceItIsNoLongerAStart(t *testing.T) {
	t.Parallel()
	w := newWatchedWorld(t, "istio")
	prometheus := w.prometheus()
	w.secure()
	closed := func() string { return prometheus.rules("GatewayClosed")[""].Annotations["description"] }
	w.putPod(podRef, "ingressgateway", false)
	w.route("web")
	assert.Empty(t, closed())
	assert.Empty(t, prometheus.rules("GatewayBlocked"))
	w.jump(model.StartPatience + time.Second)
	assert.Contains(t, closed(), "no pod with the labels istio=ingressgateway is ready")
	assert.Contains(t, prometheus.rules("GatewayBlocked")[""].Annotations["description"], "web is not served")

	w.putPod(podRef, "ingressgateway", true)
	w.look()
	assert.Empty(t, closed())
	w.configure(settings{"require-auth": true})
	assert.Contains(t, closed(), "require-auth is set")
}
