package tooltest

import (
	"net/netip"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// ReserveAddress returns a loopback address with a port that Linux hands to no
// one else until the test ends. It is held by a socket that is bound but does not
// listen, so connections are refused until a server with SO_REUSEADDR binds it,
// as Go's and OpenSSL's do.
func ReserveAddress(t testing.TB) string {
	t.Helper()
	syscall.ForkLock.RLock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	syscall.CloseOnExec(socket)
	syscall.ForkLock.RUnlock()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, syscall.Close(socket)) })

	loopback := [4]byte{127, 0, 0, 1}
	require.NoError(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: loopback}))
	require.NoError(t, syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	bound, err := syscall.Getsockname(socket)
	require.NoError(t, err)
	return netip.AddrPortFrom(netip.AddrFrom4(loopback), uint16(bound.(*syscall.SockaddrInet4).Port)).String()
}
