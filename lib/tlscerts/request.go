package tlscerts

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"strings"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// Request describes a certificate that a charm wants. When it changes a new
// certificate is requested at once.
//
// A Request with no names and no common name means "as before": what was last
// requested is kept and renewed. Pass that while the names are unknown, such as
// when the configuration is invalid.
type Request struct {
	// ID tells a charm's requests apart: up to 32 lower-case letters, digits
	// and hyphens. It may be empty.
	ID    string
	Names pki.Names
	// Subject is optional. Its common name defaults to the first name that
	// fits in 64 characters, or else the application's.
	Subject pkix.Name
	KeyType pki.KeyType
	// CA asks for a certificate that can sign others.
	CA bool
	// RenewAt is the share of the lifetime after which to renew. 0 means 0.67.
	RenewAt float64
}

const (
	defaultRenewAt = 0.67
	maxCommonName  = 64
	maxRequestID   = 32
)

func validateRequests(requests []Request) error {
	seen := map[string]bool{}
	for _, r := range requests {
		switch {
		case len(r.ID) > maxRequestID || strings.Trim(r.ID, "abcdefghijklmnopqrstuvwxyz0123456789-") != "":
			return errors.NotValidf("request ID %q", r.ID)
		case seen[r.ID]:
			return errors.NotValidf("second request with ID %q", r.ID)
		case !(r.RenewAt >= 0 && r.RenewAt < 1):
			return errors.NotValidf("RenewAt %v, outside 0 to 1,", r.RenewAt)
		case len(r.Subject.CommonName) > maxCommonName:
			return errors.NotValidf("common name of over %d characters", maxCommonName)
		}
		seen[r.ID] = true
	}
	return nil
}

// spec is all that goes into a signing request, apart from the key itself.
type spec struct {
	subject []byte // DER
	names   pki.Names
	keyType pki.KeyType
	ca      bool
}

// spec returns nil for a request that means "as before".
func (r Request) spec(app string) (*spec, error) {
	subject := r.Subject
	if subject.CommonName == "" {
		if r.Names.IsEmpty() {
			return nil, nil
		}
		subject.CommonName = commonName(r.Names, app)
	}
	der, err := asn1.Marshal(subject.ToRDNSequence())
	if err != nil {
		return nil, errors.NewNotValid(err, "cannot encode the request's subject")
	}
	return &spec{der, r.Names, cmp.Or(r.KeyType, pki.RSA2048), r.CA}, nil
}

// commonName is never empty, because older Python providers fail without one.
func commonName(names pki.Names, app string) string {
	for _, name := range names.Strings() {
		if len(name) <= maxCommonName {
			return name
		}
	}
	return app[:min(len(app), maxCommonName)]
}

func (s spec) equal(other spec) bool {
	return bytes.Equal(s.subject, other.subject) && s.names.Equal(other.names) && s.keyType == other.keyType && s.ca == other.ca
}

// newCredential makes a key and a signing request for it.
func (s spec) newCredential() (*credential, error) {
	key, err := s.keyType.Generate()
	if err != nil {
		return nil, err
	}
	template := &x509.CertificateRequest{RawSubject: s.subject, DNSNames: s.names.DNS(), IPAddresses: s.names.IPs()}
	der, err := x509.CreateCertificateRequest(rand.Reader, template, key)
	if err != nil {
		return nil, fmt.Errorf("cannot make a signing request: %w", err)
	}
	csr, err := x509.ParseCertificateRequest(der)
	if err != nil {
		return nil, fmt.Errorf("cannot make a signing request: %w", err)
	}
	return &credential{Pair: pki.Pair{Key: key}, csr: csr, ca: s.ca}, nil
}
