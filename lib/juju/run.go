package juju

import (
	"context"
	stderrors "errors"
	"fmt"
	"os"
	"time"

	"github.com/juju/errors"
)

// Charm handles one event. It should be idempotent: Juju runs a hook at least
// once, not exactly once.
type Charm func(ctx context.Context, h *Hook) error

// Main runs charm for the event in the environment and exits. It is the whole
// main function of a charm's dispatch binary.
func Main(charm Charm) {
	if err := Run(context.Background(), unitAgent{}, charm); err != nil {
		fmt.Fprintln(os.Stderr, "ERROR", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// readRetry is how soon the charm is woken after a read from Juju failed.
const readRetry = 30 * time.Second

// Run runs charm for one event. An error means that the hook failed.
func Run(ctx context.Context, agent Agent, charm Charm) error {
	h, err := newHook(agent)
	if err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{
		h.noteLifecycle,
		func(ctx context.Context) error { return charm(ctx, h) },
		h.flushRelations,
		h.flushState,
		h.pruneRevisions,
		h.setAlarm,
		h.setStatus,
	} {
		if err := h.conclude(ctx, step(ctx)); err != nil {
			return err
		}
	}
	return nil
}

// conclude deals with the error of one step of a hook. In an action every error
// is also the action's failure.
func (h *Hook) conclude(ctx context.Context, err error) error {
	if action := h.Event.Action; action != nil && err != nil {
		if failure := action.Fail(ctx, "%v", err); failure != nil {
			return fmt.Errorf("%w; %w", err, failure)
		}
	}
	return h.absorb(err)
}

// absorb turns the errors that must not fail a hook into status, and returns
// the rest. Of joined errors each is judged alone, so that none hides another.
func (h *Hook) absorb(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var fatal error
		for _, member := range joined.Unwrap() {
			fatal = stderrors.Join(fatal, h.absorb(member))
		}
		return fatal
	}
	if status, ok := errors.AsType[Status](err); ok {
		h.Report(status)
		return nil
	}
	if errors.HasType[*readError](err) {
		h.Report(Waiting("%v; will try again", err))
		h.WakeAt(h.Now().Add(readRetry))
		return nil
	}
	return err
}
