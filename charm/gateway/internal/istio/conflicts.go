package istio

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// conflict names someone else's Gateway that takes a port from one of our
// servers, or gives nil. Istio keeps the older Gateway's server and drops the
// other without a word, except that a redirect always wins.
func (r *Renderer) conflict(ours server) *model.Condition {
	holder, held := r.holder(ours)
	for _, other := range r.neighbours {
		older := held && holder.CreationTimestamp.Before(&other.CreationTimestamp)
		for _, theirs := range specOf(other).Servers {
			if !r.sameSocket(ours.Port.Number, theirs.Port.Number) || !ours.clashesWith(theirs) || older && !theirs.redirects() {
				continue
			}
			if host := ours.Hosts[0]; host != "*" && ours.TLS != nil && theirs.sharesHost(ours) {
				return new(hostTaken(other, host))
			}
			return new(model.PortConflict.Blocked("%s also claims port %d on the same pods, and Istio serves only one; remove its server or change %s-port",
				other, ours.Port.Number, strings.ToLower(ours.Port.Protocol)))
		}
	}
	return nil
}

// conflicts gives [Renderer.conflict] for each of a plan's servers.
func (r *Renderer) conflicts(g model.Gateway) (conditions []model.Condition) {
	for _, gateway := range gateways(g) {
		for _, server := range specOf(gateway).Servers {
			if conflict := r.conflict(server); conflict != nil {
				conditions = append(conditions, *conflict)
			}
		}
	}
	return conditions
}

func hostTaken(other kube.Object, name string) model.Condition {
	return model.HostConflict.Blocked("%s serves %s on the same pods too, and clients get its certificate; keep the name in only one", other, name).About(name)
}

// findHostConflicts names the Gateways that take clients from ours on some pods.
// Only the pods show that two unlike selectors meet. The Gateway that wins has
// nothing to report.
func (r *Renderer) findHostConflicts(ctx context.Context, g model.Gateway, pods []kube.Object) ([]model.Condition, error) {
	others, err := r.inventory.Others(ctx, gatewayKind)
	onPods := *r
	onPods.neighbours = slices.DeleteFunc(slices.Clone(others), func(other kube.Object) bool {
		selector := labels.SelectorFromValidatedSet(specOf(other).Selector)
		return !slices.ContainsFunc(pods, func(pod kube.Object) bool { return selector.Matches(labels.Set(pod.Labels)) })
	})
	conditions := onPods.conflicts(g)
	// Any server that names a host comes before the default one, whatever its age.
	for _, name := range g.Claims() {
		if site := g.SiteFor(name); site.Host != "" && (site.Secret != "" || !site.OnDefault) {
			continue
		}
		for _, other := range onPods.neighbours {
			if slices.ContainsFunc(specOf(other).Servers, func(theirs server) bool {
				return theirs.TLS != nil && theirs.Bind == "" && r.sameSocket(r.layout.HTTPSPort, theirs.Port.Number) && theirs.names(name)
			}) {
				conditions = append(conditions, hostTaken(other, name))
			}
		}
	}
	return conditions, err
}

// names reports whether one of a server's hosts, other than "*", matches a name.
func (s server) names(name string) bool {
	return slices.ContainsFunc(s.Hosts, func(host string) bool {
		host = host[strings.Index(host, "/")+1:]
		return host != "*" && model.Matches(strings.ToLower(host), name)
	})
}

// taken is [Renderer.conflict] for a port that none of our Gateways has yet.
func (r *Renderer) taken(ours server) *model.Condition {
	if _, held := r.holder(ours); held {
		return nil
	}
	return r.conflict(ours)
}

// holder returns the Gateway of ours that has a server's port and host on the same pods.
func (r *Renderer) holder(ours server) (inventory.Item, bool) {
	for _, gateway := range r.inventory.Items().In(inventory.Gateway) {
		spec := specOf(gateway.Object)
		same := func(live server) bool {
			return r.sameSocket(live.Port.Number, ours.Port.Number) && live.sharesHost(ours)
		}
		if maps.Equal(r.layout.Selector, spec.Selector) && slices.ContainsFunc(spec.Servers, same) {
			return gateway, true
		}
	}
	return inventory.Item{}, false
}

func (r *Renderer) usesPort(gateway kube.Object, number int32) bool {
	return slices.ContainsFunc(specOf(gateway).ports(), func(other int32) bool { return r.sameSocket(other, number) })
}

func (s server) redirects() bool { return s.TLS != nil && s.TLS.HTTPSRedirect }

// sharesHost reports whether a server has the host of one of ours, in any namespace.
func (s server) sharesHost(ours server) bool {
	return slices.ContainsFunc(s.Hosts, func(host string) bool { return host == ours.Hosts[0] || strings.HasSuffix(host, "/"+ours.Hosts[0]) })
}

// samePods is true where one selector certainly includes the other's pods.
func samePods(a, b labels.Set) bool {
	return a.AsSelectorPreValidated().Matches(b) || b.AsSelectorPreValidated().Matches(a)
}

// clashesWith follows Istio's merging of servers: plain HTTP ones share a port,
// TLS ones share it only for different hosts, and no others do.
func (s server) clashesWith(other server) bool {
	if other.Bind != "" {
		return false
	}
	protocol := strings.ToUpper(other.Port.Protocol)
	if s.TLS == nil {
		takesOver := other.sharesHost(s) && other.redirects()
		return takesOver || !slices.Contains([]string{"HTTP", "HTTP2", "GRPC", "GRPC-WEB"}, protocol)
	}
	return other.sharesHost(s) || protocol != "HTTPS" && protocol != "TLS"
}

// findPlainTextRoutes finds other people's routes that defeat require-tls, since
// Istio merges the routes of all the Gateways on one port.
func (r *Renderer) findPlainTextRoutes(ctx context.Context, client *kube.Client) error {
	plain := []string{r.layout.Namespace + "/" + r.layout.Name + config.RedirectSuffix}
	for _, other := range r.neighbours {
		if r.usesPort(other, r.layout.HTTPPort) {
			plain = append(plain, other.Namespace+"/"+other.Name)
		}
	}
	routes, err := client.ListAll(ctx, virtualServiceKind, "")
	if errors.Is(err, kube.ErrNotServed) {
		return nil
	}
	for _, route := range routes {
		spec := inventory.SpecOf[virtualServiceSpec](route)
		attached := slices.ContainsFunc(spec.Gateways, func(name string) bool { return slices.Contains(plain, qualify(name, route.Namespace)) })
		if attached && slices.ContainsFunc(spec.HTTP, httpRoute.carriesTraffic) && !client.Owns(route) {
			r.plainTextRoutes = append(r.plainTextRoutes, route)
		}
	}
	return err
}

// qualify returns "namespace/name" for each way that a VirtualService may name a
// Gateway: "name", "./name", "namespace/name" and "name.namespace.svc.cluster.local".
func qualify(gateway, namespace string) string {
	if local, ok := strings.CutPrefix(gateway, "./"); ok {
		return namespace + "/" + local
	}
	switch parts := strings.Split(gateway, "."); {
	case strings.Contains(gateway, "/"):
		return gateway
	case len(parts) > 1:
		return parts[1] + "/" + parts[0]
	}
	return namespace + "/" + gateway
}
