package juju_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func wakeAt(times ...time.Time) func(context.Context, *juju.Hook) {
	return func(_ context.Context, h *juju.Hook) {
		for _, at := range times {
			h.WakeAt(at)
		}
	}
}

// withAlarm is a state whose alarm was asked for at t.
func withAlarm(t *testing.T, at time.Time) jujutest.State {
	return run(t, jujutest.State{Now: noon}, configChanged, wakeAt(at)).State
}

func TestTheAlarmRingsOnceAtTheEarliestTimeAskedFor(t *testing.T) {
	t.Parallel()
	due := noon.Add(3*time.Hour + 500*time.Millisecond)
	var rang []time.Time
	w := newWorld(t, 1, jujutest.ModelConfig{})
	w.code = returningNil(func(ctx context.Context, h *juju.Hook) {
		if h.Event.Kind == juju.Alarm {
			rang = append(rang, h.Now())
		}
		if h.Now().Before(due) {
			wakeAt(due.Add(time.Hour), due, time.Time{})(ctx, h)
		}
	})
	w.runFor(5 * time.Hour)
	assert.Equal(t, []time.Time{noon.Add(3*time.Hour + time.Second)}, rang)
	assert.Empty(t, w.model.Secrets())
}

func TestTheAlarmIsMovedWithoutANewRevision(t *testing.T) {
	t.Parallel()
	in := withAlarm(t, noon.Add(time.Hour))
	assert.Empty(t, run(t, in, configChanged, wakeAt(noon.Add(time.Hour))).Record.Writes)

	in.JujuVersion = "3.4.3"
	alarm := run(t, in, configChanged, wakeAt(noon.Add(time.Minute))).Secret("alarm-0")
	assert.Equal(t, noon.Add(61*time.Second), alarm.Expires)
	assert.Equal(t, 1, alarm.Revision)
}

func TestAnAlarmThatRingsEarlyIsWoundAgainAndThenLeftAlone(t *testing.T) {
	t.Parallel()
	due := noon.Add(40 * time.Second)
	in := withAlarm(t, due)
	for range 3 {
		out := run(t, in, in.Secret("alarm-0").Expired(), wakeAt(due))
		assert.NotEqual(t, in.Secret("alarm-0").Expires, out.Secret("alarm-0").Expires)
		assert.WithinRange(t, out.Secret("alarm-0").Expires, due, due.Add(2*time.Second))
		assert.Empty(t, run(t, out.State, configChanged, wakeAt(due)).Record.Writes)
		in = out.State
	}
}

func TestATimeInThePastRingsAtOnce(t *testing.T) {
	t.Parallel()
	assert.Equal(t, noon.Add(time.Second), withAlarm(t, noon.Add(-time.Hour)).Secret("alarm-0").Expires)
}

func TestTheExpiryOfACertificateThatNeverExpiresSetsNoAlarm(t *testing.T) {
	t.Parallel()
	assert.Empty(t, withAlarm(t, time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)).Secrets)
}

func TestAskingForNoAlarmCancelsItExceptInAnActionOrStop(t *testing.T) {
	t.Parallel()
	in := withAlarm(t, noon.Add(time.Hour))
	assert.Empty(t, run(t, in, configChanged, wakeAt()).Secrets)
	assert.Len(t, run(t, in, jujutest.Action("publish", nil), readParams).Secrets, 1)
	assert.Len(t, run(t, in, jujutest.Hook("stop"), wakeAt()).Secrets, 1)
}

func TestAQuietUpdateStatusChecksOnlyAnAlarmThatIsNear(t *testing.T) {
	t.Parallel()
	in := jujutest.State{Now: noon}
	assert.Equal(t, []string{"status-set"}, tools(run(t, in, updateStatus, wakeAt(noon.Add(2*time.Hour))).Record))
	assert.Len(t, run(t, in, updateStatus, wakeAt(noon.Add(time.Hour))).Secrets, 1, "a lost alarm is restored")
}

func TestAFollowerIgnoresTheLeadersAlarm(t *testing.T) {
	t.Parallel()
	for leader, want := range map[bool]time.Duration{true: time.Minute, false: time.Hour} {
		out := run(t, jujutest.State{Now: noon, Leader: leader, Unit: 12}, configChanged, func(_ context.Context, h *juju.Hook) {
			h.WakeLeaderAt(noon.Add(time.Minute))
			h.WakeAt(noon.Add(time.Hour))
		})
		assert.Equal(t, noon.Add(want+time.Second), out.Secret("alarm-12").Expires)
	}
}

func TestAUnitThatBeginsToLeaveInMidHookSetsNoAlarm(t *testing.T) {
	t.Parallel()
	for _, event := range []jujutest.Event{configChanged, updateStatus} {
		w := newWorld(t, 2, jujutest.ModelConfig{})
		w.settle()
		w.code = returningNil(func(ctx context.Context, h *juju.Hook) {
			must(h.GoalState(ctx))
			check(w.app.Scale(1))
			h.WakeAt(h.Now())
		})
		unit := w.app.Units()[1]
		_, err := unit.Fire(t.Context(), event)
		require.NoError(t, err)
		assert.Empty(t, w.model.Secrets())
		assert.Equal(t, "active", unit.Info().Status.String())
	}
}

func TestAnAlarmThatCannotBeReadIsNotMadeAgain(t *testing.T) {
	t.Parallel()
	out := run(t, withAlarm(t, noon.Add(time.Hour)), configChanged, wakeAt(noon), jujutest.FailCall("secret-info-get", outage))
	assert.Empty(t, out.Record.Writes)
	assert.Equal(t, "waiting", out.Status.Name)
}

func TestAStatusReturnedBeforeTheAlarmIsAskedForKeepsIt(t *testing.T) {
	t.Parallel()
	in := withAlarm(t, noon.Add(time.Hour))
	expiry := func(returned error, asked time.Time) time.Time {
		charm := blog(func(_ context.Context, h *juju.Hook) error {
			h.WakeAt(asked)
			return returned
		})
		return must(charm.Run(t.Context(), in, configChanged)).Secret("alarm-0").Expires
	}
	kept, waiting := in.Secret("alarm-0").Expires, juju.Waiting("for the database")
	assert.Equal(t, kept, expiry(waiting, time.Time{}))
	assert.Equal(t, kept, expiry(waiting, noon.Add(2*time.Hour)))
	assert.Equal(t, noon.Add(time.Second), expiry(waiting, noon))
	assert.Zero(t, expiry(juju.Active("finished"), time.Time{}))

	in.Now = kept
	assert.Zero(t, expiry(waiting, time.Time{}), "an alarm that has rung would ring every five minutes")
}
