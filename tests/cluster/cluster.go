// Package cluster runs a real Kubernetes control plane on loopback: etcd and
// kube-apiserver, with RBAC and ServiceAccount tokens. On request it adds real
// CRDs, Traefik as a gateway, backends behind Services, and cert-manager's
// controllers.
//
// There is no kubelet and no controller manager: pods do not run, nothing is
// garbage-collected, and a deleted namespace stays Terminating. Tests that
// share a cluster therefore each take a namespace of their own.
package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// Cluster is a running control plane. Its methods may be called concurrently.
type Cluster struct {
	// URL is the API server's address.
	URL string
	// Kubeconfig is the path of a kubeconfig file for an administrator.
	Kubeconfig string

	scratch *rig.Scratch
	token   string
	cert    []byte
	client  *http.Client

	certManager func() (*rig.Process, error)

	// classMu lets only one caller make a GatewayClass.
	classMu sync.Mutex
	// webTraefiks counts those that have been given an address.
	webTraefiks atomic.Uint32

	mu    sync.Mutex
	stops []func()
}

// Start starts a cluster with the given CRDs. It runs until Stop is called or
// this process dies; ctx bounds only the start.
func Start(ctx context.Context, crds ...CRDs) (*Cluster, error) {
	scratch, err := rig.NewScratch("cluster")
	if err != nil {
		return nil, err
	}
	c := &Cluster{scratch: scratch, token: rand.Text(), stops: []func(){scratch.Remove}}
	c.Kubeconfig = c.path("kubeconfig")
	c.certManager = sync.OnceValues(func() (*rig.Process, error) { return c.serve("certmanager") })
	if err = c.startControlPlane(ctx); err == nil {
		err = c.Install(ctx, crds...)
	}
	if err != nil {
		c.Stop()
		return nil, fmt.Errorf("cannot start a cluster: %w", err)
	}
	return c, nil
}

// Stop stops everything that the cluster started and removes its files.
func (c *Cluster) Stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, stop := range slices.Backward(c.stops) {
		stop()
	}
	c.stops = nil
}

// CertManager returns cert-manager's CA issuer and its approver, which approves
// everything, starting them the first time. The cluster needs their CRDs. They
// catch up with whatever exists, so there is nothing to wait for.
func (c *Cluster) CertManager() (*rig.Process, error) { return c.certManager() }

func (c *Cluster) startControlPlane(ctx context.Context) error {
	ports, err := rig.ReservePorts(3)
	if err != nil {
		return err
	}
	etcdURL, peerURL := "http://"+rig.Address(ports[0]), "http://"+rig.Address(ports[1])
	c.URL = "https://" + rig.Address(ports[2])
	if err := c.writeCredentials(); err != nil {
		return err
	}

	etcd, err := c.serve("etcd",
		"--data-dir="+c.path("etcd"),
		"--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL,
		"--initial-cluster=default="+peerURL,
		"--unsafe-no-fsync")
	if err != nil {
		return err
	}
	if err := etcd.Await(ctx, Answers(etcdURL+"/health")); err != nil {
		return err
	}

	server, err := c.serve("kube-apiserver",
		"--etcd-servers="+etcdURL,
		"--bind-address="+rig.Loopback, "--secure-port="+strconv.Itoa(ports[2]),
		"--advertise-address="+rig.Loopback, "--endpoint-reconciler-type=none",
		"--tls-cert-file="+c.path(certFile), "--tls-private-key-file="+c.path(keyFile),
		"--authorization-mode=RBAC", "--token-auth-file="+c.path(tokenFile),
		"--service-account-issuer="+c.URL,
		"--service-account-key-file="+c.path(certFile),
		"--service-account-signing-key-file="+c.path(keyFile),
		"--enable-priority-and-fairness=false", // It costs CPU time, and no test needs it.
		"--service-cluster-ip-range=10.0.0.0/16")
	if err != nil {
		return err
	}
	return server.Await(ctx, func(ctx context.Context) error { return c.Get(ctx, "/readyz", nil) })
}

// serve starts a server that stops with the cluster. Its environment holds
// only the cluster's kubeconfig, so none of the user's settings redirect it.
func (c *Cluster) serve(program string, args ...string) (*rig.Process, error) {
	path, err := rig.Program(program)
	if err != nil {
		return nil, err
	}
	return c.serveCommand(exec.Command(path, args...))
}

// serveCommand is serve for a command that the caller has prepared.
func (c *Cluster) serveCommand(cmd *exec.Cmd) (*rig.Process, error) {
	cmd.Dir = c.scratch.Dir
	// The servers are written in Go, and start faster with fewer collections.
	cmd.Env = append(cmd.Env, "KUBECONFIG="+c.Kubeconfig, "HOME="+c.scratch.Dir, "GOGC=300")
	process, err := rig.Start(cmd, c.scratch.Dir)
	if err != nil {
		return nil, err
	}
	c.onStop(process.Stop)
	return process, nil
}

func (c *Cluster) onStop(stop func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stops = append(c.stops, stop)
}

func (c *Cluster) path(name string) string {
	return filepath.Join(c.scratch.Dir, name)
}

func (c *Cluster) write(name, content string) error {
	return os.WriteFile(c.path(name), []byte(content), 0o600)
}

// Answers returns a check that url answers 200.
func Answers(url string) func(context.Context) error {
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s answers %s", url, response.Status)
		}
		return nil
	}
}
