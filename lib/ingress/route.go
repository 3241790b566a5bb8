package ingress

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/field"
)

// Form is one of the dialects that go by the interface name "ingress".
type Form string

// The forms a [Provider] understands.
const (
	KubeflowV1 Form = "kubeflow-v1"
	KubeflowV2 Form = "kubeflow-v2"
	TraefikV1  Form = "traefik-v1"
	TraefikV2  Form = "traefik-v2"
)

// IsTraefik reports whether the form is one of Traefik's, where the provider
// chooses the prefix and answers with a URL.
func (f Form) IsTraefik() bool { return f == TraefikV1 || f == TraefikV2 }

// Scheme is the protocol that a backend speaks.
type Scheme string

// The schemes a requirer can name. Only Traefik's v2 form has room for one.
const (
	HTTP  Scheme = "http"
	HTTPS Scheme = "https"
	H2C   Scheme = "h2c" // HTTP/2 without TLS
)

// Route is what a requirer asked for, in the same terms for every [Form].
// Each field is set, and is fit to go into a VirtualService or an HTTPRoute.
type Route struct {
	Form Form
	// Service, Namespace and Port name the backend.
	Service   string
	Namespace string
	Port      int
	Scheme    Scheme
	// Prefix is the start of the paths to send there. Kubeflow's forms give
	// it, often with a final slash; in Traefik's it is "/<model>-<name>".
	Prefix string
	// Rewrite replaces Prefix in the path that the backend sees. It equals
	// Prefix if the path is to stay as it is, and is "/" to strip the prefix.
	Rewrite string
}

func (r Route) validate() error {
	serviceKey, namespaceKey := "service", "namespace"
	if r.Form.IsTraefik() {
		serviceKey, namespaceKey = "name", "model"
	}
	return cmp.Or(
		field.Label(serviceKey, r.Service),
		field.Label(namespaceKey, r.Namespace),
		field.Port(r.Port),
		checkScheme(r.Scheme),
		checkPath("prefix", r.Prefix),
		checkPath("rewrite", r.Rewrite),
	)
}

func checkScheme(s Scheme) error {
	if s != HTTP && s != HTTPS && s != H2C {
		return field.Invalid("scheme %s must be http, https or h2c", field.Quote(string(s)))
	}
	return nil
}

// Paths follow the rules of Gateway API, which are stricter than Istio's.
const maxPath = 1024

var (
	pathCharacters = regexp.MustCompile(`^(?:[-A-Za-z0-9/._~!$&'()*+,;=:@]|%[0-9a-fA-F]{2})+$`)
	pathAmbiguity  = regexp.MustCompile(`//|/\.\.?(/|$)|%2[fF]`)
)

func checkPath(key, path string) error {
	switch {
	case path == "":
		return field.Invalid("%s is missing", key)
	case len(path) > maxPath:
		return field.Invalid("%s is %d bytes long; the limit is %d", key, len(path), maxPath)
	case !strings.HasPrefix(path, "/"):
		return field.Invalid("%s %s must start with a slash", key, field.Quote(path))
	case !pathCharacters.MatchString(path):
		return field.Invalid("%s %s has a character that a URL path must percent-encode", key, field.Quote(path))
	case pathAmbiguity.MatchString(path):
		return field.Invalid("%s %s must have no empty, . or .. segment and no encoded slash", key, field.Quote(path))
	}
	return nil
}
