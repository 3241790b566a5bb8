package istio

import (
	"slices"
	"strings"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/envoy"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

const group = "networking.istio.io"

var (
	versions            = []string{"v1", "v1beta1", "v1alpha3"}
	gatewayKind         = kube.Kind{Group: group, Versions: versions, Name: "Gateway", Resource: "gateways"}
	virtualServiceKind  = kube.Kind{Group: group, Versions: versions, Name: "VirtualService", Resource: "virtualservices"}
	destinationRuleKind = kube.Kind{Group: group, Versions: versions, Name: "DestinationRule", Resource: "destinationrules"}
	podKind             = kube.Kind{Versions: []string{"v1"}, Name: "Pod", Resource: "pods"}
)

// Kinds returns the kinds of object that the renderer makes.
func Kinds() []inventory.Kind {
	return []inventory.Kind{
		{Kind: gatewayKind, For: config.Istio, Scope: inventory.Contested, Describe: describeGateway, Disable: disableGateway},
		{Kind: virtualServiceKind, For: config.Istio, Describe: describeRoute, Disable: disableRoute},
		{Kind: envoy.Kind, For: config.Istio, Scope: inventory.Anywhere, Describe: envoy.Describe},
		{Kind: destinationRuleKind, Optional: true, Describe: inventory.DescribeRoutePolicy},
	}
}

// These mirror the fields used of Istio's Gateway and VirtualService, whose own
// Go types would double the size of the charm.
type (
	gatewaySpec struct {
		Selector map[string]string `json:"selector"`
		Servers  []server          `json:"servers"`
	}
	server struct {
		Port  port       `json:"port"`
		Bind  string     `json:"bind,omitempty"`
		Hosts []string   `json:"hosts"`
		TLS   *serverTLS `json:"tls,omitempty"`
	}
	port struct {
		Name     string `json:"name"`
		Number   int32  `json:"number"`
		Protocol string `json:"protocol"`
	}
	serverTLS struct {
		HTTPSRedirect      bool   `json:"httpsRedirect,omitempty"`
		Mode               string `json:"mode"`
		CredentialName     string `json:"credentialName"`
		MinProtocolVersion string `json:"minProtocolVersion,omitempty"`
	}

	virtualServiceSpec struct {
		Gateways []string    `json:"gateways"`
		Hosts    []string    `json:"hosts"`
		HTTP     []httpRoute `json:"http"`
	}
	httpRoute struct {
		Name     string    `json:"name,omitempty"`
		Match    []match   `json:"match,omitempty"`
		Redirect *redirect `json:"redirect,omitempty"`
		Rewrite  *rewrite  `json:"rewrite,omitempty"`
		Route    []backend `json:"route,omitempty"`
		Headers  struct {
			Response struct {
				Set map[string]string `json:"set"`
			} `json:"response"`
		} `json:"headers,omitzero"`
		// Delegate hands the rule to another VirtualService. The charm only reads it.
		Delegate *struct{} `json:"delegate,omitempty"`
	}
	match struct {
		URI  stringMatch `json:"uri"`
		Port int32       `json:"port,omitempty"`
	}
	stringMatch struct {
		Exact  string `json:"exact,omitempty"`
		Prefix string `json:"prefix,omitempty"`
	}
	redirect struct {
		Scheme       string `json:"scheme"`
		Port         int32  `json:"port"`
		RedirectCode int    `json:"redirectCode"`
	}
	rewrite struct {
		URI string `json:"uri"`
	}
	backend struct {
		Destination struct {
			Host string `json:"host"`
			Port struct {
				Number int `json:"number"`
			} `json:"port"`
		} `json:"destination"`
	}
)

const (
	// redirectPortName is the name of the redirecting Gateway's only port.
	redirectPortName = "http-redirect"
	// disabledLabel is one that no pod has, and disabledGateway a Gateway that
	// does not exist. Istio goes on serving an object that is being deleted.
	disabledLabel   = "gateway-tls.github.io/disabled"
	disabledGateway = "gateway-tls-disabled"
)

func specOf(gateway kube.Object) gatewaySpec { return inventory.SpecOf[gatewaySpec](gateway) }

func (s gatewaySpec) ports() (ports []int32) {
	for _, server := range s.Servers {
		ports = append(ports, server.Port.Number)
	}
	return ports
}

func (r httpRoute) hasBackends() bool { return len(r.Route) > 0 || r.Delegate != nil }

// carriesTraffic reports whether a rule leads to a backend for more than ACME's challenges.
func (r httpRoute) carriesTraffic() bool {
	other := func(m match) bool { return !strings.HasPrefix(m.URI.Exact+m.URI.Prefix, model.ChallengePrefix) }
	return r.hasBackends() && (len(r.Match) == 0 || r.Rewrite != nil || slices.ContainsFunc(r.Match, other))
}

func describeGateway(gateway kube.Object) inventory.Traits {
	spec, traits := specOf(gateway), inventory.Traits{Role: inventory.Gateway}
	onlyRedirects := len(spec.Servers) == 1 && spec.Servers[0].Port.Name == redirectPortName
	if onlyRedirects || spec.Selector[disabledLabel] != "" {
		return traits
	}
	traits.InEffect = true
	for _, server := range spec.Servers {
		if server.TLS == nil {
			traits.PlainText = true
		} else {
			server.TLS.describe(&traits)
		}
	}
	return traits
}

func disableGateway(gateway kube.Object) kube.Object {
	spec := gatewaySpec{Selector: map[string]string{disabledLabel: "true"}, Servers: specOf(gateway).Servers}
	return gatewayKind.New(gateway.Namespace, gateway.Name, inventory.WithSpec(spec))
}

func describeRoute(route kube.Object) inventory.Traits {
	spec := readApplicationService(route).spec
	traits := inventory.Traits{Role: inventory.Redirect, InEffect: !slices.Equal(spec.Gateways, []string{disabledGateway})}
	for _, rule := range spec.HTTP {
		if rule.hasBackends() {
			traits.Role = inventory.Route
		}
		if rule.Name != "" {
			traits.Rules = append(traits.Rules, rule.Name)
		}
		for _, match := range rule.Match {
			traits.Prefix = match.URI.Prefix
		}
	}
	return traits
}

func disableRoute(route kube.Object) kube.Object {
	spec := inventory.SpecOf[virtualServiceSpec](route)
	spec.Gateways = []string{disabledGateway}
	return virtualServiceKind.New(route.Namespace, route.Name, inventory.WithSpec(spec))
}
