package ingress

import (
	"cmp"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/gateway-tls/gateway-tls/internal/field"
)

// The keys of Traefik's forms.
const (
	modelKey  = "model"
	nameKey   = "name"
	portKey   = "port"
	schemeKey = "scheme"
	stripKey  = "strip-prefix"
	hostKey   = "host"    // in each requirer unit's databag
	urlKey    = "ingress" // in the provider's
)

const maxURLValue = 4 << 10

// traefikForm returns "" for a databag in neither of Traefik's forms. Version
// 1 has plain strings; in version 2 every value is JSON, so names are quoted.
func traefikForm(theirs map[string]string) Form {
	switch name := cmp.Or(theirs[nameKey], theirs[modelKey]); {
	case strings.HasPrefix(name, `"`):
		return TraefikV2
	case name != "" || theirs[portKey] != "":
		return TraefikV1
	}
	return ""
}

func decodeTraefik(theirs map[string]string, form Form) (Route, error) {
	text := func(key string) string {
		value := theirs[key]
		var unquoted string // stays empty for null
		if form == TraefikV2 && json.Unmarshal([]byte(value), &unquoted) == nil {
			value = unquoted
		}
		return strings.TrimSpace(value)
	}
	port, portErr := field.ParsePort(text(portKey))
	strip, stripErr := field.ParseBool(stripKey, text(stripKey), false)
	route := traefikRoute(text(modelKey), text(nameKey), port, Scheme(strings.ToLower(text(schemeKey))), strip)
	route.Form = form
	return route, cmp.Or(portErr, stripErr, route.validate())
}

func traefikRoute(model, name string, port int, scheme Scheme, strip bool) Route {
	prefix := "/" + model + "-" + name
	route := Route{
		Form:    TraefikV2,
		Service: name, Namespace: model, Port: port, Scheme: cmp.Or(scheme, HTTP),
		Prefix: prefix, Rewrite: prefix,
	}
	if strip {
		route.Rewrite = "/"
	}
	return route
}

// encodeTraefik writes version 2, leaving out defaults as its library does.
// A valid route has nothing that Go and JSON would quote differently.
func encodeTraefik(r Route, into map[string]string) {
	into[modelKey] = strconv.Quote(r.Namespace)
	into[nameKey] = strconv.Quote(r.Service)
	into[portKey] = strconv.Itoa(r.Port)
	if r.Scheme != HTTP {
		into[schemeKey] = strconv.Quote(string(r.Scheme))
	}
	if r.Rewrite != r.Prefix {
		into[stripKey] = "true"
	}
}

type urlValue struct {
	URL string `json:"url" yaml:"url"`
}

func encodeURL(address string, form Form) (string, error) {
	if err := checkURL(address); err != nil {
		return "", err
	}
	marshal := json.Marshal
	if form == TraefikV1 {
		marshal = yaml.Marshal
	}
	text, err := marshal(urlValue{address})
	return string(text), err
}

// decodeURL reads the provider's answer in either version; "" is none yet.
func decodeURL(theirs map[string]string) (string, error) {
	text := []byte(theirs[urlKey])
	if len(text) > maxURLValue {
		return "", field.Invalid("%s is %d bytes long; the limit is %d", urlKey, len(text), maxURLValue)
	}
	var value urlValue
	if json.Unmarshal(text, &value) != nil && yaml.Unmarshal(text, &value) != nil {
		return "", field.Invalid("%s %s must be a mapping with a url", urlKey, field.Quote(string(text)))
	}
	if value.URL == "" {
		return "", nil
	}
	if err := checkURL(value.URL); err != nil {
		return "", err
	}
	return value.URL, nil
}

func checkURL(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.ContainsAny(address, " \t\r\n") {
		return field.Invalid("url %s must start with http:// or https:// and name a host", field.Quote(address))
	}
	return nil
}
