package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gateway-tls/gateway-tls/charm/internal/option"
	"github.com/gateway-tls/gateway-tls/internal/field"
)

// Kind is the value of gateway-kind.
type Kind string

// The kinds.
const (
	Istio      Kind = "istio"
	GatewayAPI Kind = "gateway-api"
	None       Kind = "none"
	// Unknown stands in when the options cannot be used and no Gateway records
	// earlier ones. Only the Secrets that exist are then kept in step.
	Unknown Kind = "unknown"
)

// layoutOptions are the options that shape the Kubernetes objects.
type layoutOptions struct {
	policyOptions
	Kind         string `json:"gateway-kind"`
	Name         string `json:"default-gateway"`
	Service      string `json:"gateway-service-name"`
	PodNamespace string `json:"gateway-namespace"`
	Class        string `json:"gateway-class"`
	Selector     string `json:"gateway-selector"`
	HTTPPort     int    `json:"http-port"`
	HTTPSPort    int    `json:"https-port"`
	Redirect     bool   `json:"redirect-http"`
	RequireTLS   bool   `json:"require-tls"`
	RequireAuth  bool   `json:"require-auth"`
}

// Layout is the checked form of the options that shape the Kubernetes objects.
// Its JSON is a stored format: each Gateway records the layout that it was made
// from. A new field needs omitempty, so that a refresh rewrites no Gateway.
type Layout struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	// Namespace is the model's. PodNamespace is that of the gateway's pods.
	Namespace    string     `json:"namespace"`
	PodNamespace string     `json:"podNamespace"`
	Service      string     `json:"service"`
	Class        string     `json:"class,omitempty"`
	Selector     labels.Set `json:"selector,omitempty"`
	// HTTPPort and HTTPSPort are 0 until the renderer has chosen the defaults.
	HTTPPort    int32 `json:"httpPort"`
	HTTPSPort   int32 `json:"httpsPort"`
	Redirect    bool  `json:"redirect"`
	RequireTLS  bool  `json:"requireTLS"`
	RequireAuth bool  `json:"requireAuth"`
	Policy
}

const (
	// SecretSuffix ends the name of the default certificate's Secret.
	SecretSuffix = "-gateway-secret"
	// RedirectSuffix ends the names of the objects that redirect to HTTPS.
	RedirectSuffix = "-redirect"
)

func (o layoutOptions) parse(problems *option.Problems) Layout {
	l := Layout{
		Kind:      option.Parse(problems, "gateway-kind", parseKind, o.Kind),
		Name:      option.Parse(problems, "default-gateway", parseName("istio-gateway", validation.IsDNS1123Label), o.Name),
		HTTPPort:  option.Parse(problems, "http-port", parsePort, o.HTTPPort),
		HTTPSPort: option.Parse(problems, "https-port", parsePort, o.HTTPSPort),
		Redirect:  o.Redirect, RequireTLS: o.RequireTLS || o.RequireClientCert, RequireAuth: o.RequireAuth,
		Policy: o.policyOptions.parse(problems),
	}
	if l.Kind == GatewayAPI {
		l.Class = option.Parse(problems, "gateway-class", parseName("istio", validation.IsDNS1123Subdomain), o.Class)
	} else {
		l.PodNamespace = option.Parse(problems, "gateway-namespace", parseName("", validation.IsDNS1123Label), o.PodNamespace)
		l.Service = option.Parse(problems, "gateway-service-name", parseName("istio-ingressgateway-workload", validation.IsDNS1123Label), o.Service)
	}
	if l.Kind == Istio {
		l.Selector = option.Parse(problems, "gateway-selector", parseSelector, o.Selector)
	}
	return l
}

// In places the layout in a model's namespace. A Gateway API Gateway can use
// only a Secret beside it, wherever its pods run.
func (l Layout) In(namespace string) Layout {
	l.Namespace, l.PodNamespace = namespace, cmp.Or(l.PodNamespace, namespace)
	return l
}

// tightened adds the security demands of given, which take effect even while
// the rest of it cannot.
func (l Layout) tightened(given Layout) Layout {
	l.RequireTLS = l.RequireTLS || given.RequireTLS
	l.RequireAuth = l.RequireAuth || given.RequireAuth
	l.RequireClientCert = l.RequireClientCert || given.RequireClientCert
	l.MinTLS = max(l.MinTLS, given.MinTLS)
	return l
}

// SecretName names the Secret of a host's certificate, or with "" of the default
// one. It is in PodNamespace.
func (l Layout) SecretName(host string) string {
	if host == "" {
		return l.Name + SecretSuffix
	}
	return l.Name + "-" + HostID(host) + "-tls"
}

// ObjectName names one of the application's objects. Outside the model's
// namespace it includes that, so that two models do not collide.
func (l Layout) ObjectName(namespace, app, rest string) string {
	if namespace != l.Namespace {
		app = l.Namespace + "-" + app
	}
	return app + "-" + rest
}

// String returns the stored form.
func (l Layout) String() string {
	encoded, _ := json.Marshal(l) // cannot fail
	return string(encoded)
}

// keyword drops the case and the separators in which people's spellings differ.
func keyword(text string) string {
	return strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(field.Trim(text)))
}

func parseKind(text string) (Kind, error) {
	switch keyword(text) {
	case "istio", "":
		return Istio, nil
	case "gatewayapi":
		return GatewayAPI, nil
	case "none":
		return None, nil
	}
	return "", fmt.Errorf("%q is unknown; use istio, gateway-api or none", text)
}

func parseName(fallback string, validate func(string) []string) func(string) (string, error) {
	return func(text string) (string, error) {
		name := strings.ToLower(field.Trim(text))
		if name != "" && len(validate(name)) > 0 {
			return "", fmt.Errorf("%q is not a Kubernetes name; use up to 63 letters, digits and inner hyphens", text)
		}
		return cmp.Or(name, fallback), nil
	}
}

func parsePort(port int) (int32, error) {
	if port < 0 || port > 65535 {
		return 0, fmt.Errorf("%d is not a port; use 1 to 65535, or 0 for the default", port)
	}
	return int32(port), nil
}

// parseSelector reads "key=value" pairs, and "key: value" as copied from YAML.
func parseSelector(text string) (labels.Set, error) {
	selector := labels.Set{}
	for pair := range strings.FieldsFuncSeq(strings.Trim(field.Trim(text), "{}"), func(r rune) bool { return r == ',' || r == '\n' }) {
		if field.Trim(pair) == "" {
			continue
		}
		key, value, found := strings.Cut(strings.NewReplacer("==", "=", ":", "=").Replace(pair), "=")
		key, value = field.Trim(key), field.Trim(value)
		if !found || len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) > 0 {
			return nil, fmt.Errorf("%q is not a label; write key=value pairs separated by commas", field.Trim(pair))
		}
		if selector.Has(key) && selector[key] != value {
			return nil, fmt.Errorf("%q has two values; keep one", key)
		}
		selector[key] = value
	}
	if len(selector) == 0 {
		return nil, errors.New("it is empty, which would select every pod; write key=value, such as istio=ingressgateway")
	}
	return selector, nil
}
