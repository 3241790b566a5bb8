package cluster

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"

	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// Kubernetes refuses a loopback address in an IPv4 EndpointSlice, but takes
// the same text as an FQDN.
const backendManifest = `
apiVersion: v1
kind: Service
metadata: {namespace: %[1]q, name: %[2]q}
spec:
  ports: [{name: http, port: %[3]d}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  namespace: %[1]q
  name: %[2]q
  labels: {kubernetes.io/service-name: %[2]q}
addressType: FQDN
ports: [{name: http, port: %[5]d}]
endpoints: [{addresses: [%[4]q], conditions: {ready: true}}]
`

// StartBackend stands in for an application's pods: a web server on loopback
// behind the Service name:port. It answers "NAME got PATH".
func (c *Cluster) StartBackend(ctx context.Context, namespace, name string, port int) error {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%s got %s\n", name, r.URL.Path)
	}))
	c.onStop(server.Close)
	listening := server.Listener.Addr().(*net.TCPAddr)
	return c.Apply(ctx, fmt.Sprintf(backendManifest, namespace, name, port, rig.Loopback, listening.Port))
}

// Expose makes the Service name:port lead to the same port on loopback, where
// a workload under minijuju listens.
func (c *Cluster) Expose(ctx context.Context, namespace, name string, port int) error {
	return c.Apply(ctx, fmt.Sprintf(backendManifest, namespace, name, port, rig.Loopback, port))
}
