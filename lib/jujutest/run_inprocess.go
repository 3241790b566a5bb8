package jujutest

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// runInProcess gives the charm a goroutine of its own, so that it can be killed.
func (h *hookContext) runInProcess(ctx context.Context, code func(context.Context, juju.Agent) error) (status int, err error) {
	a := &agent{h: h, hook: ctx}
	status, err = 1, errors.New("the charm's goroutine exited")
	done, started := make(chan struct{}), time.Now()
	go func() {
		defer close(done)
		defer func() {
			if value := recover(); value != nil {
				status, err = 2, fmt.Errorf("panic: %v\n%s", value, debug.Stack())
			}
		}()
		err = cmp.Or(code(ctx, a), a.mistakeError())
		if err == nil {
			status = 0
		}
	}()
	<-done
	h.record.Duration = time.Since(started)
	if a.testPanic != nil {
		h.finish(exit{code: 137, err: ErrKilled, killed: true})
		panic(a.testPanic)
	}
	return status, err
}

// agent is the [juju.Agent] of a charm that runs in process.
type agent struct {
	h    *hookContext
	hook context.Context
	// testPanic came out of a fault's function. It belongs to the test, whose
	// framework may rely on it, and so must not pass for the charm's.
	testPanic any
	mistakes  []string
}

func (a *agent) Getenv(name string) string { return a.h.env[name] }

func (a *agent) Now() time.Time { return a.h.c.Now() }

func (a *agent) Call(ctx context.Context, call juju.Call) (out []byte, err error) {
	if ctx.Err() != nil {
		return nil, fmt.Errorf("%s did not answer: %w", call.Tool, ctx.Err())
	}
	a.unlessKilled(func() { out, err = a.h.call(call, a.h.pod.charmDir) })
	return out, err
}

func (a *agent) Sleep(ctx context.Context, d time.Duration) error {
	if a.h.c.options.RealTime {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	a.unlessKilled(func() {
		a.h.c.Advance(d)
		for _, fault := range a.h.faults {
			if fault.sleep != nil {
				fault.sleep(d)
			}
		}
	})
	return ctx.Err()
}

// unlessKilled runs f unless the hook has been killed, and does not return if f kills it.
func (a *agent) unlessKilled(f func()) {
	killed := func() bool { return errors.Is(context.Cause(a.hook), ErrKilled) }
	if !killed() {
		func() {
			defer func() {
				if value := recover(); value != nil {
					a.testPanic = value
					a.h.kill(ErrKilled)
				}
			}()
			f()
		}()
	}
	if killed() {
		runtime.Goexit()
	}
}
