package gateway

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// istioClashes names the Gateways that compete with ours for a port. Istio
// keeps the older server and drops the other without a word.
func istioClashes(e entrance, on listeners, rivals objects) (statuses []juju.Status) {
	l := e.layout
	if on.closed {
		return nil
	}
	ours := routedServers(l, on)
	if on.redirect {
		ours = append(ours, redirectServer(l))
	}
	for _, rival := range rivals {
		spec := istioSpec(rival)
		if !samePods(l.Selector, spec.Selector) {
			continue
		}
		for _, server := range ours {
			if slices.ContainsFunc(spec.Servers, func(other istioServer) bool {
				return e.sameSocket(server.Port.Number, other.Port.Number) && server.clashesWith(other)
			}) {
				statuses = append(statuses, juju.Blocked("%s also claims port %d on the same pods, and Istio serves only one; remove its server or change %s-port",
					rival, server.Port.Number, strings.ToLower(server.Port.Protocol)))
			}
		}
	}
	return statuses
}

// samePods is true where one selector certainly includes the other's pods.
func samePods(a, b labels.Set) bool {
	return a.AsSelectorPreValidated().Matches(b) || b.AsSelectorPreValidated().Matches(a)
}

// clashesWith follows Istio's merging of servers: plain HTTP ones share a port,
// TLS ones share it only for different hosts, and no others do.
func (s istioServer) clashesWith(other istioServer) bool {
	if other.Bind != "" {
		return false
	}
	protocol := strings.ToUpper(other.Port.Protocol)
	anyHost := slices.ContainsFunc(other.Hosts, func(host string) bool { return host == "*" || strings.HasSuffix(host, "/*") })
	if s.TLS == nil {
		takesOver := anyHost && other.TLS != nil && other.TLS.HTTPSRedirect
		return takesOver || !slices.Contains([]string{"HTTP", "HTTP2", "GRPC", "GRPC-WEB"}, protocol)
	}
	return anyHost || protocol != "HTTPS" && protocol != "TLS"
}
