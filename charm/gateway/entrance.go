package gateway

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// entrance is how the gateway is reached from outside.
type entrance struct {
	layout layout
	// addresses is empty until the load balancer has one.
	addresses pki.Names
	// service is nil if it is absent, and always for gateway-api.
	service *corev1.Service
	// classless is whether a Gateway API Gateway's class does not exist.
	classless bool
	// complaints are a Gateway API Gateway's false conditions.
	complaints []metav1.Condition
	// intruders are others' routes that would carry plain text.
	intruders objects
}

func observeEntrance(ctx context.Context, client *kube.Client, l layout, cluster *live) (entrance, error) {
	e := entrance{layout: l}
	var err error
	switch l.Kind {
	case kindGatewayAPI:
		err = e.readGatewayStatus(ctx, client, cluster)
	case kindIstio, kindNone:
		err = e.readService(ctx, client)
	}
	if err == nil {
		e.intruders, err = observeIntruders(ctx, client, e, cluster)
	}
	return e, err
}

func (e *entrance) readGatewayStatus(ctx context.Context, client *kube.Client, cluster *live) error {
	var gateway gatewayv1.Gateway
	if object, ok := cluster.owned.find(apiGatewayKind.Ref(e.layout.Namespace, e.layout.Name)); ok {
		_ = object.Decode(&gateway) // a status that cannot be read says nothing
	}
	for _, address := range gateway.Status.Addresses {
		if address.Type == nil || *address.Type == gatewayv1.IPAddressType || *address.Type == gatewayv1.HostnameAddressType {
			e.add(address.Value)
		}
	}
	for _, condition := range gateway.Status.Conditions {
		if condition.Status == metav1.ConditionFalse && condition.ObservedGeneration == gateway.Generation {
			e.complaints = append(e.complaints, condition)
		}
	}
	// A Gateway of an unknown class gets no status at all.
	_, err := client.Get(ctx, gatewayClassKind, "", e.layout.Class)
	if e.classless = errors.Is(err, errors.NotFound); e.classless || errors.Is(err, kube.ErrNotServed) {
		return nil
	}
	return err
}

func (e *entrance) readService(ctx context.Context, client *kube.Client) error {
	object, err := client.Get(ctx, serviceKind, e.layout.PodNamespace, e.layout.Service)
	if errors.Is(err, errors.NotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	e.service = &corev1.Service{}
	if err := object.Decode(e.service); err != nil {
		return err
	}
	if e.service.Spec.Type == corev1.ServiceTypeLoadBalancer {
		for _, ingress := range e.service.Status.LoadBalancer.Ingress {
			e.add(cmp.Or(ingress.Hostname, ingress.IP))
		}
	} else if e.service.Spec.ClusterIP != corev1.ClusterIPNone {
		e.add(e.service.Spec.ClusterIP)
	}
	return nil
}

// doubts gives the reasons to think that nothing serves the charm's objects.
func (e entrance) doubts(on listeners, now time.Time) (statuses []juju.Status) {
	if e.layout.Kind == kindIstio && e.service == nil && on.https {
		statuses = append(statuses, juju.Active("%s not found: if Istio's gateway runs elsewhere it cannot read the Secret, so set gateway-namespace and gateway-service-name", e))
	}
	if e.classless {
		statuses = append(statuses, juju.Active("GatewayClass %s not found: nothing serves the Gateway until you install its controller or correct gateway-class", e.layout.Class))
	}
	for _, condition := range e.complaints {
		// Controllers complain in passing while they catch up with a change.
		if now.Sub(condition.LastTransitionTime.Time) < time.Minute {
			continue
		}
		switch why := cmp.Or(condition.Message, condition.Reason); gatewayv1.GatewayConditionType(condition.Type) {
		case gatewayv1.GatewayConditionAccepted:
			statuses = append(statuses, juju.Blocked("its controller does not accept %s: %.300s; check gateway-class and the ports", e, why))
		case gatewayv1.GatewayConditionProgrammed: // as where there is no load balancer, though a node port works
			statuses = append(statuses, juju.Active("%s is not programmed: %.300s", e, why))
		}
	}
	return statuses
}

// add passes over an address that could not be certified.
func (e *entrance) add(address string) {
	if all, err := pki.ParseNames(e.addresses.String(), address); err == nil {
		e.addresses = all
	}
}

// String names the object that gives the address.
func (e entrance) String() string {
	if e.layout.Kind == kindGatewayAPI {
		return apiGatewayKind.Ref(e.layout.Namespace, e.layout.Name).String()
	}
	return serviceKind.Ref(e.layout.PodNamespace, e.layout.Service).String()
}

// anyPort stands for a socket whose number is not known.
const anyPort = 0

// socket returns the port that Istio's proxy listens on for a Gateway's port:
// the target of the Service port with that number, or else the number itself.
func (e entrance) socket(port int32) int32 {
	for _, exposed := range e.servicePorts() {
		if exposed.Port == port {
			return target(exposed)
		}
	}
	return port
}

func (e entrance) sameSocket(a, b int32) bool {
	return a == b || e.socket(a) == e.socket(b) && e.socket(a) != anyPort
}

// publicPort returns the port that clients use for a Gateway's port.
func (e entrance) publicPort(port int32) int32 {
	socket := e.socket(port)
	for _, exposed := range e.servicePorts() {
		if exposed.Port == port || socket == port && target(exposed) == port {
			return exposed.Port
		}
	}
	// Istio's own Services map the usual ports to these.
	switch {
	case e.layout.Kind == kindIstio && port == istioHTTPPort:
		return httpPort
	case e.layout.Kind == kindIstio && port == istioHTTPSPort:
		return httpsPort
	}
	return port
}

func (e entrance) servicePorts() []corev1.ServicePort {
	if e.service == nil {
		return nil
	}
	return e.service.Spec.Ports
}

func target(port corev1.ServicePort) int32 {
	if port.TargetPort.Type == intstr.String {
		return anyPort // only the pods know what the name means
	}
	return cmp.Or(port.TargetPort.IntVal, port.Port)
}

// url returns the gateway's base URL, or "" while it has no name or address.
// Over TLS the host is one that the certificate is good for, if there is any.
func (e entrance) url(configured pki.Names, served pki.Chain) string {
	scheme, port, usual := "http", e.publicPort(e.layout.HTTPPort), int32(httpPort)
	hosts := append(configured.Strings(), e.addresses.Strings()...)
	if len(served) > 0 {
		scheme, port, usual = "https", e.publicPort(e.layout.HTTPSPort), httpsPort
		var covered []string
		for _, host := range hosts {
			if served.Leaf().VerifyHostname(host) == nil {
				covered = append(covered, host)
			}
		}
		hosts = append(append(covered, pki.CertificateNames(served.Leaf()).Strings()...), hosts...)
	}
	for _, host := range hosts {
		// A certificate's own names have not been checked.
		if _, err := pki.ParseNames(host); err == nil && !strings.ContainsAny(host, "*/ ") {
			authority := net.JoinHostPort(host, strconv.Itoa(int(port)))
			return scheme + "://" + strings.TrimSuffix(authority, fmt.Sprintf(":%d", usual))
		}
	}
	return ""
}
