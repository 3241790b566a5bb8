package envoy

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/service"
	"github.com/gateway-tls/gateway-tls/lib/ingressauth"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

const (
	authFilterName = "envoy.filters.http.ext_authz"
	// stripFilterName is the charm's own choice, since Envoy goes by the configuration's type.
	stripFilterName = "gateway-tls.strip_identity_headers"
)

// These mirror the fields used of Envoy's ExtAuthz and HeaderMutation.
type (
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
			PathPrefix            string `json:"path_prefix,omitempty"`
			AuthorizationResponse struct {
				AllowedUpstreamHeaders *headerMatcher `json:"allowed_upstream_headers,omitempty"`
				ClientHeadersOnSuccess *headerMatcher `json:"allowed_client_headers_on_success,omitempty"`
			} `json:"authorization_response,omitzero"`
		} `json:"http_service"`
	}
	extAuthzPerRoute struct {
		Type     string `json:"@type"`
		Disabled bool   `json:"disabled"`
	}
	headerMutation struct {
		Type      string `json:"@type"`
		Mutations struct {
			Request []headerRemoval `json:"request_mutations"`
		} `json:"mutations"`
	}
	headerRemoval struct {
		Remove string `json:"remove"`
	}
	headerMatcher struct {
		Patterns []headerPattern `json:"patterns"`
	}
	headerPattern struct {
		Exact      string `json:"exact"`
		IgnoreCase bool   `json:"ignore_case"`
	}
)

// AuthFilter makes the gateway's proxies ask g.Auth about every request that
// arrives on one of the sockets, unless it takes one of the exempt rules. So a
// route that the charm does not know is checked.
func AuthFilter(g model.Gateway, sockets []int32, exempt []string) kube.Object {
	sockets = slices.Compact(slices.Sorted(slices.Values(sockets)))
	if slices.Contains(sockets, service.AnyPort) {
		sockets = []int32{service.AnyPort} // a patch without a port matches every listener
	}
	address, _ := g.Auth.Address(g.Layout.Namespace)
	host := service.Host(address.Service, address.Namespace)
	authz := newExtAuthz(*g.Auth, host, address.Port)
	var patches []configPatch
	// The check precedes Istio's filters, so that its authorization policies see the
	// user's header. Istio applies patches in order, so the removal precedes the check.
	for _, socket := range sockets {
		patches = append(patches, insertFirst(socket, authFilterName, authz))
	}
	if strip := authz.stripIdentity(); len(strip.Mutations.Request) > 0 {
		for _, socket := range sockets {
			patches = append(patches, insertFirst(socket, stripFilterName, strip))
		}
	}
	for _, rule := range exempt {
		patch := newPatch("HTTP_ROUTE", "MERGE")
		patch.Match.RouteConfiguration.VirtualHost.Route.Name = rule
		patch.Patch.Value.PerFilter = map[string]extAuthzPerRoute{authFilterName: {typePrefix + "filters.http.ext_authz.v3.ExtAuthzPerRoute", true}}
		patches = append(patches, patch)
	}
	// Istio refuses a filter with both a selector and a target, and a restored one
	// would keep either. So each kind of gateway has a filter of its own.
	name := "authn-filter"
	if g.Layout.Kind == config.GatewayAPI {
		name = "gateway-authn-filter"
	}
	filter := newFilter(g, name, patches)
	// An istiod that sends a gateway only the clusters of its routes would drop the service's.
	filter.Annotations["envoyfilter.istio.io/referenced-services"] = host
	return inventory.RecordAuth(*g.Auth, filter)
}

// insertFirst puts an HTTP filter ahead of the others on a socket.
func insertFirst[T extAuthz | headerMutation](socket int32, name string, config T) configPatch {
	patch := newPatch("HTTP_FILTER", "INSERT_FIRST")
	patch.Match.Listener.PortNumber = socket
	patch.Match.Listener.FilterChain.Filter.Name = "envoy.filters.network.http_connection_manager"
	patch.Patch.Value.Name = name
	patch.Patch.Value.TypedConfig, _ = json.Marshal(config) // cannot fail
	return patch
}

func newExtAuthz(auth model.Auth, host string, port int) extAuthz {
	authz := extAuthz{Type: typePrefix + "filters.http.ext_authz.v3.ExtAuthz", TransportAPIVersion: "V3"}
	asked, answer := &authz.HTTPService.ServerURI, &authz.HTTPService.AuthorizationResponse
	asked.URI, asked.Cluster, asked.Timeout = fmt.Sprintf("http://%s:%d", host, port), fmt.Sprintf("outbound|%d||%s", port, host), "10s"
	if auth.Forward == nil {
		authz.AllowedHeaders, answer.AllowedUpstreamHeaders = matchHeaders(auth.Service.RequestHeaders...), matchHeaders(auth.Service.ResponseHeaders...)
		return authz
	}
	// Envoy sends the request's own host and path. X-Forwarded-Host and -Uri stay
	// behind: they would be the client's words, and an authenticator trusts them.
	authz.AllowedHeaders = matchHeaders("accept", "authorization", "cookie", "x-forwarded-for", "x-forwarded-proto")
	authz.HTTPService.PathPrefix = strings.TrimSuffix(auth.Forward.URL.EscapedPath(), "/")
	answer.AllowedUpstreamHeaders, answer.ClientHeadersOnSuccess = matchHeaders(auth.Forward.Headers...), matchHeaders("set-cookie")
	return authz
}

// stripIdentity removes the client's own copy of each header that backends take
// from the service. ext_authz only overwrites those that the service's answer has.
// A header that the service reads must stay, and Envoy always sends it three.
func (a extAuthz) stripIdentity() headerMutation {
	strip := headerMutation{Type: typePrefix + "filters.http.header_mutation.v3.HeaderMutation"}
	read := append(a.AllowedHeaders.names(), "authorization", "content-length", "host")
	for _, name := range a.HTTPService.AuthorizationResponse.AllowedUpstreamHeaders.names() {
		if !slices.ContainsFunc(read, func(other string) bool { return strings.EqualFold(name, other) }) {
			strip.Mutations.Request = append(strip.Mutations.Request, headerRemoval{name})
		}
	}
	return strip
}

// asks undoes newExtAuthz for ingress-auth. It gives zero for a patch that is
// damaged, or is not the check.
func (p configPatch) asks() (auth ingressauth.Service) {
	var a extAuthz
	_ = json.Unmarshal(p.Patch.Value.TypedConfig, &a) // what cannot be read has no cluster
	cluster := strings.Split(a.HTTPService.ServerURI.Cluster, "|")
	if len(cluster) != 4 {
		return auth
	}
	auth.Name, _, _ = strings.Cut(cluster[3], ".")
	auth.Port, _ = strconv.Atoi(cluster[1])
	auth.RequestHeaders, auth.ResponseHeaders = a.AllowedHeaders.names(), a.HTTPService.AuthorizationResponse.AllowedUpstreamHeaders.names()
	return auth
}

// Coverage returns the labels of the pods on which an [AuthFilter] checks
// requests, and the sockets. They are empty for one that is absent or damaged.
func Coverage(filter kube.Object) (selector map[string]string, sockets []int32) {
	spec := inventory.SpecOf[filterSpec](filter)
	for _, patch := range spec.ConfigPatches {
		if patch.asks().Name != "" {
			sockets = append(sockets, patch.Match.Listener.PortNumber)
		}
	}
	return spec.WorkloadSelector.Labels, sockets
}

// matchHeaders gives nil for no names, since Envoy rejects an empty list.
func matchHeaders(names ...string) *headerMatcher {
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
