package tlscerts

import (
	"crypto/x509"
	"fmt"
	"slices"

	"github.com/gateway-tls/gateway-tls/internal/validity"
	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

const (
	// maxChainBytes keeps a credential within one secret of older Juju.
	maxChainBytes = 24 << 10
	// maxOffered bounds the certificates in one entry, duplicates included.
	maxOffered = 3 * pki.MaxChainLength
)

// verify checks an entry against the request that it answers. It returns the
// chain, or at least the leaf, whenever the certificate is for our key.
func verify(entry wireCertificate, c *credential, criteria pki.Criteria) (pki.Pair, *fault) {
	offered, err := pki.ParseCertificates(entry.Certificate)
	if err != nil {
		return pki.Pair{}, unusableFault("its certificate is not valid PEM: %v", err)
	}
	i := slices.IndexFunc(offered, func(cert *x509.Certificate) bool { return pki.SameKey(cert.PublicKey, c.csr.PublicKey) })
	if i < 0 {
		return pki.Pair{}, unusableFault("the certificate is for another key")
	}
	pair, problem := rebuild(offered, entry, c, criteria)
	if problem != nil {
		return pki.Pair{Chain: pki.Chain{offered[i]}}, problem
	}

	leaf := pair.Chain.Leaf()
	notBefore, notAfter := pair.Chain.Validity()
	missing := pki.CertificateNames(leaf).Uncovered(pki.RequestNames(c.csr))
	switch {
	case !missing.IsEmpty():
		problem = unusableFault("the certificate does not cover %s", words.Names(missing))
	case c.ca && !leaf.IsCA:
		problem = unusableFault("the certificate is not a CA's, as was asked")
	case !c.ca && leaf.IsCA:
		problem = unusableFault("the certificate is a CA's, which was not asked for")
	case !notAfter.After(criteria.Now):
		problem = expiredFault(notAfter)
	case notBefore.After(criteria.Now.Add(validity.ClockSkew)):
		problem = earlyFault(notBefore)
	}
	return pair, problem
}

// rebuild orders an entry's certificates by their signatures. Providers differ
// in their order, and in whether the leaf and the root are among them.
func rebuild(offered []*x509.Certificate, entry wireCertificate, c *credential, criteria pki.Criteria) (pki.Pair, *fault) {
	tooLong := unusableFault("the chain is over the limit of %d certificates or %d KiB", pki.MaxChainLength, maxChainBytes>>10)
	if len(entry.Chain) > maxOffered {
		return pki.Pair{}, tooLong
	}
	var unreadable error
	read := func(field, text string) []*x509.Certificate {
		certs, err := pki.ParseCertificates(text)
		if err != nil && wirePEM(text) != "" {
			unreadable = fmt.Errorf("its %s is not valid PEM: %w", field, err)
		}
		return certs
	}
	authorities := read("CA", entry.CA)
	for _, text := range entry.Chain {
		offered = append(offered, read("chain", text)...)
	}
	if len(offered)+len(authorities) > maxOffered {
		return pki.Pair{}, tooLong
	}

	pair, err := criteria.Assemble(c.csr.PublicKey, slices.Concat(offered, authorities), authorities)
	switch {
	case unreadable != nil && (err != nil || len(authorities) == 0 && !pki.IsSelfSigned(pair.Chain.Top())):
		return pki.Pair{}, unusableFault("%v", unreadable) // it may be the issuer that is missing
	case err != nil:
		return pki.Pair{}, unusableFault("%v", err)
	case len(pair.Chain.PEM())+len(pki.EncodeCertificates(pair.OtherRoots...)) > maxChainBytes:
		return pki.Pair{}, tooLong
	case unreadable != nil:
		pair.Notes = append(pair.Notes, "left out a part of the answer that is not valid PEM")
	}
	return pair, nil
}
