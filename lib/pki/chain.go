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

// maxChainSteps bounds the signatures checked for one chain.
const maxChainSteps = 200

// Chain is a leaf followed by its issuers in order, as far as they are known.
// It includes the root if that was given.
type Chain []*x509.Certificate

// BuildChain orders the issuers of leaf by their signatures. The pool may be in
// any order, and may hold the leaf, duplicates and unrelated certificates.
// Where cross-signing offers several paths, the longest-lived is chosen, the
// same for any order. A chain that stops short of a root is not an error; an
// issuer that is not a CA is.
func BuildChain(leaf *x509.Certificate, pool []*x509.Certificate) (Chain, error) {
	if leaf == nil {
		return nil, invalidf("there is no certificate to build a chain for")
	}
	search := chainSearch{pool: slices.Clone(pool)}
	slices.SortFunc(search.pool, compareDER)
	search.pool = slices.CompactFunc(search.pool, (*x509.Certificate).Equal)
	search.extend(Chain{leaf})
	switch {
	case search.steps > maxChainSteps:
		return nil, invalidf("too many certificates could be issuers of %s; supply only its own chain", describe(leaf))
	case search.best == nil:
		return nil, search.refusal
	}
	return search.best, nil
}

type chainSearch struct {
	pool    []*x509.Certificate
	steps   int
	best    Chain
	refusal error // why the last dead end was one
}

// extend follows every path upwards from path and keeps the best whole one.
func (s *chainSearch) extend(path Chain) {
	top, whole := path.Top(), true
	for _, parent := range s.pool {
		if !bytes.Equal(parent.RawSubject, top.RawIssuer) || path.holdsIdentityOf(parent) {
			continue
		}
		if s.steps++; s.steps > maxChainSteps {
			return
		}
		if !signed(parent, top) {
			continue
		}
		whole = false
		switch {
		case !isCA(parent):
			s.refusal = invalidf("%s was signed by %s, which is not a CA; have a CA issue it", describe(top), describe(parent))
		case len(path) == MaxChainLength:
			s.refusal = invalidf("the chain is longer than %d certificates; use a CA nearer its root", MaxChainLength)
		default:
			s.extend(append(slices.Clip(path), parent))
		}
	}
	if whole && (s.best == nil || comparePaths(path, s.best) < 0) {
		s.best = path
	}
}

// comparePaths puts the better of two paths from one leaf first.
func comparePaths(a, b Chain) int {
	_, aEnds := a[1:].Validity()
	_, bEnds := b[1:].Validity()
	if order := bEnds.Compare(aEnds); order != 0 {
		return order
	}
	if aRooted := IsSelfSigned(a.Top()); aRooted != IsSelfSigned(b.Top()) {
		if aRooted {
			return -1
		}
		return 1
	}
	return cmp.Compare(len(a), len(b))
}

// holdsIdentityOf stops a path at a root, and from circling through CAs that
// signed each other.
func (c Chain) holdsIdentityOf(cert *x509.Certificate) bool {
	return slices.ContainsFunc(c, func(held *x509.Certificate) bool {
		return bytes.Equal(held.RawSubject, cert.RawSubject) &&
			bytes.Equal(held.RawSubjectPublicKeyInfo, cert.RawSubjectPublicKeyInfo)
	})
}

// IsSelfSigned reports whether cert names itself as its issuer and was signed
// with its own key, as a root is.
func IsSelfSigned(cert *x509.Certificate) bool {
	return bytes.Equal(cert.RawSubject, cert.RawIssuer) && signed(cert, cert)
}

func signed(parent, child *x509.Certificate) bool {
	return parent.CheckSignature(child.SignatureAlgorithm, child.RawTBSCertificate, child.Signature) == nil
}

// isCA accepts version 1 certificates, which have no way to say either.
func isCA(cert *x509.Certificate) bool {
	return (cert.IsCA || cert.Version < 3) && (cert.KeyUsage == 0 || cert.KeyUsage&x509.KeyUsageCertSign != 0)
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
