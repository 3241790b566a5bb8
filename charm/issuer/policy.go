package issuer

import (
	"cmp"
	"encoding/asn1"
	"regexp"
	"slices"
	"strings"

	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/backend"
	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// policy is what the operator lets requirers have, from any back end.
type policy struct {
	Domains domains `json:"allowed-domains"`
	AllowCA bool    `json:"allow-ca-requests"`
}

// domains is the allowed-domains option. Empty allows any name.
type domains struct{ pki.Names }

// leadingDot finds a dot at the start of a name in a list.
var leadingDot = regexp.MustCompile(`(^|[\s\pZ\p{Pi}\p{Pf},;，；、"'\x60\[])\.`)

// UnmarshalText also takes the spellings of other tools: "*" for any name, and
// ".example.com" for the names below a domain.
func (d *domains) UnmarshalText(text []byte) error {
	if whole := field.Trim(string(text)); whole == "*" || strings.EqualFold(whole, "any") {
		return nil
	}
	return d.Names.UnmarshalText([]byte(leadingDot.ReplaceAllString(field.Trim(string(text)), "${1}*.")))
}

func (d domains) allowsHost(name string) bool {
	return slices.ContainsFunc(d.DNS(), func(domain string) bool {
		return name == domain || strings.HasSuffix(name, "."+strings.TrimPrefix(domain, "*."))
	})
}

// check returns why an order must be refused, or nil.
func (p policy) check(order *tlscerts.Order) *tlscerts.Denial {
	if order.CA && !p.AllowCA {
		return backend.Deny(tlscerts.OtherDenial, "CA certificates are not allowed; set allow-ca-requests on the issuer")
	}
	if denial := p.checkNames(order); denial != nil {
		return denial
	}
	if err := pki.CheckRequest(order.CSR); err != nil {
		return backend.Deny(tlscerts.OtherDenial, "%v", err)
	}
	return nil
}

func (p policy) checkNames(order *tlscerts.Order) *tlscerts.Denial {
	if p.Domains.IsEmpty() {
		return nil
	}
	if pki.HasOtherNames(order.CSR) {
		return backend.Deny(tlscerts.OtherDenial, "only DNS names and IP addresses are allowed while the issuer's allowed-domains is set")
	}
	names := pki.RequestNames(order.CSR)
	denial := p.checkEach(names)
	for _, attribute := range order.CSR.Subject.Names {
		if !attribute.Type.Equal(asn1.ObjectIdentifier{2, 5, 4, 3}) {
			continue
		}
		value, ok := attribute.Value.(string)
		if !ok {
			return backend.Deny(tlscerts.OtherDenial, "the common name's encoding cannot be checked against the issuer's allowed-domains; use UTF-8")
		}
		denial = cmp.Or(denial, p.checkCommonName(value, len(names.DNS()) > 0))
	}
	return denial
}

// checkCommonName covers clients that still take a common name for a host,
// which most do only where there is no DNS name.
func (p policy) checkCommonName(commonName string, hasDNS bool) *tlscerts.Denial {
	if strings.Contains(commonName, " ") || hasDNS && !strings.ContainsAny(commonName, ".:") {
		return nil
	}
	hosts, err := pki.ParseNames(commonName)
	if err != nil {
		return backend.Deny(tlscerts.DomainNotAllowed, "%s is not in the issuer's allowed-domains", field.Quote(commonName))
	}
	return p.checkEach(hosts)
}

func (p policy) checkEach(names pki.Names) *tlscerts.Denial {
	for _, name := range names.DNS() {
		if !p.Domains.allowsHost(name) {
			return backend.Deny(tlscerts.DomainNotAllowed, "%s is not in the issuer's allowed-domains", field.Quote(name))
		}
	}
	for _, ip := range names.IPs() {
		if !slices.ContainsFunc(p.Domains.IPs(), ip.Equal) {
			return backend.Deny(tlscerts.IPNotAllowed, "%s is not in the issuer's allowed-domains", ip)
		}
	}
	return nil
}
