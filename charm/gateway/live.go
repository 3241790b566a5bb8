package gateway

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

const (
	istioGroup      = "networking.istio.io"
	gatewayAPIGroup = "gateway.networking.k8s.io"
)

// The kinds that the charm reads and writes.
var (
	secretKind  = kube.Kind{Versions: []string{"v1"}, Name: "Secret", Resource: "secrets"}
	serviceKind = kube.Kind{Versions: []string{"v1"}, Name: "Service", Resource: "services"}

	istioVersions      = []string{"v1", "v1beta1", "v1alpha3"}
	istioGatewayKind   = kube.Kind{Group: istioGroup, Versions: istioVersions, Name: "Gateway", Resource: "gateways"}
	virtualServiceKind = kube.Kind{Group: istioGroup, Versions: istioVersions, Name: "VirtualService", Resource: "virtualservices"}
	envoyFilterKind    = kube.Kind{Group: istioGroup, Versions: []string{"v1alpha3"}, Name: "EnvoyFilter", Resource: "envoyfilters"}

	gatewayAPIVersions = []string{"v1", "v1beta1"}
	apiGatewayKind     = kube.Kind{Group: gatewayAPIGroup, Versions: gatewayAPIVersions, Name: "Gateway", Resource: "gateways", NamedLists: []string{"listeners"}}
	gatewayClassKind   = kube.Kind{Group: gatewayAPIGroup, Versions: gatewayAPIVersions, Name: "GatewayClass", Resource: "gatewayclasses"}
	httpRouteKind      = kube.Kind{Group: gatewayAPIGroup, Versions: gatewayAPIVersions, Name: "HTTPRoute", Resource: "httproutes"}
)

// Annotations on the charm's objects.
const (
	// sourceAnnotation says what an object is there for: an [origin].
	sourceAnnotation = "gateway-tls.github.io/source"
	// layoutAnnotation holds a Gateway's [layout].
	layoutAnnotation = "gateway-tls.github.io/layout"
)

// origin is a relation, as "endpoint:id", or the user's secret.
type origin string

const userOrigin origin = "tls-secret-id"

func relationOrigin(relation *juju.Relation) origin { return origin(relation.String()) }

func originOf(object kube.Object) origin { return origin(object.Annotations[sourceAnnotation]) }

func (o origin) relation() (endpoint string, id juju.RelationID, ok bool) {
	endpoint, number, _ := strings.Cut(string(o), ":")
	n, err := strconv.Atoi(number)
	return endpoint, juju.RelationID(n), err == nil
}

// from marks an object with what it is there for.
func from(o origin, object kube.Object) kube.Object {
	if o != "" {
		object.Annotations[sourceAnnotation] = string(o)
	}
	return object
}

// objects is a list of Kubernetes objects.
type objects []kube.Object

func (all objects) where(keep func(kube.Object) bool) objects {
	return slices.DeleteFunc(slices.Clone(all), func(object kube.Object) bool { return !keep(object) })
}

func (all objects) ofKind(kinds ...kube.Kind) objects {
	return all.where(func(object kube.Object) bool {
		return slices.ContainsFunc(kinds, func(kind kube.Kind) bool { return kind.Ref(object.Namespace, object.Name) == object.Ref() })
	})
}

func (all objects) gateways() objects { return all.ofKind(istioGatewayKind, apiGatewayKind) }

func (all objects) find(ref kube.Ref) (kube.Object, bool) {
	i := slices.IndexFunc(all, func(object kube.Object) bool { return object.Ref() == ref })
	if i < 0 {
		return kube.Object{}, false
	}
	return all[i], true
}

// live is what the cluster holds.
type live struct {
	// owned is in the order in which it is safe to delete: Gateways come
	// before the filter that protects them and the Secret that they name.
	owned objects
	// rivals are other owners' Istio Gateways.
	rivals objects
	// noFilters is whether the cluster lacks the EnvoyFilter CRD.
	noFilters bool
}

// observeCluster lists every kind in every namespace, whatever the options say
// now, so that what earlier options made is found and pruned.
func observeCluster(ctx context.Context, client *kube.Client, c config) (*live, error) {
	l := &live{}
	// list reports whether the kind is served.
	var failure error
	list := func(kind kube.Kind, read func(context.Context, kube.Kind, string) ([]kube.Object, error)) bool {
		if failure != nil {
			return false
		}
		found, err := read(ctx, kind, "")
		for _, object := range found {
			if client.Owns(object) {
				l.owned = append(l.owned, object)
			} else {
				l.rivals = append(l.rivals, object)
			}
		}
		if !errors.Is(err, kube.ErrNotServed) {
			failure = err
		}
		return err == nil
	}
	if list(apiGatewayKind, client.List) {
		list(httpRouteKind, client.List)
	}
	l.noFilters = true
	if list(istioGatewayKind, client.ListAll) {
		list(virtualServiceKind, client.List)
		l.noFilters = !list(envoyFilterKind, client.List)
	}
	if failure != nil {
		return nil, failure
	}
	return l, l.readSecrets(ctx, client, c)
}

// readSecrets reads by name each Secret that is or may be ours.
func (l *live) readSecrets(ctx context.Context, client *kube.Client, c config) error {
	refs, err := client.Search(ctx, secretKind)
	if err != nil {
		return err
	}
	if !c.layoutInvalid {
		refs = append(refs, c.layout.in(client.Namespace).secretRef())
	}
	for _, gateway := range l.owned.gateways() {
		if recorded, ok := layoutOf(gateway); ok {
			refs = append(refs, recorded.secretRef())
		}
	}
	for i, ref := range refs {
		if slices.Index(refs, ref) < i {
			continue
		}
		secret, err := client.Get(ctx, secretKind, ref.Namespace, ref.Name)
		if err != nil && !errors.Is(err, errors.NotFound) {
			return err
		}
		if err == nil && client.Owns(secret) {
			l.owned = append(l.owned, secret)
		}
	}
	return nil
}

func layoutOf(gateway kube.Object) (recorded layout, ok bool) {
	err := json.Unmarshal([]byte(gateway.Annotations[layoutAnnotation]), &recorded)
	return recorded, err == nil && recorded.Name != ""
}

// applied returns the layout that the objects in the cluster were made from.
func (l *live) applied(namespace string) (layout, bool) {
	for _, gateway := range l.owned.gateways() {
		if recorded, ok := layoutOf(gateway); ok {
			return recorded, true
		}
	}
	// The Secret records none, so that no option makes its watchers restart.
	if secrets := l.owned.ofKind(secretKind); len(secrets) > 0 && len(l.owned.gateways()) == 0 {
		name := strings.TrimSuffix(secrets[0].Name, secretSuffix)
		return layout{Kind: kindUnknown, Name: name, Namespace: namespace, PodNamespace: secrets[0].Namespace}, true
	}
	return layout{}, false
}
