package rig

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// Loopback is the only address that any server here listens on.
const Loopback = "127.0.0.1"

// Address returns the loopback address with the given port.
func Address(port int) string {
	return net.JoinHostPort(Loopback, strconv.Itoa(port))
}

// FreePorts returns n distinct ports that are free now. They lie below Linux's
// ephemeral range, so no outgoing connection takes one before its server does.
func FreePorts(n int) ([]int, error) {
	const first, count = 12000, 20000
	var ports []int
	var last error
	for range n + 100 {
		port := first + rand.IntN(count)
		listener, err := net.Listen("tcp", Address(port))
		if err != nil {
			last = err
			continue
		}
		defer listener.Close()
		if ports = append(ports, port); len(ports) == n {
			return ports, nil
		}
	}
	return nil, fmt.Errorf("cannot find %d free ports: %w", n, last)
}
