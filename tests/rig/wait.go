package rig

import (
	"context"
	"fmt"
	"time"
)

// Patience is how long Eventually waits. It is generous because a busy
// machine must not fail a test; a condition that holds costs none of it.
const Patience = 5 * time.Minute

// APITimeout is the option api-timeout for a charm under test. With the default,
// a busy machine can look like an outage, and a hook then leaves its work undone.
const APITimeout = "2m"

// Eventually polls check until it succeeds. It gives up when ctx ends, or
// after Patience if ctx has no deadline, and returns the last failure.
func Eventually(ctx context.Context, check func(context.Context) error) error {
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, Patience)
		defer cancel()
	}
	var last error
	for pause := 50 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		err := check(ctx)
		if err == nil {
			return nil
		}
		// A check cut short by ctx says less than the one before it.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w; last seen: %w", context.Cause(ctx), last)
		case <-time.After(pause):
		}
	}
}
