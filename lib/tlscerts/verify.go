package tlscerts

import (
	"crypto/x509"
	"slices"
	"time"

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
func verify(entry wireCertificate, c *credential, now time.Time) (pki.Chain, *fault) {
	offered, err := pki.ParseCertificates(entry.Certificate)
	if err != nil {
		return nil, unusableFault("its certificate is not valid PEM")
	}
	i := slices.IndexFunc(offered, func(cert *x509.Certificate) bool { return pki.SameKey(cert.PublicKey, c.csr.PublicKey) })
	if i < 0 {
		return nil, unusableFault("the certificate is for another key")
	}
	leaf := offered[i]
	chain, problem := rebuild(leaf, offered, entry)
	if problem != nil {
		return pki.Chain{leaf}, problem
	}

	notBefore, notAfter := chain.Validity()
	missing := pki.CertificateNames(leaf).Uncovered(pki.RequestNames(c.csr))
	switch {
	case !missing.IsEmpty():
		problem = unusableFault("the certificate does not cover %s", words.Names(missing))
	case c.ca && !leaf.IsCA:
		problem = unusableFault("the certificate is not a CA's, as was asked")
	case !c.ca && leaf.IsCA:
		problem = unusableFault("the certificate is a CA's, which was not asked for")
	case !notAfter.After(now):
		problem = expiredFault(notAfter)
	case notBefore.After(now.Add(validity.ClockSkew)):
		problem = earlyFault(notBefore)
	}
	return chain, problem
}

// rebuild orders an entry's certificates by their signatures. Providers differ
// in their order, and in whether the leaf and the root are among them.
func rebuild(leaf *x509.Certificate, offered []*x509.Certificate, entry wireCertificate) (pki.Chain, *fault) {
	tooLong := unusableFault("the chain is over the limit of %d certificates or %d KiB", pki.MaxChainLength, maxChainBytes>>10)
	if len(entry.Chain) > maxOffered {
		return nil, tooLong
	}
	// What does not parse is passed over here, and missed below if it mattered.
	authorities, _ := pki.ParseCertificates(entry.CA)
	offered = slices.Concat(offered, authorities)
	for _, text := range entry.Chain {
		certs, _ := pki.ParseCertificates(text)
		offered = append(offered, certs...)
	}
	if len(offered) > maxOffered {
		return nil, tooLong
	}

	chain, err := pki.BuildChain(leaf, offered)
	if err != nil {
		return nil, unusableFault("%v", err)
	}
	if len(chain.PEM()) > maxChainBytes {
		return nil, tooLong
	}
	// By key, since a cross-signed CA has several certificates.
	reachesCA := slices.ContainsFunc(authorities, func(ca *x509.Certificate) bool {
		return slices.ContainsFunc(chain, func(cert *x509.Certificate) bool { return pki.SameKey(cert.PublicKey, ca.PublicKey) })
	})
	if !reachesCA && wirePEM(entry.CA) != "" {
		return nil, unusableFault("the chain does not lead from the certificate to its CA")
	}
	return chain, nil
}
