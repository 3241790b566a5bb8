// Package workload keeps a sidecar container's files and processes as a charm
// wants them, through the container's Pebble.
//
// Describe the whole container in a [Spec] and call [Container.Ensure] in every
// hook. It changes only what differs, so a service is restarted only when its
// definition or a file has changed.
//
// # Licence
//
// This package links Pebble's official client, which is under the GPL,
// version 3. A charm that imports it must be distributed on terms compatible
// with that licence. No other package of this library imports it.
package workload

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/canonical/pebble/client"
	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Container is one of the containers in the charm's metadata.
type Container struct {
	// Name is the one under "containers".
	Name string
	// Socket is the path of Pebble's socket. The default is where Juju, or
	// minijuju, puts it. Set it in tests that start their own Pebble.
	Socket string
	// Timeout limits one call of Ensure. The default is two minutes.
	Timeout time.Duration
}

const defaultTimeout = 2 * time.Minute

// Outcome is what [Container.Ensure] did.
type Outcome int

// The outcomes.
const (
	// NotReady means that the container is not as the Spec says. Without an
	// error, its Pebble is not up yet, and pebble-ready will follow.
	NotReady Outcome = iota
	// Unchanged means that it already was.
	Unchanged
	// Changed means that it is now.
	Changed
)

// String returns the outcome in words.
func (o Outcome) String() string {
	return map[Outcome]string{NotReady: "not ready", Unchanged: "unchanged", Changed: "changed"}[o]
}

// Ensure makes the container match spec: it writes the files that differ,
// installs the services and checks as the layer "charm", and restarts what is
// out of date or not running. If a hook dies part of the way, the next call
// finishes the job, the restart included.
//
// A Pebble that is not up is no error: Ensure reports a waiting status and
// returns NotReady. Other trouble with the container, such as a service that
// exits at once, gives an error that is a [juju.Status], so the charm can simply
// return it. A spec that can never work gives errors.NotValid.
func (c Container) Ensure(ctx context.Context, h *juju.Hook, spec Spec) (Outcome, error) {
	if err := spec.validate(); err != nil {
		return NotReady, fmt.Errorf("container %s: %w", c.Name, err)
	}
	timeout := cmp.Or(c.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	outcome, err := ensure(ctx, cmp.Or(c.Socket, socketPath(h.Getenv("JUJU_CHARM_DIR"), c.Name)), spec)
	switch {
	case err == nil:
		return outcome, nil
	case ctx.Err() != nil:
		h.WakeAt(h.Now().Add(timeout))
		return NotReady, juju.Waiting("container %s did not answer in time; will try again", c.Name)
	case isDown(err):
		h.Report(juju.Waiting("waiting for container %s", c.Name))
		return NotReady, nil
	}
	return NotReady, juju.Blocked("container %s: %v", c.Name, err)
}

func ensure(ctx context.Context, socket string, spec Spec) (Outcome, error) {
	// The client would retry for five seconds before it gave up.
	conn, err := dial(ctx, socket)
	if err != nil {
		return NotReady, err
	}
	conn.Close()
	p, err := connect(ctx, socket)
	if err != nil {
		return NotReady, err
	}
	return converge(p, spec)
}

// isDown recognises a container that has not started or is being restarted.
func isDown(err error) bool {
	return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED) || errors.HasType[client.ConnectionError](err)
}

// socketPath finds the pod's root from the charm's directory. Under Juju it is
// "/"; under minijuju it is a directory that stands for the pod.
func socketPath(charmDir, container string) string {
	root := charmDir[:max(0, strings.LastIndex(charmDir, "/var/lib/juju/"))]
	return filepath.Join(root+"/charm/containers", container, "pebble.socket")
}
