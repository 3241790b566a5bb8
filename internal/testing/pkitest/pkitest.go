// Package pkitest makes CAs, requests and certificates for tests. Keys are
// ECDSA P-256, which are quick to generate. It signs with crypto/x509 directly
// and checks nothing, so it can also make what a real CA would refuse to.
package pkitest

import (
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// T is the part of *testing.T and *rapid.T that the helpers need.
type T interface {
	require.TestingT
	Helper()
}

// Validity is the period of a certificate. The zero value is 2020 to 2120.
type Validity struct{ NotBefore, NotAfter time.Time }

// From returns the validity that starts at start and lasts d.
func From(start time.Time, d time.Duration) Validity { return Validity{start, start.Add(d)} }

// CA is a root or an intermediate.
type CA struct{ pki.Pair }

// Key makes a private key.
func Key(t T) crypto.Signer {
	t.Helper()
	key, err := pki.ECDSAP256.Generate()
	require.NoError(t, err)
	return key
}

// KeyPEM encodes a private key.
func KeyPEM(t T, key crypto.Signer) string {
	t.Helper()
	text, err := pki.EncodeKey(key)
	require.NoError(t, err)
	return text
}

// Root makes a self-signed CA.
func Root(t T, name string, v Validity) CA {
	t.Helper()
	key := Key(t)
	return CA{pki.Pair{Key: key, Chain: CA{pki.Pair{Key: key}}.Certify(t, CATemplate(name), key.Public(), v)}}
}

// Intermediate makes a CA below ca.
func (ca CA) Intermediate(t T, name string, v Validity) CA {
	t.Helper()
	key := Key(t)
	return CA{pki.Pair{Key: key, Chain: ca.Certify(t, CATemplate(name), key.Public(), v)}}
}

// Issue makes a new key and a server certificate for names.
func (ca CA) Issue(t T, v Validity, names ...string) pki.Pair {
	t.Helper()
	key := Key(t)
	return pki.Pair{Key: key, Chain: ca.Sign(t, Request(t, key, names...), v)}
}

// Sign makes a server certificate with the subject, key and names of request.
func (ca CA) Sign(t T, request *x509.CertificateRequest, v Validity) pki.Chain {
	t.Helper()
	return ca.Certify(t, x509.Certificate{
		RawSubject:            request.RawSubject,
		DNSNames:              request.DNSNames,
		IPAddresses:           request.IPAddresses,
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true,
	}, request.PublicKey, v)
}

// Certify signs any template for key, and returns it with ca's chain after it.
// A CA with no chain makes a self-signed certificate.
func (ca CA) Certify(t T, template x509.Certificate, key crypto.PublicKey, v Validity) pki.Chain {
	t.Helper()
	if v == (Validity{}) {
		v = Validity{time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2120, 1, 1, 0, 0, 0, 0, time.UTC)}
	}
	template.NotBefore, template.NotAfter = v.NotBefore, v.NotAfter
	parent := ca.Chain.Leaf()
	if parent == nil {
		parent = &template
	}
	der, err := x509.CreateCertificate(rand.Reader, &template, parent, key, ca.Key)
	require.NoError(t, err)
	cert, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return append(pki.Chain{cert}, ca.Chain...)
}

// Pool holds the top of ca's chain, for a client to trust.
func (ca CA) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(ca.Chain.Top())
	return pool
}

// CATemplate is the template of a CA called name, for [CA.Certify].
func CATemplate(name string) x509.Certificate {
	return x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
}

// Request makes a signing request for names. The first is its common name.
func Request(t T, key crypto.Signer, names ...string) *x509.CertificateRequest {
	t.Helper()
	set, err := pki.ParseNames(names...)
	require.NoError(t, err)
	template := x509.CertificateRequest{DNSNames: set.DNS(), IPAddresses: set.IPs()}
	if len(names) > 0 {
		template.Subject.CommonName = names[0]
	}
	return RequestFrom(t, key, template)
}

// RequestFrom makes a signing request from any template.
func RequestFrom(t T, key crypto.Signer, template x509.CertificateRequest) *x509.CertificateRequest {
	t.Helper()
	der, err := x509.CreateCertificateRequest(rand.Reader, &template, key)
	require.NoError(t, err)
	request, err := x509.ParseCertificateRequest(der)
	require.NoError(t, err)
	return request
}
