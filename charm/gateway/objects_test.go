package gateway

import "github.com/gateway-tls/gateway-tls/lib/kube"

// The tests have kinds and types of their own, so that they read the cluster as
// a proxy would and not as the renderers do.

const (
	istioGroup = "networking.istio.io"
	apiGroup   = "gateway.networking.k8s.io"
)

var (
	secretKind         = kube.Kind{Versions: []string{"v1"}, Name: "Secret", Resource: "secrets"}
	serviceKind        = kube.Kind{Versions: []string{"v1"}, Name: "Service", Resource: "services"}
	podKind            = kube.Kind{Versions: []string{"v1"}, Name: "Pod", Resource: "pods"}
	istioGatewayKind   = kube.Kind{Group: istioGroup, Versions: []string{"v1"}, Name: "Gateway", Resource: "gateways"}
	virtualServiceKind = kube.Kind{Group: istioGroup, Versions: []string{"v1"}, Name: "VirtualService", Resource: "virtualservices"}
	envoyFilterKind    = kube.Kind{Group: istioGroup, Versions: []string{"v1alpha3"}, Name: "EnvoyFilter", Resource: "envoyfilters"}
	apiGatewayKind     = kube.Kind{Group: apiGroup, Versions: []string{"v1"}, Name: "Gateway", Resource: "gateways", NamedLists: []string{"listeners"}}
	gatewayClassKind   = kube.Kind{Group: apiGroup, Versions: []string{"v1"}, Name: "GatewayClass", Resource: "gatewayclasses"}
	httpRouteKind      = kube.Kind{Group: apiGroup, Versions: []string{"v1"}, Name: "HTTPRoute", Resource: "httproutes"}
	grpcRouteKind      = kube.Kind{Group: apiGroup, Versions: []string{"v1"}, Name: "GRPCRoute", Resource: "grpcroutes"}
)

type (
	istioGatewaySpec struct {
		Selector map[string]string `json:"selector"`
		Servers  []istioServer     `json:"servers"`
	}
	istioServer struct {
		Port  istioPort `json:"port"`
		Hosts []string  `json:"hosts"`
		TLS   *istioTLS `json:"tls,omitempty"`
	}
	istioPort struct {
		Name     string `json:"name"`
		Number   int32  `json:"number"`
		Protocol string `json:"protocol"`
	}
	istioTLS struct {
		HTTPSRedirect  bool   `json:"httpsRedirect,omitempty"`
		CredentialName string `json:"credentialName,omitempty"`
	}

	envoyFilterSpec struct {
		WorkloadSelector struct{ Labels map[string]string }
		ConfigPatches    []struct {
			Match struct {
				Context  string
				Listener struct {
					PortNumber  int32
					FilterChain struct{ Filter struct{ Name string } }
				}
			}
			Patch struct {
				Value struct {
					TypedConfig extAuthz `json:"typed_config"`
				}
			}
		}
	}
	extAuthz struct {
		AllowedHeaders headerMatcher `json:"allowed_headers"`
		HTTPService    struct {
			ServerURI             struct{ URI, Cluster, Timeout string } `json:"server_uri"`
			AuthorizationResponse struct {
				AllowedUpstreamHeaders headerMatcher `json:"allowed_upstream_headers"`
			} `json:"authorization_response"`
		} `json:"http_service"`
	}
	headerMatcher struct{ Patterns []struct{ Exact string } }
)

func (s istioGatewaySpec) ports() (ports []int32) {
	for _, server := range s.Servers {
		ports = append(ports, server.Port.Number)
	}
	return ports
}

func (m headerMatcher) names() (names []string) {
	for _, pattern := range m.Patterns {
		names = append(names, pattern.Exact)
	}
	return names
}
