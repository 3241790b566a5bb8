package pki

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"slices"
	"strings"
)

// The kinds of subject alternative name, by their ASN.1 tag.
const (
	tagEmail        = 1
	tagDNS          = 2
	tagURI          = 6
	tagIP           = 7
	tagRegisteredID = 8
)

// readExtension decodes an extension into value, if the request has it.
func readExtension(request *x509.CertificateRequest, arc int, value any) error {
	id := extensionID(arc)
	i := slices.IndexFunc(request.Extensions, func(e pkix.Extension) bool { return e.Id.Equal(id) })
	if i < 0 {
		return nil
	}
	if _, err := asn1.Unmarshal(request.Extensions[i].Value, value); err != nil {
		return invalidf("the request's extension %s is damaged; make the request again", id)
	}
	return nil
}

// CheckRequest returns an error unless a CA should consider request at all: it
// names something, its DNS names are valid, its key is neither weak nor over
// [MaxRSABits], and it was signed with that key.
func CheckRequest(request *x509.CertificateRequest) error {
	names, err := altNames(request)
	if err != nil {
		return err
	}
	if len(names) == 0 && len(request.Subject.Names) == 0 {
		return invalidf("the request has neither a subject nor a name; add the names to certify")
	}
	if len(names) > MaxNames {
		return invalidf("the request has %d names, more than the limit of %d; use a wildcard", len(names), MaxNames)
	}
	for _, name := range request.DNSNames {
		if err := checkRequestedName(name); err != nil {
			return invalidf("%s is not a DNS name: %v", quote(name), err)
		}
	}
	if err := checkStrength(request.PublicKey); err != nil {
		return err
	}
	switch result := checkSignature(request.PublicKey, request.SignatureAlgorithm, request.Raw); {
	case request.PublicKey == nil:
		return invalidf("the request's key is not plain RSA, ECDSA or Ed25519; make the request for such a key")
	case result == unchecked:
		return invalidf("the request's signature is of a kind that cannot be checked; sign it with SHA-256")
	case result == mismatch:
		return invalidf("the request's signature does not verify; make the request again")
	}
	return nil
}

// checkRequestedName is laxer than [ParseNames]. Charms in wide use ask for
// "app/0" or an IP address as a DNS name, beside the names they need, and no
// client matches those. What is refused could be mistaken for another name.
func checkRequestedName(name string) error {
	lenient := strings.NewReplacer("/", "_", ":", "_").Replace(strings.ToLower(strings.TrimSuffix(name, ".")))
	return checkLabels(lenient)
}

func altNames(request *x509.CertificateRequest) ([]asn1.RawValue, error) {
	var names []asn1.RawValue
	err := readExtension(request, extSubjectAltName, &names)
	return names, err
}

// HasOtherNames reports whether request asks for an identity that
// [RequestNames] leaves out, such as a mail address or a URI. Registered IDs,
// which only mark a role, do not count.
func HasOtherNames(request *x509.CertificateRequest) bool {
	names, err := altNames(request)
	return err != nil || slices.ContainsFunc(names, func(name asn1.RawValue) bool {
		return !isNameOf(name, tagDNS, tagIP, tagRegisteredID)
	})
}

// isNameOf reports whether name is of one of these kinds, in the only encoding
// that crypto/x509 reads. OpenSSL also reads a name that comes in pieces.
func isNameOf(name asn1.RawValue, tags ...int) bool {
	return name.Class == asn1.ClassContextSpecific && !name.IsCompound && slices.Contains(tags, name.Tag)
}

// Usages is what a request's extensions ask the certificate to be good for.
type Usages struct {
	Key x509.KeyUsage
	// Extended is in the request's order. Unknown holds the extended usages
	// that crypto/x509 has no constant for.
	Extended []x509.ExtKeyUsage
	Unknown  []asn1.ObjectIdentifier
	CA       bool
}

// RequestUsages reads the key usage, extended key usage and basic constraints
// of request, which crypto/x509 leaves undecoded.
func RequestUsages(request *x509.CertificateRequest) (Usages, error) {
	var (
		usages      Usages
		bits        asn1.BitString
		purposes    []asn1.ObjectIdentifier
		constraints struct {
			CA      bool `asn1:"optional"`
			PathLen int  `asn1:"optional"`
		}
	)
	if err := readExtension(request, extKeyUsage, &bits); err != nil {
		return Usages{}, err
	}
	if err := readExtension(request, extExtKeyUsage, &purposes); err != nil {
		return Usages{}, err
	}
	if err := readExtension(request, extBasicConstraints, &constraints); err != nil {
		return Usages{}, err
	}
	for bit := range 9 {
		usages.Key |= x509.KeyUsage(bits.At(bit) << bit)
	}
	for _, id := range purposes {
		if usage, ok := extendedUsage(id); ok {
			usages.Extended = append(usages.Extended, usage)
		} else {
			usages.Unknown = append(usages.Unknown, id)
		}
	}
	usages.CA = constraints.CA
	return usages, nil
}

func extendedUsage(id asn1.ObjectIdentifier) (x509.ExtKeyUsage, bool) {
	for usage := x509.ExtKeyUsageAny; usage <= x509.ExtKeyUsageMicrosoftKernelCodeSigning; usage++ {
		if usage.OID().EqualASN1OID(id) {
			return usage, true
		}
	}
	return 0, false
}
