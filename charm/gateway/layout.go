package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// gatewayKind is the value of gateway-kind.
type gatewayKind string

const (
	kindIstio      gatewayKind = "istio"
	kindGatewayAPI gatewayKind = "gateway-api"
	kindNone       gatewayKind = "none"
	// kindUnknown is for when all that can be told of a layout is its Secret.
	kindUnknown gatewayKind = "unknown"
)

// layoutOptions are the options that shape the Kubernetes objects.
type layoutOptions struct {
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

// layout is layoutOptions, checked and with defaults filled in. Each Gateway
// records the one that it was made from.
type layout struct {
	Kind gatewayKind `json:"kind"`
	Name string      `json:"name"`
	// Namespace is the model's. PodNamespace is that of the gateway's pods.
	Namespace    string     `json:"namespace"`
	PodNamespace string     `json:"podNamespace"`
	Service      string     `json:"service"`
	Class        string     `json:"class,omitempty"`
	Selector     labels.Set `json:"selector,omitempty"`
	HTTPPort     int32      `json:"httpPort"`
	HTTPSPort    int32      `json:"httpsPort"`
	Redirect     bool       `json:"redirect"`
	RequireTLS   bool       `json:"requireTLS"`
	RequireAuth  bool       `json:"requireAuth"`
}

const (
	secretSuffix   = "-gateway-secret"
	redirectSuffix = "-redirect"

	istioHTTPPort, istioHTTPSPort = 8080, 8443
	httpPort, httpsPort           = 80, 443
)

func (o layoutOptions) parse(problems *checker) layout {
	l := layout{
		Kind:     check(problems, "gateway-kind", parseKind, o.Kind),
		Name:     check(problems, "default-gateway", parseName("istio-gateway", validation.IsDNS1123Label), o.Name),
		Redirect: o.Redirect, RequireTLS: o.RequireTLS, RequireAuth: o.RequireAuth,
		HTTPPort:  check(problems, "http-port", parsePort, o.HTTPPort),
		HTTPSPort: check(problems, "https-port", parsePort, o.HTTPSPort),
	}
	if l.Kind == kindGatewayAPI {
		l.Class = check(problems, "gateway-class", parseName("istio", validation.IsDNS1123Subdomain), o.Class)
		l.HTTPPort, l.HTTPSPort = cmp.Or(l.HTTPPort, httpPort), cmp.Or(l.HTTPSPort, httpsPort)
	} else {
		l.PodNamespace = check(problems, "gateway-namespace", parseName("", validation.IsDNS1123Label), o.PodNamespace)
		l.Service = check(problems, "gateway-service-name", parseName("istio-ingressgateway-workload", validation.IsDNS1123Label), o.Service)
		l.HTTPPort, l.HTTPSPort = cmp.Or(l.HTTPPort, istioHTTPPort), cmp.Or(l.HTTPSPort, istioHTTPSPort)
	}
	if l.Kind == kindIstio {
		l.Selector = check(problems, "gateway-selector", parseSelector, o.Selector)
	}
	if l.HTTPPort == l.HTTPSPort && l.Kind != kindNone {
		*problems = append(*problems, juju.Blocked("http-port and https-port are both %d; change one", l.HTTPPort))
	}
	return l
}

// in places the layout in a model's namespace. A Gateway API Gateway can use
// only a Secret beside it, wherever its pods run.
func (l layout) in(namespace string) layout {
	l.Namespace, l.PodNamespace = namespace, cmp.Or(l.PodNamespace, namespace)
	return l
}

func (l layout) secretName() string { return l.Name + secretSuffix }

func (l layout) secretRef() kube.Ref { return secretKind.Ref(l.PodNamespace, l.secretName()) }

// objectName names one of the application's objects. Outside the model's
// namespace it includes that, so that two models do not collide.
func (l layout) objectName(namespace, app, rest string) string {
	if namespace != l.Namespace {
		app = l.Namespace + "-" + app
	}
	return app + "-" + rest
}

func (l layout) String() string {
	encoded, _ := json.Marshal(l) // cannot fail
	return string(encoded)
}

func parseKind(text string) (gatewayKind, error) {
	switch strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(tidy(text))) {
	case "istio", "":
		return kindIstio, nil
	case "gatewayapi":
		return kindGatewayAPI, nil
	case "none":
		return kindNone, nil
	}
	return "", fmt.Errorf("%q is unknown; use istio, gateway-api or none", text)
}

func parseName(fallback string, validate func(string) []string) func(string) (string, error) {
	return func(text string) (string, error) {
		name := strings.ToLower(tidy(text))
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
	for pair := range strings.FieldsFuncSeq(strings.Trim(tidy(text), "{}"), func(r rune) bool { return r == ',' || r == '\n' }) {
		if tidy(pair) == "" {
			continue
		}
		key, value, found := strings.Cut(strings.NewReplacer("==", "=", ":", "=").Replace(pair), "=")
		key, value = tidy(key), tidy(value)
		if !found || len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) > 0 {
			return nil, fmt.Errorf("%q is not a label; write key=value pairs separated by commas", tidy(pair))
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
