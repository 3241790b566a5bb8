// Package cli puts the models of package jujutest behind juju's command
// line.
//
// Commands run inside a background controller, which add-model starts; see
// package daemon. While there is none they run here against an empty one, which
// is all that help, version and an error message need.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gateway-tls/gateway-tls/cmd/minijuju/internal/daemon"
)

// Main runs this process's command line and returns its exit status.
func Main() int {
	status, err := run()
	if err != nil {
		fmt.Fprintf(os.Stderr, "ERROR %v\n", err)
		return 1
	}
	return status
}

func run() (int, error) {
	if daemon.IsSelf() {
		return 0, daemon.Serve(func(scratch string, stop func()) (daemon.Service, error) { return newController(scratch, stop) })
	}
	call, err := daemon.NewCall()
	if err != nil {
		return 1, err
	}
	c, _, err := findCommand(call.Args)
	if err != nil || c.name == "help" || c.name == "version" {
		return runHere(call)
	}
	home, err := homeOf(call)
	if err != nil {
		return 1, err
	}
	connect := daemon.Dial
	starts := c.name == "add-model" && !slices.Contains(call.Args, "--help") && !slices.Contains(call.Args, "-h")
	if starts {
		connect = daemon.Start
	}
	switch conn, err := connect(home); {
	case errors.Is(err, daemon.ErrNotRunning) && !starts:
		return runHere(call)
	case err != nil:
		return 1, fmt.Errorf("cannot reach the controller in %s: %w", home, err)
	default:
		return daemon.Relay(conn, call)
	}
}

// runHere runs a command that needs no background controller.
func runHere(call *daemon.Call) (int, error) {
	c, err := newController("", func() {})
	if err != nil {
		return 1, err
	}
	return c.Handle(context.Background(), call), c.Close()
}

// homeOf returns the directory of the caller's controller.
func homeOf(call *daemon.Call) (string, error) {
	if home := call.Getenv("MINIJUJU_HOME"); home != "" {
		return call.Abs(home), nil
	}
	state := call.Getenv("XDG_STATE_HOME")
	if state == "" && call.Getenv("HOME") == "" {
		return "", errors.New("neither MINIJUJU_HOME nor HOME is set")
	}
	return filepath.Join(call.Abs(cmp.Or(state, "~/.local/state")), "minijuju"), nil
}
