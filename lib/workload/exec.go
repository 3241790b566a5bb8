package workload

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/internal/pebbleapi"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Command is a program to run in a container.
type Command struct {
	// Args is the program and its arguments. No shell sees them.
	Args []string
	// Service lends the command its environment, user and working directory.
	// The fields below take precedence.
	Service     string
	Environment map[string]string
	WorkingDir  string
	User, Group string
	// Stdin is the command's whole input.
	Stdin []byte
}

// Output is what a command printed.
type Output struct {
	Stdout, Stderr string
}

// ExitError is a command's exit status other than 0. Its text leaves out the
// arguments, which may be secret.
type ExitError struct {
	Program string
	Code    int
	Stderr  string
}

// Error gives the status, and the last line of the standard error.
func (e *ExitError) Error() string {
	text := fmt.Sprintf("%s exited with status %d", e.Program, e.Code)
	stderr := strings.TrimSpace(e.Stderr)
	if stderr == "" {
		return text
	}
	return text + ": " + stderr[strings.LastIndex(stderr, "\n")+1:]
}

// Exec runs a command to its end. An exit status other than 0 gives the output
// together with an error that wraps an [*ExitError]. Pebble kills a command that
// outlasts the container's Timeout.
func (c Container) Exec(ctx context.Context, h *juju.Hook, command Command) (Output, error) {
	if len(command.Args) == 0 {
		return Output{}, field.Invalid("container %s: the command has no Args", c.Name)
	}
	program, limit := command.Args[0], cmp.Or(c.Timeout, defaultTimeout)
	request := pebbleapi.ExecRequest{
		Command: command.Args, ServiceContext: command.Service, Environment: command.Environment,
		WorkingDir: command.WorkingDir, User: command.User, Group: command.Group, Timeout: limit.String(),
	}
	c.Timeout = limit + defaultTimeout // Pebble needs time to say that it killed the command.
	return query(ctx, h, c, func(ctx context.Context, client *pebbleapi.Client) (Output, error) {
		result, err := client.Exec(ctx, request, command.Stdin)
		out := Output{Stdout: string(result.Stdout), Stderr: string(result.Stderr)}
		if result.ExitCode != 0 {
			return out, &ExitError{Program: program, Code: result.ExitCode, Stderr: out.Stderr}
		}
		return out, cannot("run "+program, err)
	})
}
