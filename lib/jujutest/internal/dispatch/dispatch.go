// Package dispatch runs one hook as a process and serves its hook tools.
package dispatch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"
)

// Request is one call of a hook tool.
type Request struct {
	Tool, Dir string
	Args      []string
	Stdin     []byte
}

// Reply is what the tool prints and its exit status.
type Reply struct {
	Code           int
	Stdout, Stderr string
}

// Hook describes a process to run.
type Hook struct {
	// Argv is the executable's path and its arguments.
	Argv []string
	Dir  string
	// Env is the whole environment, less the socket's address.
	Env []string
	// ContextID must come with each request.
	ContextID      string
	Stdout, Stderr io.Writer
	// Serve answers tool calls, one at a time.
	Serve func(Request) Reply
}

// Result is how the process ended.
type Result struct {
	// Code is the exit status, or 128 plus the signal's number.
	Code     int
	Duration time.Duration
	PeakRSS  int64
}

// Run runs the process to its end, or kills its process group when ctx is
// done. The error is nil only for exit status 0.
func Run(ctx context.Context, hook Hook) (Result, error) {
	tools, err := listen(hook)
	if err != nil {
		return Result{Code: 1}, fmt.Errorf("cannot serve hook tools: %w", err)
	}
	cmd, started, err := start(ctx, hook, tools.path)
	if err != nil {
		tools.close()
		return Result{Code: 126}, err
	}
	err = cmd.Wait()
	result := Result{Code: 1, Duration: time.Since(started)}
	tools.close()
	if cmd.ProcessState == nil {
		return result, err
	}
	result.Code = cmd.ProcessState.ExitCode()
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		result.Code = 128 + int(status.Signal())
	}
	result.PeakRSS = tools.peakRSS
	if errors.Is(err, exec.ErrWaitDelay) { // a background child holds the output open
		err = nil
	}
	return result, err
}

// start tries again when the executable was written so recently that a fork
// elsewhere in this process still holds it open.
func start(ctx context.Context, hook Hook, socket string) (*exec.Cmd, time.Time, error) {
	for attempt := 1; ; attempt++ {
		cmd := exec.CommandContext(ctx, hook.Argv[0], hook.Argv[1:]...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = hook.Dir, hook.Stdout, hook.Stderr
		cmd.Env = append([]string{"JUJU_AGENT_SOCKET_ADDRESS=" + socket}, hook.Env...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
		cmd.WaitDelay = time.Second
		started := time.Now()
		err := cmd.Start()
		if !errors.Is(err, syscall.ETXTBSY) || attempt == 50 {
			return cmd, started, err
		}
		time.Sleep(time.Duration(attempt) * time.Millisecond)
	}
}
