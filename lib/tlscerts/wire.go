package tlscerts

import (
	"cmp"
	"crypto/x509"
	"encoding/json"
	"slices"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/field"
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
	// maxEntries is more than the certificates that fit in maxValueBytes.
	maxEntries = 20_000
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
	CSR         string    `json:"certificate_signing_request"`
	Certificate string    `json:"certificate"`
	CA          string    `json:"ca"`
	Chain       wireChain `json:"chain"`
	Revoked     bool      `json:"revoked,omitempty"`
}

// wireChain is a list of certificates as PEM.
type wireChain []string

// UnmarshalJSON keeps just enough of an overlong chain to show that it is one.
func (c *wireChain) UnmarshalJSON(data []byte) error {
	var texts []string
	err := json.Unmarshal(data, &texts)
	*c = slices.Clone(texts[:min(len(texts), maxOffered+1)])
	return err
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
// value, or null, is an empty list. With the error for a list that is too long
// come its first entries.
func decodeList[T any](bag juju.Databag, key string) (entries []T, skipped int, err error) {
	value := strings.TrimSpace(bag[key])
	if len(value) > maxValueBytes {
		return nil, 0, field.Invalid("%s is larger than %d MiB", key, maxValueBytes>>20)
	}
	if value == "" || value == "null" {
		return nil, 0, nil
	}
	notList := func() error { return field.Invalid("%s is not a JSON list", key) }
	decoder := json.NewDecoder(strings.NewReader(value))
	if start, _ := decoder.Token(); start != json.Delim('[') {
		return nil, 0, notList()
	}
	var raw json.RawMessage
	for decoder.More() {
		if len(entries)+skipped == maxEntries {
			return entries, skipped, field.Invalid("%s has more than %d entries", key, maxEntries)
		}
		if decoder.Decode(&raw) != nil {
			return nil, 0, notList()
		}
		var entry T
		if len(raw) > maxEntryBytes || json.Unmarshal(raw, &entry) != nil {
			skipped++
			continue
		}
		entries = append(entries, entry)
	}
	if strings.TrimSpace(value[decoder.InputOffset():]) != "]" {
		return nil, 0, notList()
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
