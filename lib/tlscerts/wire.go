package tlscerts

import (
	"cmp"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// Databag keys. Requests are the requirer's; the rest are in the provider's
// application databag.
const (
	requestsKey     = "certificate_signing_requests"
	certificatesKey = "certificates"
	denialsKey      = "request_errors"
	capabilitiesKey = "capabilities"
)

// Limits on what the other side wrote. Juju allows a databag 16 MiB.
const (
	maxValueBytes = 16 << 20
	maxEntryBytes = 128 << 10
)

// wireRequest is one entry under requestsKey. Current Python providers ignore
// a whole databag in which "ca" is missing.
type wireRequest struct {
	CSR string `json:"certificate_signing_request"`
	CA  bool   `json:"ca"`
}

// wireCertificate is one entry under certificatesKey. Older Python requirers
// ignore a whole databag in which "chain" or "revoked" is null.
type wireCertificate struct {
	CSR         string   `json:"certificate_signing_request"`
	Certificate string   `json:"certificate"`
	CA          string   `json:"ca"`
	Chain       []string `json:"chain"`
	Revoked     bool     `json:"revoked,omitempty"`
}

// wireDenial is one entry under denialsKey.
type wireDenial struct {
	CSR   string `json:"csr"`
	Error Denial `json:"error"`
}

// DenialCode classifies a [Denial]. Providers may send other numbers.
type DenialCode int

// The codes that the interface defines.
const (
	IPNotAllowed       DenialCode = 101
	DomainNotAllowed   DenialCode = 102
	WildcardNotAllowed DenialCode = 103
	ServerNotAvailable DenialCode = 201
	OtherDenial        DenialCode = 999
)

// String returns the code's name on the wire, such as "IP_NOT_ALLOWED".
func (c DenialCode) String() string {
	switch c {
	case IPNotAllowed:
		return "IP_NOT_ALLOWED"
	case DomainNotAllowed:
		return "DOMAIN_NOT_ALLOWED"
	case WildcardNotAllowed:
		return "WILDCARD_NOT_ALLOWED"
	case ServerNotAvailable:
		return "SERVER_NOT_AVAILABLE"
	}
	return "OTHER"
}

// Denial is a provider's refusal of one request.
type Denial struct {
	Code    DenialCode `json:"code"`
	Message string     `json:"message"`
	// Reason is optional detail.
	Reason string `json:"reason,omitempty"`
}

// Error returns the message, or else the code's name, with any reason.
func (d Denial) Error() string {
	text := cmp.Or(d.Message, d.Code.String())
	if d.Reason != "" {
		text += " (" + d.Reason + ")"
	}
	return text
}

// MarshalJSON adds the code's name, which Python requirers insist on.
func (d Denial) MarshalJSON() ([]byte, error) {
	type fields Denial
	return json.Marshal(struct {
		fields
		Name string `json:"name"`
	}{fields(d), d.Code.String()})
}

// Capabilities is what a provider says it will sign. A nil field is unknown,
// and most providers say nothing.
type Capabilities struct {
	IPAddresses    *bool    `json:"supports_ip_sans,omitempty"`
	Wildcards      *bool    `json:"supports_wildcard_dns,omitempty"`
	Subdomains     *bool    `json:"supports_subdomain,omitempty"`
	CACertificates *bool    `json:"supports_ca_certificates,omitempty"`
	AllowedDomains []string `json:"allowed_domains,omitempty"`
	ProviderType   string   `json:"provider_type,omitempty"`
}

// decodeList reads a databag value that is a JSON list. An entry of the wrong
// shape or size is counted and skipped, so that it spoils no other. An absent
// value, or null, is an empty list.
func decodeList[T any](bag juju.Databag, key string) (entries []T, skipped int, err error) {
	value := bag[key]
	if len(value) > maxValueBytes {
		return nil, 0, errors.NewNotValid(nil, fmt.Sprintf("%s is larger than %d MiB", key, maxValueBytes>>20))
	}
	var list []json.RawMessage
	if value != "" && json.Unmarshal([]byte(value), &list) != nil {
		return nil, 0, errors.NewNotValid(nil, key+" is not a JSON list")
	}
	for _, raw := range list {
		var entry T
		if len(raw) > maxEntryBytes || json.Unmarshal(raw, &entry) != nil {
			skipped++
			continue
		}
		entries = append(entries, entry)
	}
	return entries, skipped, nil
}

// encodeList writes a list, as "[]" if empty: older Python charms act on that,
// but not on a deleted key.
func encodeList[T any](entries []T) string {
	encoded, _ := json.Marshal(append([]T{}, entries...)) // cannot fail for the wire types
	return string(encoded)
}

// wirePEM drops the final newline, as every Python library does. Older ones
// compare requests as text.
func wirePEM(text string) string { return strings.TrimSpace(text) }

func requestPEM(csr *x509.CertificateRequest) string { return wirePEM(pki.EncodeRequest(csr)) }
