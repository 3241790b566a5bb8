package inventory

import (
	"encoding/json"
	"slices"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/ingressauth"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// Role is what one of the charm's objects is for.
type Role int

// The roles, in the order in which their objects are written.
const (
	// Filter is an object without which a Gateway must admit no route.
	Filter Role = iota
	// Certificate is the Secret with a host's key and chain.
	Certificate
	// Support is any other object that a Gateway or a route refers to.
	Support
	Gateway
	// RoutePolicy says how a relation's routes are served. They wait for it, and it outlives them.
	RoutePolicy
	// Redirect is a route that sends HTTP to HTTPS.
	Redirect
	// Challenge is a route for ACME's challenges.
	Challenge
	// Route is a route to a related application.
	Route
)

// Kind is a kind of object that a renderer makes.
type Kind struct {
	kube.Kind
	// For is the kind of gateway that has such objects.
	For   config.Kind
	Scope Scope
	// Optional is for a kind that most gateways do without. It is listed, in all
	// namespaces, only while a Gateway notes that it is in use.
	Optional bool
	// Describe says what an object does.
	Describe func(kube.Object) Traits
	// Disable returns a form of an object that has no effect, to be written if it
	// cannot be deleted. It is nil for a kind whose objects are never in effect.
	Disable func(kube.Object) kube.Object
}

// Scope says which objects of a kind must be listed.
type Scope int

// The scopes.
const (
	// InModel objects are in the model's namespace, and Anywhere ones in any.
	InModel Scope = iota
	Anywhere
	// Contested is for a kind whose objects compete with other owners'.
	Contested
)

// Traits is what an object does, in no vendor's words.
type Traits struct {
	Role Role
	// InEffect is whether a Gateway admits routes to applications, a route is
	// attached, or a Secret holds a key.
	InEffect bool
	// PlainText is whether it carries applications' requests over HTTP.
	PlainText bool
	// Secrets names the Secrets that a Gateway refers to.
	Secrets []string
	// Prefix is the path prefix that a route matches.
	Prefix string
	// Auth is the service that a filter asks.
	Auth ingressauth.Service
	// Rules holds Istio's names for a route's rules, or for those that a filter passes over.
	Rules []string
	// AnyClient is whether a Gateway serves HTTPS to clients without a certificate.
	AnyClient bool
	// MinTLS is the oldest version that the object admits, if it has a say.
	MinTLS config.TLSVersion
	// Roots holds the CA certificates in a Secret or a ConfigMap.
	Roots string
}

// Item is one of the charm's objects.
type Item struct {
	kube.Object
	Traits
}

// Annotations on the charm's objects.
const (
	// sourceAnnotation holds a [model.Origin].
	sourceAnnotation = "gateway-tls.github.io/source"
	// layoutAnnotation holds a Gateway's [config.Layout].
	layoutAnnotation = "gateway-tls.github.io/layout"
	// sitesAnnotation holds a Gateway's [config.Sites], unless the default
	// certificate implies them.
	sitesAnnotation = "gateway-tls.github.io/sites"
	// hostAnnotation names the host that an object is for, if it is for one alone.
	hostAnnotation = "gateway-tls.github.io/host"
	// hostsAnnotation holds a [model.LiveSite] for each host, on the default site's Gateways.
	hostsAnnotation = "gateway-tls.github.io/hosts"
	// holderAnnotation names the relation that a subdomain's Secret is for. The
	// Gateways say so too, but a closed gateway may have none.
	holderAnnotation = "gateway-tls.github.io/holder"
)

// Origin returns what the object is there for.
func (i Item) Origin() model.Origin { return model.Origin(i.Annotations[sourceAnnotation]) }

func (i Item) sameOrigin(other Item) bool { return i.Origin() == other.Origin() }

// Host returns the host that the object is for, or "" if it is for no one host.
func (i Item) Host() string { return i.Annotations[hostAnnotation] }

// ForHost marks an object with the host that it is for.
func ForHost(host string, object kube.Object) kube.Object {
	if host != "" {
		object.Annotations[hostAnnotation] = host
	}
	return object
}

// ForRoute marks a route's object with its relation and host.
func ForRoute(route model.Route, object kube.Object) kube.Object {
	return From(route.Origin(), ForHost(route.Host, object))
}

// From marks an object with what it is there for.
func From(origin model.Origin, object kube.Object) kube.Object {
	if origin != "" {
		object.Annotations[sourceAnnotation] = string(origin)
	}
	return object
}

// Record notes on a Gateway what it was made from. A Secret records no options,
// so that none makes its watchers restart.
func Record(g model.Gateway, gateway kube.Object) kube.Object {
	gateway.Annotations[layoutAnnotation] = g.Layout.String()
	if gateway.Annotations[hostAnnotation] != "" {
		return gateway
	}
	var hosts []model.LiveSite
	for _, site := range g.Hosts {
		hosts = append(hosts, model.LiveSite{
			Host: site.Host, Source: site.Source, PlainText: site.HTTP == model.HTTPRoutes,
			OnlyDefault: site.OnDefault && site.Secret == "", Holder: g.Subdomains[site.Host],
		})
	}
	if len(hosts) > 0 {
		encoded, _ := json.Marshal(hosts) // cannot fail
		gateway.Annotations[hostsAnnotation] = string(encoded)
	}
	if sites := g.Sites.String(); sites != config.SitesOf(g.Certificates.Of("").Chain).String() {
		gateway.Annotations[sitesAnnotation] = sites
	}
	return From(g.Default.Source, gateway)
}

func (i Item) layout() (recorded config.Layout, ok bool) {
	err := json.Unmarshal([]byte(i.Annotations[layoutAnnotation]), &recorded)
	return recorded, err == nil && recorded.Name != ""
}

// refersTo reports whether the item is a Gateway that needs a Secret.
func (i Item) refersTo(secret Item) bool {
	recorded, ok := i.layout()
	return secret.Kind.Name == secretKind.Name && slices.Contains(i.Secrets, secret.Name) && (!ok || recorded.PodNamespace == secret.Namespace)
}

// Items is a list of the charm's objects.
type Items []Item

// Where returns those for which keep is true.
func (all Items) Where(keep func(Item) bool) (kept Items) {
	for _, item := range all {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// In returns those with one of some roles, in the order of the roles.
func (all Items) In(roles ...Role) (found Items) {
	for _, role := range roles {
		found = append(found, all.Where(func(item Item) bool { return item.Role == role })...)
	}
	return found
}

// Find returns the one with a name.
func (all Items) Find(ref kube.Ref) (Item, bool) {
	if i := all.index(ref); i >= 0 {
		return all[i], true
	}
	return Item{}, false
}

func (all Items) index(ref kube.Ref) int {
	for i := range all {
		if all[i].Name == ref.Name && all[i].Ref() == ref {
			return i
		}
	}
	return -1
}

// Specified is an object that consists of a spec.
type Specified[T any] struct {
	Spec T `json:"spec"`
}

// WithSpec returns the content of an object that consists of a spec.
func WithSpec[T any](spec T) Specified[T] { return Specified[T]{spec} }

// SpecOf gives the zero spec for an object that is absent or of another shape.
func SpecOf[T any](object kube.Object) T {
	var decoded Specified[T]
	if object.Decode(&decoded) != nil {
		return *new(T)
	}
	return decoded.Spec
}
