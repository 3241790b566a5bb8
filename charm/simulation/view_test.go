package simulation

import (
	"crypto/tls"
	"slices"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// view is what a proxy would make of the cluster. It is read from the objects'
// specs alone, not from the charm's annotations.
type view struct {
	secrets map[kube.Ref]tls.Certificate
	doors   []door
	filters []filter
	routes  int
}

// door is one listener that lets requests reach applications.
type door struct {
	gateway  kube.Ref
	selector map[string]string
	port     int32
	// secret is the name of its TLS Secret, or "" for plain text.
	secret string
}

type filter struct {
	selector map[string]string
	ports    []int32
}

func (w *world) view() view {
	v := view{secrets: map[kube.Ref]tls.Certificate{}}
	for _, ref := range w.cluster.Refs() {
		switch {
		case ref.Kind == "Secret":
			var secret corev1.Secret
			w.cluster.Get(ref, &secret)
			pair, err := tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"])
			require.NoError(w, err, "the key and certificate of %s do not pair", ref)
			v.secrets[ref] = pair
		case ref.Kind == "Gateway" && ref.Group == istioGroup:
			v.doors = append(v.doors, w.istioDoors(ref)...)
		case ref.Kind == "Gateway":
			v.doors = append(v.doors, w.apiDoors(ref)...)
		case ref.Kind == "EnvoyFilter":
			v.filters = append(v.filters, w.filter(ref))
		case (ref.Kind == "VirtualService" || ref.Kind == "HTTPRoute") && !isRedirect(ref):
			v.routes++
		}
	}
	return v
}

func isRedirect(ref kube.Ref) bool {
	return ref.Name == "istio-gateway-redirect" || ref.Name == "renamed-redirect"
}

func (w *world) istioDoors(ref kube.Ref) (doors []door) {
	var gateway struct {
		Spec struct {
			Selector map[string]string
			Servers  []struct {
				Port struct{ Number int32 }
				TLS  struct{ CredentialName string }
			}
		}
	}
	w.cluster.Get(ref, &gateway)
	for _, server := range gateway.Spec.Servers {
		if !isRedirect(ref) {
			doors = append(doors, door{ref, gateway.Spec.Selector, server.Port.Number, server.TLS.CredentialName})
		}
	}
	return doors
}

func (w *world) apiDoors(ref kube.Ref) (doors []door) {
	var gateway gatewayv1.Gateway
	w.cluster.Get(ref, &gateway)
	for _, listener := range gateway.Spec.Listeners {
		d := door{gateway: ref, port: listener.Port}
		if listener.TLS != nil {
			d.secret = string(listener.TLS.CertificateRefs[0].Name)
		}
		if *listener.AllowedRoutes.Namespaces.From == gatewayv1.NamespacesFromAll {
			doors = append(doors, d)
		} else if d.secret != "" {
			w.requireSecret(d)
		}
	}
	return doors
}

func (w *world) requireSecret(d door) {
	exists := func(namespace string) bool {
		return w.cluster.Get(kube.Ref{Kind: "Secret", Namespace: namespace, Name: d.secret}, nil)
	}
	if !w.oracle.drifted {
		require.True(w, exists(namespace) || d.gateway.Group == istioGroup && exists("istio-system"), "%s names an absent Secret", d.gateway)
	}
}

func (w *world) filter(ref kube.Ref) filter {
	var object struct {
		Spec struct {
			WorkloadSelector struct{ Labels map[string]string }
			ConfigPatches    []struct {
				Match struct{ Listener struct{ PortNumber int32 } }
			}
		}
	}
	w.cluster.Get(ref, &object)
	f := filter{selector: object.Spec.WorkloadSelector.Labels}
	for _, patch := range object.Spec.ConfigPatches {
		f.ports = append(f.ports, patch.Match.Listener.PortNumber)
	}
	return f
}

func (v view) https() bool {
	return slices.ContainsFunc(v.doors, func(d door) bool { return d.secret != "" })
}
func (v view) plain() bool {
	return slices.ContainsFunc(v.doors, func(d door) bool { return d.secret == "" })
}
