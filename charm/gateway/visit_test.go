package gateway

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// served is one path on one host of a listener.
type served struct {
	host, path, answer string
	// listener is the host of the listener, and secret the name of its Secret.
	listener, secret string
}

// visit says who answers a URL, by the rules that Istio and the Gateway API
// share: the most specific listener, host and path win, in that order. The answer
// is a Service's name, "redirect", "not found" or "bad certificate".
func (w *world) visit(address string) string {
	w.Helper()
	u, err := url.Parse(address)
	require.NoError(w, err)
	all := slices.DeleteFunc(slices.Concat(w.servedByIstio(), w.servedByGatewayAPI()), func(s served) bool {
		return (s.secret != "") != (u.Scheme == "https") || specificity(s.listener, u.Host) < 0
	})
	keepBest := func(rank func(served) int) {
		best := -1
		for _, s := range all {
			best = max(best, rank(s))
		}
		all = slices.DeleteFunc(all, func(s served) bool { return best < 0 || rank(s) < best })
	}
	if u.Scheme == "https" {
		keepBest(func(s served) int { return specificity(s.listener, u.Host) })
		if len(all) == 0 || w.leafIn(secretKind.Ref(namespace, all[0].secret)).VerifyHostname(u.Host) != nil {
			return "bad certificate"
		}
	}
	keepBest(func(s served) int {
		if s.answer == "" || specificity(s.host, u.Host) < 0 {
			return -1
		}
		return max(specificity(s.host, u.Host), specificity(s.listener, u.Host))
	})
	keepBest(func(s served) int {
		if !strings.HasPrefix(u.Path, s.path) {
			return -1
		}
		return len(s.path)
	})
	if len(all) == 0 {
		return "not found"
	}
	for _, s := range all {
		require.Equal(w, all[0].answer, s.answer, "two routes tie for %s", address)
	}
	return all[0].answer
}

// specificity is negative if a pattern does not match a host.
func specificity(pattern, host string) int {
	if suffix, wild := strings.CutPrefix(cmp.Or(pattern, "*"), "*"); wild && strings.HasSuffix(host, suffix) {
		return len(suffix)
	}
	if pattern == host {
		return len(host) + 1
	}
	return -1
}

func objectsOf[T any](w *world, group, kind string) (all []T) {
	for _, ref := range w.cluster.Refs() {
		if ref.Group == group && ref.Kind == kind {
			all = append(all, *new(T))
			w.cluster.Get(ref, &all[len(all)-1])
		}
	}
	return all
}

type virtualService struct {
	Spec struct {
		Gateways, Hosts []string
		HTTP            []struct {
			Match []struct {
				URI struct{ Exact, Prefix string }
			}
			Route []struct{ Destination struct{ Host string } }
		}
	}
}

func (w *world) servedByIstio() (all []served) {
	routes := objectsOf[virtualService](w, istioGroup, "VirtualService")
	for _, gateway := range objectsOf[struct {
		Metadata metav1.ObjectMeta
		Spec     istioGatewaySpec
	}](w, istioGroup, "Gateway") {
		for _, server := range gateway.Spec.Servers {
			s := served{listener: server.Hosts[0], secret: cmp.Or(server.TLS, &istioTLS{}).CredentialName}
			all = append(all, s)
			for _, route := range routes {
				if slices.Contains(route.Spec.Gateways, namespace+"/"+gateway.Metadata.Name) {
					all = append(all, route.on(s)...)
				}
			}
		}
	}
	return all
}

func (v virtualService) on(s served) (all []served) {
	for _, rule := range v.Spec.HTTP {
		s.host, s.answer = v.Spec.Hosts[0], "redirect"
		if len(rule.Route) > 0 {
			s.answer, _, _ = strings.Cut(rule.Route[0].Destination.Host, ".")
		}
		if len(rule.Match) == 0 {
			s.path = "/"
			all = append(all, s)
		}
		for _, match := range rule.Match {
			s.path = match.URI.Exact + match.URI.Prefix
			all = append(all, s)
		}
	}
	return all
}

func (w *world) servedByGatewayAPI() (all []served) {
	routes := objectsOf[gatewayv1.HTTPRoute](w, apiGroup, "HTTPRoute")
	for _, gateway := range objectsOf[gatewayv1.Gateway](w, apiGroup, "Gateway") {
		for _, listener := range gateway.Spec.Listeners {
			s := served{listener: string(*cmp.Or(listener.Hostname, new(gatewayv1.Hostname)))}
			if listener.TLS != nil {
				s.secret = string(listener.TLS.CertificateRefs[0].Name)
			}
			all = append(all, s)
			for _, route := range routes {
				if w.attaches(route, listener) {
					all = append(all, pathsOf(route, s)...)
				}
			}
		}
	}
	return all
}

func (w *world) attaches(route gatewayv1.HTTPRoute, listener gatewayv1.Listener) bool {
	allowed := listener.AllowedRoutes.Namespaces
	selector, err := metav1.LabelSelectorAsSelector(allowed.Selector)
	require.NoError(w, err)
	admitted := *allowed.From == "All" || *allowed.From == "Same" && route.Namespace == namespace ||
		selector.Matches(labels.Set{"kubernetes.io/metadata.name": route.Namespace})
	return admitted && slices.ContainsFunc(route.Spec.ParentRefs, func(parent gatewayv1.ParentReference) bool {
		return parent.SectionName == nil || *parent.SectionName == listener.Name
	})
}

func pathsOf(route gatewayv1.HTTPRoute, s served) (all []served) {
	if len(route.Spec.Hostnames) > 0 {
		s.host = string(route.Spec.Hostnames[0])
	}
	for _, rule := range route.Spec.Rules {
		s.answer = "redirect"
		if len(rule.BackendRefs) > 0 {
			s.answer = string(rule.BackendRefs[0].Name)
		}
		for _, match := range rule.Matches {
			s.path = *match.Path.Value
			all = append(all, s)
		}
	}
	return all
}
