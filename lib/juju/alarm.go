package juju

import (
	"context"
	"strings"
	"time"

	"github.com/juju/errors"
)

// alarm holds the earliest times that the charm asked to be woken.
type alarm struct{ unit, leader time.Time }

// updateStatusHorizon exceeds the longest wait for an update-status hook: an
// hour, and a fifth more of jitter.
const updateStatusHorizon = 75 * time.Minute

// farFuture is beyond any alarm worth setting. A certificate that never expires
// names the last second of 9999, and Juju can parse nothing later.
const farFuture = 100 * 365 * 24 * time.Hour

// WakeAt asks for an [Alarm] event on this unit at t. Like status it is
// collected: the earliest time asked for in a hook replaces the alarm, and a
// hook that asks for none cancels it. The zero time is ignored.
//
// A charm that returns a [Status] other than active may have stopped before the
// code that asks, so such a hook can only bring a coming alarm forward.
//
// The event may come up to a minute early, or late, so decide by [Hook.Now].
// The alarm is the expiry of a unit-owned secret with fixed content, labelled
// "alarm-" and the unit's number.
func (h *Hook) WakeAt(t time.Time) { h.alarm.unit = earliest(h.alarm.unit, t) }

// WakeLeaderAt is [Hook.WakeAt] if this unit is the leader, and otherwise does
// nothing.
func (h *Hook) WakeLeaderAt(t time.Time) { h.alarm.leader = earliest(h.alarm.leader, t) }

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (h *Hook) alarmLabel() SecretLabel {
	_, number, _ := strings.Cut(string(h.Unit), "/")
	return SecretLabel("alarm-" + number)
}

func (h *Hook) setAlarm(ctx context.Context) error {
	if h.skipped() && h.alarm == (alarm{}) {
		return nil
	}
	h.WakeAt(h.inheritedAlarm())
	own := earliest(h.alarm.unit, h.watchAlarm())
	at, now := earliest(own, h.alarm.leader), h.Now()
	quiet := !h.wrote && !h.logs.used.Load()
	switch kind := h.Event.Kind; {
	case kind == Stop, kind == Remove, kind == ActionRun && at.IsZero():
		return nil
	case kind == UpdateStatus && quiet && (at.IsZero() || at.Sub(now) > updateStatusHorizon):
		// Nothing happened, and a later update-status will check in good time.
		return nil
	}
	if !at.Equal(own) {
		leader, err := h.IsLeader(ctx)
		if err != nil {
			return err
		}
		if !leader {
			at = own
		}
	}
	info, err := h.SecretInfo(ctx, h.alarmLabel())
	if err != nil && !errors.Is(err, errors.NotFound) {
		return err
	}
	expiry := h.alarmExpiry(at, now, info.Expiry)
	if h.cutShort && info.Expiry.After(now) {
		expiry = earliest(expiry, info.Expiry)
	}
	if expiry.Equal(info.Expiry) {
		return nil
	}
	// Juju deletes a leaving unit's secrets itself, perhaps during this very hook,
	// and then refuses to commit any change to them.
	h.forget("goal-state")
	if goal, err := h.GoalState(ctx); err != nil || goal.leaving(h.Unit) {
		return err
	}
	return h.writeAlarm(ctx, info, expiry)
}

// alarmExpiry returns the expiry that wakes the charm at a time, given the
// present one. The zero time stands for no alarm.
func (h *Hook) alarmExpiry(at, now, present time.Time) time.Time {
	if at.IsZero() || at.Sub(now) > farFuture {
		return time.Time{}
	}
	// Juju keeps whole seconds. Rounding up means never waking too soon, and
	// never asking for the past.
	if at.Before(now) {
		at = now
	}
	at = at.Truncate(time.Second).Add(time.Second)
	next, ringing := at.Add(time.Second), h.Event.Kind == Alarm
	switch {
	case present.IsZero():
		// The agent starts no timer for the very time of the one it last dropped.
		if removed, _ := readHint[time.Time](h, alarmHint); removed.Equal(at) {
			return next
		}
	case ringing && present.Equal(at):
		return next // It rang early. Left alone, it would not ring again for five minutes.
	case !ringing && present.Equal(next):
		return next // moved for one of those reasons
	}
	return at
}

func (h *Hook) writeAlarm(ctx context.Context, present SecretInfo, expiry time.Time) error {
	switch {
	case expiry.IsZero():
		_ = h.writeHint(alarmHint, present.Expiry) // without it, update-status stands in at worst
		return h.RemoveSecret(ctx, present.ID)
	case present.ID != "":
		return h.SetSecretMetadata(ctx, present.ID, SecretMetadata{Expiry: expiry})
	}
	metadata := SecretMetadata{Label: h.alarmLabel(), Description: "Its expiry wakes the charm.", Expiry: expiry}
	_, err := h.AddSecret(ctx, UnitOwned, metadata, SecretContent{"version": "1"})
	return err
}
