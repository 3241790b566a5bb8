package istio

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// Istio tries a host's VirtualServices from the oldest on, with only "/" moved
// to the end, and the first rule that matches wins.

// borrowedAnnotation counts a VirtualService's first rules that are copies of
// others'. A copy keeps its name, by which the filter knows whether to check it.
const borrowedAnnotation = "gateway-tls.github.io/borrowed-rules"

// applicationService is one of our VirtualServices, with its own rules only.
type applicationService struct {
	kube.Object
	spec     virtualServiceSpec
	borrowed []httpRoute
}

func readApplicationService(object kube.Object) applicationService {
	s := applicationService{Object: object, spec: inventory.SpecOf[virtualServiceSpec](object)}
	count, _ := strconv.Atoi(object.Annotations[borrowedAnnotation]) // 0 without any
	count = max(0, min(count, len(s.spec.HTTP)-1))
	s.borrowed, s.spec.HTTP = s.spec.HTTP[:count], s.spec.HTTP[count:]
	return s
}

// prefix returns the shortest path prefix that the VirtualService matches.
func (s applicationService) prefix() (shortest string) {
	for _, rule := range s.spec.HTTP {
		for _, m := range rule.Match {
			if shortest == "" || m.URI.Prefix != "" && len(m.URI.Prefix) < len(shortest) {
				shortest = m.URI.Prefix
			}
		}
	}
	return shortest
}

// preferLongestPrefix makes the order of our VirtualServices irrelevant: each
// starts with copies of the rules for the longer prefixes that its own includes.
// The route of an undecided relation takes part as it is in the cluster.
func (r *Renderer) preferLongestPrefix(objects []kube.Object) []kube.Object {
	var services []applicationService
	planned := map[kube.Ref]int{}
	for i, object := range objects {
		if object.Kind.Name == virtualServiceKind.Name && describeRoute(object).Role == inventory.Route {
			services, planned[object.Ref()] = append(services, readApplicationService(object)), i
		}
	}
	for _, item := range r.inventory.Items().In(inventory.Route) {
		if _, isPlanned := planned[item.Ref()]; !isPlanned && item.Kind.Group == group && item.DeletionTimestamp == nil && r.undecided[item.Origin()] {
			services = append(services, readApplicationService(item.Object))
		}
	}
	slices.SortStableFunc(services, func(a, b applicationService) int {
		return cmp.Or(len(b.prefix())-len(a.prefix()), cmp.Compare(a.Name, b.Name))
	})
	for i, s := range services {
		borrowed := s.borrow(services[:i])
		if sameRules(borrowed, s.borrowed) {
			continue
		}
		spec := s.spec
		spec.HTTP = slices.Concat(borrowed, spec.HTTP)
		object := virtualServiceKind.New(s.Namespace, s.Name, inventory.WithSpec(spec))
		maps.Copy(object.Annotations, s.Annotations)
		delete(object.Annotations, borrowedAnnotation)
		if len(borrowed) > 0 {
			object.Annotations[borrowedAnnotation] = strconv.Itoa(len(borrowed))
		}
		if at, isPlanned := planned[s.Ref()]; isPlanned {
			objects[at] = object
		} else {
			objects = append(objects, object)
		}
	}
	return objects
}

// borrow copies the rules of those services whose requests s would also match.
func (s applicationService) borrow(longer []applicationService) (rules []httpRoute) {
	prefix := s.prefix()
	if prefix == "/" || prefix == "" {
		return nil
	}
	for _, other := range longer {
		if strings.HasPrefix(other.prefix(), prefix) && slices.Equal(other.spec.Hosts, s.spec.Hosts) && slices.Equal(other.spec.Gateways, s.spec.Gateways) {
			rules = append(rules, other.spec.HTTP...)
		}
	}
	return rules
}

func sameRules(a, b []httpRoute) bool {
	encodedA, _ := json.Marshal(a) // cannot fail
	encodedB, _ := json.Marshal(b)
	return len(a)+len(b) == 0 || string(encodedA) == string(encodedB)
}

// foreignService is what matters of someone else's VirtualService.
type foreignService struct {
	Gateways, Hosts []string
	HTTP            []struct{ Match []map[string]json.RawMessage }
}

// prefixes returns the path prefixes under which the VirtualService takes every request.
func (s foreignService) prefixes() (all []string) {
	for _, rule := range s.HTTP {
		if len(rule.Match) == 0 {
			all = append(all, "/")
		}
		for _, conditions := range rule.Match {
			var uri stringMatch
			delete(conditions, "name")
			if json.Unmarshal(conditions["uri"], &uri) == nil && uri.Prefix != "" && len(conditions) == 1 {
				all = append(all, uri.Prefix)
			}
		}
	}
	return all
}

// findShadows names other people's VirtualServices that take all of a route's requests.
func (r *Renderer) findShadows(ctx context.Context, g model.Gateway) (conditions []model.Condition, err error) {
	placed := r.inventory.Placed(g)
	if len(placed) == 0 {
		return nil, nil
	}
	others, err := r.inventory.Others(ctx, virtualServiceKind)
	for _, other := range others {
		theirs := inventory.SpecOf[foreignService](other)
		for i, name := range theirs.Gateways {
			theirs.Gateways[i] = qualify(name, other.Namespace)
		}
		mayBeOurs := func(name string) bool { return strings.HasPrefix(name, g.Layout.Namespace+"/"+g.Layout.Name) }
		if len(theirs.HTTP) == 0 || !slices.ContainsFunc(theirs.Gateways, mayBeOurs) {
			continue
		}
		prefixes := theirs.prefixes()
		host, claimed := g.ClaimsURLs(theirs.Hosts)
		for _, route := range placed {
			covers := func(prefix string) bool {
				return strings.HasPrefix(route.Prefix, prefix) && (prefix != "/" || route.Prefix == "/")
			}
			switch {
			case route.Host == "" && claimed && theirs.sharesGateway(route.Item):
				conditions = append(conditions, route.Unserved(model.Shadowed,
					fmt.Sprintf(`%s names the host %s, so Istio tries only its routes there; give it the host "*"`, other, host)))
			case slices.Contains(theirs.Hosts, hostsOf(route.Host)[0]) && slices.ContainsFunc(prefixes, covers) &&
				inventory.Older(other, route.Item.Object) && theirs.sharesGateway(route.Item):
				conditions = append(conditions, route.ShadowedBy(other))
			}
		}
	}
	return conditions, err
}

func (s foreignService) sharesGateway(ours inventory.Item) bool {
	return slices.ContainsFunc(inventory.SpecOf[virtualServiceSpec](ours.Object).Gateways, func(name string) bool { return slices.Contains(s.Gateways, name) })
}
