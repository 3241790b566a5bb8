package tooltest

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Pebble is a real Pebble daemon. It has no container, so paths are the host's.
type Pebble struct {
	Socket string
	t      testing.TB
	binary string
	stop   func()
}

// FindPebble is [Find] for the pebble command.
func FindPebble(t testing.TB) string {
	t.Helper()
	return Find(t, "pebble", "go install github.com/canonical/pebble/cmd/pebble@v1.28.0")
}

// NewPebble prepares a daemon that is not yet running.
func NewPebble(t testing.TB) *Pebble {
	t.Helper()
	binary := FindPebble(t)
	// A socket's path must be short, which that of t.TempDir is not.
	dir, err := os.MkdirTemp("", "pebble")
	require.NoError(t, err)
	p := &Pebble{Socket: filepath.Join(dir, "socket"), t: t, binary: binary, stop: func() {}}
	t.Cleanup(func() {
		p.Stop()
		require.NoError(t, os.RemoveAll(dir))
	})
	return p
}

// Start runs the daemon as Juju does: with no layers and nothing started.
func (p *Pebble) Start() {
	p.t.Helper()
	daemon := p.command("run", "--hold")
	require.NoError(p.t, daemon.Start())
	p.stop = sync.OnceFunc(func() {
		require.NoError(p.t, daemon.Process.Signal(syscall.SIGTERM))
		require.NoError(p.t, daemon.Wait())
	})
	require.Eventually(p.t, func() bool {
		conn, err := net.Dial("unix", p.Socket)
		return err == nil && conn.Close() == nil
	}, time.Minute, 20*time.Millisecond, "pebble did not start")
	p.Run("services") // returns once the daemon is serving
}

// Stop ends the daemon and its services.
func (p *Pebble) Stop() { p.stop() }

// Run runs Pebble's own command line against the daemon and returns its output.
func (p *Pebble) Run(args ...string) string {
	p.t.Helper()
	output, err := p.command(args...).CombinedOutput()
	require.NoError(p.t, err, "pebble %v: %s", args, output)
	return string(output)
}

func (p *Pebble) command(args ...string) *exec.Cmd {
	dir := filepath.Dir(p.Socket)
	cmd := exec.Command(p.binary, args...)
	cmd.Env = append(os.Environ(), "PEBBLE="+dir, "PEBBLE_SOCKET="+p.Socket, "XDG_CONFIG_HOME="+dir)
	return cmd
}
