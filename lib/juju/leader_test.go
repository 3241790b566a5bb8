package juju_test

import (
	"context"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func TestLeadershipIsAskedAgainAfterTwentySeconds(t *testing.T) {
	t.Parallel()
	for wait, calls := range map[time.Duration]int{19 * time.Second: 1, 20 * time.Second: 2} {
		out := run(t, jujutest.State{Leader: true}, updateStatus, func(ctx context.Context, h *juju.Hook) {
			assert.True(t, must(h.IsLeader(ctx)))
			check(h.Sleep(ctx, wait))
			assert.True(t, must(h.IsLeader(ctx)))
		})
		assert.Equal(t, calls, count(out.Record, "is-leader"), wait)
	}
}

func TestAFollowerAsksOnce(t *testing.T) {
	t.Parallel()
	out := run(t, jujutest.State{}, updateStatus, func(ctx context.Context, h *juju.Hook) {
		assert.False(t, must(h.IsLeader(ctx)))
		check(h.Sleep(ctx, time.Hour))
		assert.False(t, must(h.IsLeader(ctx)))
	})
	assert.Equal(t, 1, count(out.Record, "is-leader"))
}

func TestALeaderDeposedInALongHookWritesNothingMore(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, jujutest.ModelConfig{})
	w.settle()
	record := w.fire(0, func(ctx context.Context, h *juju.Hook) {
		id := must(h.AddSecret(ctx, juju.UnitOwned, juju.SecretMetadata{}, password("own")))
		assert.True(t, must(h.IsLeader(ctx)))
		check(w.app.SetLeader(nil))
		check(h.Sleep(ctx, 30*time.Second))
		assert.ErrorIs(t, must(h.Peers(ctx, "cluster")).SetAppData(ctx, juju.Databag{"k": "v"}), errors.Forbidden)
		_, err := h.AddSecret(ctx, juju.AppOwned, juju.SecretMetadata{}, password("shared"))
		assert.ErrorIs(t, err, errors.Forbidden)
		check(h.RemoveSecret(ctx, id))
	})
	assert.Empty(t, record.Writes)
}

func TestAFailedQuestionIsNotANo(t *testing.T) {
	t.Parallel()
	run(t, jujutest.State{Leader: true}, updateStatus, func(ctx context.Context, h *juju.Hook) {
		_, err := h.IsLeader(ctx)
		assert.ErrorContains(t, err, outage)
		assert.True(t, must(h.IsLeader(ctx)))
	}, jujutest.FailCallAt(1, outage))
}
