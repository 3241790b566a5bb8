package pki_test

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"net/url"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func aDay() pki.Terms { return pki.Terms{NotBefore: start(), NotAfter: start().Add(day)} }

func newRoot(t *testing.T) pki.Pair {
	t.Helper()
	root, err := pki.NewRoot(pkitest.Key(t), pkix.Name{CommonName: "root"}, start(), start().Add(10*day))
	require.NoError(t, err)
	return root
}

func extension(t *testing.T, arc int, value any) pkix.Extension {
	t.Helper()
	der, err := asn1.Marshal(value)
	require.NoError(t, err)
	return pkix.Extension{Id: asn1.ObjectIdentifier{2, 5, 29, arc}, Value: der}
}

func TestSignCopiesOnlyNamesAndTLSUsages(t *testing.T) {
	t.Parallel()
	dns := asn1.RawValue{Class: asn1.ClassContextSpecific, Tag: 2, Bytes: []byte("a.test")}
	registeredID := asn1.RawValue{Class: asn1.ClassContextSpecific, Tag: 8, Bytes: []byte{42, 3, 4}}
	directory := asn1.RawValue{Class: asn1.ClassContextSpecific, Tag: 4, IsCompound: true, Bytes: []byte{0x30, 0}}
	unknown := extension(t, 99, "anything")
	request := pkitest.RequestFrom(t, pkitest.Key(t), x509.CertificateRequest{
		Subject: pkix.Name{CommonName: "a.test", Organization: []string{"Example"}},
		ExtraExtensions: []pkix.Extension{
			unknown,
			extension(t, 17, []asn1.RawValue{dns, directory, registeredID}),
			extension(t, 19, struct{ CA bool }{true}),
			extension(t, 15, asn1.BitString{Bytes: []byte{0x84}, BitLength: 6}),
			extension(t, 37, []asn1.ObjectIdentifier{{1, 3, 6, 1, 5, 5, 7, 3, 3}, {1, 3, 6, 1, 5, 5, 7, 3, 2}, {1, 2, 3}}),
		},
	})
	asked, err := pki.RequestUsages(request)
	require.NoError(t, err)
	assert.Equal(t, pki.Usages{
		Key:      x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		Extended: []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning, x509.ExtKeyUsageClientAuth},
		Unknown:  []asn1.ObjectIdentifier{{1, 2, 3}},
		CA:       true,
	}, asked)
	assert.True(t, pki.HasOtherNames(request))

	chain, err := newRoot(t).Sign(request, aDay())
	require.NoError(t, err)
	leaf := chain.Leaf()
	assert.False(t, leaf.IsCA)
	assert.Equal(t, request.RawSubject, leaf.RawSubject)
	assert.Equal(t, x509.KeyUsageDigitalSignature, leaf.KeyUsage)
	assert.Equal(t, []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}, leaf.ExtKeyUsage)
	assert.NotContains(t, leaf.Extensions, unknown)
	assert.Contains(t, leaf.Extensions, extension(t, 17, []asn1.RawValue{dns, registeredID}))
}

func TestNoLeafOutlivesItsCA(t *testing.T) {
	t.Parallel()
	chain, err := newRoot(t).Sign(pkitest.Request(t, pkitest.Key(t), "a.test"),
		pki.Terms{NotBefore: start().Add(-day), NotAfter: start().Add(90 * day)})
	require.NoError(t, err)
	assert.Equal(t, start(), chain.Leaf().NotBefore)
	assert.Equal(t, start().Add(10*day), chain.Leaf().NotAfter)
}

func TestSignRefuses(t *testing.T) {
	t.Parallel()
	root, key := newRoot(t), pkitest.Key(t)
	good := pkitest.Request(t, key, "a.test")
	forged := pkitest.Request(t, key, "a.test")
	forged.PublicKey = pkitest.Key(t).Public()
	leaf := pkitest.Root(t, "root", always).Issue(t, always, "a.test")
	named := func(names ...string) *x509.CertificateRequest {
		return pkitest.RequestFrom(t, key, x509.CertificateRequest{DNSNames: names})
	}
	for want, c := range map[string]struct {
		ca      pki.Pair
		request *x509.CertificateRequest
		terms   pki.Terms
	}{
		"signature does not verify":    {root, forged, aDay()},
		"neither a subject nor a name": {root, named(), aDay()},
		"is not a DNS name":            {root, named("a.test\x00.b.test"), aDay()},
		"is not a CA certificate":      {leaf, good, aDay()},
		"not valid in the period":      {root, good, pki.Terms{NotBefore: start().Add(20 * day), NotAfter: start().Add(21 * day)}},
	} {
		_, err := c.ca.Sign(c.request, c.terms)
		require.ErrorIs(t, err, errors.NotValid, want)
		assert.Contains(t, err.Error(), want)
	}

	_, err := root.Sign(named("app/0", "192.0.2.1", "App.test."), aDay())
	require.NoError(t, err, "names that Python charms really ask for")
}

func TestAnIssuedCAIsConfined(t *testing.T) {
	t.Parallel()
	key, terms := pkitest.Key(t), aDay()
	terms.CA, terms.Permitted = true, pki.MustParseNames("example.com *.example.org")
	chain, err := newRoot(t).Sign(pkitest.Request(t, key, "ca.example.com"), terms)
	require.NoError(t, err)
	sub := pki.Pair{Key: key, Chain: chain}

	_, err = sub.Sign(pkitest.Request(t, pkitest.Key(t), "example.com", "a.b.example.com", "a.example.org"), aDay())
	require.NoError(t, err)
	for _, name := range []string{"example.org", "notexample.com", "192.0.2.1", "2001:db8::1"} {
		_, err = sub.Sign(pkitest.Request(t, pkitest.Key(t), name), aDay())
		require.ErrorContains(t, err, "name constraints", name)
	}
	for host, allowed := range map[string]bool{"example.com": true, "a.example.com": true, "a.example.org": true, "example.org": false, "cluster.local": false} {
		identity := x509.CertificateRequest{URIs: []*url.URL{{Scheme: "spiffe", Host: host, Path: "/ns/a/sa/b"}}}
		_, err = sub.Sign(pkitest.RequestFrom(t, pkitest.Key(t), identity), aDay())
		assert.Equal(t, allowed, err == nil, "%s: %v", host, err)
	}
	_, err = sub.Sign(pkitest.Request(t, pkitest.Key(t), "example.com"), terms)
	require.ErrorContains(t, err, "allows no CA below it")
}

// Without both identifiers OpenSSL takes such a leaf for a self-signed one.
func TestALeafWithItsIssuersSubjectIsToldApartByKeyIdentifiers(t *testing.T) {
	t.Parallel()
	root := newRoot(t)
	chain, err := root.Sign(pkitest.Request(t, pkitest.Key(t), "root"), aDay())
	require.NoError(t, err)
	leaf := chain.Leaf()
	require.Equal(t, leaf.RawIssuer, leaf.RawSubject)
	assert.Equal(t, chain.Top().SubjectKeyId, leaf.AuthorityKeyId)
	assert.NotEmpty(t, leaf.SubjectKeyId)
	assert.NotEqual(t, leaf.AuthorityKeyId, leaf.SubjectKeyId)
}

func TestAnIncompletePairSignsNothing(t *testing.T) {
	t.Parallel()
	root := newRoot(t)
	request := pkitest.RequestFrom(t, pkitest.Key(t), x509.CertificateRequest{DNSNames: []string{"a.test"}})
	for name, pair := range map[string]pki.Pair{"zero": {}, "no key": {Chain: root.Chain}, "no chain": {Key: root.Key}} {
		_, err := pair.Sign(request, aDay())
		assert.ErrorIs(t, err, errors.NotValid, name)
	}
}

// An issuer's policy lets a common name with a space pass as a person's name. An
// IPv6 zone may hold a space, so such a name must not become an address.
func TestACommonNameWithAZoneIsNoAddress(t *testing.T) {
	t.Parallel()
	request := pkitest.RequestFrom(t, pkitest.Key(t), x509.CertificateRequest{Subject: pkix.Name{CommonName: "::ffff:192.0.2.1%a b"}})
	chain, err := newRoot(t).Sign(request, aDay())
	require.NoError(t, err)
	assert.Empty(t, chain.Leaf().IPAddresses)
}
