package pki

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"slices"
	"strings"
)

// The fields of a certificate's body, after its version.
const (
	fieldSerial = iota
	fieldAlgorithm
	fieldIssuer
	fieldValidity
	fieldSubject
	fieldKey
	fieldCount
)

// maxExtensions bounds the work of reading an unusual certificate.
const maxExtensions = 64

// parseCertificate also reads what crypto/x509 refuses and other clients take:
// a negative serial number, a key on another curve, a name or extension that
// bends the rules. It parses a copy without those parts, then puts their
// bytes back. The result is false if der is no certificate at all.
func parseCertificate(der []byte) (*x509.Certificate, bool) {
	if cert, err := x509.ParseCertificate(der); err == nil {
		return cert, true
	}
	var signed signedData
	if rest, err := asn1.Unmarshal(der, &signed); err != nil || len(rest) > 0 {
		return nil, false
	}
	fields, version := elements(signed.Body.Bytes), 1
	if len(fields) > 0 && fields[0].id == idExplicit0 {
		fields, version = fields[1:], 3
	}
	if len(fields) < fieldCount || fields[fieldSerial].id != idInteger {
		return nil, false
	}
	var extensions []pkix.Extension
	if last := fields[len(fields)-1]; last.id == idExplicit3 {
		if _, err := asn1.Unmarshal(last.body, &extensions); err != nil || len(extensions) > maxExtensions {
			return nil, false
		}
	}

	readable := blankStandIn()
	for i, field := range fields[:fieldCount] {
		taken := readable.take(i, field.raw)
		if !taken && (i == fieldIssuer || i == fieldSubject) {
			readable.take(i, nameInUTF8(field))
		}
	}
	for _, extension := range extensions {
		readable.takeExtension(extension)
	}
	cert, err := readable.parse()
	if err != nil {
		return nil, false
	}
	cert.Raw, cert.RawTBSCertificate, cert.Signature = der, signed.Body.FullBytes, signed.Signature.RightAlign()
	cert.RawIssuer, cert.RawSubject, cert.RawSubjectPublicKeyInfo = fields[fieldIssuer].raw, fields[fieldSubject].raw, fields[fieldKey].raw
	cert.Version, cert.Extensions = version, extensions
	_, _ = asn1.Unmarshal(fields[fieldSerial].raw, &cert.SerialNumber) // a padded one keeps the stand-in's
	return cert, true
}

// A standIn is a certificate that crypto/x509 can parse. It starts blank, and
// takes each part of the real one with which it still parses.
type standIn struct {
	fields     [fieldCount][]byte
	extensions [][]byte
}

// blankStandIn expired long ago, and has a key and signature of no known kind.
func blankStandIn() standIn {
	unknown := wrap(idSequence, wrap(asn1.TagOID, []byte{0}))
	longAgo := wrap(asn1.TagUTCTime, []byte("700101000000Z"))
	return standIn{fields: [fieldCount][]byte{
		fieldSerial:    wrap(idInteger, []byte{0}),
		fieldAlgorithm: unknown,
		fieldIssuer:    wrap(idSequence),
		fieldValidity:  wrap(idSequence, longAgo, longAgo),
		fieldSubject:   wrap(idSequence),
		fieldKey:       wrap(idSequence, unknown, wrap(asn1.TagBitString, []byte{0})),
	}}
}

func (s standIn) parse() (*x509.Certificate, error) {
	version3 := wrap(idExplicit0, wrap(idInteger, []byte{2}))
	body := wrap(idSequence, version3, slices.Concat(s.fields[:]...), wrap(idExplicit3, wrap(idSequence, s.extensions...)))
	return x509.ParseCertificate(wrap(idSequence, body, s.fields[fieldAlgorithm], wrap(asn1.TagBitString, []byte{0})))
}

func (s *standIn) take(field int, der []byte) bool {
	next := *s
	next.fields[field] = der
	return s.become(next)
}

func (s *standIn) takeExtension(extension pkix.Extension) {
	extension.Critical = false
	der, _ := asn1.Marshal(extension) // it was unmarshalled
	s.become(standIn{s.fields, append(slices.Clip(s.extensions), der)})
}

func (s *standIn) become(next standIn) bool {
	if _, err := next.parse(); err != nil {
		return false
	}
	*s = next
	return true
}

// nameInUTF8 writes a distinguished name again with every value as UTF-8. That
// is exact for ASCII, whatever string type held it.
func nameInUTF8(name element) []byte {
	var components [][]byte
	for _, component := range elements(name.body) {
		for _, attribute := range elements(component.body) {
			if pair := elements(attribute.body); len(pair) == 2 {
				text := strings.ToValidUTF8(strings.ReplaceAll(string(pair[1].body), "\x00", ""), "?")
				components = append(components, wrap(component.id, wrap(idSequence, pair[0].raw, wrap(asn1.TagUTF8String, []byte(text)))))
			}
		}
	}
	return wrap(idSequence, components...)
}
