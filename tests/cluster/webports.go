package cluster

import (
	"context"
	"net"
	"os"
	"os/exec"

	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// StartWebTraefik starts a Traefik that serves listeners on ports 80 and 443,
// as in production, for the namespaces or with none for all. It needs no root:
// Traefik is handed sockets on free loopback ports, in the way of systemd, and
// takes them for those two.
//
// Clients connect to the result's HTTPPort and HTTPSPort, while the charm keeps
// its default ports: CharmConfig is not for this Traefik.
func (c *Cluster) StartWebTraefik(ctx context.Context, namespaces ...string) (*Traefik, error) {
	program, err := rig.Program("traefik")
	if err != nil {
		return nil, err
	}
	if err := c.Apply(ctx, gatewayClass); err != nil {
		return nil, err
	}
	var sockets [3]*os.File
	var ports [3]int
	for i := range sockets {
		if sockets[i], ports[i], err = listeningSocket(); err != nil {
			return nil, err
		}
		defer sockets[i].Close()
	}
	// LISTEN_PID must be Traefik's own, which only a shell that becomes it knows.
	args := append([]string{"-c", `LISTEN_PID=$$ exec "$0" "$@"`, program}, traefikFlags(c.webAddress(namespaces), 80, 443, ports[2], namespaces...)...)
	cmd := exec.Command("sh", args...)
	cmd.Env, cmd.ExtraFiles = []string{"LISTEN_FDS=3", "LISTEN_FDNAMES=http:https:traefik"}, sockets[:]
	process, err := c.serveCommand(cmd)
	if err != nil {
		return nil, err
	}
	traefik := &Traefik{Process: process, HTTPPort: ports[0], HTTPSPort: ports[1]}
	return traefik, process.Await(ctx, Answers("http://"+rig.Address(ports[2])+"/ping"))
}

// webAddress returns the address for a Traefik to put in its Gateways' status. One
// that shares the cluster gets its own, since the charm takes Gateways with the same
// address and ports to be on one proxy. Nothing dials that address.
func (c *Cluster) webAddress(namespaces []string) string {
	if len(namespaces) == 0 {
		return rig.Loopback
	}
	n := c.webTraefiks.Add(1)
	return net.IPv4(127, 1, byte(n>>8), byte(n)).String()
}

func listeningSocket() (*os.File, int, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(rig.Loopback)})
	if err != nil {
		return nil, 0, err
	}
	defer listener.Close()
	socket, err := listener.File()
	return socket, listener.Addr().(*net.TCPAddr).Port, err
}
