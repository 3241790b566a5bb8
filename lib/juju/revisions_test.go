package juju_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// superseded returns a world whose next hook is secret-remove for revision 1.
// Like any charm, the blog reads its secret in every hook.
func superseded(t *testing.T) (*world, *jujutest.Unit) {
	t.Helper()
	w := newWorldOn(t, "3.6.10", 1, jujutest.ModelConfig{NoRetry: true})
	w.settle()
	w.fire(0, func(ctx context.Context, h *juju.Hook) {
		must(h.AddSecret(ctx, juju.AppOwned, juju.SecretMetadata{Label: login}, password("1")))
	})
	w.fire(0, func(ctx context.Context, h *juju.Hook) { check(h.SetSecret(ctx, login, password("2"))) })
	read := func(ctx context.Context, h *juju.Hook) { must(h.Secret(ctx, login)) }
	w.fire(0, read)
	w.code = returningNil(read)
	return w, w.app.Leader()
}

func (w *world) revisions() []int {
	var numbers []int
	for _, revision := range w.model.Secrets()[0].Revisions {
		numbers = append(numbers, revision.Number)
	}
	return numbers
}

func (w *world) hintFile() (path string) {
	w.fire(0, func(_ context.Context, h *juju.Hook) {
		path = filepath.Join(h.Getenv("JUJU_CHARM_DIR"), ".secret-revisions-v1.json")
	})
	return path
}

func TestSupersededRevisionsAreRemoved(t *testing.T) {
	t.Parallel()
	w, _ := superseded(t)
	w.settle()
	assert.Equal(t, []int{2}, w.revisions())
}

func TestASecondSecretRemoveForOneRevisionRemovesNothing(t *testing.T) {
	t.Parallel()
	w, unit := superseded(t)
	record, err := unit.Step(t.Context(), jujutest.FailCommitAfter(1))
	require.ErrorIs(t, err, jujutest.ErrInterrupted)
	require.Equal(t, "secret-remove", record.Event.Name)

	check(unit.Resolve(true))
	again := w.settle()[0]
	assert.Equal(t, record.Event, again.Event)
	assert.Zero(t, count(again, "secret-remove"))
	assert.Equal(t, []int{2}, w.revisions())
}

func TestLosingTheHintAfterHalfACommitCostsOneMoreFailure(t *testing.T) {
	t.Parallel()
	w, unit := superseded(t)
	hint := w.hintFile()
	_, err := unit.Step(t.Context(), jujutest.FailCommitAfter(1))
	require.ErrorIs(t, err, jujutest.ErrInterrupted)
	require.NoError(t, os.Remove(hint))

	check(unit.Resolve(true))
	_, err = unit.Step(t.Context())
	require.ErrorContains(t, err, "not found")
	check(unit.Resolve(true))
	w.settle()
	assert.Equal(t, []int{2}, w.revisions())
}

func TestAHookThatFailsBeforeItsCommitPrunesOnRetry(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"status-set", "secret-remove"} {
		w, unit := superseded(t)
		_, err := unit.Step(t.Context(), jujutest.FailCall(tool, outage))
		require.ErrorContains(t, err, outage)
		check(unit.Resolve(true))
		w.settle()
		assert.Equal(t, []int{2}, w.revisions(), tool)
	}
}

func TestPruningWaitsRatherThanCancelAnotherChange(t *testing.T) {
	t.Parallel()
	for want, change := range map[jujutest.WriteKind]func(context.Context, *juju.Hook){
		jujutest.SecretUpdated: func(ctx context.Context, h *juju.Hook) { check(h.SetSecret(ctx, login, password("3"))) },
		jujutest.SecretGranted: func(ctx context.Context, h *juju.Hook) { check(must(h.Peers(ctx, "cluster")).GrantSecret(ctx, login)) },
	} {
		w, unit := superseded(t)
		w.code = returningNil(change)
		record := must(unit.Step(t.Context()))
		require.Equal(t, "secret-remove", record.Event.Name)
		assert.Equal(t, []jujutest.Write{{Kind: want, Target: "login"}}, record.Writes)

		w.runFor(10 * time.Minute)
		assert.Len(t, w.revisions(), 1, want)
	}
}

func TestPruningWaitsOutAFailedRead(t *testing.T) {
	t.Parallel()
	w, _ := superseded(t)
	w.settle(jujutest.FailCall("secret-info-get", outage))
	assert.Equal(t, []int{1, 2}, w.revisions())
	w.runFor(10 * time.Minute)
	assert.Equal(t, []int{2}, w.revisions())
}

func TestADamagedHintRemovesNothingItShouldNot(t *testing.T) {
	t.Parallel()
	for _, hint := range []string{`{"owed": [{"secret": %q`, `{"owed": [{"secret": %q}]}`, `{"owed": [{"secret": %q, "number": "2"}]}`} {
		w, _ := superseded(t)
		check(os.WriteFile(w.hintFile(), fmt.Appendf(nil, hint, w.model.Secrets()[0].URI), 0o600))
		w.settle()
		assert.Equal(t, []int{2}, w.revisions(), hint)
	}
}
