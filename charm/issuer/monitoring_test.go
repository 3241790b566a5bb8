package issuer_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

type rule struct {
	Alert, Record, Expr, For string
	Labels, Annotations      map[string]string
}

func (p peer) rules() (rules []rule) {
	var file struct{ Groups []struct{ Rules []rule } }
	p.read("alert_rules", &file)
	for _, group := range file.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules
}

// firing lists the alerts whose expressions hold at a time. tests/alerts shows
// that a real Prometheus reads such expressions in the same way.
func (p peer) firing(at time.Time) (alerts []string) {
	p.Helper()
	require.NotEmpty(p, p.rules())
	for _, r := range p.rules() {
		from, until := int64(0), at.Unix()+1
		if r.Alert != "" && r.Expr != "vector(1)" {
			n, _ := fmt.Sscanf(r.Expr, "vector(time()) >= %d < %d", &from, &until)
			require.Positive(p, n, r.Expr)
		}
		if r.Alert != "" && r.For == "" && from <= at.Unix() && at.Unix() < until {
			alerts = append(alerts, r.Alert+" "+r.Labels["certificate"])
		}
	}
	return alerts
}

func TestAlertsFollowIssuedCertificatesAndRefusals(t *testing.T) {
	t.Parallel()
	w := newWorld(t, jujutest.Config{"allowed-domains": "a.test"})
	prometheus, grafana := w.relate("prometheus", "prometheus_scrape"), w.relate("grafana", "grafana_dashboard")
	assert.Contains(t, grafana.relation.AppData(w.issuer)["dashboards"], "file:certificates")
	app, r := w.requirer("app"), w.request("a.test")
	app.ask(r)
	assert.Empty(t, prometheus.firing(epoch().Add(83*day)), "a Python requirer may renew this late")
	assert.Equal(t, []string{"CertificateRenewalOverdue app/a.test"}, prometheus.firing(epoch().Add(85*day)))
	assert.Equal(t, []string{"CertificateExpired app/a.test"}, prometheus.firing(epoch().Add(91*day)))

	w.controller.Advance(60 * day)
	w.settle()
	assert.Empty(t, w.fire("update-status").Writes)
	app.ask(w.request("a.test"), w.request("b.test"))
	assert.Equal(t, []string{"CertificateRequestDenied app/b.test"}, prometheus.firing(epoch().Add(91*day)))
}

func TestItsOwnCARaisesNoAlertWhileItRollsOverInTime(t *testing.T) {
	t.Parallel()
	w := newWorld(t, jujutest.Config{"root-ca-validity": "30h"})
	prometheus := w.relate("prometheus", "prometheus_scrape")
	assert.Contains(t, prometheus.firing(epoch().Add(29*time.Hour)), "CAExpiresSoon ca", "if no hook were to run")
	first := w.root()
	for range 60 {
		w.wait(time.Hour)
		require.Empty(t, prometheus.firing(w.controller.Now()))
	}
	assert.False(t, first.Equal(w.root()))
}

func TestAnImportedCAIsWatchedPastItsEnd(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	prometheus := w.relate("prometheus", "prometheus_scrape")
	w.importCA(w.secretOf(pkitest.Root(t, "corporate", pkitest.From(epoch(), 3*day)).Pair))
	assert.Empty(t, prometheus.firing(epoch().Add(day)))
	assert.Equal(t, []string{"CAExpiresSoon ca"}, prometheus.firing(epoch().Add(60*time.Hour)))
	w.wait(4 * day)
	assert.True(t, strings.HasPrefix(w.status(), "blocked: the CA in ca-secret-id expired"))
	assert.Equal(t, []string{"CAExpired ca"}, prometheus.firing(w.controller.Now()))
}

func TestALostKeyOfItsOwnCARaisesAnAlert(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	prometheus := w.relate("prometheus", "prometheus_scrape")
	advice := func() (all []string) {
		for _, r := range prometheus.rules() {
			if r.Alert == "CANotInUse" {
				all = append(all, r.Annotations["description"])
			}
		}
		return all
	}
	require.Empty(t, advice())

	w.loseKey("ca-key-1")
	w.fire("update-status")
	require.Len(t, advice(), 1)
	assert.Regexp(t, "ca-key-1 is missing or damaged; .*rotate-ca", advice()[0])
	assert.Empty(t, w.fire("update-status").Writes)

	w.fire("update-status", jujutest.FailCall("secret-get", "connection is shut down"))
	require.Contains(t, w.status(), "waiting")
	assert.Len(t, advice(), 1, "a failed read does not mean that the key is back")

	w.run("rotate-ca", nil)
	assert.Empty(t, advice())
}
