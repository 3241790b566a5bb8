package juju

import (
	"context"
	stderrors "errors"
	"fmt"
	"os"
	"slices"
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
	h.takeHandover()
	for _, step := range []func(context.Context) error{
		h.noteLifecycle,
		func(ctx context.Context) error { return charm(ctx, h) },
		h.flushRelations,
		h.flushState,
		h.expectAnswer,
		h.setAlarm,
		h.setStatus,
		h.pruneRevisions, // It comes late, because no removal is tried twice, even if the hook fails.
		h.handOver,
	} {
		if err := h.conclude(ctx, step(ctx)); err != nil {
			_ = h.endProgress(ctx) // err says more
			return err
		}
	}
	return nil
}

// conclude deals with the error of one step of a hook. It turns what must not
// fail the hook into status, and returns the rest. In an action anything but an
// active status is also the action's failure.
func (h *Hook) conclude(ctx context.Context, err error) error {
	statuses, rest := SplitStatuses(err)
	h.Report(statuses...)
	var fatal error
	for _, cause := range causes(rest) {
		if errors.HasType[*readError](cause) {
			h.Report(Waiting("%v; will try again", cause))
			h.WakeAt(h.Now().Add(readRetry))
		} else {
			fatal = stderrors.Join(fatal, cause)
		}
	}
	stopped := slices.ContainsFunc(statuses, func(s Status) bool { return s.Level != LevelActive })
	h.cutShort = h.cutShort || stopped
	if action := h.Event.Action; action != nil && (stopped || rest != nil) {
		return stderrors.Join(fatal, action.Fail(ctx, "%v", err))
	}
	if fatal != nil {
		return err // with whatever the charm wrapped around its causes
	}
	return nil
}

// SplitStatuses sorts errors as [Run] does, for a charm that carries on after a
// step has failed. It returns those that are or wrap a [Status], and joins the
// others into rest, which the charm should return in the end. Joined errors are
// taken apart, so a status never hides a failure.
func SplitStatuses(errs ...error) (statuses []Status, rest error) {
	for _, err := range errs {
		before := len(statuses)
		var others error
		for _, cause := range causes(err) {
			if status, ok := errors.AsType[Status](cause); ok {
				statuses = append(statuses, status)
			} else {
				others = stderrors.Join(others, cause)
			}
		}
		if len(statuses) == before {
			others = err // with whatever was wrapped around its causes
		}
		rest = stderrors.Join(rest, others)
	}
	return statuses, rest
}

// causes splits joined errors, however deeply wrapped, so that none hides
// another.
func causes(err error) []error {
	for inner := err; inner != nil; inner = stderrors.Unwrap(inner) {
		switch inner := inner.(type) { //nolint:errorlint // this loop is the unwrapping
		case *readError:
			return []error{err}
		case interface{ Unwrap() []error }:
			var all []error
			for _, member := range inner.Unwrap() {
				all = append(all, causes(member)...)
			}
			return all
		}
	}
	if err == nil {
		return nil
	}
	return []error{err}
}
