package rig

import (
	"net"
	"strconv"

	"github.com/gateway-tls/gateway-tls/internal/testing/loopback"
)

// Loopback is the only address that any server here listens on.
const Loopback = "127.0.0.1"

// Address returns the loopback address with the given port.
func Address(port int) string {
	return net.JoinHostPort(Loopback, strconv.Itoa(port))
}

// ReservePorts returns n ports for servers that are yet to start. Each is a
// [loopback.Port] that stays reserved until this process ends.
func ReservePorts(n int) ([]int, error) {
	ports := make([]int, n)
	for i := range ports {
		port, err := loopback.Reserve()
		if err != nil {
			return nil, err
		}
		ports[i] = port.Number
	}
	return ports, nil
}
