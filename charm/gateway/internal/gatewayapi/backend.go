package gatewayapi

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/service"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

var (
	backendTLSPolicyKind = kube.Kind{Group: group, Versions: []string{"v1", "v1alpha3"}, Name: "BackendTLSPolicy", Resource: "backendtlspolicies"}
	configMapKind        = kube.Kind{Versions: []string{"v1"}, Name: "ConfigMap", Resource: "configmaps"}
)

// h2cProtocol is the appProtocol of a Service's port that speaks HTTP/2 without TLS.
const h2cProtocol = "kubernetes.io/h2c"

// readBackends reads the Services of the backends that do not speak plain HTTP.
// A failure holds up only that backend's route, and so no demand for security.
func (r *Renderer) readBackends(ctx context.Context, client *kube.Client, f model.Facts) {
	r.backends, r.unreadBackends = map[kube.Ref]service.Service{}, map[model.Origin]juju.Status{}
	client = client.Aside()
	for _, request := range f.Requests.Routes {
		route := request.Route
		if route.Scheme != ingress.H2C && (route.Scheme != ingress.HTTPS || f.Requests.BackendRoots.PEM == "") {
			continue
		}
		backend, err := service.Read(ctx, client, route.Namespace, route.Service)
		if err == nil {
			r.backends[backend.Ref] = backend
			continue
		}
		status, isStatus := errors.AsType[juju.Status](err)
		if !isStatus {
			status = juju.Waiting("%v; will try again", err)
		}
		r.unreadBackends[model.OriginOf(request.Relation)] = status
	}
}

// backendPort returns a route's Service and its port, which is zero if there is none.
func (r *Renderer) backendPort(route model.Route) (service.Service, corev1.ServicePort) {
	backend := r.backends[service.Kind.Ref(route.Namespace, route.Service)]
	i := slices.IndexFunc(backend.Spec.Ports, func(port corev1.ServicePort) bool {
		return int(port.Port) == route.Port && port.Protocol != corev1.ProtocolUDP
	})
	if i < 0 {
		return backend, corev1.ServicePort{}
	}
	return backend, backend.Spec.Ports[i]
}

// lacksH2C reports whether a backend speaks h2c on a port that does not say so.
func (r *Renderer) lacksH2C(route model.Route) bool {
	_, port := r.backendPort(route)
	return route.Scheme == ingress.H2C && port.Port != 0 && (port.AppProtocol == nil || *port.AppProtocol != h2cProtocol)
}

// needsTwin reports whether a route leads to an [h2cService].
func (r *Renderer) needsTwin(route model.Route) bool {
	backend, _ := r.backendPort(route)
	return r.lacksH2C(route) && len(backend.Spec.Selector) > 0
}

// serviceOf names the Service that a route leads to.
func (r *Renderer) serviceOf(g model.Gateway, route model.Route) string {
	if !r.needsTwin(route) {
		return route.Service
	}
	name := g.BackendName(route, route.Namespace)
	if len(validation.IsDNS1035Label(name)) > 0 {
		return fmt.Sprintf("h2c-%.8x", sha256.Sum256([]byte(name)))
	}
	return name
}

// backendPolicy returns the objects that make the gateway speak a backend's protocol.
func (r *Renderer) backendPolicy(g model.Gateway, route model.Route) []kube.Object {
	switch backend, port := r.backendPort(route); {
	case r.needsTwin(route):
		return []kube.Object{h2cService(r.serviceOf(g, route), backend, port)}
	case g.Verifies(route):
		return r.backendTLS(g, route, port)
	}
	return nil
}

// h2cService selects the same pods as a backend's Service. Only a port's
// appProtocol can ask for h2c, and the Service that Juju makes has none.
func h2cService(name string, backend service.Service, port corev1.ServicePort) kube.Object {
	if port.TargetPort == (intstr.IntOrString{}) {
		port.TargetPort = intstr.FromInt32(port.Port)
	}
	return service.Kind.New(backend.Namespace, name, corev1.Service{Spec: corev1.ServiceSpec{
		Selector: backend.Spec.Selector, PublishNotReadyAddresses: backend.Spec.PublishNotReadyAddresses,
		Ports: []corev1.ServicePort{{Name: "http2", Protocol: corev1.ProtocolTCP, AppProtocol: new(h2cProtocol), Port: port.Port, TargetPort: port.TargetPort}},
	}})
}

// backendTLS returns a policy for the backend's port, and the roots that it names.
func (r *Renderer) backendTLS(g model.Gateway, route model.Route, port corev1.ServicePort) []kube.Object {
	name := g.BackendName(route, route.Namespace)
	target := gatewayv1.LocalPolicyTargetReferenceWithSectionName{
		LocalPolicyTargetReference: gatewayv1.LocalPolicyTargetReference{Kind: "Service", Name: gatewayv1.ObjectName(route.Service)},
	}
	if port.Name != "" {
		target.SectionName = new(gatewayv1.SectionName(port.Name))
	}
	host := service.Host(route.Service, route.Namespace)
	checks := gatewayv1.BackendTLSPolicyValidation{
		Hostname:          gatewayv1.PreciseHostname(host),
		CACertificateRefs: []gatewayv1.LocalObjectReference{{Kind: "ConfigMap", Name: gatewayv1.ObjectName(name)}},
	}
	if r.controller == istioController {
		// Istio only sends the hostname, and would take any certificate under the roots.
		checks.SubjectAltNames = []gatewayv1.SubjectAltName{{Type: gatewayv1.HostnameSubjectAltNameType, Hostname: gatewayv1.Hostname(host)}}
	}
	roots := configMapKind.New(route.Namespace, name, corev1.ConfigMap{Data: map[string]string{inventory.RootsKey: g.BackendRoots.PEM}})
	return []kube.Object{
		inventory.RecordRoots(g.BackendRoots, roots),
		backendTLSPolicyKind.New(route.Namespace, name, inventory.WithSpec(gatewayv1.BackendTLSPolicySpec{
			TargetRefs: []gatewayv1.LocalPolicyTargetReferenceWithSectionName{target},
			Validation: checks,
		})),
	}
}

// backendConditions names the backends that the gateway would address in the
// wrong protocol, and those that could not be read.
func (r *Renderer) backendConditions(g model.Gateway) (conditions []model.Condition) {
	for _, origin := range slices.Sorted(maps.Keys(r.unreadBackends)) {
		conditions = append(conditions, model.CallFailed.With(r.unreadBackends[origin]))
	}
	for _, route := range g.Backends() {
		if backend, _ := r.backendPort(route); r.lacksH2C(route) && len(backend.Spec.Selector) == 0 {
			conditions = append(conditions, model.RouteRefused.Blocked("%s speaks h2c and %s has no selector; give its port %d appProtocol: %s",
				route.Relation.RemoteApp, backend, route.Port, h2cProtocol).AboutRoute(route))
		}
	}
	return conditions
}

func describeRoots(configMap kube.Object) inventory.Traits {
	var decoded corev1.ConfigMap
	_ = configMap.Decode(&decoded) // what cannot be read is replaced
	return inventory.Traits{Role: inventory.RoutePolicy, Roots: decoded.Data[inventory.RootsKey]}
}
