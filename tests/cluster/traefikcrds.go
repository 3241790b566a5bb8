package cluster

import (
	"context"
	"strings"
)

// DefineTraefik creates the kinds that Traefik's kubernetesCRD provider watches.
// Traefik's program does not come with its CRDs, so these have no schema: only
// Traefik itself checks such objects.
func (c *Cluster) DefineTraefik(ctx context.Context) error {
	anything := map[string]any{"openAPIV3Schema": map[string]any{"type": "object", "x-kubernetes-preserve-unknown-fields": true}}
	var definitions []Definition
	for _, kind := range []string{
		"IngressRoute", "IngressRouteTCP", "IngressRouteUDP", "Middleware", "MiddlewareTCP",
		"ServersTransport", "ServersTransportTCP", "TLSOption", "TLSStore", "TraefikService",
	} {
		plural := strings.ToLower(kind) + "s"
		d := Definition{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}
		d.Metadata.Name = plural + ".traefik.io"
		d.Spec.Group, d.Spec.Scope, d.Spec.Names = "traefik.io", "Namespaced", map[string]any{"kind": kind, "plural": plural}
		d.Spec.Versions = []Version{{Name: "v1alpha1", Served: true, Storage: true, Schema: anything}}
		definitions = append(definitions, d)
	}
	return c.Define(ctx, definitions...)
}

// WithMiddlewares is the flag for [Cluster.StartTraefik] that makes Traefik read
// a namespace's Middlewares. It needs [Cluster.DefineTraefik].
func WithMiddlewares(namespace string) string {
	return "--providers.kubernetesCRD.namespaces=" + namespace
}
