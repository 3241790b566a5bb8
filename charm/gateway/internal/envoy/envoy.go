// Package envoy writes Istio's EnvoyFilters, with which both kinds of gateway
// have an Istio proxy do what their own objects cannot express.
package envoy

import (
	"encoding/json"
	"fmt"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// Kind is Istio's EnvoyFilter.
var Kind = kube.Kind{Group: "networking.istio.io", Versions: []string{"v1alpha3"}, Name: "EnvoyFilter", Resource: "envoyfilters"}

// These mirror the fields used of an EnvoyFilter, whose own Go types and
// Envoy's would double the size of the charm.
type (
	filterSpec struct {
		WorkloadSelector struct {
			Labels map[string]string `json:"labels"`
		} `json:"workloadSelector,omitzero"`
		TargetRefs    []gatewayv1.LocalPolicyTargetReference `json:"targetRefs,omitempty"`
		ConfigPatches []configPatch                          `json:"configPatches"`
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
				} `json:"filterChain,omitzero"`
			} `json:"listener,omitzero"`
			RouteConfiguration struct {
				VirtualHost struct {
					Route struct {
						Name string `json:"name"`
					} `json:"route"`
				} `json:"vhost"`
			} `json:"routeConfiguration,omitzero"`
		} `json:"match"`
		Patch struct {
			Operation string `json:"operation"`
			// Value is an HTTP filter, a route or a filter chain, as ApplyTo says.
			Value struct {
				Name            string                      `json:"name,omitempty"`
				TypedConfig     json.RawMessage             `json:"typed_config,omitempty"`
				PerFilter       map[string]extAuthzPerRoute `json:"typed_per_filter_config,omitempty"`
				TransportSocket transportSocket             `json:"transport_socket,omitzero"`
			} `json:"value"`
		} `json:"patch"`
	}
	transportSocket struct {
		Name        string `json:"name"`
		TypedConfig struct {
			Type   string `json:"@type"`
			Common struct {
				Parameters struct {
					Minimum string `json:"tls_minimum_protocol_version"`
				} `json:"tls_params"`
			} `json:"common_tls_context"`
		} `json:"typed_config"`
	}
)

const typePrefix = "type.googleapis.com/envoy.extensions."

func newPatch(applyTo, operation string) (patch configPatch) {
	patch.ApplyTo, patch.Match.Context, patch.Patch.Operation = applyTo, "GATEWAY", operation
	return patch
}

// newFilter applies patches to the gateway's pods.
func newFilter(g model.Gateway, name string, patches []configPatch) kube.Object {
	l, spec := g.Layout, filterSpec{ConfigPatches: patches}
	if l.Kind == config.GatewayAPI {
		spec.TargetRefs = []gatewayv1.LocalPolicyTargetReference{{Group: gatewayv1.GroupName, Kind: "Gateway", Name: gatewayv1.ObjectName(l.Name)}}
	} else {
		spec.WorkloadSelector.Labels = l.Selector
	}
	filter := Kind.New(l.PodNamespace, l.ObjectName(l.PodNamespace, g.App, name), inventory.WithSpec(spec))
	choosesPods := func(field string) bool { return field == "workloadSelector" || field == "targetRefs" }
	if l.Kind == config.GatewayAPI {
		return filter.Exclusive("spec", choosesPods)
	}
	return filter.Exclusive("spec", choosesPods).Exclusive("spec.workloadSelector.labels", nil)
}

// MinTLSFilter makes the listeners on some ports refuse older versions than the
// layout's minimum. On a port of plain HTTP it would turn TLS on.
func MinTLSFilter(g model.Gateway, ports []int32) kube.Object {
	var patches []configPatch
	for _, port := range ports {
		patch := newPatch("FILTER_CHAIN", "MERGE")
		patch.Match.Listener.PortNumber = port
		socket := &patch.Patch.Value.TransportSocket
		socket.Name, socket.TypedConfig.Type = "envoy.transport_sockets.tls", typePrefix+"transport_sockets.tls.v3.DownstreamTlsContext"
		socket.TypedConfig.Common.Parameters.Minimum = "TLSv" + strings.ReplaceAll(string(g.Layout.MinTLS), ".", "_")
		patches = append(patches, patch)
	}
	return newFilter(g, "tls-filter", patches)
}

// Describe says what one of the charm's filters does.
func Describe(filter kube.Object) inventory.Traits {
	traits := inventory.Traits{Role: inventory.Filter}
	for _, patch := range inventory.SpecOf[filterSpec](filter).ConfigPatches {
		switch value := patch.Patch.Value; patch.ApplyTo {
		case "HTTP_FILTER":
			if asked := patch.asks(); asked.Name != "" {
				traits.Auth = asked
			}
		case "HTTP_ROUTE":
			traits.Rules = append(traits.Rules, patch.Match.RouteConfiguration.VirtualHost.Route.Name)
		case "FILTER_CHAIN":
			version := value.TransportSocket.TypedConfig.Common.Parameters.Minimum
			traits.MinTLS = config.TLSVersion(strings.NewReplacer("TLSv", "", "_", ".").Replace(version))
		}
	}
	return traits
}

// RuleName is the name that Istio gives to a rule of an HTTPRoute. The charm
// names the rules of its VirtualServices alike.
func RuleName(namespace, route string, index int) string {
	return fmt.Sprintf("%s.%s.%d", namespace, route, index)
}
