package pki

import (
	"crypto/x509"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// MaxNames is the most names that [ParseNames] accepts.
const MaxNames = 100

// maxNamesSize bounds the names' total length in bytes.
const maxNamesSize = 8 << 10

// Names is a set of DNS names, wildcards and IP addresses in one canonical
// form: lower case, international names as A-labels, no trailing dot, sorted.
// The zero value is the empty set. A Names is never modified once made.
type Names struct {
	dns []string
	ips []netip.Addr
}

// ParseNames reads names separated by commas, semicolons or white space. Case,
// order, repeats, quotes, brackets and a trailing dot make no difference, and a
// URL or host:port stands for its host. It accepts [MaxNames] names, of 8 KiB
// in all. Blank text gives the empty set.
func ParseNames(text ...string) (Names, error) {
	var names Names
	for _, word := range splitNames(text) {
		host, err := hostOf(word)
		if err != nil {
			return Names{}, err
		}
		if ip, err := netip.ParseAddr(host); err == nil {
			names.ips = append(names.ips, ip.WithZone("").Unmap())
			continue
		}
		name, err := canonicalDNS(host)
		if err != nil {
			return Names{}, invalidf("%s is not a DNS name or IP address: %v", quote(word), err)
		}
		names.dns = append(names.dns, name)
	}
	names = names.sorted()
	all := names.Strings()
	if len(all) > MaxNames {
		return Names{}, invalidf("%d names are more than the limit of %d; use a wildcard", len(all), MaxNames)
	}
	if size := len(strings.Join(all, "")); size > maxNamesSize {
		return Names{}, invalidf("the names total %d bytes, more than the limit of %d; use a wildcard", size, maxNamesSize)
	}
	return names, nil
}

// MustParseNames is [ParseNames] for constants; it panics on a bad name.
func MustParseNames(text ...string) Names {
	names, err := ParseNames(text...)
	if err != nil {
		panic(err)
	}
	return names
}

// CertificateNames returns the DNS and IP subject alternative names of cert.
// The common name is not among them, as TLS clients ignore it.
func CertificateNames(cert *x509.Certificate) Names {
	return collect(cert.DNSNames, cert.IPAddresses)
}

// RequestNames returns the DNS and IP subject alternative names of request,
// valid or not.
func RequestNames(request *x509.CertificateRequest) Names {
	return collect(request.DNSNames, request.IPAddresses)
}

func collect(dns []string, ips []net.IP) Names {
	var names Names
	for _, name := range dns {
		names.dns = append(names.dns, strings.ToLower(strings.TrimSuffix(name, ".")))
	}
	for _, ip := range ips {
		if addr, ok := netip.AddrFromSlice(ip); ok {
			names.ips = append(names.ips, addr.Unmap())
		}
	}
	return names.sorted()
}

func (n Names) sorted() Names {
	slices.Sort(n.dns)
	slices.SortFunc(n.ips, netip.Addr.Compare)
	return Names{dns: slices.Compact(n.dns), ips: slices.Compact(n.ips)}
}

// IsEmpty reports whether there are no names.
func (n Names) IsEmpty() bool { return len(n.dns) == 0 && len(n.ips) == 0 }

// Equal reports whether both hold the same names.
func (n Names) Equal(other Names) bool {
	return slices.Equal(n.dns, other.dns) && slices.Equal(n.ips, other.ips)
}

// DNS returns the DNS names, wildcards included.
func (n Names) DNS() []string { return slices.Clone(n.dns) }

// IPs returns the IP addresses.
func (n Names) IPs() []net.IP {
	var ips []net.IP
	for _, ip := range n.ips {
		ips = append(ips, ip.AsSlice())
	}
	return ips
}

// Strings returns the DNS names, then the IP addresses.
func (n Names) Strings() []string {
	all := n.DNS()
	for _, ip := range n.ips {
		all = append(all, ip.String())
	}
	return all
}

// String joins the names with commas, in a form that [ParseNames] reads.
func (n Names) String() string { return strings.Join(n.Strings(), ", ") }

// Uncovered returns those of want for which a certificate with the names n
// would not be accepted. A wildcard covers exactly one label.
func (n Names) Uncovered(want Names) Names {
	var rest Names
	for _, name := range want.dns {
		_, parent, _ := strings.Cut(name, ".")
		if !slices.Contains(n.dns, name) && !slices.Contains(n.dns, "*."+parent) {
			rest.dns = append(rest.dns, name)
		}
	}
	for _, ip := range want.ips {
		if !slices.Contains(n.ips, ip) {
			rest.ips = append(rest.ips, ip)
		}
	}
	return rest
}

// MarshalText implements [encoding.TextMarshaler].
func (n Names) MarshalText() ([]byte, error) { return []byte(n.String()), nil }

// UnmarshalText is [ParseNames], so that Names can be a field of a config.
func (n *Names) UnmarshalText(text []byte) (err error) {
	*n, err = ParseNames(string(text))
	return err
}
