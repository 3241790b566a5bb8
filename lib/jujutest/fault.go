package jujutest

import (
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

const (
	// ErrKilled is the cause of a hook's failure after [KillAt]. An [OnCall]
	// function returns it to kill the hook there.
	ErrKilled = errors.ConstError("the hook was killed")
	// ErrInterrupted is the cause of a hook's failure after [FailCommitAfter].
	ErrInterrupted = errors.ConstError("the commit was interrupted")
)

// A Fault is something that goes wrong in a hook. It holds no state, so one value
// serves any number of hooks.
type Fault struct {
	call   func(n int, call juju.Call) error
	sleep  func(d time.Duration)
	commit *int
}

// FailCall makes every call of a hook tool exit 1 with the message.
func FailCall(tool, message string) Fault {
	return OnCall(func(_ int, call juju.Call) error {
		if call.Tool != tool {
			return nil
		}
		return &juju.ToolError{Tool: tool, Code: 1, Message: message}
	})
}

// FailCallAt makes the hook's nth tool call, counted from 1, exit 1 with the message.
func FailCallAt(n int, message string) Fault {
	return OnCall(func(i int, call juju.Call) error {
		if i != n {
			return nil
		}
		return &juju.ToolError{Tool: call.Tool, Code: 1, Message: message}
	})
}

// KillAt kills the charm as it makes its nth tool call, counted from 1. That call
// has no effect and nothing is committed. In process, the charm's deferred
// functions still run, with their context cancelled.
func KillAt(n int) Fault {
	return OnCall(func(i int, _ juju.Call) error {
		if i != n {
			return nil
		}
		return ErrKilled
	})
}

// FailCommitAfter lets that many steps of the commit through and then fails the
// hook. Each secret removal, creation, update, grant and revocation is a step,
// in that order; relation data, unit state, ports and storage together are the
// last. If there are no more steps than that, everything is committed and the
// hook fails all the same, as when an agent dies before it can note the success.
// From Juju 4.0.12 the steps that were let through are otherwise undone.
func FailCommitAfter(steps int) Fault { return Fault{commit: &steps} }

// OnCall calls f before each tool call, the first having n = 1. An error is
// given to the charm in place of the tool's answer. f may change the model, for
// instance to move leadership in mid-hook, but not run a hook on the same unit.
func OnCall(f func(n int, call juju.Call) error) Fault { return Fault{call: f} }

// OnSleep calls f whenever an in-process charm sleeps, once the clock has moved
// by d. It may do what an [OnCall] function may.
func OnSleep(f func(d time.Duration)) Fault { return Fault{sleep: f} }
