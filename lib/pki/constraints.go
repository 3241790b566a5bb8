package pki

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"
)

// permits returns an error if the name constraints of a CA in c forbid leaf.
func (c Chain) permits(leaf *x509.Certificate) error {
	for _, ca := range c {
		constraints := extensionOf(ca, extensionID(extNameConstraints))
		if constraints == nil {
			continue
		}
		if !permitsSubject(constraints, leaf.Subject) {
			return fmt.Errorf("the name constraints of %s forbid the subject %s", describe(ca), quote(leaf.Subject.String()))
		}
		if err := checkAltNames(ca, leaf); err != nil {
			return fmt.Errorf("the name constraints of %s forbid a name (%.200s)", describe(ca), err.Error())
		}
	}
	return nil
}

// checkAltNames has crypto/x509 match the names. It does that only as part of
// verifying a whole chain, which it may be unable to do, so it is given copies
// with the same names and constraints and a signature that it knows.
func checkAltNames(ca, leaf *x509.Certificate) error {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	root := x509.Certificate{
		Raw: []byte("root"), PublicKeyAlgorithm: x509.Ed25519, PublicKey: key.Public(), IsCA: true, BasicConstraintsValid: true, MaxPathLen: -1,
		NotAfter: ca.NotAfter, Extensions: ca.Extensions,
		PermittedDNSDomains: ca.PermittedDNSDomains, ExcludedDNSDomains: ca.ExcludedDNSDomains,
		PermittedIPRanges: ca.PermittedIPRanges, ExcludedIPRanges: ca.ExcludedIPRanges,
		PermittedEmailAddresses: ca.PermittedEmailAddresses, ExcludedEmailAddresses: ca.ExcludedEmailAddresses,
		PermittedURIDomains: ca.PermittedURIDomains, ExcludedURIDomains: ca.ExcludedURIDomains,
	}
	named := x509.Certificate{
		Raw: []byte("leaf"), RawSubject: []byte("leaf"), SignatureAlgorithm: x509.PureEd25519, Signature: ed25519.Sign(key, nil),
		NotAfter: ca.NotAfter, Extensions: []pkix.Extension{{Id: extensionID(extSubjectAltName)}},
		DNSNames: leaf.DNSNames, IPAddresses: leaf.IPAddresses, EmailAddresses: leaf.EmailAddresses, URIs: leaf.URIs,
	}
	roots := x509.NewCertPool()
	roots.AddCert(&root)
	_, err := named.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: ca.NotAfter})
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Detail != "" {
		return errors.New(invalid.Detail)
	}
	return err
}

// permitsSubject applies constraints on directory names, which Windows CAs set
// and crypto/x509 does not read.
func permitsSubject(constraints []byte, subject pkix.Name) bool {
	const idPermitted, idDirectoryName = 0xa0, 0xa4
	for _, subtrees := range fieldsOf(constraints) {
		var within []bool
		for _, subtree := range elements(subtrees.body) {
			if base := elements(subtree.body); len(base) > 0 && base[0].id == idDirectoryName {
				within = append(within, startsWith(subject, base[0].body))
			}
		}
		if len(within) > 0 && len(subject.Names) > 0 && slices.Contains(within, true) != (subtrees.id == idPermitted) {
			return false
		}
	}
	return true
}

func startsWith(subject pkix.Name, prefixDER []byte) bool {
	var components pkix.RDNSequence
	_, err := asn1.Unmarshal(prefixDER, &components)
	prefix := slices.Concat(components...)
	return err == nil && len(prefix) <= len(subject.Names) && sameName(prefix, subject.Names[:len(prefix)])
}
