package tlscerts_test

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

func TestEveryUnitGetsTheApplicationsPair(t *testing.T) {
	t.Parallel()
	s := newShop(t, 3)
	assert.Equal(t, "waiting: waiting for ca to sign the request for shop.example", s.status())
	for _, unit := range s.app.Units() {
		assert.Equal(t, unit == s.app.Leader(), len(providertest.RequestsIn(t, s.relation.UnitData(unit))) == 1, "only the leader files")
	}

	chain := s.sign()
	assert.Equal(t, "active: certificate for shop.example from ca, valid until 2030-04-01T00:00:00Z", s.status())
	for _, unit := range s.app.Units() {
		state, _ := s.results[unit.Name()].Best("")
		assert.True(t, chain.Equal(state.Pair.Chain))
		assert.Len(t, providertest.RequestsIn(t, s.relation.UnitData(unit)), 1, "followers repeat an answered request")
	}
	assert.Len(t, s.filed(), 1)
}

func TestUnitScopeGivesEachUnitItsOwnKey(t *testing.T) {
	t.Parallel()
	s := newShop(t, 2, func(s *shop) { s.scope = juju.UnitOwned })
	require.Len(t, s.filed(), 2)
	var entries []providertest.Entry
	for _, csr := range s.filed() {
		entries = append(entries, providertest.Answer(csr, s.ca.Sign(t, csr, s.valid(lifetime))))
	}
	s.send(providertest.Bag(entries...))
	for i, unit := range s.app.Units() {
		state, _ := s.results[unit.Name()].Best("")
		assert.True(t, pki.SameKey(state.Pair.Key.Public(), s.filed()[i].PublicKey))
	}
	require.NoError(t, s.relation.Remove())
	s.settle()
	assert.Empty(t, s.model.Secrets())
}

func TestRequestsAreIndependent(t *testing.T) {
	t.Parallel()
	signer := tlscerts.Request{ID: "signer", Subject: pkix.Name{CommonName: "Shop CA"}, CA: true, KeyType: pki.ECDSAP256}
	s := newShop(t, 1, func(s *shop) { s.requests = append(s.requests, signer) })
	require.Len(t, s.filed(), 2)
	assert.Contains(t, s.relation.UnitData(s.app.Leader())["certificate_signing_requests"], `"ca":true`)
	first := s.filed()[0]
	chain := s.ca.Sign(t, first, s.valid(lifetime))
	s.send(providertest.Bag(providertest.Answer(first, chain)))
	s.requireServing(chain)
	assert.Equal(t, "waiting: waiting for ca to sign the request for Shop CA", s.status())

	s.requests = s.requests[:1]
	s.fire("config-changed")
	assert.Equal(t, []*x509.CertificateRequest{first}, s.filed())
	assert.Equal(t, 1, s.keys())
}

func TestTheCommonNameAlwaysFits(t *testing.T) {
	t.Parallel()
	host := func(length int) string {
		return strings.Repeat("a", 40) + "." + strings.Repeat("b", length-45) + ".com"
	}
	for name, test := range map[string]struct {
		names []string
		want  string
	}{
		"64 characters fit":           {[]string{host(64)}, host(64)},
		"65 do not":                   {[]string{host(65)}, "shop"},
		"nor does a load balancer's":  {[]string{host(75)}, "shop"},
		"a shorter name is preferred": {[]string{host(75), "z.example"}, "z.example"},
		"an address will do":          {[]string{"192.0.2.10"}, "192.0.2.10"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShop(t, 1, func(s *shop) { s.requests[0] = request(test.names...) })
			assert.Equal(t, test.want, s.newest().Subject.CommonName)
			assert.Equal(t, test.names, pki.RequestNames(s.newest()).Strings())
		})
	}
}

func TestTheLargestRequestFitsOlderJujusSecrets(t *testing.T) {
	t.Parallel()
	var names []string
	for i := range pki.MaxNames {
		names = append(names, fmt.Sprintf("%050d.%s.example", i, strings.Repeat("x", 20)))
	}
	s := newShop(t, 1, func(s *shop) { s.requests[0] = request(names...) })
	for i := range pki.MaxChainLength - 2 {
		s.ca = s.ca.Intermediate(t, fmt.Sprint("level ", i), s.valid(lifetime))
	}
	chain := s.sign()
	s.fire("update-status")
	s.requireServing(chain)
	assert.Contains(t, s.status(), "and 97 more")
}

func TestChangedNamesAreRequestedAtOnceAndChangedBackCostNothing(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1)
	old := s.sign()
	s.requests[0] = request("new.example")
	s.fire("config-changed")
	assert.Len(t, s.filed(), 2, "the old request stays until its successor is answered")
	assert.Contains(t, s.status(), "(request for new.example pending)")
	s.requireServing(old)

	s.requests[0] = request("SHOP.example.")
	s.fire("config-changed")
	s.settle()
	assert.Len(t, s.filed(), 1)
	assert.Equal(t, 1, s.keys())
	s.requireServing(old)
}

func TestAnEmptyRequestKeepsAndRenewsTheLast(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1)
	s.sign()
	first := s.newest()
	s.requests[0] = tlscerts.Request{}
	assert.Empty(t, s.fire("config-changed").Writes)
	s.jump(61 * day)
	assert.NotEqual(t, first.PublicKey, s.newest().PublicKey)
	assert.Equal(t, first.RawSubject, s.newest().RawSubject)
	assert.Equal(t, first.DNSNames, s.newest().DNSNames)
}

func TestASettledHookIsSevenCallsAndNoWrite(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1)
	s.sign()
	assert.Len(t, s.fire("update-status").Calls, 7)
	for _, hook := range []string{"update-status", "start", "config-changed", "upgrade-charm", "leader-elected"} {
		assert.Empty(t, s.fire(hook).Writes, hook)
	}
}

func TestNoFailedReadLosesOrReplacesAKey(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1)
	chain := s.sign()
	for _, hook := range []string{"update-status", "leader-elected"} {
		for i, call := range s.fire(hook).Calls {
			if call.Tool == "status-set" {
				continue
			}
			s.fire(hook, jujutest.FailCallAt(i+1, "connection is shut down"))
			assert.Contains(t, s.status(), "waiting: cannot read", call.Tool)
			s.jump(time.Minute) // the alarm alone must bring it back
			assert.Contains(t, s.status(), "active", call.Tool)
			assert.Equal(t, 1, s.keys())
			s.requireServing(chain)
		}
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	t.Parallel()
	for want, requests := range map[string][]tlscerts.Request{
		`request ID "a b"`:           {{ID: "a b"}},
		`second request with ID "a"`: {{ID: "a"}, {ID: "a"}},
		"RenewAt 1":                  {{RenewAt: 1}},
		"common name of over 64":     {{Subject: pkix.Name{CommonName: strings.Repeat("x", 65)}}},
	} {
		s := &shop{requests: requests}
		_, err := shopCharm(t, s.reconcile).Run(t.Context(), jujutest.State{}, jujutest.Hook("start"))
		assert.ErrorContains(t, err, want)
	}
}
