// Package service reads Services: the one in front of a gateway's pods, with its
// addresses and how it maps ports, and those that routes lead to.
package service

import (
	"cmp"
	"context"
	"time"

	"github.com/juju/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// Kind is Kubernetes's Service.
var Kind = kube.Kind{Versions: []string{"v1"}, Name: "Service", Resource: "services"}

// Service is a Kubernetes Service that may be absent. It then has no addresses and no ports.
type Service struct {
	kube.Ref
	Found   bool
	Created time.Time
	// Addresses is empty until a load balancer has one.
	Addresses pki.Names
	Spec      corev1.ServiceSpec
}

// Host returns a Service's name in the cluster's DNS.
func Host(name, namespace string) string { return name + "." + namespace + ".svc.cluster.local" }

// Read gets a Service by name.
func Read(ctx context.Context, client *kube.Client, namespace, name string) (Service, error) {
	object, err := client.Get(ctx, Kind, namespace, name)
	if errors.Is(err, errors.NotFound) {
		return Service{Ref: Kind.Ref(namespace, name)}, nil
	}
	if err != nil {
		return Service{}, err
	}
	return decode(object)
}

// decode reads a Service that has been fetched.
func decode(object kube.Object) (Service, error) {
	var decoded corev1.Service
	if err := object.Decode(&decoded); err != nil {
		return Service{}, err
	}
	s := Service{Ref: object.Ref(), Found: true, Created: object.CreationTimestamp.Time, Spec: decoded.Spec}
	if s.Spec.Type == corev1.ServiceTypeLoadBalancer {
		for _, ingress := range decoded.Status.LoadBalancer.Ingress {
			s.Addresses = AddAddress(s.Addresses, cmp.Or(ingress.Hostname, ingress.IP))
		}
	} else if s.Spec.ClusterIP != corev1.ClusterIPNone {
		s.Addresses = AddAddress(s.Addresses, s.Spec.ClusterIP)
	}
	return s, nil
}

// AddAddress adds an address to a list, unless no certificate could hold it.
func AddAddress(addresses pki.Names, address string) pki.Names {
	if all, err := pki.ParseNames(addresses.String(), address); err == nil {
		return all
	}
	return addresses
}

// AnyPort stands for a target port that is given by name, which only the pods resolve.
const AnyPort = 0

// Target returns the pods' port behind one of the Service's. If the Service has
// no such port, that is the number itself.
func (s Service) Target(port int32) (target int32, exposed bool) {
	for _, p := range s.Spec.Ports {
		if p.Port == port {
			return targetOf(p), true
		}
	}
	return port, false
}

// Public returns the port that clients use to reach a port of the Service or of its pods.
func (s Service) Public(port int32) (public int32, exposed bool) {
	if _, exposed := s.Target(port); exposed {
		return port, true
	}
	for _, p := range s.Spec.Ports {
		if targetOf(p) == port {
			return p.Port, true
		}
	}
	return port, false
}

func targetOf(port corev1.ServicePort) int32 {
	if port.TargetPort.Type == intstr.String {
		return AnyPort
	}
	return cmp.Or(port.TargetPort.IntVal, port.Port)
}
