package acme

import (
	"crypto/x509"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/go-acme/lego/v5/acme"
	"golang.org/x/net/publicsuffix"

	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// names are the DNS names and IP addresses of an order, sorted and distinct.
type names []string

func newNames(values []string) names {
	for i, value := range values {
		values[i] = strings.ToLower(value)
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// namesOf returns what an order for csr must list. RFC 8555 counts a host in the
// common name too.
func namesOf(csr *x509.CertificateRequest) names {
	values := slices.Clone(csr.DNSNames)
	for _, ip := range csr.IPAddresses {
		values = append(values, ip.String())
	}
	common := csr.Subject.CommonName
	if host, err := pki.ParseNames(common); err == nil && strings.ContainsAny(common, ".:") && strings.EqualFold(host.String(), common) {
		values = append(values, common)
	}
	return newNames(values)
}

func namesIn(order acme.Order) names {
	var values []string
	for _, identifier := range order.Identifiers {
		values = append(values, identifier.Value)
	}
	return newNames(values)
}

func (n names) key() string { return strings.Join(n, " ") }

// short names the first and counts the rest.
func (n names) short() string {
	if len(n) <= 1 {
		return n.key()
	}
	return fmt.Sprintf("%s and %d more", n[0], len(n)-1)
}

func (n names) overlaps(other names) bool {
	return slices.ContainsFunc(n, func(name string) bool { return slices.Contains(other, name) })
}

// domains returns the registered domains, which Let's Encrypt counts by. For an
// address that is itself, or its /64 in IPv6.
func (n names) domains() names {
	domains := slices.Clone(n)
	for i, name := range n {
		if address, err := netip.ParseAddr(name); err == nil {
			domains[i] = netip.PrefixFrom(address, min(address.BitLen(), 64)).Masked().String()
		} else if domain, err := publicsuffix.EffectiveTLDPlusOne(name); err == nil {
			domains[i] = domain
		}
	}
	return newNames(domains)
}

func isWildcard(name string) bool { return strings.HasPrefix(name, "*") }
