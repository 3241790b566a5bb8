package pki

import (
	"bytes"
	"cmp"
	"crypto/rsa"
	"crypto/x509"
	"encoding/asn1"
	"fmt"
	"slices"
	"strings"
)

// defect says why the chain is no chain at all, whatever it is for.
func (c Chain) defect() error {
	for i, cert := range c {
		if err := checkSize(publicKey(cert)); err != nil {
			return fmt.Errorf("%s: %w", describe(cert), err)
		}
		if i > 0 && !isCA(cert) {
			return invalidf("%s was signed by %s, which is not a CA; have a CA issue it", describe(c[i-1]), describe(cert))
		}
	}
	return nil
}

// isCA accepts version 1 certificates, which have no way to say either, and old
// roots that say so only by their key usage.
func isCA(cert *x509.Certificate) bool {
	maySign := cert.KeyUsage&x509.KeyUsageCertSign != 0
	return (cert.IsCA || cert.Version < 3) && (cert.KeyUsage == 0 || maySign) || !cert.BasicConstraintsValid && maySign && looksSelfSigned(cert)
}

// flaw says why clients would refuse the chain for a purpose at any time. It
// makes the checks of `openssl verify`, apart from those of revocation and policy.
func (c Chain) flaw(purpose Purpose) error {
	for i, cert := range c {
		if err := cmp.Or(checkCritical(cert), purpose.checkExtendedUsage(cert)); err != nil {
			return err
		}
		if i > 0 {
			if err := c.checkIssuer(i, purpose); err != nil {
				return err
			}
		}
	}
	if purpose == ForServer {
		if err := checkServerUsage(c.Leaf()); err != nil {
			return err
		}
	}
	if err := c[1:].permits(c.Leaf()); err != nil {
		return invalidf("%v; have a CA that may certify that name issue it", err)
	}
	return nil
}

// checkIssuer checks the certificate at i as the issuer of those before it.
func (c Chain) checkIssuer(i int, purpose Purpose) error {
	parent, child := c[i], c[i-1]
	// A path length counts the CAs below, so it counts the leaf only if that is to sign.
	first := 1
	if purpose == ForSigning {
		first = 0
	}
	// A CA's certificate for its own next key does not count.
	below := slices.DeleteFunc(slices.Clone(c[first:i]), func(cert *x509.Certificate) bool { return namesAsIssuer(cert, cert) })
	switch {
	case !parent.IsCA && !looksSelfSigned(parent):
		return invalidf("%s is an intermediate without CA:TRUE, which clients refuse; have it issued again as a CA", describe(parent))
	case limitsPath(parent) && len(below) > parent.MaxPathLen:
		return invalidf("the path length of %s is %d, which does not allow the CA %s below it; use a CA nearer the root",
			describe(parent), parent.MaxPathLen, describe(below[0]))
	case keyIDsDiffer(parent, child) || namesOtherSerial(child, parent):
		return invalidf("%s names another certificate of %s as its issuer, so clients will not link them; supply the one that it was issued under",
			describe(child), describe(parent))
	}
	return nil
}

func limitsPath(cert *x509.Certificate) bool { return cert.MaxPathLen > 0 || cert.MaxPathLenZero }

// namesOtherSerial reports whether child's authority key identifier pins it to
// another certificate of parent's key.
func namesOtherSerial(child, parent *x509.Certificate) bool {
	const idSerial = 0x82
	serial, _ := asn1.Marshal(parent.SerialNumber)
	return slices.ContainsFunc(fieldsOf(extensionOf(child, extensionID(extAuthorityKeyID))), func(field element) bool {
		return field.id == idSerial && !bytes.Equal(wrap(idInteger, field.body), serial)
	})
}

func checkCritical(cert *x509.Certificate) error {
	understood := []int{extKeyUsage, extSubjectAltName, extBasicConstraints, extNameConstraints, extCRLDistributionPoints,
		extPolicies, extPolicyMappings, extPolicyConstraints, extExtKeyUsage, extInhibitAnyPolicy}
	for _, extension := range cert.Extensions {
		is := func(arc int) bool { return extension.Id.Equal(extensionID(arc)) }
		if extension.Critical && !slices.ContainsFunc(understood, is) && !extension.Id.Equal(netscapeTypeID()) {
			return invalidf("%s has the critical extension %.80s, which clients refuse; have it issued again without that", describe(cert), extension.Id)
		}
	}
	return nil
}

// checkExtendedUsage applies to issuers too: clients confine a CA to its own usages.
func (p Purpose) checkExtendedUsage(cert *x509.Certificate) error {
	if p == ForAnything || allowsServers(cert) || p == ForSigning && slices.Contains(cert.ExtKeyUsage, x509.ExtKeyUsageClientAuth) {
		return nil
	}
	return invalidf("the extended key usage of %s is %s, so clients refuse it for a server; have it issued again with serverAuth",
		describe(cert), extendedUsages(cert))
}

func allowsServers(cert *x509.Certificate) bool {
	return len(cert.ExtKeyUsage)+len(cert.UnknownExtKeyUsage) == 0 || slices.ContainsFunc(cert.ExtKeyUsage, func(usage x509.ExtKeyUsage) bool {
		return usage == x509.ExtKeyUsageServerAuth ||
			usage == x509.ExtKeyUsageMicrosoftServerGatedCrypto || usage == x509.ExtKeyUsageNetscapeServerGatedCrypto
	})
}

func extendedUsages(cert *x509.Certificate) string {
	var names []string
	for _, usage := range cert.ExtKeyUsage {
		names = append(names, usage.String())
	}
	for _, id := range cert.UnknownExtKeyUsage {
		names = append(names, id.String())
	}
	return fmt.Sprintf("only %.100s", strings.Join(names, ", "))
}

func checkServerUsage(leaf *x509.Certificate) error {
	const forHandshakes = x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment | x509.KeyUsageKeyAgreement
	if leaf.KeyUsage != 0 && leaf.KeyUsage&forHandshakes == 0 {
		return invalidf("the key usage of %s lacks digitalSignature, so clients refuse it for a server; supply a server certificate", describe(leaf))
	}
	const serverBit = 1
	var kinds asn1.BitString
	if _, err := asn1.Unmarshal(extensionOf(leaf, netscapeTypeID()), &kinds); err == nil && kinds.At(serverBit) == 0 {
		return invalidf("the nsCertType of %s lacks server, so clients refuse it for one; have it issued again without nsCertType", describe(leaf))
	}
	return nil
}

// checkLoadable refuses a leaf that a server written in Go could not load, as
// Traefik and istiod are. They do not parse its issuers.
func checkLoadable(leaf *x509.Certificate) error {
	if _, isPSS := pssKeyOf(leaf); isPSS {
		return invalidf("%s has an RSA-PSS key, which gateways cannot serve; have it issued for a plain RSA or ECDSA key", describe(leaf))
	}
	if _, err := x509.ParseCertificate(leaf.Raw); err != nil {
		return invalidf("gateways cannot load %s (%.100s); have it issued again", describe(leaf), strings.TrimPrefix(err.Error(), "x509: "))
	}
	return nil
}

// weakness names a signature or an issuer's key that `openssl verify` accepts,
// but that current TLS clients refuse. It is empty if there is none.
func (c Chain) weakness() string {
	outdated := []x509.SignatureAlgorithm{x509.MD5WithRSA, x509.SHA1WithRSA, x509.DSAWithSHA1, x509.ECDSAWithSHA1}
	for _, cert := range c {
		if slices.Contains(outdated, cert.SignatureAlgorithm) && !looksSelfSigned(cert) {
			return fmt.Sprintf("%s is signed with %s, which most clients refuse", describe(cert), cert.SignatureAlgorithm)
		}
		if key, ok := publicKey(cert).(*rsa.PublicKey); ok && key.N.BitLen() < minRSABits {
			return fmt.Sprintf("%s has an %s key, which most clients refuse", describe(cert), KeyTypeOf(key))
		}
	}
	return ""
}

// handshakeFaults names what `openssl verify` accepts from a server, but that
// ends a handshake with some clients. A root need not be sent.
func (c Chain) handshakeFaults() (faults []string) {
	if leaf := c.Leaf(); leaf.KeyUsage != 0 && leaf.KeyUsage&x509.KeyUsageDigitalSignature == 0 {
		faults = append(faults, fmt.Sprintf("the key usage of %s lacks digitalSignature, which some clients refuse", describe(leaf)))
	}
	for _, cert := range c[1:] {
		if _, err := x509.ParseCertificate(cert.Raw); err != nil && !looksSelfSigned(cert) {
			faults = append(faults, fmt.Sprintf("clients written in Go refuse %s (%.100s)", describe(cert), strings.TrimPrefix(err.Error(), "x509: ")))
		}
	}
	return faults
}
