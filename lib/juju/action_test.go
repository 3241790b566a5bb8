package juju_test

import (
	"context"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

var publish = jujutest.Action("publish", map[string]any{"slug": "hello"})

func TestAnActionReadsTypedParametersWithTheirDefaults(t *testing.T) {
	t.Parallel()
	run(t, jujutest.State{}, publish, func(ctx context.Context, h *juju.Hook) {
		assert.Equal(t, juju.ActionRun, h.Event.Kind)
		assert.Equal(t, "publish", h.Event.Action.Name)
		assert.NotEmpty(t, h.Event.Action.ID)
		var params struct {
			Slug   string `json:"slug"`
			Copies int    `json:"copies"`
		}
		check(h.Event.Action.Params(ctx, &params))
		assert.Equal(t, "hello", params.Slug)
		assert.Equal(t, 1, params.Copies)
		assert.ErrorIs(t, h.Event.Action.Params(ctx, new(struct{ Slug int })), errors.NotValid)
	})
}

func TestResultsNestAndArriveAsText(t *testing.T) {
	t.Parallel()
	out := run(t, jujutest.State{}, publish, func(ctx context.Context, h *juju.Hook) {
		check(h.Event.Action.SetResults(ctx, struct{}{}))
		check(h.Event.Action.SetResults(ctx, map[string]any{
			"pem": "-----A=\nb\n", "empty": "", "none": nil, "urls": []string{"/?a&b"}, "at": noon,
			"post": struct {
				ID    int64 `json:"id"`
				Draft bool  `json:"is-draft"`
			}{1<<60 + 1, true},
		}))
		check(h.Event.Action.Log(ctx, "--%d done", 1))
	})
	assert.Subset(t, out.Record.Results, map[string]any{
		"pem": "-----A=\nb\n", "empty": "", "urls": `["/?a&b"]`, "at": "2030-01-01T12:00:00Z",
		"post": map[string]any{"id": "1152921504606846977", "is-draft": "true"},
	})
	assert.NotContains(t, out.Record.Results, "none")
	assert.Equal(t, []string{"--1 done"}, out.Record.Progress)
}

func TestResultsThatJujuCannotHoldAreRefused(t *testing.T) {
	t.Parallel()
	out := run(t, jujutest.State{}, publish, func(ctx context.Context, h *juju.Hook) {
		assert.ErrorIs(t, h.Event.Action.SetResults(ctx, "text"), errors.NotValid)
		assert.ErrorIs(t, h.Event.Action.SetResults(ctx, map[string]int{"a=b": 1}), errors.NotValid)
		assert.ErrorContains(t, h.Event.Action.SetResults(ctx, struct{ Untagged int }{}), `key "Untagged" must start`)
	})
	assert.NotContains(t, out.Record.Results, "a")
}

func TestWhatTheCharmReturnsDecidesTheAction(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		returned  error
		failure   string
		committed bool
	}{
		"an active status succeeds":          {juju.Active("fine"), "", true},
		"another status fails it":            {juju.Blocked("-no\ndatabase"), "-no database", true},
		"an error fails it and discards all": {errors.New("bug"), "bug", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out, err := blog(func(ctx context.Context, h *juju.Hook) error {
				check(h.SaveState(ctx, "ran", true))
				return c.returned
			}).Run(t.Context(), jujutest.State{}, publish)
			assert.Equal(t, c.failure != "", errors.Is(err, jujutest.ErrFailed), err)
			assert.Equal(t, c.failure, out.Record.Failure)
			assert.Equal(t, c.committed, len(out.UnitState) == 1)
		})
	}
}
