package simulation

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// object is what a proxy reads in one object. It comes from the spec alone, and
// never from the charm's annotations.
type object struct {
	held, terminating bool

	// chain is a TLS Secret's, and nil if its key has been blanked.
	chain []*x509.Certificate
	// isTLS is false for a Secret of roots.
	isTLS     bool
	listeners []listener
	routes    []route
	filter    *filter
}

type listener struct {
	gateway  kube.Ref
	name     string
	selector map[string]string
	socket   int32
	hosts    []string
	// secret is the name of its TLS Secret, or "" for plain text.
	secret string
	// mutual is whether clients need a certificate.
	mutual bool
	minTLS string
	// namespaces, unless it is nil, holds the only ones whose routes it admits.
	namespaces []string
}

type route struct {
	ref kube.Ref
	// name is the one by which a filter knows it.
	name string
	// port, unless it is 0, is the only one that it is on.
	port int32
	hsts string
	// parents holds the Gateways, as namespace/name or namespace/name/listener.
	parents []string
	hosts   []string
	path    string
	match   match
	rewrite string
	// backend is as in "web.shop:8080", or "" for a redirect.
	backend string
}

type match int

const (
	byPrefix match = iota
	bySegments
	exactly
)

// filter is an EnvoyFilter.
type filter struct {
	selector map[string]string
	// service checks the requests on sockets, where 0 is all, except on the exempt routes.
	service string
	sockets []int32
	exempt  []string
	// minTLS is by socket.
	minTLS map[int32]string
}

const hstsHeader = "Strict-Transport-Security"

// tlsVersion reads Istio's TLSV1_3 and Envoy's TLSv1_3.
func tlsVersion(name string) string {
	return strings.ReplaceAll(strings.TrimLeft(name, "TLSVv"), "_", ".")
}

func (c *cluster) decode(ref kube.Ref) (object, bool) {
	var meta metav1.PartialObjectMetadata
	if !c.Get(ref, &meta) {
		return object{}, false
	}
	o := object{held: len(meta.Finalizers) > 0, terminating: meta.DeletionTimestamp != nil}
	switch {
	case ref.Kind == "Secret":
		o.chain, o.isTLS = c.chainIn(ref)
	case ref.Kind == "Gateway" && ref.Group == istioGroup:
		o.listeners = c.istioListeners(ref)
	case ref.Kind == "Gateway":
		o.listeners = c.apiListeners(ref)
	case ref.Kind == "VirtualService":
		o.routes = c.istioRoutes(ref)
	case ref.Kind == "HTTPRoute":
		o.routes = c.apiRoutes(ref)
	case ref.Kind == "EnvoyFilter":
		o.filter = c.filterIn(ref)
	}
	return o, true
}

func (c *cluster) chainIn(ref kube.Ref) (chain []*x509.Certificate, isTLS bool) {
	var secret corev1.Secret
	c.Get(ref, &secret)
	if len(secret.Data["tls.key"]) == 0 {
		return nil, secret.Type == corev1.SecretTypeTLS
	}
	pair, err := tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"])
	require.NoError(c.w, err, "the key and certificate of %s do not pair", ref)
	for _, der := range pair.Certificate {
		cert, err := x509.ParseCertificate(der)
		require.NoError(c.w, err)
		chain = append(chain, cert)
	}
	return chain, true
}

func (c *cluster) istioListeners(ref kube.Ref) (listeners []listener) {
	var gateway struct {
		Spec struct {
			Selector map[string]string
			Servers  []struct {
				Hosts []string
				Port  struct{ Number int32 }
				TLS   struct{ CredentialName, Mode, MinProtocolVersion string }
			}
		}
	}
	c.Get(ref, &gateway)
	if !labels.SelectorFromValidatedSet(gateway.Spec.Selector).Matches(podLabels()) {
		return nil
	}
	for _, server := range gateway.Spec.Servers {
		l := listener{gateway: ref, selector: gateway.Spec.Selector, socket: socketOf(server.Port.Number), secret: server.TLS.CredentialName}
		l.mutual, l.minTLS = server.TLS.Mode == "MUTUAL", tlsVersion(server.TLS.MinProtocolVersion)
		for _, host := range server.Hosts {
			// A host may say which namespace's routes it takes, and "~" is none.
			if from, name, scoped := strings.Cut(host, "/"); !scoped {
				l.hosts = append(l.hosts, host)
			} else if from != "~" {
				l.hosts = append(l.hosts, name)
			}
		}
		listeners = append(listeners, l)
	}
	return listeners
}

func (c *cluster) apiListeners(ref kube.Ref) (listeners []listener) {
	var gateway gatewayv1.Gateway
	c.Get(ref, &gateway)
	for _, given := range gateway.Spec.Listeners {
		l := listener{
			gateway: ref, name: string(given.Name), socket: given.Port, hosts: []string{"*"},
			selector: map[string]string{"gateway.networking.k8s.io/gateway-name": ref.Name},
		}
		l.namespaces = c.admittedBy(given, ref.Namespace)
		if given.Hostname != nil {
			l.hosts[0] = string(*given.Hostname)
		}
		if given.TLS != nil {
			l.secret = string(given.TLS.CertificateRefs[0].Name)
			l.mutual = given.TLS.Options["gateway.istio.io/tls-terminate-mode"] == "MUTUAL"
		}
		if len(l.namespaces) == 0 {
			l.hosts = nil
		}
		listeners = append(listeners, l)
	}
	return listeners
}

// admittedBy returns the namespaces whose routes a listener admits. Each has just
// the label that Kubernetes gives it.
func (c *cluster) admittedBy(l gatewayv1.Listener, own string) []string {
	all := []string{namespace, backendOf(web).namespace}
	if l.AllowedRoutes == nil || l.AllowedRoutes.Namespaces == nil || l.AllowedRoutes.Namespaces.From == nil {
		return []string{own}
	}
	switch allowed := l.AllowedRoutes.Namespaces; *allowed.From {
	case gatewayv1.NamespacesFromAll:
		return all
	case gatewayv1.NamespacesFromSelector:
		selector, err := metav1.LabelSelectorAsSelector(allowed.Selector)
		require.NoError(c.w, err)
		return slices.DeleteFunc(all, func(name string) bool { return !selector.Matches(labels.Set{corev1.LabelMetadataName: name}) })
	default:
		return []string{own}
	}
}

func (c *cluster) istioRoutes(ref kube.Ref) (routes []route) {
	type matcher struct {
		URI  struct{ Exact, Prefix, Regex string }
		Port int32
	}
	var service struct {
		Spec struct {
			Gateways, Hosts []string
			HTTP            []struct {
				Name    string
				Match   []matcher
				Headers struct {
					Response struct{ Set map[string]string }
				}
				Rewrite struct{ URI string }
				Route   []struct {
					Destination struct {
						Host string
						Port struct{ Number int32 }
					}
				}
			}
		}
	}
	c.Get(ref, &service)
	for _, rule := range service.Spec.HTTP {
		r := route{ref: ref, parents: service.Spec.Gateways, hosts: service.Spec.Hosts, rewrite: rule.Rewrite.URI}
		r.name, r.hsts = rule.Name, rule.Headers.Response.Set[hstsHeader]
		for _, to := range rule.Route {
			r.backend = fmt.Sprintf("%s:%d", strings.TrimSuffix(to.Destination.Host, ".svc.cluster.local"), to.Destination.Port.Number)
		}
		if len(rule.Match) == 0 {
			r.path = "/"
			routes = append(routes, r)
		}
		for _, m := range rule.Match {
			require.Empty(c.w, m.URI.Regex, "the model of the proxy knows no regular expressions")
			r.path, r.match, r.port = m.URI.Prefix, byPrefix, m.Port
			if m.URI.Exact != "" {
				r.path, r.match = m.URI.Exact, exactly
			}
			routes = append(routes, r)
		}
	}
	return routes
}

func (c *cluster) apiRoutes(ref kube.Ref) (routes []route) {
	var given gatewayv1.HTTPRoute
	c.Get(ref, &given)
	common := route{ref: ref, match: bySegments}
	for _, parent := range given.Spec.ParentRefs {
		name := string(*parent.Namespace) + "/" + string(parent.Name)
		if parent.SectionName != nil {
			name += "/" + string(*parent.SectionName)
		}
		common.parents = append(common.parents, name)
	}
	for _, host := range given.Spec.Hostnames {
		common.hosts = append(common.hosts, string(host))
	}
	if common.hosts == nil {
		common.hosts = []string{"*"}
	}
	for i, rule := range given.Spec.Rules {
		r := common
		r.name = fmt.Sprintf("%s.%s.%d", ref.Namespace, ref.Name, i)
		for _, to := range rule.BackendRefs {
			r.backend = fmt.Sprintf("%s.%s:%d", to.Name, ref.Namespace, *to.Port)
		}
		for _, f := range rule.Filters {
			if f.URLRewrite != nil {
				r.rewrite = *f.URLRewrite.Path.ReplacePrefixMatch
			}
			if set := f.ResponseHeaderModifier; set != nil && set.Set[0].Name == hstsHeader {
				r.hsts = set.Set[0].Value
			}
		}
		redirects := slices.ContainsFunc(rule.Filters, func(f gatewayv1.HTTPRouteFilter) bool { return f.RequestRedirect != nil })
		if r.backend == "" && !redirects {
			continue
		}
		for _, m := range rule.Matches {
			r.path = *m.Path.Value
			routes = append(routes, r)
		}
	}
	return routes
}

// configPatch is what matters of an EnvoyFilter's patch.
type configPatch struct {
	ApplyTo string
	Match   struct {
		Listener           struct{ PortNumber int32 }
		RouteConfiguration struct {
			Vhost struct{ Route struct{ Name string } }
		}
	}
	Patch struct {
		Value struct {
			Config struct {
				Service struct {
					Server struct{ Cluster string } `json:"server_uri"`
				} `json:"http_service"`
			} `json:"typed_config"`
			Socket struct {
				Config struct {
					Common struct {
						Params struct {
							Minimum string `json:"tls_minimum_protocol_version"`
						} `json:"tls_params"`
					} `json:"common_tls_context"`
				} `json:"typed_config"`
			} `json:"transport_socket"`
		}
	}
}

func (c *cluster) filterIn(ref kube.Ref) *filter {
	var given struct {
		Spec struct {
			WorkloadSelector struct{ Labels map[string]string }
			TargetRefs       []struct{ Name string }
			ConfigPatches    []configPatch
		}
	}
	c.Get(ref, &given)
	f := &filter{selector: given.Spec.WorkloadSelector.Labels, minTLS: map[int32]string{}}
	for _, target := range given.Spec.TargetRefs {
		require.Empty(c.w, f.selector, "Istio refuses %s, which has both a selector and a target", ref)
		f.selector = map[string]string{"gateway.networking.k8s.io/gateway-name": target.Name}
	}
	for _, patch := range given.Spec.ConfigPatches {
		switch socket, value := patch.Match.Listener.PortNumber, patch.Patch.Value; patch.ApplyTo {
		case "HTTP_FILTER":
			if port, host, checks := strings.Cut(strings.TrimPrefix(value.Config.Service.Server.Cluster, "outbound|"), "||"); checks {
				f.service, f.sockets = strings.TrimSuffix(host, ".svc.cluster.local")+":"+port, append(f.sockets, socket)
			}
		case "HTTP_ROUTE":
			f.exempt = append(f.exempt, patch.Match.RouteConfiguration.Vhost.Route.Name)
		case "FILTER_CHAIN":
			f.minTLS[socket] = tlsVersion(value.Socket.Config.Common.Params.Minimum)
		}
	}
	return f
}
