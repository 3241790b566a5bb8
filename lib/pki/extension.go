package pki

import (
	"crypto/x509"
	"encoding/asn1"
)

// The last arcs of the certificate extensions under 2.5.29.
const (
	extKeyUsage              = 15
	extSubjectAltName        = 17
	extBasicConstraints      = 19
	extNameConstraints       = 30
	extCRLDistributionPoints = 31
	extPolicies              = 32
	extPolicyMappings        = 33
	extAuthorityKeyID        = 35
	extPolicyConstraints     = 36
	extExtKeyUsage           = 37
	extInhibitAnyPolicy      = 54
)

func extensionID(arc int) asn1.ObjectIdentifier { return asn1.ObjectIdentifier{2, 5, 29, arc} }

// extensionOf returns the value of an extension, or nil.
func extensionOf(cert *x509.Certificate, id asn1.ObjectIdentifier) []byte {
	for _, extension := range cert.Extensions {
		if extension.Id.Equal(id) {
			return extension.Value
		}
	}
	return nil
}

func netscapeTypeID() asn1.ObjectIdentifier {
	return asn1.ObjectIdentifier{2, 16, 840, 1, 113730, 1, 1}
}
