package pki

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// Terms is what a CA decides about a certificate, whatever was requested.
type Terms struct {
	// The period is cut down to that of the CA's own chain.
	NotBefore, NotAfter time.Time
	// CA makes a CA that can sign leaves but no further CA.
	CA bool
	// Permitted, if not empty, confines such a CA to these domains, the names
	// below them, URIs with such hosts (as SPIFFE identities are), and these
	// addresses.
	Permitted Names
}

// NewRoot makes a self-signed CA for key.
func NewRoot(key crypto.Signer, subject pkix.Name, notBefore, notAfter time.Time) (Pair, error) {
	template := &x509.Certificate{
		Subject:               subject,
		NotBefore:             notBefore,
		NotAfter:              notAfter,
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	root, err := create(template, template, key.Public(), key)
	if err != nil {
		return Pair{}, err
	}
	return Pair{Key: key, Chain: Chain{root}}, nil
}

// CheckCA returns an error, with the reason, unless the pair may sign certificates.
func (p Pair) CheckCA() error {
	if p.Key == nil || len(p.Chain) == 0 {
		return invalidf("the CA has no key or no certificate; supply both")
	}
	return p.Chain.checkCanSign()
}

func (c Chain) checkCanSign() error {
	if leaf := c.Leaf(); !leaf.IsCA || !isCA(leaf) {
		return invalidf("%s is not a CA certificate; supply one with CA:TRUE and the keyCertSign usage", describe(leaf))
	}
	if len(c) >= MaxChainLength {
		return invalidf("the CA's chain leaves no room for a leaf within %d certificates; use a CA nearer its root", MaxChainLength)
	}
	_, err := signingAlgorithm(c.Leaf())
	return err
}

// Sign issues a certificate for request, once it has passed [CheckRequest], and
// returns it with the CA's chain. Only the subject and the DNS, IP, mail, URI
// and registered-ID names are copied. A leaf is good for TLS servers and
// clients, or for the one of them that the request asks for. A server that has a
// host only as its common name gets it as an alternative name too. An error that
// matches errors.NotValid means that this CA cannot grant the request.
func (p Pair) Sign(request *x509.CertificateRequest, terms Terms) (Chain, error) {
	if err := p.CheckCA(); err != nil {
		return nil, err
	}
	if err := CheckRequest(request); err != nil {
		return nil, err
	}
	template, err := templateFor(request)
	if err != nil {
		return nil, err
	}
	if err := p.Chain.addNames(template, request, !terms.CA); err != nil {
		return nil, err
	}
	if template.SignatureAlgorithm, err = signingAlgorithm(p.Chain.Leaf()); err != nil {
		return nil, err
	}
	// crypto/x509 leaves both key identifiers out of a leaf that has its issuer's
	// subject, and OpenSSL then takes that leaf for self-signed.
	keyID := sha256.Sum256(request.RawSubjectPublicKeyInfo)
	template.SubjectKeyId, template.AuthorityKeyId = keyID[:20], p.Chain.Leaf().SubjectKeyId
	if terms.CA {
		if !p.Chain.hasRoomForCA() {
			return nil, invalidf("the CA's path length allows no CA below it; request a leaf")
		}
		makeCA(template, terms.Permitted)
	}
	// The leaf gets the part of its period in which the CA's chain is valid too.
	template.NotBefore, template.NotAfter = terms.NotBefore, terms.NotAfter
	template.NotBefore, template.NotAfter = append(Chain{template}, p.Chain...).Validity()
	if !template.NotAfter.After(template.NotBefore) {
		return nil, invalidf("the CA is not valid in the period asked for; renew the CA")
	}
	leaf, err := create(template, p.Chain.Leaf(), request.PublicKey, p.Key)
	if err != nil {
		return nil, err
	}
	if err := p.Chain.permits(leaf); err != nil {
		return nil, invalidf("%v; ask for other names", err)
	}
	return append(Chain{leaf}, p.Chain...), nil
}

func templateFor(request *x509.CertificateRequest) (*x509.Certificate, error) {
	asked, err := RequestUsages(request)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		RawSubject:            request.RawSubject,
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true,
	}
	if _, isRSA := request.PublicKey.(*rsa.PublicKey); isRSA {
		template.KeyUsage |= x509.KeyUsageKeyEncipherment
	}
	unasked := func(usage x509.ExtKeyUsage) bool { return !slices.Contains(asked.Extended, usage) }
	if narrowed := slices.DeleteFunc(slices.Clone(template.ExtKeyUsage), unasked); len(narrowed) > 0 {
		template.ExtKeyUsage = narrowed
	}
	return template, nil
}

// addNames makes the extension itself, because crypto/x509 has no field for
// registered IDs.
func (c Chain) addNames(template *x509.Certificate, request *x509.CertificateRequest, isLeaf bool) error {
	names, err := altNames(request)
	if err != nil {
		return err
	}
	names = slices.DeleteFunc(names, func(name asn1.RawValue) bool {
		return !isNameOf(name, tagDNS, tagIP, tagEmail, tagURI, tagRegisteredID)
	})
	if isLeaf && allowsServers(template) && RequestNames(request).IsEmpty() && !HasOtherNames(request) {
		names = append(names, c.hostIn(request.Subject.CommonName)...)
	}
	if len(names) == 0 {
		return nil
	}
	value, err := asn1.Marshal(names)
	if err != nil {
		return fmt.Errorf("cannot encode names: %w", err)
	}
	template.ExtraExtensions = []pkix.Extension{{
		Id:       extensionID(extSubjectAltName),
		Critical: len(request.Subject.Names) == 0,
		Value:    value,
	}}
	return nil
}

// hostIn returns a common name as an alternative name, if it is a host.
func (c Chain) hostIn(commonName string) []asn1.RawValue {
	if ip, err := netip.ParseAddr(commonName); err == nil && ip.Zone() == "" {
		return []asn1.RawValue{{Class: asn1.ClassContextSpecific, Tag: tagIP, Bytes: ip.Unmap().AsSlice()}}
	}
	host, err := canonicalDNS(commonName)
	// A single word that the CA may not certify as a host is taken for a user's name.
	if err != nil || !strings.Contains(host, ".") && c.permits(&x509.Certificate{DNSNames: []string{host}}) != nil {
		return nil
	}
	return []asn1.RawValue{{Class: asn1.ClassContextSpecific, Tag: tagDNS, Bytes: []byte(host)}}
}

func makeCA(template *x509.Certificate, permitted Names) {
	template.IsCA, template.MaxPathLenZero = true, true
	template.KeyUsage = x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign | x509.KeyUsageCRLSign
	template.ExtKeyUsage = nil
	if permitted.IsEmpty() {
		return
	}
	// A kind of name with no constraint is unconstrained, so kinds that are not
	// permitted are confined to a domain that cannot exist.
	nowhere := []string{"invalid"}
	template.PermittedDNSDomainsCritical = true
	template.PermittedDNSDomains, template.PermittedEmailAddresses, template.PermittedURIDomains = nowhere, nowhere, nowhere
	if len(permitted.dns) > 0 {
		template.PermittedDNSDomains = permitted.DNS()
		for i, name := range template.PermittedDNSDomains {
			if name[0] == '*' {
				template.PermittedDNSDomains[i] = name[1:]
			}
		}
		// In a URI constraint a domain stands for itself alone, and with a
		// leading dot for the hosts below it.
		template.PermittedURIDomains = slices.Clone(template.PermittedDNSDomains)
		for _, name := range template.PermittedDNSDomains {
			if name[0] != '.' {
				template.PermittedURIDomains = append(template.PermittedURIDomains, "."+name)
			}
		}
	}
	for _, ip := range permitted.ips {
		template.PermittedIPRanges = append(template.PermittedIPRanges,
			&net.IPNet{IP: ip.AsSlice(), Mask: net.CIDRMask(ip.BitLen(), ip.BitLen())})
	}
	if len(permitted.ips) == 0 {
		template.ExcludedIPRanges = []*net.IPNet{
			{IP: make(net.IP, net.IPv4len), Mask: make(net.IPMask, net.IPv4len)},
			{IP: make(net.IP, net.IPv6len), Mask: make(net.IPMask, net.IPv6len)},
		}
	}
}

// hasRoomForCA reports whether the path lengths of a CA's chain allow another
// CA below it.
func (c Chain) hasRoomForCA() bool {
	for below, cert := range c {
		if limitsPath(cert) && cert.MaxPathLen <= below {
			return false
		}
	}
	return len(c)+2 <= MaxChainLength
}

// create leaves the serial number to crypto/x509, which picks a random one.
func create(template, parent *x509.Certificate, public crypto.PublicKey, key crypto.Signer) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, parent, public, key)
	if err != nil {
		return nil, invalidf("cannot sign the certificate: %v", err)
	}
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, invalidf("the certificate would not be readable: %v", err)
	}
	return cert, nil
}
