package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"github.com/gateway-tls/gateway-tls/charm/internal/option"
	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// siteOptions are the options that say which names the gateway serves.
type siteOptions struct {
	Names       string `json:"csr-domain-name"`
	Hostname    string `json:"external-hostname"`
	RoutingMode string `json:"routing-mode"`
	Hosts       string `json:"hosts"`
}

// Sites is the checked form of the options that say which names the gateway
// serves. Its JSON is a stored format.
type Sites struct {
	// Names are those of the default certificate. They cover Hostname.
	Names pki.Names `json:"names"`
	// Hostname is the host in applications' URLs. Without one they have the
	// gateway's address.
	Hostname string `json:"hostname,omitempty"`
	// Subdomains is whether an application gets a host under Hostname, in place of a path.
	Subdomains bool `json:"subdomains,omitempty"`
	// Hosts are in the order typed.
	Hosts []Host `json:"hosts,omitempty"`
}

// parse keeps the faults of the names apart from those of the routing.
func (o siteOptions) parse(names, routing *option.Problems) Sites {
	s := Sites{
		Names:      option.Parse(names, "csr-domain-name", parseNames, o.Names),
		Hostname:   option.Parse(names, "external-hostname", parseHostname, o.Hostname),
		Subdomains: option.Parse(routing, "routing-mode", parseRoutingMode, o.RoutingMode),
		Hosts:      option.Parse(routing, "hosts", ParseHosts, o.Hosts),
	}
	if s.Hostname != "" && !Covers(s.Names, s.Hostname) {
		s.Names = option.Parse(names, "external-hostname", parseNames, s.Names.String()+" "+s.Hostname)
	}
	s.Hostname = cmp.Or(s.Hostname, firstTyped(o.Names, s.Names))
	if s.Subdomains && len(*names) == 0 && !isRoutable(s.Hostname) {
		*routing = append(*routing, option.Invalid("routing-mode", "subdomain needs a DNS name in external-hostname"))
	}
	return s
}

// SitesOf returns the sites that a default certificate alone implies.
func SitesOf(chain pki.Chain) Sites {
	if len(chain) == 0 {
		return Sites{}
	}
	names := pki.CertificateNames(chain.Leaf())
	return Sites{Names: names, Hostname: firstTyped("", names)}
}

// CertifiesAddress reports whether the default certificate is for the gateway's address.
func (s Sites) CertifiesAddress() bool { return s.Names.IsEmpty() && len(s.Hosts) == 0 }

// String returns the stored form.
func (s Sites) String() string {
	encoded, _ := json.Marshal(s) // cannot fail
	return string(encoded)
}

// Covers reports whether a certificate for names is good for a host, which may be a wildcard.
func Covers(names pki.Names, host string) bool {
	want, err := pki.ParseNames(host)
	return err == nil && !want.IsEmpty() && names.Uncovered(want).IsEmpty()
}

func parseNames(text string) (pki.Names, error) { return pki.ParseNames(text) }

// firstTyped returns the one of names that comes first in text and is no
// wildcard, or "" if all are.
func firstTyped(text string, names pki.Names) string {
	all := names.Strings()
	words := strings.FieldsFunc(strings.ReplaceAll(text, `\n`, " "), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;，；、", r) })
	for _, word := range append(words, all...) {
		typed, _ := pki.ParseNames(word) // what is no name is not among them
		for _, name := range typed.Strings() {
			if slices.Contains(all, name) && !IsWildcard(name) {
				return name
			}
		}
	}
	return ""
}

// ParseName reads one name, in any form that csr-domain-name takes. Blank text gives "".
func ParseName(text string) (string, error) {
	names, err := pki.ParseNames(text)
	if count := len(names.Strings()); count > 1 {
		return "", fmt.Errorf("%s is %d names; give one", field.Quote(text), count)
	}
	return names.String(), err
}

func parseHostname(text string) (string, error) {
	name, err := ParseName(text)
	if IsWildcard(name) {
		return "", fmt.Errorf("%q cannot stand in a URL; give one host, and put the wildcard in csr-domain-name", name)
	}
	return name, err
}

// IsWildcard reports whether a host stands for all those under a domain.
func IsWildcard(host string) bool { return strings.HasPrefix(host, "*.") }

// isRoutable reports whether both kinds of gateway can match requests by a name.
func isRoutable(name string) bool {
	_, err := netip.ParseAddr(name)
	return err != nil && field.Subdomain("host", strings.TrimPrefix(name, "*.")) == nil
}

func parseRoutingMode(text string) (subdomains bool, err error) {
	switch keyword(text) {
	case "path", "":
		return false, nil
	case "subdomain":
		return true, nil
	}
	return false, fmt.Errorf("%s is unknown; use path or subdomain", field.Quote(text))
}
