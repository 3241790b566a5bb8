// Package roots keeps the CA certificates that clients should trust. A root is
// published before anything is issued under it, and stays until the last such
// certificate has expired.
package roots

import (
	"crypto/x509"
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// maxRoots bounds the set. Beyond it the oldest go, even if they are still needed.
const maxRoots = 50

// Certificate is a certificate that JSON holds as PEM.
type Certificate struct{ *x509.Certificate }

// MarshalText returns the PEM.
func (c Certificate) MarshalText() ([]byte, error) {
	return []byte(pki.EncodeCertificates(c.Certificate)), nil
}

// UnmarshalText reads the first certificate in the PEM.
func (c *Certificate) UnmarshalText(text []byte) error {
	certs, err := pki.ParseCertificates(string(text))
	if err == nil {
		c.Certificate = certs[0]
	}
	return err
}

// A Root is one certificate on send-ca-cert.
type Root struct {
	Certificate Certificate `json:"certificate"`
	// From is when certificates under it may first be published.
	From time.Time `json:"from"`
	// Until is when the last certificate issued under it expires.
	Until time.Time `json:"until,omitzero"`
	// Issuing marks the root that was used last.
	Issuing bool `json:"issuing,omitempty"`
}

// A Set lists roots, oldest first.
type Set []Root

// Find returns the entry for cert, or nil.
func (s Set) Find(cert *x509.Certificate) *Root {
	for i := range s {
		if s[i].Certificate.Equal(cert) {
			return &s[i]
		}
	}
	return nil
}

// Announce adds cert unless it is there, and returns its entry.
func (s *Set) Announce(cert *x509.Certificate, from time.Time) *Root {
	if s.Find(cert) == nil {
		*s = append(*s, Root{Certificate: Certificate{cert}, From: from.UTC()})
	}
	return s.Find(cert)
}

// MarkIssuing records that cert is the root in use.
func (s Set) MarkIssuing(cert *x509.Certificate) {
	for i := range s {
		s[i].Issuing = s[i].Certificate.Equal(cert)
	}
}

// Issuing returns the root in use, or else the oldest. The set must not be empty.
func (s Set) Issuing() *x509.Certificate {
	return s[max(0, slices.IndexFunc(s, func(r Root) bool { return r.Issuing }))].Certificate.Certificate
}

// Cover keeps the root of chain for as long as the chain can be in use.
func (s Set) Cover(chain pki.Chain) {
	r := s.Find(chain.Top())
	if _, notAfter := chain.Validity(); r != nil && notAfter.After(r.Until) {
		r.Until = notAfter
	}
}

// AnyValid reports whether a client could be relying on one of the roots.
func (s Set) AnyValid(now time.Time) bool {
	return slices.ContainsFunc(s, func(r Root) bool { return now.Before(r.Certificate.NotAfter) })
}

// Prune drops the roots that no certificate needs any more, except those that
// are to sign, and returns when the next one is due to go.
func (s *Set) Prune(now time.Time, signing ...*x509.Certificate) (next time.Time) {
	var kept Set
	excess := len(*s) - maxRoots
	for _, r := range *s {
		switch {
		case slices.ContainsFunc(signing, r.Certificate.Equal):
		case !now.Before(r.Until) || excess > 0:
			excess--
			continue
		case next.IsZero() || r.Until.Before(next):
			next = r.Until
		}
		kept = append(kept, r)
	}
	*s = kept
	return next
}

// Certificates returns every root's certificate.
func (s Set) Certificates() []*x509.Certificate {
	certs := make([]*x509.Certificate, len(s))
	for i, r := range s {
		certs[i] = r.Certificate.Certificate
	}
	return certs
}
