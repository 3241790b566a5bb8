package issuer_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/go-acme/lego/v5/acme/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/acmetest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func TestACertificateIsReplacedInTheWindowThatTheCASuggests(t *testing.T) {
	t.Parallel()
	a := newACME(t, 1, acmetest.Options{}, nil)
	a.model.Configure(jujutest.ModelConfig{UpdateStatusInterval: 30 * day})
	r := a.request("a.test")
	a.obtain(r)
	leaf, opens := a.verify(r, "a.test"), a.controller.Now().Add(2*day)
	require.NoError(t, a.ca.SuggestRenewal(leaf, opens, opens.Add(time.Hour)))
	a.afterHook = func() { a.app.chain(r) }
	a.wait(3 * day)

	orders := a.seen(ordered)
	require.Len(t, orders, 2)
	assert.WithinRange(t, orders[1].at, opens.Add(-time.Second), opens.Add(time.Hour+time.Minute))
	id, err := api.MakeARICertID(leaf)
	require.NoError(t, err)
	assert.Equal(t, id, orders[1].replaces)
	assert.False(t, leaf.Equal(a.verify(r, "a.test")))
}

func TestAMassRevocationIsMetWithinOneCheckEvenAtTheWeeklyLimit(t *testing.T) {
	t.Parallel()
	a := newACME(t, 1, acmetest.Options{CAAIdentity: "letsencrypt.org"}, nil)
	var requests []request
	for i := range 25 {
		requests = append(requests, a.request(fmt.Sprintf("n%d.test", i)))
	}
	for range 5 {
		requests[0] = a.request("n0.test")
		a.obtain(requests...)
	}
	require.Len(t, a.seen(finalized, "n0.test"), 5)
	past := a.controller.Now().Add(-time.Hour)
	for _, r := range requests {
		require.NoError(t, a.ca.SuggestRenewal(a.app.chain(r).Leaf(), past, past.Add(time.Minute)))
	}
	a.wait(6*time.Hour + 5*time.Minute)
	orders := a.seen(ordered)
	require.Len(t, orders, 29+25)
	for _, order := range orders[29:] {
		assert.NotEmpty(t, order.replaces)
	}
	assert.Len(t, a.seen(finalized), 29+25)
	assert.Regexp(t, "^active: .*25 certificates issued$", a.status())
}

func TestARequirersOwnRenewalNamesWhatItReplaces(t *testing.T) {
	t.Parallel()
	a := newACME(t, 1, acmetest.Options{}, nil)
	old, next := a.request("a.test"), a.request("a.test")
	a.obtain(old)
	a.obtain(old, next)
	id, err := api.MakeARICertID(a.verify(old, "a.test"))
	require.NoError(t, err)
	assert.Equal(t, id, a.seen(ordered)[1].replaces)
	a.verify(next, "a.test")
}

func TestARenewalThatFailsKeepsTheCertificateAndAlerts(t *testing.T) {
	t.Parallel()
	a := newACME(t, 1, acmetest.Options{}, nil)
	prometheus, r := a.relate("prometheus", "prometheus_scrape"), a.request("a.test")
	a.obtain(r)
	leaf, now := a.verify(r, "a.test"), a.controller.Now()
	require.NoError(t, a.ca.SuggestRenewal(leaf, now, now.Add(time.Minute)))
	// Pebble would reuse the authorization at random, so the order itself is refused.
	a.answerAt(acmetest.NewOrderPath, problem(403, "caa", "CAA forbids it", ""))
	a.wait(7 * time.Hour)
	assert.True(t, leaf.Equal(a.verify(r, "a.test")))
	assert.Contains(t, a.status(), "blocked: the order for a.test failed: CAA forbids it; trying again at")
	assert.Equal(t, []string{"CertificateRequestDenied app/a.test"}, prometheus.firing(a.controller.Now()))

	a.answerAt("", nil)
	a.wait(2 * time.Hour)
	assert.False(t, leaf.Equal(a.verify(r, "a.test")))
	assert.Empty(t, prometheus.firing(a.controller.Now()))
}

func TestACAThatAlwaysSaysRenewNowIsObeyedSparingly(t *testing.T) {
	t.Parallel()
	a := newACME(t, 1, acmetest.Options{}, nil)
	a.answerAt(acmetest.RenewalInfoPath, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"suggestedWindow": {"start": "2020-01-01T00:00:00Z", "end": "2020-01-02T00:00:00Z"}}`)
	})
	a.obtain(a.request("a.test"))
	a.wait(3 * day)
	assert.Len(t, a.seen(finalized), 12, "at once, then after 5 min, doubling to a day")
}

func TestRenewalInformationThatIsMissingHarmsNothing(t *testing.T) {
	t.Parallel()
	a := newACME(t, 1, acmetest.Options{}, nil)
	a.answerAt(acmetest.RenewalInfoPath, problem(404, "malformed", "unknown", ""))
	a.obtain(a.request("a.test"))
	calls := len(a.seen(called))
	a.wait(day)
	assert.Regexp(t, "^active", a.status())
	assert.Len(t, a.seen(called), calls+4*2, "the directory and the information, every 6 hours")
}
