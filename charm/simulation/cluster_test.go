package simulation

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

const (
	istioGroup = "networking.istio.io"
	apiGroup   = "gateway.networking.k8s.io"

	usualAddress = "192.0.2.1"
	finalizer    = "example.com/hold"
)

// cluster is the API server, with all that others keep in it and do to it.
type cluster struct {
	*kubetest.Server
	w *world
	// objects holds what the charms have made, decoded once for each write.
	objects map[kube.Ref]object
	// proxy is nil while it is out of date.
	proxy *proxy
	// address is the load balancer's.
	address string
	// unreviewed holds the Gateway API objects whose controller has yet to report.
	unreviewed map[kube.Ref]bool

	// outage fails requests of any kind, and refusal those for one object.
	outage  func(kubetest.Request) kubetest.Fault
	refusal refusal
}

// refusal is a quota, policy or broken webhook that stops some writes to one object.
type refusal struct {
	ref     kube.Ref
	methods []string
	fault   kubetest.Fault
}

func newCluster(w *world) *cluster {
	kind := func(group, version, name, resource string, namedLists ...string) kube.Kind {
		return kube.Kind{Group: group, Versions: []string{version}, Name: name, Resource: resource, NamedLists: namedLists}
	}
	c := &cluster{w: w, objects: map[kube.Ref]object{}, unreviewed: map[kube.Ref]bool{}, Server: kubetest.New(
		kind("", "v1", "Pod", "pods"),
		kind("", "v1", "ConfigMap", "configmaps"),
		kind(istioGroup, "v1beta1", "Gateway", "gateways"),
		kind(istioGroup, "v1beta1", "VirtualService", "virtualservices"),
		kind(istioGroup, "v1beta1", "DestinationRule", "destinationrules"),
		kind(istioGroup, "v1alpha3", "EnvoyFilter", "envoyfilters"),
		kind(apiGroup, "v1", "GatewayClass", "gatewayclasses"),
		kind(apiGroup, "v1", "Gateway", "gateways", "listeners"),
		kind(apiGroup, "v1", "HTTPRoute", "httproutes"),
		kind(apiGroup, "v1", "GRPCRoute", "grpcroutes"),
		kind("cert-manager.io", "v1", "CertificateRequest", "certificaterequests"),
	)}
	c.Intercept, c.AfterWrite = c.intercept, func(request kubetest.Request) {
		c.reread(request.Ref)
		w.afterWrite(request)
	}

	for name, controller := range map[string]gatewayv1.GatewayController{"istio": "istio.io/gateway-controller", "other": "example.com/gateway"} {
		c.Put(kube.Ref{Group: apiGroup, Kind: "GatewayClass", Name: name}, gatewayv1.GatewayClass{
			Spec:   gatewayv1.GatewayClassSpec{ControllerName: controller},
			Status: gatewayv1.GatewayClassStatus{Conditions: allTrue("Accepted")},
		})
	}
	for _, namespace := range []string{namespace, "istio-system"} {
		c.Put(kube.Ref{Kind: "Pod", Namespace: namespace, Name: "gateway"}, corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Labels: podLabels()},
			Status:     corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
		})
	}
	for _, app := range []string{web, api, notebook, keeper, sso} {
		b := backendOf(app)
		c.Put(kube.Ref{Kind: "Service", Namespace: b.namespace, Name: b.service}, corev1.Service{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: b.port}}}})
	}
	c.setAddress(usualAddress)
	return c
}

func podLabels() labels.Set { return labels.Set{"istio": "ingressgateway", "app": "other"} }

// socketOf returns the port on the gateway's pods to which its Service sends a port.
func socketOf(port int32) int32 {
	if port == 80 || port == 443 {
		return port + 8000
	}
	return port
}

// setAddress gives the gateway pods of both namespaces their Service.
func (c *cluster) setAddress(address string) {
	service := corev1.Service{Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeLoadBalancer, Selector: map[string]string{"istio": "ingressgateway"},
		Ports: []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromInt32(socketOf(80))}, {Port: 443, TargetPort: intstr.FromInt32(socketOf(443))}},
	}}
	if address != "" {
		service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: address}}
		c.w.oracle.addresses[address] = true
	}
	for _, namespace := range []string{namespace, "istio-system"} {
		c.Put(kube.Ref{Kind: "Service", Namespace: namespace, Name: "istio-ingressgateway-workload"}, service)
	}
	c.address = address
	for ref := range c.objects {
		c.unreviewed[ref] = true
	}
}

func (c *cluster) intercept(request kubetest.Request) kubetest.Fault {
	w := c.w
	if request.Kind == "Secret" && request.Name == "" {
		require.NotEmpty(w, request.Selector, "all Secrets were listed")
	}
	if request.App == gatewayApp {
		w.noteOptions()
	}
	fault := kubetest.None
	if request.Ref == c.refusal.ref && slices.Contains(c.refusal.methods, request.Method) {
		w.note("object refused")
		fault, w.oracle.refusedNow = c.refusal.fault, true
	} else if c.outage != nil {
		fault = c.outage(request)
	}
	w.oracle.disturbed = w.oracle.disturbed || fault != kubetest.None
	return fault
}

// reread must follow each change to an object of the charms'.
func (c *cluster) reread(ref kube.Ref) {
	c.proxy, c.unreviewed[ref] = nil, true
	if decoded, exists := c.decode(ref); exists {
		c.objects[ref] = decoded
	} else {
		delete(c.objects, ref)
	}
}

// refs lists the charms' objects of the given kinds, or of all, in a fixed order.
func (c *cluster) refs(kinds ...string) []kube.Ref {
	refs := slices.DeleteFunc(slices.Collect(maps.Keys(c.objects)), func(ref kube.Ref) bool { return len(kinds) > 0 && !slices.Contains(kinds, ref.Kind) })
	slices.SortFunc(refs, func(a, b kube.Ref) int {
		return slices.Compare([]string{a.Group, a.Kind, a.Namespace, a.Name}, []string{b.Group, b.Kind, b.Namespace, b.Name})
	})
	return refs
}

// setFinalizers lets a terminating object go, if it is given none.
func (c *cluster) setFinalizers(ref kube.Ref, finalizers ...string) {
	var held metav1.PartialObjectMetadata
	c.Get(ref, &held)
	held.Finalizers = finalizers
	c.Put(ref, map[string]metav1.ObjectMeta{"metadata": held.ObjectMeta})
	c.reread(ref)
}

// releaseAll removes every finalizer.
func (c *cluster) releaseAll() {
	for _, ref := range c.refs() {
		if c.objects[ref].terminating && c.objects[ref].chain != nil {
			c.w.strand(ref)
		}
		if c.objects[ref].held {
			c.setFinalizers(ref)
		}
	}
}

// review is Gateway API's controller, which accepts everything.
func (c *cluster) review() {
	for _, ref := range c.refs("Gateway", "HTTPRoute") {
		switch {
		case ref.Group != apiGroup || !c.unreviewed[ref]:
		case ref.Kind == "Gateway":
			status := gatewayv1.GatewayStatus{Conditions: allTrue("Accepted", "Programmed")}
			if c.address != "" {
				status.Addresses = []gatewayv1.GatewayStatusAddress{{Value: c.address}}
			}
			for _, l := range c.objects[ref].listeners {
				status.Listeners = append(status.Listeners, gatewayv1.ListenerStatus{
					Name: gatewayv1.SectionName(l.name), Conditions: allTrue("Accepted", "Programmed", "ResolvedRefs"),
				})
			}
			c.Put(ref, map[string]gatewayv1.GatewayStatus{"status": status})
		default:
			var route gatewayv1.HTTPRoute
			c.Get(ref, &route)
			var status gatewayv1.HTTPRouteStatus
			for _, parent := range route.Spec.ParentRefs {
				status.Parents = append(status.Parents, gatewayv1.RouteParentStatus{ParentRef: parent, Conditions: allTrue("Accepted", "ResolvedRefs")})
			}
			c.Put(ref, map[string]gatewayv1.HTTPRouteStatus{"status": status})
		}
	}
	clear(c.unreviewed)
}

func allTrue(types ...string) (conditions []metav1.Condition) {
	for _, name := range types {
		conditions = append(conditions, metav1.Condition{Type: name, Status: metav1.ConditionTrue, Reason: name})
	}
	return conditions
}

// upset starts or ends trouble with the whole API.
func (c *cluster) upset() {
	w := c.w
	fault := pick(w, kubetest.None, kubetest.None, kubetest.None, kubetest.Timeout, kubetest.Failing, kubetest.Forbidden, kubetest.LostReply)
	every, writesOnly, count := pick(w, 1, 2, 5, 11), pick(w, true, false), 0
	w.log("fault %d every %d, writes only: %t", fault, every, writesOnly)
	c.outage = func(request kubetest.Request) kubetest.Fault {
		if writesOnly && !request.IsWrite() {
			return kubetest.None
		}
		count++
		if count%every != 0 {
			return kubetest.None
		}
		return fault
	}
}

// meddle does to the objects what administrators and other controllers do.
func (c *cluster) meddle() {
	w := c.w
	refs := c.refs()
	if len(refs) == 0 {
		return
	}
	ref, how := pick(w, refs...), pick(w, "refuse", "restore", "hold", "refuse", "hold", "delete", "relent")
	if routes := c.refs("VirtualService", "HTTPRoute"); how == "refuse" && len(routes) > 0 && pick(w, true, false) {
		ref = pick(w, routes...)
	}
	if oneOnly := how == "refuse" || how == "delete" || pick(w, false, true); oneOnly {
		refs = []kube.Ref{ref}
	}
	w.log("%s %s", how, refs)
	switch how {
	case "refuse":
		methods := strings.Fields(pick(w, http.MethodPatch, http.MethodDelete, http.MethodPatch+" "+http.MethodDelete))
		c.refusal = refusal{ref, methods, pick(w, kubetest.Refused, kubetest.Failing)}
		w.log("%v with fault %d", methods, c.refusal.fault)
	case "restore":
		for _, ref := range refs {
			if !c.objects[ref].held && ref.Kind != "CertificateRequest" {
				c.Restore(ref)
				c.reread(ref)
				w.oracle.restored[ref] = true
			}
		}
	case "hold":
		for _, ref := range refs {
			c.setFinalizers(ref, finalizer)
		}
	case "delete":
		c.Delete(ref)
		c.reread(ref)
		w.oracle.drifted = true
		delete(w.oracle.refused, ref.Name) // the verdict may never have been read
	case "relent":
		c.refusal = refusal{}
		c.releaseAll()
	}
}
