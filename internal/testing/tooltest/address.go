package tooltest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/loopback"
)

// ReserveAddress returns the address of a [loopback.Port] that is held until the
// test ends.
func ReserveAddress(t testing.TB) string {
	t.Helper()
	port, err := loopback.Reserve()
	require.NoError(t, err)
	t.Cleanup(port.Release)
	return port.Address()
}
