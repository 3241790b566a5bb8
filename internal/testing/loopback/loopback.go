// Package loopback reserves ports for servers that must be told theirs before they
// start. A port that is picked and released could be taken in between.
package loopback

import (
	"fmt"
	"net/netip"
	"syscall"
)

var host = [4]byte{127, 0, 0, 1}

// Port is a TCP port on 127.0.0.1 that Linux hands to no one who asks for a free
// one, and uses for no outgoing connection. It is held by a socket that is bound
// but does not listen, so connections are refused until a server with SO_REUSEADDR
// binds it, as Go's and OpenSSL's do.
type Port struct {
	Number int
	socket int
}

// Reserve holds a port until it is released, or this process ends.
func Reserve() (Port, error) {
	syscall.ForkLock.RLock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(socket)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return Port{}, fmt.Errorf("cannot reserve a port: %w", err)
	}
	port := Port{socket: socket}
	if port.Number, err = bind(socket); err != nil {
		port.Release()
		return Port{}, fmt.Errorf("cannot reserve a port: %w", err)
	}
	return port, nil
}

// bind allows reuse only once it has a port, so that it is given none that is shared.
func bind(socket int) (port int, err error) {
	if err := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: host}); err != nil {
		return 0, err
	}
	bound, err := syscall.Getsockname(socket)
	if err != nil {
		return 0, err
	}
	return bound.(*syscall.SockaddrInet4).Port, syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
}

// Address returns the port as host:port.
func (p Port) Address() string {
	return netip.AddrPortFrom(netip.AddrFrom4(host), uint16(p.Number)).String()
}

// Release gives the port up. Call it once.
func (p Port) Release() { _ = syscall.Close(p.socket) }
