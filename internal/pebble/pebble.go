// Package pebble runs the real Pebble daemon in place of a workload container.
//
// Nothing is isolated: the daemon and its services see the host's files and
// network, as the user who started them.
package pebble

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const (
	startTimeout = time.Minute
	// stopTimeout is longer than the 5 s that Pebble gives a service by default.
	stopTimeout = 15 * time.Second
)

// Daemon is the Pebble of one container.
type Daemon struct {
	cmd    *exec.Cmd
	stop   context.CancelFunc
	exited chan struct{}
}

// Start runs executable for the named container of the pod whose files are
// below root, and returns once it listens where Juju puts its socket. Services
// get searchPath as their PATH.
func Start(ctx context.Context, executable, root, container, searchPath string) (*Daemon, error) {
	socket := filepath.Join(root, "charm", "containers", container, "pebble.socket")
	dir := filepath.Join(root, "containers", container)
	if err := errors.Join(os.MkdirAll(filepath.Dir(socket), 0o700), os.MkdirAll(dir, 0o700)); err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(dir, "pebble.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()

	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	cmd := exec.CommandContext(life, executable, "run", "--create-dirs", "--hold", "--verbose")
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	cmd.Env = []string{
		"PATH=" + searchPath,
		"JUJU_CONTAINER_NAME=" + container,
		"PEBBLE=" + filepath.Join(dir, "pebble"),
		"PEBBLE_SOCKET=" + socket,
	}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopTimeout
	if err := cmd.Start(); err != nil {
		stop()
		return nil, fmt.Errorf("cannot start Pebble for container %q: %w", container, err)
	}
	d := &Daemon{cmd: cmd, stop: stop, exited: make(chan struct{})}
	go func() {
		defer close(d.exited)
		_ = cmd.Wait() // Its log says why it ended.
	}()
	if err := d.await(ctx, socket); err != nil {
		d.Stop()
		return nil, fmt.Errorf("cannot start Pebble for container %q (see %s): %w", container, log.Name(), err)
	}
	return d, nil
}

func (d *Daemon) await(ctx context.Context, socket string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		conn, err := net.Dial("unix", socket)
		if err == nil {
			return conn.Close()
		}
		select {
		case <-d.exited:
			return errors.New(d.cmd.ProcessState.String())
		case <-ctx.Done():
			return err
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Stop ends the daemon, which first stops its services.
func (d *Daemon) Stop() {
	d.stop()
	<-d.exited
}
