package workload_test

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/tooltest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/workload"
)

// hook calls Ensure in a hook, which must pass, and returns the status set.
func hook(t *testing.T, container workload.Container, command ...string) (outcome workload.Outcome, status string) {
	t.Helper()
	charm, err := jujutest.NewCharm(jujutest.Inline("{name: app, containers: {web: {}}}"), func(ctx context.Context, h *juju.Hook) (err error) {
		outcome, err = container.Ensure(ctx, h, workload.Spec{Services: map[string]workload.Service{"app": {Command: command}}})
		return err
	})
	require.NoError(t, err)
	out, err := charm.Run(t.Context(), jujutest.State{}, jujutest.Hook("update-status"))
	require.NoError(t, err)
	return outcome, out.Status.String()
}

func TestAContainerThatIsNotUpIsWaitedFor(t *testing.T) {
	t.Parallel()
	daemon := tooltest.NewPebble(t)
	container := workload.Container{Name: "web", Socket: daemon.Socket}
	outcome, status := hook(t, container, "sleep", "3600")
	assert.Equal(t, workload.NotReady, outcome)
	assert.Equal(t, "waiting: waiting for container web", status)

	daemon.Start()
	outcome, status = hook(t, container, "sleep", "3600")
	assert.Equal(t, workload.Changed, outcome)
	assert.Equal(t, "active", status)
}

func TestASocketLeftByADeadDaemonIsWaitedFor(t *testing.T) {
	t.Parallel()
	socket := tooltest.NewPebble(t).Socket
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	require.NoError(t, err)
	listener.SetUnlinkOnClose(false)
	require.NoError(t, listener.Close())

	_, status := hook(t, workload.Container{Name: "web", Socket: socket}, "true")
	assert.Equal(t, "waiting: waiting for container web", status)
}

func TestADaemonThatNeverAnswersEndsInWaiting(t *testing.T) {
	t.Parallel()
	socket := tooltest.NewPebble(t).Socket
	listener, err := net.Listen("unix", socket)
	require.NoError(t, err)
	defer listener.Close()

	outcome, status := hook(t, workload.Container{Name: "web", Socket: socket, Timeout: 100 * time.Millisecond}, "true")
	assert.Equal(t, workload.NotReady, outcome)
	assert.Equal(t, "waiting: container web did not answer in time; will try again", status)
}

func TestAServiceThatCannotStartBlocksUntilItIsFixed(t *testing.T) {
	t.Parallel()
	daemon := tooltest.NewPebble(t)
	daemon.Start()
	container := workload.Container{Name: "web", Socket: daemon.Socket}
	for range 2 {
		outcome, status := hook(t, container, "/no/such/program")
		assert.Equal(t, workload.NotReady, outcome)
		assert.Regexp(t, `^blocked: container web: cannot start app: .*/no/such/program`, status)
	}
	_, status := hook(t, container, "sleep", "3600")
	assert.Equal(t, "active", status)
}

func TestACommandThatOutlastsTheTimeoutIsKilled(t *testing.T) {
	t.Parallel()
	daemon := tooltest.NewPebble(t)
	daemon.Start()
	p := &pod{t: t, web: workload.Container{Name: "web", Socket: daemon.Socket, Timeout: 100 * time.Millisecond}}
	status := p.hook(func(ctx context.Context, h *juju.Hook) error {
		_, err := p.web.Exec(ctx, h, workload.Command{Args: []string{"sleep", "3600"}})
		return err
	})
	assert.Regexp(t, "^blocked: container web: cannot run sleep: .*timed out after 100ms", status)
}
