package forwardauth

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/internal/header"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Authenticator is an HTTP service that decides which requests may pass.
type Authenticator struct {
	// URL is where the gateway asks. In an [Offer] its scheme is http or https,
	// its host is an IP address or a name in lower case, and it has no user.
	URL *url.URL
	// Apps are the applications to protect. There may be none.
	Apps []string
	// Headers are copied from the service's consent to the request that the
	// backend receives. Match them ignoring case.
	Headers []string
}

// Protects reports whether requests for an application must be checked.
func (a Authenticator) Protects(app string) bool { return slices.Contains(a.Apps, app) }

// Port returns the URL's port, or else that of its scheme.
func (a Authenticator) Port() int {
	if port, err := strconv.Atoi(a.URL.Port()); err == nil {
		return port
	}
	if a.URL.Scheme == "https" {
		return 443
	}
	return 80
}

const (
	addressKey = "decisions_address"
	appsKey    = "app_names"
	headersKey = "headers"
)

// offerData is the provider's application data.
type offerData struct {
	Address string   `json:"decisions_address" databag:"plain"`
	Apps    []string `json:"app_names" databag:"json"`
	Headers []string `json:"headers" databag:"json"`
}

// routedData is the requirer's application data.
type routedData struct {
	Apps []string `json:"ingress_app_names" databag:"json"`
}

func decode(theirs juju.Databag) (Authenticator, error) {
	var data offerData
	err := theirs.Decode(&data)
	// An app_names of null must not pass for a list that protects nothing.
	if err != nil || data.Apps == nil {
		return Authenticator{}, field.Invalid("%s and %s must be JSON lists of names", appsKey, headersKey)
	}
	return data.parse()
}

func encode(a Authenticator) (offerData, error) {
	if a.URL == nil {
		return offerData{}, field.Invalid("%s is missing", addressKey)
	}
	a, err := offerData{a.URL.String(), a.Apps, a.Headers}.parse()
	if err != nil {
		return offerData{}, err
	}
	return offerData{a.URL.String(), a.Apps, a.Headers}, nil
}

func (d offerData) parse() (Authenticator, error) {
	address, err := parseAddress(d.Address)
	a := Authenticator{URL: address, Apps: sorted(d.Apps), Headers: header.Tidy(d.Headers)}
	return a, cmp.Or(err, header.Check(headersKey, a.Headers))
}

// parseAddress never quotes the whole text, which may hold a password.
func parseAddress(text string) (*url.URL, error) {
	address, err := url.Parse(strings.Trim(text, "\" \t\r\n"))
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" {
		return nil, field.Invalid("%s must be a URL that begins with http:// or https://", addressKey)
	}
	if address.User != nil {
		return nil, field.Invalid("%s must not hold a user or a password", addressKey)
	}
	address.Host = strings.ToLower(address.Host)
	if address.Port() != "" {
		if _, err := field.ParsePort(address.Port()); err != nil {
			return nil, field.Invalid("in %s, %v", addressKey, err)
		}
	}
	if _, err := netip.ParseAddr(address.Hostname()); err == nil {
		return address, nil
	}
	return address, field.Subdomain("the host", strings.TrimSuffix(address.Hostname(), "."))
}

// sorted returns each name once. It never returns nil, which JSON spells null.
func sorted(names []string) []string {
	tidy := make([]string, len(names))
	for i, name := range names {
		tidy[i] = strings.TrimSpace(name)
	}
	slices.Sort(tidy)
	return slices.Compact(tidy)
}
