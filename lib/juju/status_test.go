package juju_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func TestTheMostSevereStatusIsSetOnce(t *testing.T) {
	t.Parallel()
	type reports = []juju.Status
	for name, c := range map[string]struct {
		reports reports
		want    string
	}{
		"silence is active":             {nil, "active"},
		"waiting beats active":          {reports{juju.Waiting("w"), juju.Active("a")}, "waiting: w"},
		"maintenance beats waiting":     {reports{juju.Waiting("w"), juju.Maintenance("m")}, "maintenance: m"},
		"blocked beats all":             {reports{juju.Maintenance("m"), juju.Blocked("b"), juju.Waiting("w")}, "blocked: b"},
		"equals are joined, each once":  {reports{juju.Blocked("x"), juju.Blocked(""), juju.Blocked("y"), juju.Blocked("x")}, "blocked: x; y"},
		"a message may look like flags": {reports{juju.Active("--application")}, "active: --application"},
		"control characters are spaces": {reports{juju.Active("a\r\n\x1b[2J\x00b\u202e")}, "active: a [2J b"},
		"a long message is cut":         {reports{juju.Active("%s", strings.Repeat("é", 2000))}, "active: " + strings.Repeat("é", 999) + "…"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out := run(t, jujutest.State{}, updateStatus, func(_ context.Context, h *juju.Hook) { h.Report(c.reports...) })
			assert.Equal(t, c.want, out.Status.String())
			assert.Equal(t, []string{"status-set"}, tools(out.Record))
		})
	}
}

func TestSilenceSetsNoStatusInTeardownOrAnAction(t *testing.T) {
	t.Parallel()
	for _, event := range []jujutest.Event{jujutest.Hook("stop"), jujutest.Hook("remove"), jujutest.Action("publish", nil)} {
		out := run(t, jujutest.State{}, event, readParams)
		assert.Subset(t, []string{"action-get"}, tools(out.Record), event)
	}
}

func TestOnlyTheLeaderSetsTheApplicationsStatus(t *testing.T) {
	t.Parallel()
	report := func(_ context.Context, h *juju.Hook) { h.ReportApp(juju.Active("a"), juju.Blocked("b")) }
	assert.Equal(t, "blocked: b", run(t, jujutest.State{Leader: true}, updateStatus, report).AppStatus.String())
	assert.Zero(t, run(t, jujutest.State{}, updateStatus, report).AppStatus)
}

func TestLosingLeadershipAtTheLastMomentFailsNoHook(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 2, jujutest.ModelConfig{})
	w.settle()
	old := w.app.Leader()
	w.code = returningNil(func(_ context.Context, h *juju.Hook) { h.ReportApp(juju.Blocked("stale")) })
	record, err := old.Fire(t.Context(), updateStatus, jujutest.OnCall(func(_ int, call juju.Call) error {
		if slices.Contains(call.Args, "--application") {
			return w.app.SetLeader(nil)
		}
		return nil
	}))
	require.NoError(t, err)
	assert.ErrorIs(t, record.Calls[len(record.Calls)-1].Err, errors.Forbidden)
}

func TestCurrentStatusIsWhatTheLastHookLeft(t *testing.T) {
	t.Parallel()
	in := jujutest.State{Leader: true, Status: jujutest.Status{Name: "waiting", Message: "u"}, AppStatus: jujutest.Status{Name: "blocked", Message: "a"}}
	run(t, in, updateStatus, func(ctx context.Context, h *juju.Hook) {
		assert.Equal(t, juju.Waiting("u"), must(h.CurrentStatus(ctx)))
		assert.Equal(t, juju.Blocked("a"), must(h.CurrentAppStatus(ctx)))
	})
	run(t, jujutest.State{}, updateStatus, func(ctx context.Context, h *juju.Hook) {
		_, err := h.CurrentAppStatus(ctx)
		assert.ErrorIs(t, err, errors.Forbidden)
	})
}

func TestTheWorkloadVersionMayBeAProgramsOutput(t *testing.T) {
	t.Parallel()
	out := run(t, jujutest.State{}, updateStatus, func(ctx context.Context, h *juju.Hook) { check(h.SetWorkloadVersion(ctx, "-v 1.2\n")) })
	assert.Equal(t, "-v 1.2", out.WorkloadVersion)
}

func TestProgressShowsAtOnceAndEndsWithTheHook(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, jujutest.ModelConfig{})
	w.settle()
	unit := w.app.Leader()
	migrate := func(ctx context.Context, h *juju.Hook) {
		for step := range 2 {
			check(h.ShowProgress(ctx, "migrating,\nstep %d", step))
		}
		assert.Equal(t, "maintenance: migrating, step 1", unit.Info().Status.String())
	}
	w.fire(0, func(ctx context.Context, h *juju.Hook) {
		migrate(ctx, h)
		h.Report(juju.Active("serving"))
	})
	assert.Equal(t, "active: serving", unit.Info().Status.String())

	for _, failure := range []error{nil, errors.New("no")} {
		w.code = func(ctx context.Context, h *juju.Hook) error {
			migrate(ctx, h)
			check(h.Event.Action.Log(ctx, "migrated"))
			return failure
		}
		_, err := unit.Fire(t.Context(), jujutest.Action("publish", nil))
		assert.Equal(t, failure != nil, err != nil)
		assert.Equal(t, "active: serving", unit.Info().Status.String(), "an action reports nothing of its own")
	}
}

func TestProgressLeavesNoUnitActiveThatWasNot(t *testing.T) {
	t.Parallel()
	charm := blog(func(ctx context.Context, h *juju.Hook) error {
		check(h.Event.Action.Log(ctx, "migrating"))
		_ = h.ShowProgress(ctx, "migrating")
		return nil
	})
	action, blocked := jujutest.Action("publish", nil), jujutest.Status{Name: "blocked", Message: "no database"}
	out, err := charm.Run(t.Context(), jujutest.State{Status: blocked}, action, jujutest.FailCall("status-get", "the controller is away"))
	assert.NoError(t, err)
	assert.Equal(t, blocked, out.Status)

	out, err = charm.Run(t.Context(), jujutest.State{Status: jujutest.Status{Name: "unknown"}}, action)
	assert.NoError(t, err)
	assert.Equal(t, "waiting: waiting for the next hook", out.Status.String())
}
