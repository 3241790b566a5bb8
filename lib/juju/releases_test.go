package juju_test

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func TestUnitStateIsNeverEmptied(t *testing.T) {
	t.Parallel()
	w := newWorldOn(t, "4.0.10", 1, jujutest.ModelConfig{})
	w.settle()
	w.fire(0, func(ctx context.Context, h *juju.Hook) { assert.True(t, must(h.Started(ctx))) })

	in := jujutest.State{JujuVersion: "4.0.10", UnitState: map[string]string{"only": "1"}}
	out := run(t, in, configChanged, func(ctx context.Context, h *juju.Hook) { check(h.DeleteState(ctx, "only")) })
	assert.Empty(t, out.UnitState)

	in.UnitState = map[string]string{"juju.v1.starting": "true"}
	out = run(t, in, jujutest.Hook("start"), wakeAt(), jujutest.FailCall("state-get", outage))
	assert.NotContains(t, out.UnitState, "juju.v1.starting")
}

func TestASecretWithoutContentIsNotAbsent(t *testing.T) {
	t.Parallel()
	w, unit := superseded(t)
	w.settle()
	uri := w.model.Secrets()[0].URI
	read := func(refs []juju.SecretRef, want, not error) {
		w.code = returningNil(func(ctx context.Context, h *juju.Hook) {
			for _, ref := range refs {
				for _, get := range []func(context.Context, juju.SecretRef) (juju.SecretContent, error){h.Secret, h.PeekSecret, h.TrackedSecret} {
					_, err := get(ctx, ref)
					assert.ErrorIs(t, err, want)
					assert.NotErrorIs(t, err, not)
				}
			}
		})
	}
	read([]juju.SecretRef{login, juju.SecretID(uri)}, juju.ErrSecretLost, errors.NotFound)
	for _, words := range []string{`secret revision "id/12" not found`, "some later wording: not found"} {
		must(unit.Fire(t.Context(), configChanged, jujutest.FailCall("secret-get", words)))
	}
	check(w.model.LoseSecretContent(uri))
	must(unit.Fire(t.Context(), configChanged))

	read([]juju.SecretRef{juju.SecretLabel("other"), juju.SecretID("secret:00000000000000000000")}, errors.NotFound, juju.ErrSecretLost)
	must(unit.Fire(t.Context(), configChanged))
}

func TestPruningNeverTakesTheLatestRevisionWithIt(t *testing.T) {
	t.Parallel()
	for version, want := range map[string][]int{"3.4.0": {1, 12}, "3.6.10": {1, 12}, "3.6.11": {12}, "4.0.14": {12}} {
		w := newWorldOn(t, version, 1, jujutest.ModelConfig{})
		w.settle()
		w.fire(0, func(ctx context.Context, h *juju.Hook) {
			must(h.AddSecret(ctx, juju.AppOwned, juju.SecretMetadata{Label: login}, password("1")))
		})
		for n := 2; n <= 12; n++ {
			w.fire(0, func(ctx context.Context, h *juju.Hook) { check(h.SetSecret(ctx, login, password(strconv.Itoa(n)))) })
		}
		w.code = returningNil(func(ctx context.Context, h *juju.Hook) { assert.Equal(t, password("12"), must(h.Secret(ctx, login))) })
		w.runFor(10 * time.Minute)
		assert.Equal(t, want, w.revisions(), version)
	}
}

func TestAMissingGrantIsForbiddenOnEveryRelease(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"3.4.0", "4.0.14"} {
		w := newWorldOn(t, version, 1, jujutest.ModelConfig{})
		w.settle()
		uri := must(w.model.AddSecret("token", jujutest.SecretContent{"token": "x"}))
		w.fire(0, func(ctx context.Context, h *juju.Hook) {
			_, err := h.Secret(ctx, juju.SecretID(uri))
			assert.ErrorIs(t, err, errors.Forbidden, version)
		})
	}
}

func TestAUnitThatBeginsToLeaveInMidHookLeavesItsAlarmAlone(t *testing.T) {
	t.Parallel()
	for _, event := range []jujutest.Event{configChanged, updateStatus} {
		for _, at := range []time.Time{{}, noon.Add(time.Minute)} {
			w := newWorld(t, 2, jujutest.ModelConfig{})
			w.code = returningNil(wakeAt(noon.Add(time.Hour)))
			w.settle()
			w.code = returningNil(func(ctx context.Context, h *juju.Hook) {
				must(h.GoalState(ctx))
				check(w.app.Scale(1))
				h.Log.InfoContext(ctx, "something happened")
				h.WakeAt(at)
			})
			_, err := w.app.Units()[1].Fire(t.Context(), event)
			assert.NoError(t, err)
		}
	}
}

// Between a hook's last look at the goal state and its commit nothing can help.
func TestAUnitThatBeginsToLeaveAsItCommitsItsAlarmFailsOnlyOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 2, jujutest.ModelConfig{})
	w.code = returningNil(func(_ context.Context, h *juju.Hook) { h.WakeAt(h.Now().Add(time.Minute)) })
	w.settle()
	w.Advance(2 * time.Minute)
	_, err := w.app.Units()[1].Step(t.Context(), jujutest.OnCall(func(_ int, call juju.Call) error {
		if call.Tool == "secret-set" {
			return w.app.Scale(1)
		}
		return nil
	}))
	require.ErrorContains(t, err, "updating secrets")
	w.runFor(10 * time.Second)
	assert.Len(t, w.app.Units(), 1)
}

func TestAnAlarmRemovedAndAddedAgainStillRings(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, jujutest.ModelConfig{})
	w.settle()
	ask := wakeAt(noon.Add(time.Hour))
	for range 3 {
		w.fire(0, ask)
		w.fire(0, wakeAt())
	}
	w.fire(0, ask)
	assert.Empty(t, w.fire(0, ask).Writes)
	w.code = returningNil(func(ctx context.Context, h *juju.Hook) {
		if h.Now().Before(noon.Add(time.Hour)) {
			ask(ctx, h)
		}
	})
	rang := slices.ContainsFunc(w.runFor(time.Hour+3*time.Second), func(r jujutest.Record) bool { return r.Event.Name == "secret-expired" })
	assert.True(t, rang)
}

func TestJuju4sPlaceholderIsNoInterface(t *testing.T) {
	t.Parallel()
	agent := newScripted(t, "start")
	agent.answers["network-get"] = `{"bind-addresses": [{"addresses": [{"value": ""}]}, {"addresses": [{"value": "10.1.2.3"}]}]}`
	agent.run(t, func(ctx context.Context, h *juju.Hook) {
		interfaces := must(h.Network(ctx, "db")).Interfaces
		require.Len(t, interfaces, 1)
		assert.Equal(t, "10.1.2.3", interfaces[0].Addresses[0].Value)
	})
}
