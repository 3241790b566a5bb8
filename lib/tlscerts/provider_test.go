package tlscerts_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/wiretest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

func TestProviderAnswersEveryPythonRequirer(t *testing.T) {
	t.Parallel()
	for _, capture := range wiretest.Glob(t, "tls/requirer-*") {
		t.Run(capture.Name, func(t *testing.T) {
			t.Parallel()
			r := newProviderRig(t, 1)
			app := r.relate("app", 1)
			if capture.Side == "requirer app" {
				require.NoError(t, app.SetAppData(app.Application, capture.Databag))
				r.settle()
			} else {
				r.write(app, 0, capture.Databag)
			}
			require.NoError(t, wiretest.Validate(t, "tls_certificates-lib3-provider", app.AppData(r.provider)))
			if strings.HasSuffix(capture.Name, "legacy") {
				assert.Contains(t, r.status(), "blocked: app speaks the legacy tls-certificates protocol")
				return
			}

			var requests []struct {
				CSR string `json:"certificate_signing_request"`
				CA  bool   `json:"ca"`
			}
			require.NoError(t, json.Unmarshal([]byte(capture.Databag["certificate_signing_requests"]), &requests))
			published := r.published(app)
			require.Len(t, published, len(requests))
			for _, request := range requests {
				entry := published[request.CSR]
				csr, err := pki.ParseRequest(request.CSR)
				require.NoError(t, err)
				require.NoError(t, pki.CheckRequest(csr))
				leaf, err := pki.ParseCertificates(entry.Certificate)
				require.NoError(t, err)
				assert.True(t, pki.SameKey(csr.PublicKey, leaf[0].PublicKey))
				assert.Equal(t, []string{entry.Certificate, entry.Chain[1], entry.CA}, entry.Chain)
			}
			r.answer = func(order *tlscerts.Order) { assert.Equal(t, strings.HasSuffix(capture.Name, "-ca"), order.CA) }
			assert.Empty(t, r.updateStatus().Writes)
			assert.Equal(t, "active", r.status())
		})
	}
}

func TestProviderSignsOnceAndEchoesEachSpelling(t *testing.T) {
	t.Parallel()
	r := newProviderRig(t, 1)
	app, csr := r.relate("app", 3), r.csr("a.test")
	r.write(app, 0, requestsOf(csr))
	r.write(app, 1, requestsOf(csr, csr))
	r.write(app, 2, requestsOf(csr+"\n"))
	require.Len(t, r.published(app), 2)
	assert.Equal(t, r.published(app)[csr].Chain, r.published(app)[csr+"\n"].Chain)

	crlf := strings.ReplaceAll(csr, "\n", "\r\n")
	r.write(app, 2, requestsOf(crlf))
	r.write(app, 0, requestsOf())
	require.Len(t, r.published(app), 2)
	assert.Equal(t, r.published(app)[csr].Chain, r.published(app)[crlf].Chain)
	assert.Equal(t, 1, r.signed)
}

func TestProviderRefusesAMalformedRequestAlone(t *testing.T) {
	t.Parallel()
	r := newProviderRig(t, 1)
	app, good := r.relate("app", 3), r.csr("a.test")
	r.write(app, 0, requestsOf("nonsense!", pkitest.KeyPEM(t, pkitest.Key(t)), strings.Repeat("x", 40<<10), good))
	r.write(app, 1, juju.Databag{"certificate_signing_requests": "{"})
	r.write(app, 2, juju.Databag{"certificate_signing_requests": `[7, null, {"ca": "yes"}]`})

	assert.Len(t, r.published(app), 1)
	assert.Contains(t, r.published(app), good)
	assert.JSONEq(t, `[{"csr": "nonsense!", "error": {"code": 999, "name": "OTHER", "message":
		"found no PEM block; supply the file's contents, from its BEGIN line to its END line, not its name"}}]`,
		app.AppData(r.provider)["request_errors"])
	assert.Contains(t, r.status(), "ignoring a malformed request from app")
	assert.Contains(t, r.status(), "certificate_signing_requests is not a JSON list")

	r.write(app, 0, requestsOf(good))
	assert.NotContains(t, app.AppData(r.provider), "request_errors")
}

func TestProviderPublishesCapabilitiesRevocationsAndDenials(t *testing.T) {
	t.Parallel()
	r := newProviderRig(t, 1)
	app, csr := r.relate("app", 1), r.csr("a.test")
	assert.Equal(t, juju.Databag{"certificates": "[]", "capabilities": `{"supports_ip_sans":false}`}, app.AppData(r.provider))
	r.write(app, 0, requestsOf(csr))

	r.answer = func(order *tlscerts.Order) { order.Revoked = true }
	r.updateStatus()
	r.answer = nil
	assert.Empty(t, r.updateStatus().Writes)
	assert.True(t, r.published(app)[csr].Revoked)

	r.answer = func(order *tlscerts.Order) {
		order.Deny(tlscerts.Denial{Code: tlscerts.DomainNotAllowed, Message: "no"})
	}
	r.updateStatus()
	assert.Empty(t, r.published(app))
	assert.Contains(t, app.AppData(r.provider)["request_errors"], `"name":"DOMAIN_NOT_ALLOWED"`)

	r.answer = nil
	r.updateStatus()
	assert.False(t, r.published(app)[csr].Revoked)
	assert.NotContains(t, app.AppData(r.provider), "request_errors")
}

func TestProviderLosesNothingToAFailedRead(t *testing.T) {
	t.Parallel()
	for _, unreadable := range []string{"first", "first/0"} {
		t.Run(unreadable, func(t *testing.T) {
			t.Parallel()
			r := newProviderRig(t, 1)
			first, second := r.relate("first", 1), r.relate("second", 1)
			require.NoError(t, first.SetAppData(first.Application, requestsOf(r.csr("app.test"))))
			r.write(first, 0, requestsOf(r.csr("unit.test")))
			before := r.published(first)

			r.write(second, 0, requestsOf(r.csr("b.test")), failingReadsOf(unreadable))
			r.updateStatus(failingReadsOf(unreadable))
			assert.Equal(t, before, r.published(first))
			assert.Len(t, r.published(second), 1)
			assert.Contains(t, r.status(), "waiting: cannot read the data of "+unreadable)
		})
	}
}

func TestProviderKeepsACertificateWhileTheRequirerIsScaledToZero(t *testing.T) {
	t.Parallel()
	r := newProviderRig(t, 1)
	app, csr := r.relate("app", 1), r.csr("a.test")
	r.write(app, 0, requestsOf(csr))
	before := r.published(app)

	require.NoError(t, app.Scale(0))
	_, err := r.controller.RunFor(t.Context(), time.Hour)
	require.NoError(t, err)
	require.NoError(t, app.Scale(1))
	r.settle()
	assert.Equal(t, before, r.published(app))
	r.write(app, 0, requestsOf(csr))
	assert.Equal(t, before, r.published(app))
}

func TestProviderDropsWithdrawnRequests(t *testing.T) {
	t.Parallel()
	r := newProviderRig(t, 1)
	app, kept := r.relate("app", 2), r.csr("a.test")
	r.write(app, 0, requestsOf(kept, r.csr("b.test")))
	r.write(app, 1, requestsOf(r.csr("c.test")))
	r.write(app, 0, requestsOf(kept))
	assert.Len(t, r.published(app), 2)

	require.NoError(t, app.Scale(1))
	r.settle()
	assert.Len(t, r.published(app), 1)

	r.write(app, 0, juju.Databag{"certificate_signing_requests": ""})
	assert.Contains(t, r.published(app), kept, "a deleted key could be a unit that has yet to write its requests")
	r.updateStatus()
	assert.Empty(t, r.published(app))
}

func TestProviderKeepsCertificatesAsItsOwnUnitsComeAndGo(t *testing.T) {
	t.Parallel()
	r := newProviderRig(t, 1)
	app := r.relate("app", 3)
	for unit := range 3 {
		r.write(app, unit, requestsOf(r.csr("a.test")))
	}
	before := r.published(app)
	for _, units := range []int{0, 1} {
		require.NoError(t, r.provider.Scale(units))
		r.settle()
		assert.Equal(t, before, r.published(app), "at %d units", units)
	}
}

func TestProviderKeepsAnotherModelsCertificatesAsItsOwnUnitsComeAndGo(t *testing.T) {
	t.Parallel()
	r := newProviderRig(t, 1)
	url, err := r.provider.Offer("ca", "certificates")
	require.NoError(t, err)
	other, err := r.controller.AddModel("other", jujutest.ModelConfig{})
	require.NoError(t, err)
	app := r.relateFrom(other, url, "app", 3)
	for unit := range 3 {
		r.write(app, unit, requestsOf(r.csr("a.test")))
	}
	before := r.published(app)
	for _, units := range []int{0, 1} {
		require.NoError(t, r.provider.Scale(units))
		r.settle()
		assert.Equal(t, before, r.published(app), "at %d units", units)
	}

	r.write(app, 0, requestsOf())
	r.updateStatus()
	assert.Len(t, r.published(app), 2)
}

func TestProviderRefusesRequestsPastItsLimitButKeepsEarlierOnes(t *testing.T) {
	t.Parallel()
	r := newProviderRig(t, 1)
	app, first := r.relate("app", 1), r.csr("a.test")
	r.write(app, 0, requestsOf(first))
	var flood []string
	for i := range tlscerts.MaxOrders {
		flood = append(flood, fmt.Sprint("request!", i))
	}
	r.write(app, 0, requestsOf(append(flood, first)...))
	assert.Contains(t, r.published(app), first)
	assert.Equal(t, 1, strings.Count(app.AppData(r.provider)["request_errors"], "more than 2000 requests"))
	assert.Contains(t, r.status(), "blocked: app has more than 2000 requests")
}

func TestProviderStaysWithinJujusDatabagSize(t *testing.T) {
	t.Parallel()
	r := newProviderRig(t, 1)
	app := r.relate("app", 1)
	template := pkitest.CATemplate(strings.Repeat("x", 20<<10))
	large := pkitest.Root(t, "root", pkitest.Validity{}).Certify(t, template, pkitest.Key(t).Public(), pkitest.Validity{})
	orders := map[string]*tlscerts.Order{}
	r.answer = func(order *tlscerts.Order) {
		orders[string(order.CSR.Raw)] = order
		order.Grant(large)
	}
	var csrs []string
	for range 320 {
		csrs = append(csrs, r.csr("a.test"))
	}
	r.write(app, 0, requestsOf(csrs...))
	refused := strings.Count(app.AppData(r.provider)["request_errors"], "no room for more certificates")
	assert.Positive(t, refused)
	assert.Len(t, r.published(app), len(csrs)-refused)
	maps.DeleteFunc(orders, func(_ string, order *tlscerts.Order) bool { return order.Denial == nil })
	assert.Equal(t, refused, len(orders), "the charm can tell which had no room")
}

func FuzzProviderRead(f *testing.F) {
	csr := pki.EncodeRequest(pkitest.Request(f, pkitest.Key(f), "a.test"))
	f.Add(requestsOf(csr, "x")["certificate_signing_requests"], "[]")
	f.Add(`[{"certificate_signing_request": 1}]`, `[{"certificate": "x", "chain": null}]`)
	f.Add("null", "{")
	f.Fuzz(func(t *testing.T, requests, published string) {
		r := newProviderRig(t, 1)
		app, good := r.relate("app", 2), r.csr("b.test")
		require.NoError(t, app.SetAppData(r.provider, juju.Databag{"certificates": published, "request_errors": published}))
		r.write(app, 0, juju.Databag{"certificate_signing_requests": requests})
		r.write(app, 1, requestsOf(good))
		require.Contains(t, r.published(app), good)
		require.Empty(t, r.updateStatus().Writes)
	})
}
