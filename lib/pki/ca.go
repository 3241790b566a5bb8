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
	"slices"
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
	if leaf := p.Chain.Leaf(); !leaf.IsCA || !isCA(leaf) {
		return invalidf("%s is not a CA certificate; supply one with CA:TRUE and the keyCertSign usage", describe(leaf))
	}
	if len(p.Chain) >= MaxChainLength {
		return invalidf("the CA's chain leaves no room for a leaf within %d certificates; use a CA nearer its root", MaxChainLength)
	}
	return nil
}

// Sign issues a certificate for request, once it has passed [CheckRequest], and
// returns it with the CA's chain. Only the subject and the DNS, IP, mail, URI
// and registered-ID names are copied. A leaf is good for TLS servers and
// clients, or for the one of them that the request asks for. An error that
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
	// crypto/x509 leaves both out of a leaf with its issuer's subject, which
	// OpenSSL then takes for self-signed.
	keyID := sha256.Sum256(request.RawSubjectPublicKeyInfo)
	template.SubjectKeyId, template.AuthorityKeyId = keyID[:20], p.Chain.Leaf().SubjectKeyId
	if terms.CA {
		if !p.Chain.hasRoomForCA() {
			return nil, invalidf("the CA's path length allows no CA below it; request a leaf")
		}
		makeCA(template, terms.Permitted)
	}
	template.NotBefore, template.NotAfter = append(Chain{{NotBefore: terms.NotBefore, NotAfter: terms.NotAfter}}, p.Chain...).Validity()
	if !template.NotAfter.After(template.NotBefore) {
		return nil, invalidf("the CA is not valid in the period asked for; renew the CA")
	}
	leaf, err := create(template, p.Chain.Leaf(), request.PublicKey, p.Key)
	if err != nil {
		return nil, err
	}
	chain := append(Chain{leaf}, p.Chain...)
	if err := chain.checkConstraints(); err != nil {
		return nil, err
	}
	return chain, nil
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

	// crypto/x509 has no field for registered IDs, so the extension is made here.
	names, err := altNames(request)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name asn1.RawValue) bool {
		return !isNameOf(name, tagDNS, tagIP, tagEmail, tagURI, tagRegisteredID)
	})
	if len(names) > 0 {
		value, err := asn1.Marshal(names)
		if err != nil {
			return nil, fmt.Errorf("cannot encode names: %w", err)
		}
		template.ExtraExtensions = []pkix.Extension{{
			Id:       extensionID(extSubjectAltName),
			Critical: len(request.Subject.Names) == 0,
			Value:    value,
		}}
	}
	return template, nil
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
		if limited := cert.MaxPathLen > 0 || cert.MaxPathLenZero; limited && cert.MaxPathLen <= below {
			return false
		}
	}
	return len(c)+2 <= MaxChainLength
}

// checkConstraints refuses a leaf that clients would, because of an issuer's
// name constraints.
func (c Chain) checkConstraints() error {
	constrained := func(cert *x509.Certificate) bool {
		return slices.ContainsFunc(cert.Extensions, func(e pkix.Extension) bool { return e.Id.Equal(extensionID(extNameConstraints)) })
	}
	if !slices.ContainsFunc(c[1:], constrained) {
		return nil
	}
	options := x509.VerifyOptions{
		Roots:         x509.NewCertPool(),
		Intermediates: x509.NewCertPool(),
		CurrentTime:   c.Leaf().NotBefore,
		KeyUsages:     []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
	}
	options.Roots.AddCert(c.Top())
	for _, cert := range c[1:] {
		options.Intermediates.AddCert(cert)
	}
	if _, err := c.Leaf().Verify(options); err != nil {
		return invalidf("the CA's name constraints forbid the request (%v); ask for other names", err)
	}
	return nil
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
