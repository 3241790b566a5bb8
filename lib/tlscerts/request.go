package tlscerts

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// Request describes a certificate that a charm wants. When it changes a new
// certificate is requested at once.
//
// A Request with no names and no common name means "as before": what was last
// requested is kept and renewed, on the relations where it is. Pass that while
// the names are unknown, such as when the configuration is invalid.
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
	// Provider, if set, is the one related application that gets this request.
	// It then gets no request that does not name it. A certificate that another
	// provider gave earlier is kept and renewed until this one has signed.
	Provider string
	// PreferredName is the one of Names that the common name defaults to. It
	// counts when a request is next made: a change in it alone asks for nothing.
	PreferredName string
}

const (
	defaultRenewAt = 0.67
	maxCommonName  = 64
	maxRequestID   = 32
	// maxSubjectAndNames keeps a request within what providers read, and with
	// its key and chain within one secret of older Juju.
	maxSubjectAndNames = 14 << 10
)

// Check returns an error matching NotValid if no such request can be filed,
// as when its subject is too large. Use it on what an operator has typed.
func (r Request) Check() error {
	if err := validateRequests([]Request{r}); err != nil {
		return err
	}
	want, err := r.spec("")
	if err != nil || want == nil {
		return err
	}
	return want.checkSize()
}

func (r Request) asBefore() bool { return r.Subject.CommonName == "" && r.Names.IsEmpty() }

// mayGoTo is also true while the name of the relation's provider is not known.
func (r Request) mayGoTo(relation *juju.Relation) bool {
	return r.Provider == "" || relation.RemoteApp == "" || r.Provider == relation.RemoteApp
}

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
	if r.asBefore() {
		return nil, nil
	}
	subject := r.Subject
	subject.CommonName = cmp.Or(subject.CommonName, r.defaultCommonName(app))
	der, err := pki.EncodeSubject(subject)
	if err != nil {
		return nil, err
	}
	return &spec{der, r.Names, cmp.Or(r.KeyType, pki.RSA2048), r.CA}, nil
}

// defaultCommonName is never empty, because older Python providers fail without one.
func (r Request) defaultCommonName(app string) string {
	names := r.Names.Strings()
	preferred, _ := pki.ParseNames(r.PreferredName) // what is no name is not among them
	for _, name := range slices.Concat(preferred.Strings(), names) {
		if len(name) <= maxCommonName && slices.Contains(names, name) {
			return name
		}
	}
	return app[:min(len(app), maxCommonName)]
}

// standing returns the spec of the newest credential that differs from r only in
// which name it preferred. Without one it returns want, which is r's own spec.
func (r Request) standing(want *spec, held []*credential) *spec {
	if want == nil || r.PreferredName == "" || r.Subject.CommonName != "" {
		return want
	}
	for _, c := range slices.Backward(held) {
		r.PreferredName = c.csr.Subject.CommonName
		if then, err := r.spec(r.PreferredName); err == nil && then.equal(c.spec()) {
			return then
		}
	}
	return want
}

func (s spec) checkSize() error {
	size := len(s.subject)
	for _, name := range s.names.Strings() {
		size += len(name) + 3 // and its tag and length
	}
	if size > maxSubjectAndNames {
		return field.Invalid("the subject and names take %d bytes, more than the limit of %d", size, maxSubjectAndNames)
	}
	return nil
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
