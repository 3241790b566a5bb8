// Package jujucli drives models through juju's command line, served either by
// a private minijuju controller or by the user's real juju.
package jujucli

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// Client is a juju program and the controller that it talks to.
type Client struct {
	program string
	env     []string
	home    *rig.Scratch // of minijuju; nil for real juju
}

// Minijuju returns a client of a new minijuju controller, whose models use the
// cluster in the kubeconfig file, or none if that is empty. The controller ends
// on Stop or with this process, since either removes its home.
func Minijuju(kubeconfig string) (*Client, error) {
	program, err := rig.Program("minijuju")
	if err != nil {
		return nil, err
	}
	home, err := rig.NewScratch("minijuju")
	if err != nil {
		return nil, err
	}
	// Pebble and the workloads that make has built lie beside minijuju.
	path := filepath.Dir(program) + string(os.PathListSeparator) + os.Getenv("PATH")
	env := []string{"MINIJUJU_HOME=" + home.Dir, "KUBECONFIG=" + kubeconfig, "PATH=" + path}
	return &Client{program: program, env: env, home: home}, nil
}

// Real returns a client of the current controller of the juju on PATH.
func Real() (*Client, error) {
	program, err := exec.LookPath("juju")
	if err != nil {
		return nil, err
	}
	return &Client{program: program, env: os.Environ()}, nil
}

// simulated reports whether this is minijuju, which has the "sim" commands.
func (c *Client) simulated() bool { return c.home != nil }

// Stop stops a minijuju controller and removes its files. It leaves a real
// controller alone.
func (c *Client) Stop() {
	if c.simulated() {
		_ = c.command(context.Background(), "sim", "stop").Run() // losing its home stops it too
		c.home.Remove()
	}
}

// AddModel adds a model without switching to it. A failed hook is not retried
// there, so that no failure can pass unseen, and update-status comes as often
// as Juju allows.
func (c *Client) AddModel(ctx context.Context, name string) (*Model, error) {
	_, err := rig.Output(c.command(ctx, "add-model", name, "--no-switch",
		"--config", "automatically-retry-hooks=false", "--config", "update-status-hook-interval=1m"))
	if err != nil {
		return nil, err
	}
	return &Model{Name: name, client: c}, nil
}

func (c *Client) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.program, args...)
	cmd.Env = slices.Clone(c.env)
	return cmd
}
