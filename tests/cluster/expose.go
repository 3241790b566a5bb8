package cluster

import (
	"context"
	"fmt"

	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// Expose makes the Service name:port lead to the same port on loopback, where
// a workload under minijuju listens.
func (c *Cluster) Expose(ctx context.Context, namespace, name string, port int) error {
	return c.Apply(ctx, fmt.Sprintf(backendManifest, namespace, name, port, rig.Loopback, port))
}
