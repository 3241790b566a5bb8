package tlscerts_test

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// site is a request for name.example, with name for its ID.
func site(name, provider string) tlscerts.Request {
	r := request(name + ".example")
	r.ID, r.Provider = name, provider
	return r
}

func sites(count int) (requests []tlscerts.Request) {
	for i := range count {
		requests = append(requests, site(fmt.Sprintf("%032d", i), "ca"))
	}
	return requests
}

func asking(requests ...tlscerts.Request) func(*shop) {
	return func(s *shop) { s.requests = requests }
}

func commonNames(requests []*x509.CertificateRequest) (names []string) {
	for _, csr := range requests {
		names = append(names, csr.Subject.CommonName)
	}
	return names
}

func (s *shop) signAll() {
	s.Helper()
	var entries []providertest.Entry
	for _, csr := range s.filed() {
		entries = append(entries, providertest.Answer(csr, s.ca.Sign(s, csr, s.valid(lifetime))))
	}
	s.send(providertest.Bag(entries...))
}

func (s *shop) state(id string) tlscerts.State {
	s.Helper()
	states := s.results[s.app.Leader().Name()].States
	i := slices.IndexFunc(states, func(state tlscerts.State) bool { return state.RequestID == id })
	require.GreaterOrEqual(s, i, 0, "no state for %q", id)
	return states[i]
}

func (s *shop) relateCorporate() *jujutest.Relation {
	s.Helper()
	providertest.Deploy(s, s.model, "corporate")
	relation, err := s.model.Integrate("shop:certificates", "corporate")
	require.NoError(s, err)
	s.settle()
	return relation
}

func (s *shop) reconfigure(requests ...tlscerts.Request) jujutest.Record {
	s.Helper()
	s.requests = requests
	record := s.fire("config-changed")
	s.settle()
	return record
}

func (s *shop) renew(renewal tlscerts.Renewal) {
	s.Helper()
	s.renewal = &renewal
	_, err := s.app.Leader().Fire(s.Context(), jujutest.Action("renew", nil))
	require.NoError(s, err)
}

func TestANamedProviderGetsThatRequestAndNoOther(t *testing.T) {
	t.Parallel()
	s := newShop(t, 2, asking(site("www", ""), site("api", "corporate")))
	s.signAll()
	assert.Equal(t, []string{"www.example"}, commonNames(s.filed()))
	assert.Equal(t, "blocked: no certificate provider; run: juju integrate shop:certificates corporate", s.status())

	corporate := s.relateCorporate()
	assert.Equal(t, []string{"api.example"}, commonNames(providertest.Requests(t, corporate)))
	assert.Equal(t, []string{"www.example"}, commonNames(s.filed()))

	pair := s.state("www").Pair
	require.NoError(t, corporate.Remove())
	s.settle()
	assert.Equal(t, 1, s.keys())
	assert.True(t, pair.Chain.Equal(s.state("www").Pair.Chain))
}

func TestAProviderThatIsNoLongerNamedGetsTheOtherRequests(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1, asking(site("www", ""), site("api", "corporate")))
	corporate := s.relateCorporate()
	before := providertest.Requests(t, corporate)[0]
	s.reconfigure(site("www", ""), site("api", ""))
	assert.Equal(t, []string{"www.example", "api.example"}, commonNames(providertest.Requests(t, corporate)))
	assert.Equal(t, before, providertest.Requests(t, corporate)[1])

	s.reconfigure(site("www", ""), site("api", "corporate"))
	assert.Equal(t, []*x509.CertificateRequest{before}, providertest.Requests(t, corporate))
	assert.Equal(t, 2, s.keys())
}

func TestACertificateStaysUntilTheProviderNamedNextHasSigned(t *testing.T) {
	t.Parallel()
	s := newShop(t, 2, alarmsOnly, asking(site("api", "ca"), site("blog", "")))
	assert.Empty(t, s.reconfigure(site("api", "cA"), site("blog", "")).Writes, "a pending request stays too")
	s.signAll()
	assert.Contains(t, s.status(), "blocked: no certificate provider; run: juju integrate shop:certificates cA")
	s.jump(61 * day)
	assert.Equal(t, []string{"api.example", "api.example"}, commonNames(s.filed()), "it is renewed, and its provider gets no other request")
	s.signAll()
	old := s.state("api").Pair.Chain

	s.reconfigure(site("api", "corporate"))
	corporate := s.relateCorporate()
	assert.True(t, old.Equal(s.state("api").Pair.Chain))
	csr := providertest.Requests(t, corporate)[0]
	next := s.ca.Sign(t, csr, s.valid(lifetime))
	signer, err := s.model.Application("corporate")
	require.NoError(t, err)
	require.NoError(t, corporate.SetAppData(signer, providertest.Bag(providertest.Answer(csr, next))))
	s.settle()
	assert.True(t, next.Equal(s.state("api").Pair.Chain))
	assert.Empty(t, s.filed())
	assert.Equal(t, 1, s.keys())
}

func TestUnlistedRequestsAreKeptAndRenewedWhereTheyAre(t *testing.T) {
	t.Parallel()
	s := newShop(t, 2, alarmsOnly, asking(site("www", ""), site("blog", ""), site("api", "corporate")))
	corporate := s.relateCorporate()
	s.signAll()

	s.keepUnlisted = true
	assert.Empty(t, s.reconfigure(site("www", "")).Writes)
	assert.True(t, s.state("blog").Good)
	s.jump(61 * day)
	assert.Equal(t, []string{"www.example", "www.example", "blog.example", "blog.example"}, commonNames(s.filed()))
	assert.Equal(t, []string{"api.example"}, commonNames(providertest.Requests(t, corporate)))

	require.NoError(t, corporate.Remove())
	s.settle()
	assert.Equal(t, 4, s.keys(), "a relation's end is still terminal")
	s.keepUnlisted = false
	s.reconfigure(site("www", ""))
	assert.Equal(t, 2, s.keys())
}

func TestThePreferredNameCountsForTheNextRequestOnly(t *testing.T) {
	t.Parallel()
	preferring := func(name string) tlscerts.Request {
		r := request("www.example", "admin.example")
		r.PreferredName = name
		return r
	}
	s := newShop(t, 1, asking(preferring("")))
	assert.Empty(t, s.reconfigure(preferring("WWW.example.")).Writes, "a pending request stays")
	s.sign()
	assert.Empty(t, s.reconfigure(preferring("WWW.example.")).Writes)
	s.jump(61 * day)
	assert.Equal(t, []string{"admin.example", "www.example"}, commonNames(s.filed()))
	assert.Empty(t, s.reconfigure(preferring("admin.example")).Writes)
	s.sign()
	assert.Empty(t, s.reconfigure(preferring("other.example")).Writes)

	changed := preferring("www.example")
	changed.Subject.Organization = []string{"Shop"}
	s.reconfigure(changed)
	assert.Equal(t, "CN=www.example,O=Shop", s.newest().Subject.String())
}

func TestEachCertificateCostsASettledHookOneCall(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1, asking(sites(1)...))
	s.signAll()
	one := len(s.fire("update-status").Calls)
	s.reconfigure(sites(61)...)
	s.signAll()
	settled := s.fire("update-status")
	assert.Len(t, settled.Calls, one+60)
	assert.Empty(t, settled.Writes)
}

func TestTheMostCertificatesFitOlderJujusSecretsAndMoreCostNone(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1)
	step := func(requests []tlscerts.Request) { // without the secret hooks that follow
		s.requests = requests
		s.fire("config-changed")
	}
	step(sites(tlscerts.MaxCertificates))
	var entries []providertest.Entry
	for _, csr := range s.filed() {
		entries = append(entries, providertest.Answer(csr, s.ca.Sign(t, csr, s.valid(lifetime))))
	}
	require.NoError(t, s.relation.SetAppData(s.provider, providertest.Bag(entries...)))
	step(s.requests)

	s.controller.Advance(61*day + time.Nanosecond)
	step(sites(tlscerts.MaxCertificates + 1))
	assert.Equal(t, "blocked: 201 certificates on certificates are over the limit of 200; remove a relation", s.status())
	assert.Len(t, s.filed(), 2*tlscerts.MaxCertificates, "each is renewed")
	assert.Equal(t, tlscerts.OverLimit, s.state(s.requests[tlscerts.MaxCertificates].ID).Reason)
}

func TestAnUnreadableKeyHoldsUpNoOtherRequest(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1, asking(site("www", ""), site("api", "")))
	s.signAll()
	www := s.filed()[0]
	label := "--label=" + s.keySecret(www).Label
	s.controller.Advance(61 * day)
	s.fire("update-status", jujutest.OnCall(func(_ int, call juju.Call) error {
		if slices.Contains(call.Args, label) {
			return &juju.ToolError{Tool: call.Tool, Code: 1, Message: "connection is shut down"}
		}
		return nil
	}))
	assert.Equal(t, tlscerts.Unknown, s.state("www").Reason)
	assert.Equal(t, tlscerts.Renewing, s.state("api").Reason)
	assert.Equal(t, []string{"www.example", "api.example", "api.example"}, commonNames(s.filed()))
	assert.Contains(t, s.status(), "waiting: cannot read secret")

	s.jump(time.Minute)
	assert.True(t, s.state("www").Good)
	assert.Equal(t, www, s.filed()[0])
}

func TestARenewalKeepsAPendingRequestUnlessDeniedOrForced(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1, asking(site("www", ""), site("api", "")))
	s.signAll()
	s.jump(time.Minute)
	api := tlscerts.Renewal{IDs: []string{"api"}}
	s.renew(api)
	first := s.state("api")
	require.NotNil(t, first.Pending)
	assert.False(t, first.AlreadyPending)
	assert.Nil(t, s.state("www").Pending)

	s.renew(tlscerts.Renewal{})
	assert.True(t, s.state("api").AlreadyPending)
	assert.NotNil(t, s.state("www").Pending, "it need not wait 30 s for another request's sake")
	s.jump(time.Minute)
	assert.Equal(t, first.Pending, s.state("api").Pending)

	s.send(providertest.Denial(first.Pending, "no"))
	assert.Equal(t, tlscerts.Denied, s.state("api").Reason)
	s.renew(api)
	second := s.state("api").Pending
	assert.NotEqual(t, first.Pending, second)

	s.jump(time.Minute)
	s.renew(tlscerts.Renewal{IDs: api.IDs, Force: true})
	assert.NotEqual(t, second, s.state("api").Pending)
}

func TestAnUnansweredRenewalEscalatesBeforeExpiry(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1, alarmsOnly)
	assert.Equal(t, tlscerts.Unanswered, s.state("").Reason)
	s.sign()
	state := s.state("")
	assert.Equal(t, tlscerts.Valid, state.Reason)
	assert.Equal(t, "2030-03-02T07:12:00Z", state.RenewAt.Format(time.RFC3339))
	assert.Equal(t, "2030-03-12T04:48:00Z", state.OverdueAt.Format(time.RFC3339))

	runUntil := func(at time.Time) tlscerts.Reason {
		_, err := s.controller.RunFor(t.Context(), at.Sub(s.controller.Now()))
		require.NoError(t, err)
		return s.state("").Reason
	}
	assert.Equal(t, tlscerts.Renewing, runUntil(state.OverdueAt.Add(-time.Minute)))
	assert.Equal(t, tlscerts.Overdue, runUntil(state.OverdueAt.Add(2*time.Second)))
	assert.Equal(t, "blocked: renewal is overdue: ca has not signed the request of 2030-03-02T07:12:01Z, "+
		"and the certificate for shop.example expires at 2030-04-01T00:00:00Z; check the provider", s.status())
	assert.True(t, s.state("").Good)

	s.send(juju.Databag{"certificates": "nonsense"})
	assert.Equal(t, tlscerts.Unusable, s.state("").Reason)
	s.sign()
	assert.Equal(t, tlscerts.Valid, s.state("").Reason)
}

func TestAnOversizedSubjectIsRefusedAndCostsNoKey(t *testing.T) {
	t.Parallel()
	sized := func(size int) tlscerts.Request {
		r := request("shop.example")
		r.Subject = pkix.Name{Organization: []string{strings.Repeat("x", size)}}
		return r
	}
	require.NoError(t, sized(14_000).Check())
	require.ErrorIs(t, sized(15_000).Check(), errors.NotValid)

	s := newShop(t, 1, asking(sized(14_000)))
	chain := s.sign()
	assert.Empty(t, s.reconfigure(sized(40_000)).Writes)
	assert.Equal(t, "blocked: cannot request a certificate: the subject and names take 40059 bytes, more than the limit of 14336; shorten them", s.status())
	s.requireServing(chain)
}
