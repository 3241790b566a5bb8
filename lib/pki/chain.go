package pki

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"slices"
	"time"
)

// MaxChainLength is the most certificates a [Chain] may hold.
const MaxChainLength = 10

// Chain is a leaf followed by its issuers in order, as far as they are known.
// It includes the root if that was given.
type Chain []*x509.Certificate

// BuildChain orders the issuers of leaf by their signatures. The pool may be in
// any order, and may hold the leaf, duplicates and unrelated certificates.
// Where cross-signing offers several paths, the longest-lived is chosen, the
// same for any order. A chain that stops short of a root is not an error; an
// issuer that is not a CA is. [Criteria.Assemble] also knows the time and the
// purpose.
func BuildChain(leaf *x509.Certificate, pool []*x509.Certificate) (Chain, error) {
	if leaf == nil {
		return nil, invalidf("there is no certificate to build a chain for")
	}
	found, err := Criteria{}.findPath([]*x509.Certificate{leaf}, pool, nil)
	if err != nil {
		return nil, err
	}
	return found.chain, nil
}

// holdsIdentityOf stops a path at a root, and from circling through CAs that
// signed each other.
func (c Chain) holdsIdentityOf(cert *x509.Certificate) bool {
	return slices.ContainsFunc(c, func(held *x509.Certificate) bool {
		return bytes.Equal(held.RawSubjectPublicKeyInfo, cert.RawSubjectPublicKeyInfo) &&
			(bytes.Equal(held.RawSubject, cert.RawSubject) || sameName(held.Subject.Names, cert.Subject.Names))
	})
}

func compareDER(a, b *x509.Certificate) int { return bytes.Compare(a.Raw, b.Raw) }

// describe names a certificate in a message.
func describe(cert *x509.Certificate) string {
	return quote(cmp.Or(cert.Subject.CommonName, CertificateNames(cert).String(), cert.Subject.String()))
}

// Leaf returns the first certificate, or nil for an empty chain.
func (c Chain) Leaf() *x509.Certificate {
	if len(c) == 0 {
		return nil
	}
	return c[0]
}

// Top returns the last certificate, or nil for an empty chain. It is the root
// only if the root is known, and the leaf if no issuer is.
func (c Chain) Top() *x509.Certificate {
	if len(c) == 0 {
		return nil
	}
	return c[len(c)-1]
}

// Validity returns the period in which every certificate of the chain is valid.
func (c Chain) Validity() (notBefore, notAfter time.Time) {
	for i, cert := range c {
		if i == 0 || cert.NotBefore.After(notBefore) {
			notBefore = cert.NotBefore
		}
		if i == 0 || cert.NotAfter.Before(notAfter) {
			notAfter = cert.NotAfter
		}
	}
	return notBefore, notAfter
}

// PEM writes the chain, leaf first.
func (c Chain) PEM() string { return EncodeCertificates(c...) }

// Equal reports whether both hold the same certificates in the same order.
func (c Chain) Equal(other Chain) bool {
	return slices.EqualFunc(c, other, (*x509.Certificate).Equal)
}
