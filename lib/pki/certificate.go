package pki

import (
	"crypto/x509"
	"strings"
)

// ParseCertificates reads every certificate in text, in the order written.
// They may be PEM, DER or in a PKCS #7 bundle. Other blocks and text around them
// are ignored. Text with no certificate, or with a damaged one, is an error.
//
// It also reads certificates that crypto/x509 refuses and OpenSSL accepts, such
// as a root with a negative serial number. A field that Go cannot represent is
// then zero.
func ParseCertificates(text string) ([]*x509.Certificate, error) {
	found, err := scan(text)
	if err != nil {
		return nil, err
	}
	return found.certificates()
}

func (bs blocks) certificates() ([]*x509.Certificate, error) {
	var certs []*x509.Certificate
	for _, b := range bs {
		if b.kind != kindCertificate {
			continue
		}
		if b.err != nil {
			return nil, b.err
		}
		// OpenSSL's TRUSTED CERTIFICATE has settings after the certificate.
		first, _ := readElement(b.der, 0)
		cert, ok := parseCertificate(first.raw)
		if !ok {
			return nil, invalidf("certificate %d is damaged; copy it again", len(certs)+1)
		}
		certs = append(certs, cert)
	}
	if len(certs) == 0 {
		return nil, bs.missing(kindCertificate)
	}
	return certs, nil
}

// EncodeCertificates writes certs as PEM, each block ending in a newline.
func EncodeCertificates(certs ...*x509.Certificate) string {
	var text strings.Builder
	for _, cert := range certs {
		text.WriteString(encodeBlock("CERTIFICATE", cert.Raw))
	}
	return text.String()
}

// ParseRequest reads the one certificate signing request in text. It does not
// verify the request's signature.
func ParseRequest(text string) (*x509.CertificateRequest, error) {
	found, err := scan(text)
	if err != nil {
		return nil, err
	}
	var request *x509.CertificateRequest
	for _, b := range found {
		switch {
		case b.kind != kindRequest:
			continue
		case b.err != nil:
			return nil, b.err
		case request != nil:
			return nil, invalidf("found more than one certificate signing request; supply each by itself")
		}
		if request, err = x509.ParseCertificateRequest(b.der); err != nil {
			return nil, unreadableRequest(b.der, err)
		}
	}
	if request == nil {
		return nil, found.missing(kindRequest)
	}
	return request, nil
}

func unreadableRequest(der []byte, err error) error {
	if cause, understood := strings.CutPrefix(err.Error(), "x509: "); understood && len(fieldsOf(der)) == 3 {
		return invalidf("the certificate signing request is not supported (%.100s); make a plain one, for an RSA or P-256 key", cause)
	}
	return invalidf("the certificate signing request is damaged; make it again")
}

// EncodeRequest writes a parsed request as PEM, ending in a newline.
func EncodeRequest(request *x509.CertificateRequest) string {
	return encodeBlock("CERTIFICATE REQUEST", request.Raw)
}
