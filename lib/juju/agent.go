package juju

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/juju/errors"
)

// Agent is a hook's connection to Juju. [Main] uses the real unit agent;
// package jujutest supplies one that runs in process.
type Agent interface {
	// Getenv returns a variable of the hook's environment, or "".
	Getenv(name string) string
	// Call runs one hook tool and returns its standard output. A tool that
	// exits non-zero gives a [*ToolError].
	Call(ctx context.Context, call Call) ([]byte, error)
	// Now returns the current time.
	Now() time.Time
	// Sleep waits for d, or until ctx is done.
	Sleep(ctx context.Context, d time.Duration) error
}

// Call is one invocation of a hook tool.
type Call struct {
	Tool  string
	Args  []string
	Stdin []byte
}

// ToolError is a hook tool's refusal. It matches [errors.NotFound],
// [errors.Forbidden], [errors.NotValid] or [errors.AlreadyExists] of
// github.com/juju/errors when the message says so.
type ToolError struct {
	Tool string
	// Code is the exit status: 2 for a bad argument, 1 for a failure.
	Code int
	// Message is the tool's standard error, less the leading "ERROR ".
	Message string
}

// Error names the tool and gives its message.
func (e *ToolError) Error() string { return e.Tool + ": " + e.Message }

// Is classifies the refusal. Hook tools have no error codes, only words.
func (e *ToolError) Is(target error) bool {
	switch target {
	case errors.NotFound:
		// A missing secret backend says nothing about the secret.
		return e.says("not found") && !e.says("backend")
	case errors.Forbidden:
		return e.says("permission denied") || e.says("not the leader") || e.says("is not allowed to")
	case errors.NotValid:
		return e.says("not valid") || e.says("too large")
	case errors.AlreadyExists:
		return e.says("already exists")
	}
	return false
}

// says looks for words outside quotation marks. Inside them Juju repeats the
// charm's own text, such as a label.
func (e *ToolError) says(words string) bool {
	unescaped := strings.NewReplacer(`\\`, "", `\"`, "").Replace(e.Message)
	for i, part := range strings.Split(unescaped, `"`) {
		if i%2 == 0 && strings.Contains(part, words) {
			return true
		}
	}
	return false
}

// toolTimeout bounds one call, since Juju puts no limit on a hook.
// resource-get is exempt: it may download for much longer.
const toolTimeout = 2 * time.Minute

// unitAgent reaches Juju through the hook tools on PATH.
type unitAgent struct{}

func (unitAgent) Getenv(name string) string { return os.Getenv(name) }

func (unitAgent) Now() time.Time { return time.Now() }

func (unitAgent) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

func (unitAgent) Call(ctx context.Context, call Call) ([]byte, error) {
	if call.Tool != "resource-get" {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, toolTimeout)
		defer cancel()
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, call.Tool, call.Args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	if call.Stdin != nil {
		cmd.Stdin = bytes.NewReader(call.Stdin)
	}
	err := cmd.Run()
	var exit *exec.ExitError
	switch {
	case err == nil:
		return stdout.Bytes(), nil
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%s did not answer: %w", call.Tool, ctx.Err())
	case errors.As(err, &exit):
		message := strings.TrimPrefix(strings.TrimSpace(stderr.String()), "ERROR ")
		return nil, &ToolError{Tool: call.Tool, Code: exit.ExitCode(), Message: cmp.Or(message, exit.Error())}
	}
	return nil, fmt.Errorf("cannot run %s: %w", call.Tool, err)
}
