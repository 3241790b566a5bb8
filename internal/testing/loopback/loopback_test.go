package loopback_test

import (
	"net"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/loopback"
)

func TestAPortIsHeldBeforeBetweenAndAfterItsServers(t *testing.T) {
	port, err := loopback.Reserve()
	require.NoError(t, err)
	defer port.Release()
	stranger, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	require.NoError(t, err)
	defer syscall.Close(stranger)

	for range 3 {
		require.ErrorIs(t, syscall.Bind(stranger, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port.Number}), syscall.EADDRINUSE)
		_, err := net.Dial("tcp", port.Address())
		require.ErrorIs(t, err, syscall.ECONNREFUSED)

		server, err := net.Listen("tcp", port.Address())
		require.NoError(t, err)
		require.NoError(t, server.Close())
	}
}
