package probe

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// Address is where to find the gateway.
type Address struct {
	Host string
	// Port is 0 unless one was given.
	Port int32
}

// ParseAddress reads a host name or an IP address, with or without a port. A
// pasted URL stands for its host and port.
func ParseAddress(text string) (Address, error) {
	authority := field.Trim(text)
	if _, rest, isURL := strings.Cut(authority, "://"); isURL {
		authority = rest
	}
	authority, _, _ = strings.Cut(authority, "/")
	host, portText, err := net.SplitHostPort(authority)
	if err != nil {
		host, portText = strings.Trim(authority, "[]"), ""
	}
	var address Address
	if portText != "" {
		port, err := strconv.ParseUint(portText, 10, 16)
		if err != nil || port == 0 {
			return Address{}, fmt.Errorf("%q is not a port; use 1 to 65535", portText)
		}
		address.Port = int32(port)
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		address.Host = ip.String()
		return address, nil
	}
	names, err := pki.ParseNames(host)
	if err != nil || len(names.Strings()) != 1 || strings.ContainsAny(host, "*:") {
		return Address{}, fmt.Errorf("%q is not one address; give a host name or an IP address, with or without a port", text)
	}
	address.Host = names.Strings()[0]
	return address, nil
}

// At returns the address to dial for a port.
func (a Address) At(port int32) string { return net.JoinHostPort(a.Host, strconv.Itoa(int(port))) }
