package juju_test

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// watch makes the blog answer a question in every hook, and returns the answers
// by unit and hook.
func (w *world) watch(ask func(context.Context, *juju.Hook) (bool, error)) map[string]bool {
	answers := map[string]bool{}
	w.code = func(ctx context.Context, h *juju.Hook) (err error) {
		answers[string(h.Unit)+" "+h.Event.Name], err = ask(ctx, h)
		return err
	}
	return answers
}

func started(ctx context.Context, h *juju.Hook) (bool, error) { return h.Started(ctx) }
func leaving(ctx context.Context, h *juju.Hook) (bool, error) { return h.Leaving(ctx) }

func ended(relation *jujutest.Relation) func(context.Context, *juju.Hook) (bool, error) {
	return func(ctx context.Context, h *juju.Hook) (bool, error) {
		return h.RelationEnded(ctx, "db", juju.RelationID(relation.ID()))
	}
}

func TestAUnitHasStartedFromItsFirstStartOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, jujutest.ModelConfig{})
	answers := w.watch(started)
	w.settle()
	assert.Subset(t, answers, map[string]bool{
		"blog/0 install": false, "blog/0 leader-elected": false, "blog/0 config-changed": false, "blog/0 start": true,
	})
	assert.NotContains(t, w.app.Leader().Info().State, "juju.v1.starting")

	w.app.Leader().ReplacePod()
	w.settle()
	assert.Subset(t, answers, map[string]bool{"blog/0 upgrade-charm": true, "blog/0 config-changed": true})
}

func TestStartCountsEvenIfTheStateCannotBeRead(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, jujutest.ModelConfig{})
	w.settle(jujutest.FailCall("state-get", outage))
	w.fire(0, func(ctx context.Context, h *juju.Hook) { assert.True(t, must(h.Started(ctx))) })
}

func TestOnlyTheUnitThatGoesIsLeaving(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 2, jujutest.ModelConfig{})
	w.relate(1)
	w.settle()
	answers := w.watch(leaving)
	check(w.app.Scale(1))
	w.settle()
	assert.Subset(t, answers, map[string]bool{
		"blog/1 db-relation-departed": true, "blog/1 db-relation-broken": true, "blog/1 stop": true, "blog/1 remove": true,
		"blog/0 cluster-relation-departed": false,
	})

	w.app.Units()[0].ReplacePod()
	w.settle()
	assert.Subset(t, answers, map[string]bool{"blog/0 stop": false})
}

func TestGoalStateCountsTheUnitsThatStay(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 3, jujutest.ModelConfig{})
	w.relate(1)
	w.settle()
	check(w.app.Scale(2))
	w.fire(0, func(ctx context.Context, h *juju.Hook) {
		goal := must(h.GoalState(ctx))
		assert.Equal(t, 2, goal.PlannedUnits())
		assert.Equal(t, "dying", goal.Units["blog/2"].Status)
		assert.WithinDuration(t, noon, goal.Units["blog/0"].Since, 0)
		assert.Contains(t, goal.Relations["db"], "postgres/0")
	})
}

func TestARelationEndsWhenTheOperatorRemovesIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		config     jujutest.ModelConfig
		remove     func(*jujutest.Relation) error
		inDeparted bool
	}{
		"hidden from the last departed on": {jujutest.ModelConfig{}, (*jujutest.Relation).Remove, true},
		"listed to the end":                {jujutest.ModelConfig{ListBroken: true}, (*jujutest.Relation).Remove, false},
		"by force":                         {jujutest.ModelConfig{ListBroken: true}, (*jujutest.Relation).ForceRemove, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, 1, c.config)
			relation := w.relate(1)
			w.settle()
			answers := w.watch(ended(relation))
			check(c.remove(relation))
			w.settle()
			w.runFor(10 * time.Minute)
			assert.Equal(t, map[string]bool{
				"blog/0 db-relation-departed": c.inDeparted, "blog/0 db-relation-broken": true, "blog/0 update-status": true,
			}, answers)
		})
	}
}

func TestARelationDoesNotEndBecauseUnitsComeAndGo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, jujutest.ModelConfig{})
	relation := w.relate(1)
	answers := w.watch(ended(relation))
	w.settle()
	check(must(w.model.Application("postgres")).Scale(0))
	w.settle()
	assert.Subset(t, answers, map[string]bool{"blog/0 install": false, "blog/0 db-relation-departed": false})
	check(w.app.Scale(0))
	w.settle()
	assert.Contains(t, answers, "blog/0 db-relation-broken")
	assert.NotContains(t, slices.Collect(maps.Values(answers)), true)
}

func TestAUnitThatIsBehindDoesNotCallANewRelationEnded(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, jujutest.ModelConfig{})
	w.settle()
	relation := w.relate(1)
	w.fire(0, func(ctx context.Context, h *juju.Hook) {
		assert.Empty(t, must(h.Relations(ctx, "db")))
		assert.False(t, must(ended(relation)(ctx, h)))
	})
}

func TestARelationThatEndedBeforeTheUnitCameIsEnded(t *testing.T) {
	t.Parallel()
	run(t, related(jujutest.RelationState{ID: 9, Endpoint: "db"}), configChanged, func(ctx context.Context, h *juju.Hook) {
		assert.True(t, must(h.RelationEnded(ctx, "db", 3)))
	})
}

func TestASuspendedRelationEndsAndComesBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, jujutest.ModelConfig{})
	postgres := must(jujutest.NewCharm(jujutest.Inline("{name: postgres, provides: {db: postgres}}"), nil))
	offered := must(must(w.AddModel("far", jujutest.ModelConfig{})).Deploy(postgres, jujutest.DeployOptions{}))
	relation := must(w.model.Integrate("blog", must(offered.Offer("", "db"))))
	w.settle()
	for _, step := range []struct {
		do    func() error
		ended bool
	}{{relation.Suspend, true}, {relation.Resume, false}} {
		check(step.do())
		w.settle()
		w.fire(0, func(ctx context.Context, h *juju.Hook) { assert.Equal(t, step.ended, must(ended(relation)(ctx, h))) })
	}
}

func TestNoFailedReadEndsARelation(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"relation-ids", "goal-state", "state-get"} {
		run(t, jujutest.State{}, configChanged, func(ctx context.Context, h *juju.Hook) {
			over, err := h.RelationEnded(ctx, "db", 3)
			assert.False(t, over, tool)
			assert.ErrorContains(t, err, outage, tool)
		}, jujutest.FailCall(tool, outage))
	}
}
