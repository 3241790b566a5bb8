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
	at, now := earliest(h.alarm.unit, h.alarm.leader), h.Now()
	quiet := !h.wrote && !h.logs.used.Load()
	switch kind := h.Event.Kind; {
	case kind == Stop, kind == Remove, kind == ActionRun && at.IsZero():
		return nil
	case kind == UpdateStatus && quiet && (at.IsZero() || at.Sub(now) > updateStatusHorizon):
		// Nothing happened, and a later update-status will check in good time.
		return nil
	}
	if !at.Equal(h.alarm.unit) {
		leader, err := h.IsLeader(ctx)
		if err != nil {
			return err
		}
		if !leader {
			at = h.alarm.unit
		}
	}
	if at.IsZero() || at.Sub(now) > farFuture {
		return h.RemoveSecret(ctx, h.alarmLabel())
	}

	// Juju keeps whole seconds. Rounding up means never waking too soon, and
	// never asking for the past.
	if at.Before(now) {
		at = now
	}
	at = at.Truncate(time.Second).Add(time.Second)
	info, err := h.SecretInfo(ctx, h.alarmLabel())
	if errors.Is(err, errors.NotFound) {
		return h.addAlarm(ctx, at)
	}
	if err != nil {
		return err
	}
	switch late := info.Expiry.Sub(at); {
	case h.Event.Kind == Alarm && late == 0:
		// It rang early. Left alone, it would not ring again for five minutes.
		at = at.Add(time.Second)
	case h.Event.Kind != Alarm && late == time.Second:
		return nil // moved for that reason
	}
	return h.SetSecretMetadata(ctx, info.ID, SecretMetadata{Expiry: at})
}

func (h *Hook) addAlarm(ctx context.Context, at time.Time) error {
	h.forget("goal-state") // the unit may have begun to leave during this hook
	if leaving, err := h.Leaving(ctx); err != nil || leaving {
		return err
	}
	metadata := SecretMetadata{Label: h.alarmLabel(), Description: "Its expiry wakes the charm.", Expiry: at}
	_, err := h.AddSecret(ctx, UnitOwned, metadata, SecretContent{"version": "1"})
	if errors.Is(err, errLeaving) {
		return nil
	}
	return err
}
