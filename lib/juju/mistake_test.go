package juju_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/workload"
)

// slips holds code with a misspelt name, by the words that must name it.
func slips() map[string]func(context.Context, *juju.Hook) {
	return map[string]func(context.Context, *juju.Hook){
		`option "titel"`: func(ctx context.Context, h *juju.Hook) {
			var config struct {
				Title   string `json:"titel"`
				Unset   int    `json:"port,omitempty"`
				Skipped int    `json:"-"`
				Derived int
			}
			_ = h.Config(ctx, &config)
		},
		`endpoint "d"`:    func(ctx context.Context, h *juju.Hook) { _, _ = h.Relations(ctx, "d") },
		`endpoint "peer"`: func(ctx context.Context, h *juju.Hook) { _, _ = h.Peers(ctx, "peer") },
		`storage "ata"`:   func(ctx context.Context, h *juju.Hook) { _, _ = h.Storage(ctx, "ata") },
		`binding "atom"`:  func(ctx context.Context, h *juju.Hook) { _, _ = h.Network(ctx, "atom") },
		`resource "skin"`: func(ctx context.Context, h *juju.Hook) { _, _ = h.Resource(ctx, "skin") },
		`container "web"`: func(ctx context.Context, h *juju.Hook) {
			_, _ = workload.Container{Name: "web"}.Ensure(ctx, h, workload.Spec{})
		},
	}
}

func TestAnUndeclaredNameFailsInTheTestModel(t *testing.T) {
	t.Parallel()
	for words, slip := range slips() {
		charm := blog(returningNil(slip))
		_, err := charm.Run(t.Context(), jujutest.State{}, configChanged)
		assert.ErrorIs(t, err, jujutest.ErrMistake)
		assert.ErrorContains(t, err, words)
		assert.ErrorContains(t, charm.Check(t.Context(), jujutest.State{}), words)
	}
}

func TestAContainerWithASocketOfItsOwnNeedNotBeDeclared(t *testing.T) {
	t.Parallel()
	own := workload.Container{Name: "web", Socket: filepath.Join(os.DevNull, "absent")}
	out := run(t, jujutest.State{}, configChanged, func(ctx context.Context, h *juju.Hook) { must(own.Ensure(ctx, h, workload.Spec{})) })
	assert.Equal(t, "waiting: waiting for container web", out.Status.String())
}

func TestAnUndeclaredNameIsLoggedOnceUnderJuju(t *testing.T) {
	t.Parallel()
	logged := func(body func(context.Context, *juju.Hook)) (lines []string) {
		agent := newScripted(t, "config-changed")
		for _, name := range []string{"metadata.yaml", "config.yaml"} {
			check(os.WriteFile(filepath.Join(agent.env["JUJU_CHARM_DIR"], name), []byte(blogFiles+`extra-bindings: {"admin" : null}`), 0o600))
		}
		agent.run(t, func(ctx context.Context, h *juju.Hook) { body(ctx, h); body(ctx, h) })
		for _, call := range agent.calls {
			if call.Tool == "juju-log" {
				lines = append(lines, strings.Join(call.Args, " "))
			}
		}
		return lines
	}
	for words, slip := range slips() {
		lines := logged(slip)
		require.Len(t, lines, 1, words)
		assert.Contains(t, lines[0], "ERROR -- the charm uses the "+words)
	}
	assert.Empty(t, logged(func(ctx context.Context, h *juju.Hook) {
		for _, endpoint := range []string{"db", "feed", "juju-info"} {
			must(h.Relations(ctx, endpoint))
		}
		must(h.Network(ctx, "admin"))
	}))
}

func TestAnActionThatTheCharmIgnoresFails(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		handle  juju.Charm
		ignored bool
	}{
		"nothing":    {idle, true},
		"a message":  {func(ctx context.Context, h *juju.Hook) error { return h.Event.Action.Log(ctx, "done") }, false},
		"parameters": {func(ctx context.Context, h *juju.Hook) error { return h.Event.Action.Params(ctx, &struct{}{}) }, false},
		"a write":    {func(ctx context.Context, h *juju.Hook) error { return h.SaveState(ctx, "published", true) }, false},
		"an error":   {func(context.Context, *juju.Hook) error { return errors.New("no") }, false},
	} {
		charm := blog(func(ctx context.Context, h *juju.Hook) error {
			if h.Event.Action == nil {
				return nil
			}
			return c.handle(ctx, h)
		})
		_, err := charm.Run(t.Context(), jujutest.State{}, jujutest.Action("publish", nil))
		assert.Equal(t, c.ignored, errors.Is(err, jujutest.ErrMistake), name)
		if err := charm.Check(t.Context(), jujutest.State{}); c.ignored {
			assert.ErrorContains(t, err, `does not handle the action "publish"`)
		} else {
			assert.NoError(t, err, name)
		}
	}
}
