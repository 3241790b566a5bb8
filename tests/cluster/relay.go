package cluster

import (
	"crypto/rand"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// Relay is another way in to the API server, which can be stalled and counts
// what passes. It relays TCP, so credentials and TLS are the server's own.
type Relay struct {
	// Kubeconfig is the path of a kubeconfig file that goes through the relay.
	Kubeconfig string

	stalled  atomic.Bool
	received atomic.Int64
	// clients holds each open net.Conn as a key.
	clients sync.Map
}

// StartRelay starts a relay that stops with the cluster.
func (c *Cluster) StartRelay() (*Relay, error) {
	listener, err := net.Listen("tcp", rig.Address(0))
	if err != nil {
		return nil, err
	}
	c.onStop(func() { _ = listener.Close() })
	name := "kubeconfig-" + rand.Text()
	r := &Relay{Kubeconfig: c.path(name)}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.serve(client, strings.TrimPrefix(c.URL, "https://"))
		}
	}()
	return r, c.writeKubeconfig(name, "https://"+listener.Addr().String())
}

// Stall makes the relay accept new connections and never answer them. It closes
// the open ones, which a charm that runs in process would go on using.
func (r *Relay) Stall() {
	r.stalled.Store(true)
	for client := range r.clients.Range {
		_ = client.(net.Conn).Close()
	}
}

// Resume makes the relay answer new connections again.
func (r *Relay) Resume() { r.stalled.Store(false) }

// Received returns how many bytes the API server has sent to the relay's clients.
func (r *Relay) Received() int64 { return r.received.Load() }

func (r *Relay) serve(client net.Conn, address string) {
	defer client.Close()
	r.clients.Store(client, nil)
	defer r.clients.Delete(client)
	if r.stalled.Load() {
		_, _ = io.Copy(io.Discard, client)
		return
	}
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, io.TeeReader(server, counter{&r.received}))
}

type counter struct{ total *atomic.Int64 }

func (c counter) Write(p []byte) (int, error) {
	c.total.Add(int64(len(p)))
	return len(p), nil
}
