package istio

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/service"
	"github.com/gateway-tls/gateway-tls/lib/ingressauth"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// These mirror the fields used of Istio's EnvoyFilter and Envoy's ExtAuthz,
// whose own Go types would double the size of the charm.
type (
	envoyFilterSpec struct {
		WorkloadSelector struct {
			Labels map[string]string `json:"labels"`
		} `json:"workloadSelector"`
		ConfigPatches []configPatch `json:"configPatches"`
	}
	configPatch struct {
		ApplyTo string `json:"applyTo"`
		Match   struct {
			Context  string `json:"context"`
			Listener struct {
				PortNumber  int32 `json:"portNumber,omitempty"`
				FilterChain struct {
					Filter struct {
						Name string `json:"name"`
					} `json:"filter"`
				} `json:"filterChain"`
			} `json:"listener,omitzero"`
			RouteConfiguration struct {
				Vhost struct {
					Route struct {
						Name string `json:"name"`
					} `json:"route"`
				} `json:"vhost"`
			} `json:"routeConfiguration,omitzero"`
		} `json:"match"`
		Patch struct {
			Operation string `json:"operation"`
			Value     struct {
				Name        string                      `json:"name,omitempty"`
				TypedConfig extAuthz                    `json:"typed_config,omitzero"`
				PerFilter   map[string]extAuthzPerRoute `json:"typed_per_filter_config,omitempty"`
			} `json:"value"`
		} `json:"patch"`
	}
	extAuthz struct {
		Type                string         `json:"@type"`
		TransportAPIVersion string         `json:"transport_api_version"`
		FailureModeAllow    bool           `json:"failure_mode_allow"`
		AllowedHeaders      *headerMatcher `json:"allowed_headers,omitempty"`
		HTTPService         struct {
			ServerURI struct {
				URI     string `json:"uri"`
				Cluster string `json:"cluster"`
				Timeout string `json:"timeout"`
			} `json:"server_uri"`
			AuthorizationResponse struct {
				AllowedUpstreamHeaders *headerMatcher `json:"allowed_upstream_headers,omitempty"`
			} `json:"authorization_response,omitzero"`
		} `json:"http_service"`
	}
	extAuthzPerRoute struct {
		Type     string `json:"@type"`
		Disabled bool   `json:"disabled"`
	}
	headerMatcher struct {
		Patterns []headerPattern `json:"patterns"`
	}
	headerPattern struct {
		Exact      string `json:"exact"`
		IgnoreCase bool   `json:"ignore_case"`
	}
)

const extAuthzName = "envoy.filters.http.ext_authz"

// authFilter makes the gateway's proxies ask the authentication service about
// every request that arrives on one of the sockets, except for ACME's challenges.
func authFilter(g model.Gateway, sockets []int32) kube.Object {
	l, auth := g.Layout, g.Auth.Service
	host := serviceHost(auth.Name, l.Namespace)
	authz := extAuthz{
		Type:                "type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz",
		TransportAPIVersion: "V3",
		AllowedHeaders:      matchHeaders(auth.RequestHeaders),
	}
	authz.HTTPService.ServerURI.URI = fmt.Sprintf("http://%s:%d", host, auth.Port)
	authz.HTTPService.ServerURI.Cluster = fmt.Sprintf("outbound|%d||%s", auth.Port, host)
	authz.HTTPService.ServerURI.Timeout = "10s"
	authz.HTTPService.AuthorizationResponse.AllowedUpstreamHeaders = matchHeaders(auth.ResponseHeaders)

	if sockets = slices.Compact(slices.Sorted(slices.Values(sockets))); slices.Contains(sockets, service.AnyPort) {
		sockets = []int32{service.AnyPort} // a patch without a port matches every listener
	}
	var spec envoyFilterSpec
	spec.WorkloadSelector.Labels = l.Selector
	for _, socket := range sockets {
		patch := configPatch{ApplyTo: "HTTP_FILTER"}
		patch.Match.Context = "GATEWAY"
		patch.Match.Listener.PortNumber = socket
		patch.Match.Listener.FilterChain.Filter.Name = "envoy.filters.network.http_connection_manager"
		// First, so that Istio's authorization policies see the user's header.
		patch.Patch.Operation = "INSERT_FIRST"
		patch.Patch.Value.Name, patch.Patch.Value.TypedConfig = extAuthzName, authz
		spec.ConfigPatches = append(spec.ConfigPatches, patch)
	}
	if g.AnswersChallenges() {
		spec.ConfigPatches = append(spec.ConfigPatches, exemption(challengeRuleName(g)))
	}
	filter := envoyFilterKind.New(l.PodNamespace, l.ObjectName(l.PodNamespace, g.App, "authn-filter"), inventory.WithSpec(spec))
	// An istiod that sends a gateway only the clusters of its routes would drop the service's.
	filter.Annotations["envoyfilter.istio.io/referenced-services"] = host
	return filter.Exclusive("spec.workloadSelector.labels", nil)
}

// exemption turns the check off for the routes with a name.
func exemption(routeName string) configPatch {
	patch := configPatch{ApplyTo: "HTTP_ROUTE"}
	patch.Match.Context = "GATEWAY"
	patch.Match.RouteConfiguration.Vhost.Route.Name = routeName
	patch.Patch.Operation = "MERGE"
	patch.Patch.Value.PerFilter = map[string]extAuthzPerRoute{
		extAuthzName: {Type: "type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthzPerRoute", Disabled: true},
	}
	return patch
}

// parseAuthFilter undoes authFilter. It gives zero values for a filter that is
// absent or damaged.
func parseAuthFilter(filter kube.Object) (auth ingressauth.Service, selector map[string]string, sockets []int32) {
	spec := inventory.SpecOf[envoyFilterSpec](filter)
	for _, patch := range spec.ConfigPatches {
		authz := patch.Patch.Value.TypedConfig
		cluster := strings.Split(authz.HTTPService.ServerURI.Cluster, "|")
		if len(cluster) != 4 {
			continue
		}
		auth.Name, _, _ = strings.Cut(cluster[3], ".")
		auth.Port, _ = strconv.Atoi(cluster[1])
		auth.RequestHeaders = authz.AllowedHeaders.names()
		auth.ResponseHeaders = authz.HTTPService.AuthorizationResponse.AllowedUpstreamHeaders.names()
		sockets = append(sockets, patch.Match.Listener.PortNumber)
	}
	return auth, spec.WorkloadSelector.Labels, sockets
}

// matchHeaders gives nil for no names, since Envoy rejects an empty list.
func matchHeaders(names []string) *headerMatcher {
	if len(names) == 0 {
		return nil
	}
	matcher := &headerMatcher{}
	for _, name := range names {
		matcher.Patterns = append(matcher.Patterns, headerPattern{Exact: name, IgnoreCase: true})
	}
	return matcher
}

func (m *headerMatcher) names() (names []string) {
	if m != nil {
		for _, pattern := range m.Patterns {
			names = append(names, pattern.Exact)
		}
	}
	return names
}
