package need

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/tests/cluster"
)

// Traefik is [cluster.Cluster.StartTraefik] for a test. The proxy stops with the
// test, and shows its log if that fails.
func Traefik(t testing.TB, c *cluster.Cluster, namespace string, flags ...string) *cluster.Traefik {
	t.Helper()
	Program(t, "traefik")
	traefik, err := c.StartTraefik(t.Context(), namespace, flags...)
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(traefik.Log())
		}
		traefik.Stop()
	})
	return traefik
}
