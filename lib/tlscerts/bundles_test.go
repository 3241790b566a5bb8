package tlscerts_test

import (
	"crypto/x509"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

func TestAnswersAsRealCAsMakeThem(t *testing.T) {
	t.Parallel()
	for i, named := range pkitest.Bundles(t, x509.Certificate{}, pkitest.Key(t).Public(), time.Now()) {
		t.Run(named.Name, func(t *testing.T) {
			t.Parallel()
			s := newShop(t, 1, func(s *shop) {
				s.ca, s.purpose = s.ca.Intermediate(t, "issuing", pkitest.Validity{}), pki.ForServer
			})
			working := s.sign()
			s.jump(70 * day)
			pending := s.newest()
			b := pkitest.Bundles(t, x509.Certificate{DNSNames: pending.DNSNames}, pending.PublicKey, s.controller.Now())[i]
			s.send(providertest.Bag(providertest.Entry{CSR: pki.EncodeRequest(pending), Certificate: b.Crt, CA: b.CA}))
			s.jump(day)
			assert.Contains(t, s.status(), b.Says)
			assert.Equal(t, pending, s.newest(), "the provider is not asked again")
			if b.Chain == nil {
				assert.Equal(t, tlscerts.Unusable, s.best().Reason)
				s.requireServing(working)
				return
			}
			assert.Equal(t, tlscerts.Valid, s.best().Reason)
			s.requireServing(b.Chain)
			assert.Equal(t, pki.EncodeCertificates(b.Trusted...), pki.EncodeCertificates(s.best().Pair.Authorities()...))
			assert.Empty(t, s.fire("update-status").Writes)
		})
	}
}

func TestAClientsCertificateIsTakenUnlessAServersIsWanted(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1)
	template := x509.Certificate{DNSNames: s.newest().DNSNames, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	chain := s.ca.Certify(t, template, s.newest().PublicKey, s.valid(lifetime))
	s.send(providertest.Bag(providertest.Answer(s.newest(), chain)))
	s.requireServing(chain)
	assert.Contains(t, s.status(), "active")
}

func TestASuccessorRootIsKeptWithTheCertificate(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1)
	chain := s.sign()
	successor := pkitest.Root(t, "successor", pkitest.Validity{}).Chain[0]
	entry := providertest.Answer(s.newest(), chain)
	entry.CA = pki.EncodeCertificates(chain.Top(), successor)
	s.send(providertest.Bag(entry))
	assert.Equal(t, entry.CA, pki.EncodeCertificates(s.best().Pair.Authorities()...))

	s.send(providertest.Bag())
	assert.Equal(t, entry.CA, pki.EncodeCertificates(s.best().Pair.Authorities()...), "while the provider is silent")
	s.send(providertest.Bag(providertest.Answer(s.newest(), chain)))
	assert.Empty(t, s.best().Pair.OtherRoots)
}

func TestAnUnreadablePartIsNamed(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1)
	chain := s.ca.Intermediate(t, "issuing", pkitest.Validity{}).Sign(t, s.newest(), s.valid(lifetime))
	entry := providertest.Answer(s.newest(), chain)
	whole := entry.Chain
	entry.Chain = []string{whole[1][:100]}
	s.send(providertest.Bag(entry))
	assert.Contains(t, s.status(), "blocked: ca gave an unusable answer: its chain is not valid PEM: a certificate is cut off")

	entry.Chain = append(entry.Chain, whole...)
	s.send(providertest.Bag(entry))
	s.requireServing(chain)
	assert.Regexp(t, "^active: .*left out a part of the answer", s.status())
}

func TestAnAnswerWhoseUpperIntermediateIsMissingOrExpiredReplacesNothing(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1, func(s *shop) { s.purpose = pki.ForServer })
	root := s.ca
	policy := root.Intermediate(t, "policy", pkitest.Validity{})
	s.ca = policy.Intermediate(t, "issuing", pkitest.Validity{})
	working := s.sign()
	s.jump(61 * day)

	next := s.ca.Sign(t, s.newest(), s.valid(lifetime))
	lapsed := root.Certify(t, pkitest.CATemplate("policy"), policy.Key.Public(), pkitest.From(s.controller.Now().Add(-9*day), day))[0]
	for want, chain := range map[string]pki.Chain{
		`the certificate of "policy" is missing; add it to the chain`: next[:2],
		"gave a certificate that expired at 2030-02-23":               {next[0], next[1], lapsed},
	} {
		s.send(providertest.Bag(providertest.Entry{CSR: pki.EncodeRequest(s.newest()), Certificate: chain.PEM()}))
		assert.Regexp(t, "^blocked: .*"+want, s.status())
		s.requireServing(working)
	}
}
