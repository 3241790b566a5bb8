package acmetest

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"syscall"
)

// A Port is a TCP port on loopback that is kept for a server which comes and
// goes, as a hook's does. Linux lets a Go server listen on it meanwhile, refuses
// connections while none does, and gives the number to nobody else.
type Port struct {
	Number int
	socket int
}

// ReservePort binds a free port without listening on it.
func ReservePort() (Port, error) {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return Port{}, fmt.Errorf("cannot reserve a port: %w", err)
	}
	port := Port{socket: socket}
	bindErr := errors.Join(
		syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1),
		syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}),
	)
	bound, err := syscall.Getsockname(socket)
	address, ok := bound.(*syscall.SockaddrInet4)
	if bindErr != nil || !ok {
		port.Release()
		return Port{}, fmt.Errorf("cannot reserve a port: %w", errors.Join(bindErr, err))
	}
	port.Number = address.Port
	return port, nil
}

// Address returns the host and the port.
func (p Port) Address() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(p.Number)) }

// Release gives the port up.
func (p Port) Release() { _ = syscall.Close(p.socket) }
