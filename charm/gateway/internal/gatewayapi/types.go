package gatewayapi

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/envoy"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/service"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

const group = "gateway.networking.k8s.io"

var (
	versions      = []string{"v1", "v1beta1"}
	gatewayKind   = kube.Kind{Group: group, Versions: versions, Name: "Gateway", Resource: "gateways", NamedLists: []string{"listeners"}}
	classKind     = kube.Kind{Group: group, Versions: versions, Name: "GatewayClass", Resource: "gatewayclasses"}
	httpRouteKind = kube.Kind{Group: group, Versions: versions, Name: "HTTPRoute", Resource: "httproutes"}
	grpcRouteKind = kube.Kind{Group: group, Versions: []string{"v1", "v1alpha2"}, Name: "GRPCRoute", Resource: "grpcroutes"}
	crdKind       = kube.Kind{Group: "apiextensions.k8s.io", Versions: []string{"v1"}, Name: "CustomResourceDefinition", Resource: "customresourcedefinitions"}
)

// The listeners' names, which other people's routes may use as sectionName.
const (
	httpListener  gatewayv1.SectionName = "http"
	httpsListener gatewayv1.SectionName = "https"
)

// Kinds returns the kinds of object that the renderer makes.
func Kinds() []inventory.Kind {
	return []inventory.Kind{
		{Kind: gatewayKind, For: config.GatewayAPI, Describe: describeGateway, Disable: disableGateway},
		{Kind: httpRouteKind, For: config.GatewayAPI, Scope: inventory.Anywhere, Describe: describeRoute, Disable: disableRoute},
		{Kind: backendTLSPolicyKind, Optional: true, Describe: inventory.DescribeRoutePolicy},
		{Kind: service.Kind, Optional: true, Describe: inventory.DescribeRoutePolicy},
		{Kind: configMapKind, Optional: true, Describe: describeRoots},
		{Kind: middlewareKind, Optional: true, Describe: inventory.DescribeRoutePolicy},
	}
}

func describeGateway(gateway kube.Object) inventory.Traits {
	traits := inventory.Traits{Role: inventory.Gateway}
	for _, listener := range inventory.SpecOf[gatewayv1.GatewaySpec](gateway).Listeners {
		from := admitted(listener)
		traits.InEffect = traits.InEffect || from != gatewayv1.NamespacesFromSelector || !reflect.DeepEqual(*listener.AllowedRoutes.Namespaces, noNamespaces())
		traits.PlainText = traits.PlainText || listener.Name == httpListener && from == gatewayv1.NamespacesFromAll
		if listener.TLS != nil {
			describeTLS(listener, &traits)
		}
	}
	return traits
}

func admitted(listener gatewayv1.Listener) gatewayv1.FromNamespaces {
	if allowed := listener.AllowedRoutes; allowed != nil && allowed.Namespaces != nil && allowed.Namespaces.From != nil {
		return *allowed.Namespaces.From
	}
	return gatewayv1.NamespacesFromSame
}

// disableGateway leaves the one listener that the API demands.
func disableGateway(gateway kube.Object) kube.Object {
	live := inventory.SpecOf[gatewayv1.GatewaySpec](gateway)
	port := int32(httpPort)
	if len(live.Listeners) > 0 {
		port = live.Listeners[0].Port
	}
	spec := gatewayv1.GatewaySpec{
		GatewayClassName: live.GatewayClassName, Infrastructure: live.Infrastructure,
		Listeners: []gatewayv1.Listener{listener(httpListener, port, gatewayv1.HTTPProtocolType, noNamespaces())},
	}
	return gatewayKind.New(gateway.Namespace, gateway.Name, inventory.WithSpec(spec)).Exclusive("spec.listeners", nil)
}

// noNamespaces selects those without the label that Kubernetes gives them all.
func noNamespaces() gatewayv1.RouteNamespaces {
	return gatewayv1.RouteNamespaces{From: new(gatewayv1.NamespacesFromSelector), Selector: &metav1.LabelSelector{
		MatchExpressions: []metav1.LabelSelectorRequirement{{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpDoesNotExist}},
	}}
}

// routeSpec is what an HTTPRoute and a GRPCRoute have in common.
type routeSpec struct {
	ParentRefs []gatewayv1.ParentReference `json:"parentRefs"`
	Rules      []struct {
		Matches     []routeMatch           `json:"matches"`
		Filters     []struct{}             `json:"filters"`
		BackendRefs []gatewayv1.BackendRef `json:"backendRefs"`
	} `json:"rules,omitempty"`
}

type routeMatch struct {
	Path gatewayv1.HTTPPathMatch `json:"path"`
}

func (s routeSpec) hasBackends() bool {
	for _, rule := range s.Rules {
		if len(rule.BackendRefs) > 0 {
			return true
		}
	}
	return false
}

func mayUseHTTP(parent gatewayv1.ParentReference) bool {
	return parent.SectionName == nil || *parent.SectionName == httpListener
}

func describeRoute(route kube.Object) inventory.Traits {
	spec := inventory.SpecOf[routeSpec](route)
	traits := inventory.Traits{Role: inventory.Redirect, InEffect: len(spec.ParentRefs) > 0}
	for i := range spec.Rules {
		traits.Rules = append(traits.Rules, envoy.RuleName(route.Namespace, route.Name, i))
	}
	if !spec.hasBackends() {
		return traits
	}
	traits.Role, traits.PlainText = inventory.Route, slices.ContainsFunc(spec.ParentRefs, mayUseHTTP)
	if matches := spec.Rules[0].Matches; len(matches) > 0 && matches[0].Path.Value != nil {
		traits.Prefix = *matches[0].Path.Value
	}
	return traits
}

func disableRoute(route kube.Object) kube.Object {
	return httpRouteKind.New(route.Namespace, route.Name, inventory.WithSpec(routeSpec{ParentRefs: []gatewayv1.ParentReference{}}))
}
