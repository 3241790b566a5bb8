// Package workload keeps a sidecar container's files and processes as a charm
// wants them, through the container's Pebble.
//
// Describe the whole container in a [Spec] and call [Container.Ensure] in every
// hook. It changes only what differs, so a service is restarted only when its
// definition or one of its files has changed, and it reports a container that
// is not well. The other methods of [Container] are for single jobs, such as
// running a migration or reading a file that the workload wrote.
//
// Trouble with a container gives an error that is a [juju.Status], so the charm
// can simply return it. Such an error matches [ErrNotReady] if Pebble is not up.
//
// In tests, a jujutest.ContainerState stands in for Pebble.
package workload

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/internal/pebbleapi"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Container is one of the containers in the charm's metadata.
type Container struct {
	// Name is the one under "containers".
	Name string
	// Socket is the path of Pebble's socket. The default is where Juju, or
	// minijuju, puts it. Set it in tests that start their own Pebble.
	Socket string
	// Timeout limits one call of a method. The default is two minutes.
	Timeout time.Duration
}

const (
	defaultTimeout = 2 * time.Minute
	// recheck is how soon a container in trouble is looked at again. Juju sends
	// no event when a service recovers, and before 3.6 none for a check either.
	recheck = time.Minute
)

// ErrNotReady means that a container's Pebble is not up. The pebble-ready hook
// will follow when it is.
const ErrNotReady = errors.ConstError("container is not ready")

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
// installs the services, checks and log targets as the layer "charm", and
// restarts what is out of date or not running. If a hook dies part of the way,
// the next call finishes the job, the restart included.
//
// It then reports a blocked status for a service in back-off or an alive check
// that is down, and a waiting status for any other check that is down. While
// there is such trouble it has the charm woken every minute.
//
// A Pebble that is not up is no error: Ensure reports a waiting status and
// returns NotReady. Other trouble with the container, such as a service that
// exits at once, gives an error that is a [juju.Status], so the charm can simply
// return it. A spec that can never work gives errors.NotValid.
func (c Container) Ensure(ctx context.Context, h *juju.Hook, spec Spec) (Outcome, error) {
	if err := spec.validate(); err != nil {
		return NotReady, fmt.Errorf("container %s: %w", c.Name, err)
	}
	var problems []juju.Status
	outcome, err := query(ctx, h, c, func(ctx context.Context, client *pebbleapi.Client) (Outcome, error) {
		outcome, err := converge(ctx, client, spec)
		if err == nil {
			problems, err = c.health(ctx, client)
		}
		return outcome, err
	})
	if errors.Is(err, ErrNotReady) {
		h.Report(c.waiting())
		return NotReady, nil
	}
	if err != nil || len(problems) > 0 {
		h.WakeAt(h.Now().Add(recheck))
	}
	if err != nil {
		return NotReady, err
	}
	h.Report(problems...)
	return outcome, nil
}

func (c Container) waiting() juju.Status { return juju.Waiting("waiting for container %s", c.Name) }

// do runs work against the container's Pebble within the time limit, and turns
// its error into a status.
func (c Container) do(ctx context.Context, h *juju.Hook, work func(context.Context, *pebbleapi.Client) error) error {
	timeout := cmp.Or(c.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	client := pebbleapi.New(cmp.Or(c.Socket, socketPath(h.Getenv("JUJU_CHARM_DIR"), c.Name)))
	defer client.Close()

	switch err := work(ctx, client); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		h.WakeAt(h.Now().Add(timeout))
		return statusError{juju.Waiting("container %s did not answer in time; will try again", c.Name), ctx.Err()}
	case errors.Is(err, pebbleapi.ErrDown):
		if c.Socket == "" { // Otherwise the name is only for messages.
			h.Expect(ctx, juju.DeclaredContainer, c.Name)
		}
		return statusError{c.waiting(), ErrNotReady}
	default:
		return statusError{juju.Blocked("container %s: %v", c.Name, err), err}
	}
}

// query is [Container.do] for work that has a result.
func query[T any](ctx context.Context, h *juju.Hook, c Container, work func(context.Context, *pebbleapi.Client) (T, error)) (T, error) {
	var result T
	err := c.do(ctx, h, func(ctx context.Context, client *pebbleapi.Client) (err error) {
		result, err = work(ctx, client)
		return err
	})
	return result, err
}

// statusError is a status that still matches its cause.
type statusError struct {
	status juju.Status
	cause  error
}

func (e statusError) Error() string      { return e.status.Error() }
func (e statusError) Unwrap() error      { return e.status }
func (e statusError) Is(kind error) bool { return errors.Is(e.cause, kind) }
func (e statusError) As(kind any) bool   { return errors.As(e.cause, kind) }

// cannot says what an error prevented. It returns nil for nil.
func cannot(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s: %w", what, err)
}

// socketPath finds the pod's root from the charm's directory. Under Juju it is
// "/"; under minijuju it is a directory that stands for the pod.
func socketPath(charmDir, container string) string {
	root := charmDir[:max(0, strings.LastIndex(charmDir, "/var/lib/juju/"))]
	return filepath.Join(root+"/charm/containers", container, "pebble.socket")
}
