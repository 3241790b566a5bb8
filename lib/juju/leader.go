package juju

import (
	"context"
	"fmt"
	"time"

	"github.com/juju/errors"
)

// leaseTrust is how long a "yes" from is-leader is relied on. Juju guarantees
// 30 s; the rest is margin for the write that follows.
const leaseTrust = 20 * time.Second

type leadership struct {
	asked  time.Time
	leader bool
}

// IsLeader reports whether this unit leads its application. Call it before each
// write that only the leader may make: it asks Juju again once the last answer
// is 20 s old, and costs nothing otherwise. Once false, it stays false.
//
// A unit that is leaving can still be the leader; see [Hook.Leaving].
func (h *Hook) IsLeader(ctx context.Context) (bool, error) {
	known, now := h.leadership, h.Now()
	if !known.asked.IsZero() && (!known.leader || now.Sub(known.asked) < leaseTrust) {
		return known.leader, nil
	}
	leader, err := decode[bool](h.ask(ctx, "is-leader"), "leadership")
	if err == nil {
		h.leadership = leadership{asked: now, leader: leader}
	}
	return leader, err
}

// requireLeader returns an error matching Forbidden on a follower. what
// completes "cannot ...".
func (h *Hook) requireLeader(ctx context.Context, what string) error {
	leader, err := h.IsLeader(ctx)
	if err == nil && !leader {
		return errors.WithType(fmt.Errorf("cannot %s: this unit is not the leader", what), errors.Forbidden)
	}
	return err
}
