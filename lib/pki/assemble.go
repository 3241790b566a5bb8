package pki

import (
	"cmp"
	"crypto"
	"crypto/x509"
	"fmt"
	"slices"
	"time"
)

// Purpose is what a certificate is going to be used for.
type Purpose int

const (
	// ForAnything refuses only what is no chain at all. What clients would
	// object to is put in the pair's notes.
	ForAnything Purpose = iota
	// ForServer refuses what TLS clients would refuse from a server.
	ForServer
	// ForSigning refuses a CA whose certificates TLS peers would refuse.
	ForSigning
)

// Criteria say how to choose a chain from the certificates that someone gave,
// and when to refuse them.
type Criteria struct {
	Purpose Purpose
	// Now, unless it is zero, prefers the paths that are valid at that time. If
	// none is, the best is still returned: see [Chain.Validity].
	Now time.Time
	// Working is the chain in use, if there is one. While it is valid, a server's
	// chain may not replace it if that would take an issuer away from clients.
	Working Chain
	// TrustStore holds the public roots, and only serves to tell a cross-signed
	// root from an intermediate. If it is nil, the system's are used.
	TrustStore *x509.CertPool
}

// maxOtherRoots is the most roots that are passed on beside the chain's own. More
// are taken for a system's whole trust store, and not for the CA's successors.
const maxOtherRoots = 4

// Assemble finds the certificate of key among certs, and its issuers among
// certs and authorities, which may be in any order. The authorities are what
// clients are meant to trust, so the chain must lead to one of them or to a
// root. Whatever is left out is named in the pair's notes. The pair's Key is
// for the caller to set.
func (c Criteria) Assemble(key crypto.PublicKey, certs, authorities []*x509.Certificate) (Pair, error) {
	leaves := certificatesOf(key, certs)
	if len(leaves) == 0 {
		return Pair{}, invalidf("the certificate is for another key; have the request signed again")
	}
	all := slices.Concat(certs, authorities)
	found, err := c.findPath(leaves, all, authorities)
	if err != nil {
		return Pair{}, err
	}
	pair := Pair{Chain: found.chain}
	unused := slices.DeleteFunc(distinct(all), func(cert *x509.Certificate) bool {
		return slices.ContainsFunc(found.chain, cert.Equal) || cert.Equal(found.cut)
	})
	if err := cmp.Or(c.checkComplete(found, unused, len(authorities) > 0), c.checkUse(found)); err != nil {
		return Pair{}, err
	}
	pair.OtherRoots = c.otherRoots(found.chain, authorities)
	unused = slices.DeleteFunc(unused, func(cert *x509.Certificate) bool { return slices.ContainsFunc(pair.OtherRoots, cert.Equal) })
	pair.Notes = c.notes(found, unused)
	return pair, nil
}

func certificatesOf(key crypto.PublicKey, certs []*x509.Certificate) []*x509.Certificate {
	return slices.DeleteFunc(slices.Clone(certs), func(cert *x509.Certificate) bool { return !SameKey(key, publicKey(cert)) })
}

// checkComplete refuses a chain that is known to lack an issuer. One that only
// stops short of its root is the usual form.
func (c Criteria) checkComplete(found path, unused []*x509.Certificate, hasAuthorities bool) error {
	if found.rooted {
		return nil
	}
	top := found.chain.Top()
	aloneBesideOthers := len(found.chain) == 1 && slices.ContainsFunc(unused, isIntermediate)
	switch {
	case hasAuthorities && !found.anchored:
		return invalidf("the chain does not lead from the certificate to its CA: %s; add it to the chain", missingIssuer(top, unused))
	case c.Purpose == ForServer && (aloneBesideOthers || c.wouldLoseIssuer(found.chain)):
		return invalidf("clients could not verify %s: %s; add it to the chain", describe(found.chain.Leaf()), missingIssuer(top, unused))
	}
	return nil
}

func isIntermediate(cert *x509.Certificate) bool { return cert.IsCA && !looksSelfSigned(cert) }

// wouldLoseIssuer reports whether a chain that has no root would break clients
// that the working chain satisfies. A leaf alone does, unless the working chain's
// root signed it. A longer chain does if the working one shows that the issuer
// at which it stops is an intermediate.
func (c Criteria) wouldLoseIssuer(chain Chain) bool {
	if len(c.Working) < 2 || !validAt(c.Working, c.Now) {
		return false
	}
	top := chain.Top()
	if len(chain) == 1 {
		root := c.Working.Top()
		return !looksSelfSigned(root) || issued(root, top) == mismatch
	}
	return slices.ContainsFunc(c.Working, func(issuer *x509.Certificate) bool {
		return namesAsIssuer(top, issuer) && isIntermediate(issuer) && !chain.holdsIdentityOf(issuer) && !c.isCrossSignedRoot(issuer, top)
	})
}

func missingIssuer(top *x509.Certificate, unused []*x509.Certificate) string {
	text := fmt.Sprintf("the certificate of %s is missing", quote(cmp.Or(top.Issuer.CommonName, top.Issuer.String())))
	if slices.ContainsFunc(unused, func(cert *x509.Certificate) bool { return namesAsIssuer(top, cert) }) {
		text += " (the one of that name that was given did not sign it)"
	}
	return text
}

func (c Criteria) checkUse(found path) error {
	leaf := found.chain.Leaf()
	switch {
	case c.Purpose == ForServer:
		return cmp.Or(checkLoadable(leaf), found.flaw)
	case c.Purpose == ForSigning:
		return cmp.Or(found.chain.checkCanSign(), found.flaw)
	case leaf.PublicKey == nil && !leaf.IsCA:
		return checkLoadable(leaf) // its key would be written as one of another kind
	}
	return nil
}

// otherRoots returns the roots among authorities that clients should trust
// beside the chain's. One that programs in Go cannot parse would spoil the rest.
func (c Criteria) otherRoots(chain Chain, authorities []*x509.Certificate) []*x509.Certificate {
	var roots []*x509.Certificate
	for _, cert := range distinct(authorities) {
		if !isCA(cert) || !looksSelfSigned(cert) || slices.ContainsFunc(chain, cert.Equal) || !cert.NotAfter.After(c.Now) {
			continue
		}
		if _, err := x509.ParseCertificate(cert.Raw); err == nil {
			roots = append(roots, cert)
		}
	}
	if len(roots) > maxOtherRoots {
		return nil
	}
	return roots
}

func (c Criteria) notes(found path, unused []*x509.Certificate) []string {
	var notes []string
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	leaf := found.chain.Leaf()

	if found.flaw != nil {
		note("%v", found.flaw)
	}
	switch {
	case found.cut != nil:
		note("left out the cross-signed %s, which %s, so clients must trust that root itself", describe(found.cut), c.whyUnused(found.cut, "clients refuse"))
	case !found.rooted && (len(found.chain) == 1 || len(unused) > 0):
		note("%s, so clients must already have it", missingIssuer(found.chain.Top(), unused))
	}
	if len(unused) == 1 {
		note("left out %s, which %s", describe(unused[0]), c.whyUnused(unused[0], "is not in the chain"))
	} else if len(unused) > 1 {
		note("left out %s and %d more, which are not in the chain", describe(unused[0]), len(unused)-1)
	}
	if found.unchecked != nil {
		note("the signature on %s is of a kind that was not checked, and that some clients refuse", describe(found.unchecked))
	}
	if weakness := found.chain.weakness(); weakness != "" {
		note("%s", weakness)
	}
	if c.Purpose != ForAnything && slices.ContainsFunc(found.chain, func(cert *x509.Certificate) bool { return cert.PublicKeyAlgorithm == x509.Ed25519 }) {
		note("browsers refuse Ed25519 certificates")
	}
	if c.Purpose == ForServer {
		notes = append(notes, found.chain.handshakeFaults()...)
	}
	if c.Purpose == ForServer && KeyTypeOf(leaf.PublicKey) == "ecdsa-p521" {
		note("some browsers refuse P-521 certificates")
	}
	if i := slices.IndexFunc(found.chain, func(cert *x509.Certificate) bool { return !allowsServers(cert) }); c.Purpose == ForSigning && i >= 0 {
		note("the extended key usage of %s is %s, so its certificates are no good for servers", describe(found.chain[i]), extendedUsages(found.chain[i]))
	}
	return notes
}

func (c Criteria) whyUnused(cert *x509.Certificate, otherwise string) string {
	switch {
	case validAt(Chain{cert}, c.Now):
		return otherwise
	case cert.NotAfter.After(c.Now):
		return "is not valid until " + cert.NotBefore.UTC().Format(time.RFC3339)
	}
	return "expired at " + cert.NotAfter.UTC().Format(time.RFC3339)
}
