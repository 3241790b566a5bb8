package jujutest

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// maxRepeats is how often one unit may run the same hook before Settle gives up.
const maxRepeats = 500

// Now returns the time on the controller's clock.
func (c *Controller) Now() time.Time {
	defer c.lock()()
	return c.now()
}

func (c *Controller) now() time.Time {
	if c.options.RealTime {
		return time.Now()
	}
	return c.clock
}

// Advance moves the simulated clock forward in one jump. It runs no hook, but
// those whose time has come are now ready. It does nothing to the real clock.
func (c *Controller) Advance(d time.Duration) {
	defer c.change()()
	c.clock = c.clock.Add(max(d, 0))
}

// NextTimer returns the next moment at which time alone gives a unit work:
// update-status, a retry, a secret's expiry or rotation, or an election.
func (c *Controller) NextTimer() (at time.Time, ok bool) {
	defer c.lock()()
	now := c.now()
	consider := func(t time.Time) {
		if t.After(now) && (!ok || t.Before(at)) {
			at, ok = t, true
		}
	}
	for _, m := range c.models {
		for _, app := range m.apps {
			consider(app.electAt)
			for _, u := range app.units {
				u.timers(consider)
			}
		}
	}
	return at, ok
}

// Ready returns the units, of all models, that have a hook to run and are not
// running one.
func (c *Controller) Ready() []*Unit {
	defer c.lock()()
	var ready []*Unit
	for _, m := range c.models {
		for _, app := range m.apps {
			app.elect()
			for _, u := range app.units {
				if u.running == nil && u.hasWork() {
					ready = append(ready, u)
				}
			}
		}
	}
	return ready
}

// Settle runs hooks one at a time, on units chosen by the seed, until none is
// ready, and returns their records. It does not wait for timers. The faults
// apply to every hook.
//
// The error matches [ErrFailed] if a unit is left in error, and [ErrLoop] if the
// hooks show no sign of ending.
func (c *Controller) Settle(ctx context.Context, faults ...Fault) ([]Record, error) {
	records, err := c.drain(ctx, nil, faults)
	if err != nil {
		return records, err
	}
	return records, c.failures()
}

// RunFor lets d pass on the simulated clock, settling at each timer on the way.
// Its results are those of [Controller.Settle].
func (c *Controller) RunFor(ctx context.Context, d time.Duration, faults ...Fault) ([]Record, error) {
	if c.options.RealTime {
		return nil, invalidf("RunFor needs the simulated clock: use Run")
	}
	var records []Record
	for end := c.Now().Add(d); ; {
		var err error
		if records, err = c.drain(ctx, records, faults); err != nil {
			return records, err
		}
		at, ok := c.NextTimer()
		if !ok || at.After(end) {
			c.Advance(end.Sub(c.Now()))
			return records, c.failures()
		}
		c.Advance(at.Sub(c.Now()))
	}
}

func (c *Controller) drain(ctx context.Context, records []Record, faults []Fault) ([]Record, error) {
	type repeat struct {
		unit         *Unit
		hook, remote string
		relation     int
	}
	repeats := map[repeat]int{}
	for ctx.Err() == nil {
		ready := c.Ready()
		if len(ready) == 0 {
			break
		}
		u := ready[c.choose(len(ready))]
		record, err := u.Step(ctx, faults...)
		if err != nil && !errors.Is(err, ErrFailed) {
			continue // another goroutine came first, or ctx is done
		}
		records = append(records, record)
		e := record.Event
		key := repeat{u, e.Name, e.RemoteUnit, e.Relation}
		repeats[key]++
		if repeats[key] > maxRepeats {
			return records, fmt.Errorf("%w: %s has run %s over %d times, last writing %v", ErrLoop, u.name, e.Name, maxRepeats, record.Writes)
		}
	}
	return records, ctx.Err()
}

func (c *Controller) choose(n int) int {
	defer c.lock()()
	return c.random.IntN(n)
}

func (c *Controller) failures() error {
	defer c.lock()()
	var all []error
	for _, m := range c.models {
		for _, app := range m.apps {
			for _, u := range app.units {
				if u.failed != nil {
					all = append(all, u.failed.err)
				}
			}
		}
	}
	return errors.Join(all...)
}

// Run runs hooks as they become ready, on different units at once, as a real
// controller would. When ctx is done it kills the running hooks and returns.
// It is meant for [Options.RealTime].
func (c *Controller) Run(ctx context.Context) {
	stepping := map[*Unit]bool{}
	finished := make(chan *Unit)
	for ctx.Err() == nil {
		var timer <-chan time.Time
		if at, ok := c.NextTimer(); ok && c.options.RealTime {
			timer = time.After(time.Until(at))
		}
		for _, u := range c.Ready() {
			if !stepping[u] {
				stepping[u] = true
				go func() {
					_, _ = u.Step(ctx) // a failure shows in the unit's status and log
					finished <- u
				}()
			}
		}
		select {
		case u := <-finished:
			delete(stepping, u)
		case <-c.wake:
		case <-timer:
		case <-ctx.Done():
		}
	}
	for range len(stepping) {
		<-finished
	}
}
