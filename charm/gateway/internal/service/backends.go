package service

import (
	"context"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// All is the Services of a namespace, or of the cluster.
type All []Service

// List gets the Services of a namespace or, given "", of all.
func List(ctx context.Context, client *kube.Client, namespace string) (All, error) {
	objects, err := client.ListAll(ctx, Kind, namespace)
	if err != nil {
		return nil, err
	}
	all := make(All, len(objects))
	for i, object := range objects {
		if all[i], err = decode(object); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Named returns the Service with a name, which may be absent.
func (all All) Named(ref kube.Ref) Service {
	if i := slices.IndexFunc(all, func(s Service) bool { return s.Ref == ref }); i >= 0 {
		return all[i]
	}
	return Service{Ref: ref}
}

// Accepts reports whether requests can be sent to a port of the Service.
func (s Service) Accepts(port int) bool {
	if s.Spec.Type == corev1.ServiceTypeExternalName && len(s.Spec.Ports) == 0 {
		return true // it is only another name for a host
	}
	return slices.ContainsFunc(s.Spec.Ports, func(p corev1.ServicePort) bool {
		return int(p.Port) == port && (p.Protocol == "" || p.Protocol == corev1.ProtocolTCP)
	})
}

// MayExpose reports whether clients can reach a port of the Service or of its
// pods. A target that is given by name could be any.
func (s Service) MayExpose(port int32) bool {
	_, exposed := s.Public(port)
	return exposed || slices.ContainsFunc(s.Spec.Ports, func(p corev1.ServicePort) bool { return targetOf(p) == AnyPort })
}

// Ports lists the Service's ports for a message.
func (s Service) Ports() string {
	if len(s.Spec.Ports) == 0 {
		return "none"
	}
	ports := make([]string, len(s.Spec.Ports))
	for i, p := range s.Spec.Ports {
		ports[i] = strconv.Itoa(int(p.Port))
		if p.Protocol != "" && p.Protocol != corev1.ProtocolTCP {
			ports[i] += "/" + string(p.Protocol)
		}
	}
	return strings.Join(ports, ", ")
}
