package juju_test

import (
	"context"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func TestStateOutlivesTheHookAndIsWrittenOnlyWhenItChanges(t *testing.T) {
	t.Parallel()
	save := func(ctx context.Context, h *juju.Hook) {
		check(h.SaveState(ctx, "texts", awkward()))
		check(h.SaveState(ctx, "-nothing", nil))
	}
	out := run(t, jujutest.State{}, updateStatus, save)
	assert.Equal(t, 1, count(out.Record, "state-set"))

	out = run(t, out.State, updateStatus, func(ctx context.Context, h *juju.Hook) {
		var texts []string
		assert.True(t, must(h.LoadState(ctx, "texts", &texts)))
		assert.Equal(t, awkward(), texts)
		assert.True(t, must(h.LoadState(ctx, "-nothing", &texts)))
		assert.False(t, must(h.LoadState(ctx, "absent", &texts)))
		save(ctx, h)
	})
	assert.Equal(t, []string{"state-get", "status-set"}, tools(out.Record))
}

func TestDeletedStateIsGoneAtOnce(t *testing.T) {
	t.Parallel()
	out := run(t, jujutest.State{UnitState: map[string]string{"-old": "1", "kept": "2"}}, updateStatus, func(ctx context.Context, h *juju.Hook) {
		check(h.DeleteState(ctx, "-old"))
		check(h.DeleteState(ctx, "absent"))
		assert.False(t, must(h.LoadState(ctx, "-old", new(int))))
	})
	assert.Equal(t, map[string]string{"kept": "2"}, out.UnitState)
	assert.Equal(t, 1, count(out.Record, "state-delete"))
}

func TestStateThatJujuWouldRefuseIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	const quotes = 2
	out := run(t, jujutest.State{}, updateStatus, func(ctx context.Context, h *juju.Hook) {
		assert.ErrorIs(t, h.SaveState(ctx, "big", strings.Repeat("x", 64<<10-quotes+1)), errors.NotValid)
		assert.ErrorIs(t, h.SaveState(ctx, strings.Repeat("k", 257), 1), errors.NotValid)
		assert.ErrorIs(t, h.SaveState(ctx, "", 1), errors.NotValid)
		check(h.SaveState(ctx, strings.Repeat("k", 256), strings.Repeat("x", 64<<10-quotes)))
	})
	assert.Len(t, out.UnitState, 1)
}

func TestUnreadableStateIsNeitherAbsentNorOverwritten(t *testing.T) {
	t.Parallel()
	in := jujutest.State{UnitState: map[string]string{"count": "seven"}}
	run(t, in, updateStatus, func(ctx context.Context, h *juju.Hook) {
		_, err := h.LoadState(ctx, "count", new(int))
		assert.ErrorContains(t, err, `cannot decode unit state "count"`)
	})
	out := run(t, in, updateStatus, func(ctx context.Context, h *juju.Hook) {
		assert.ErrorContains(t, h.SaveState(ctx, "count", 0), outage)
	}, jujutest.FailCall("state-get", outage))
	assert.Equal(t, in.UnitState, out.UnitState)
}
