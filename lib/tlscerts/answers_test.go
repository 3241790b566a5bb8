package tlscerts_test

import (
	"crypto/x509"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/internal/testing/wiretest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

func TestAnyOrderOfChainGivesLeafThenIssuers(t *testing.T) {
	t.Parallel()
	for name, order := range map[string][]int{
		"leaf first": {0, 1, 2, 3}, "root first": {3, 2, 1, 0}, "shuffled": {2, 0, 3, 1},
		"duplicated": {0, 1, 1, 2, 0, 3, 3}, "leafless": {1, 2, 3}, "rootless": {0, 1, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShop(t, 1)
			chain := s.ca.Intermediate(t, "one", pkitest.Validity{}).Intermediate(t, "two", pkitest.Validity{}).Sign(t, s.newest(), s.valid(lifetime))
			entry := providertest.Answer(s.newest(), chain)
			entry.CSR, entry.Chain = strings.ReplaceAll(entry.CSR, "\n", "\r\n")+"\n", nil
			for _, i := range order {
				entry.Chain = append(entry.Chain, providertest.PEM(chain[i])...)
			}
			s.send(providertest.Bag(entry))
			s.requireServing(chain)
		})
	}
}

func TestAWrongAnswerIsNamedAndReplacesNothing(t *testing.T) {
	t.Parallel()
	changed := func(change func(*shop, *providertest.Entry)) func(*shop) juju.Databag {
		return func(s *shop) juju.Databag {
			entry := providertest.Answer(s.newest(), s.ca.Intermediate(s, "middle", pkitest.Validity{}).Sign(s, s.newest(), s.valid(lifetime)))
			change(s, &entry)
			return providertest.Bag(entry)
		}
	}
	certified := func(template x509.Certificate, delay time.Duration) func(*shop) juju.Databag {
		return changed(func(s *shop, e *providertest.Entry) {
			*e = providertest.Answer(s.newest(), s.ca.Certify(s, template, s.newest().PublicKey, pkitest.From(s.controller.Now().Add(delay), 900*day)))
		})
	}
	raw := func(key, value string) func(*shop) juju.Databag {
		return func(*shop) juju.Databag { return juju.Databag{key: value} }
	}
	names := []string{"*.new.example"}
	authority := pkitest.CATemplate("ca")
	authority.DNSNames = names

	for want, bag := range map[string]func(*shop) juju.Databag{
		"is for another key":                  changed(func(_ *shop, e *providertest.Entry) { e.Certificate = e.CA }),
		"is not valid PEM":                    changed(func(_ *shop, e *providertest.Entry) { e.Certificate = "soon" }),
		"does not lead from the certificate":  changed(func(_ *shop, e *providertest.Entry) { e.Chain = nil }),
		"over the limit of 10 certificates":   changed(func(_ *shop, e *providertest.Entry) { e.Chain = slices.Repeat(e.Chain, 20) }),
		"does not cover *.new.example":        certified(x509.Certificate{DNSNames: []string{"a.new.example"}}, 0),
		"is a CA's, which was not asked for":  certified(authority, 0),
		"is not valid until 2030-01-31":       certified(x509.Certificate{DNSNames: names}, 30*day),
		"certificates is not a JSON list":     raw("certificates", "{"),
		"2 of its entries cannot be read":     raw("certificates", `[7, {"chain": "x"}]`),
		"does not sign wildcards":             raw("capabilities", `{"supports_wildcard_dns": false}`),
		"(it allows example.com)":             raw("capabilities", `{"allowed_domains": ["example.com"]}`),
		"ca denied the request: not today [1": func(s *shop) juju.Databag { return providertest.Denial(s.newest(), "not\ntoday\x1b[1m") },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			s := newShop(t, 1)
			old := s.sign()
			s.requests[0] = request(names...)
			s.fire("config-changed")
			pending := s.newest()
			s.send(bag(s))
			s.jump(2 * day)
			assert.True(t, strings.HasPrefix(s.status(), "blocked: ca "), s.status())
			assert.Contains(t, s.status(), want)
			s.requireServing(old)
			assert.Equal(t, pending, s.newest(), "the request stays filed, for the provider to correct")

			s.requireServing(s.sign())
			assert.Contains(t, s.status(), "active")
		})
	}
}

func TestABadEntrySpoilsNoGoodOne(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1)
	chain := s.ca.Sign(t, s.newest(), s.valid(lifetime))
	good := providertest.Answer(s.newest(), chain)
	bad, huge := good, good
	bad.Certificate, huge.Certificate = "garbage", strings.Repeat("x", 1<<20)
	list := providertest.Bag(bad, huge, good, bad)["certificates"]
	s.send(juju.Databag{"certificates": `[null, 7, {"ca": {}},` + list[1:], "request_errors": "!", "capabilities": "[]"})
	s.requireServing(chain)
	assert.Contains(t, s.status(), "active")
}

func TestSlightClockSkewIsAllowedAndMoreIsWaitedOut(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1, alarmsOnly)
	chain := s.ca.Sign(t, s.newest(), pkitest.From(s.controller.Now().Add(time.Hour), lifetime))
	s.send(providertest.Bag(providertest.Answer(s.newest(), chain)))
	assert.Nil(t, s.best().Pair.Key)
	s.jump(56 * time.Minute)
	s.requireServing(chain)
}

func TestTheLegacyProtocolIsNamed(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1)
	require.NoError(t, s.relation.SetUnitData(s.provider.Leader(), wiretest.Load(t, "tls/provider-v0-legacy").Databag))
	s.settle()
	assert.Contains(t, s.status(), "blocked: ca speaks the legacy tls-certificates protocol (v0")
}

func TestWhatWeFilePassesTheOldestSchema(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1)
	bag := s.relation.UnitData(s.app.Leader())
	require.NoError(t, wiretest.Validate(t, "tls_certificates-lib3-requirer", bag))
	assert.Contains(t, bag["certificate_signing_requests"], `REQUEST-----","ca":false}`, "stripped PEM, and a boolean")

	s.requests = nil
	s.fire("config-changed")
	bag = s.relation.UnitData(s.app.Leader())
	assert.Equal(t, "[]", bag["certificate_signing_requests"])
	require.NoError(t, wiretest.Validate(t, "tls_certificates-lib3-requirer", bag))
}
