package juju_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// publisher is a scoped provider. It answers each reader's "topic" with its
// address, and counts the answers in its status.
type publisher struct {
	*world
	readers []*jujutest.Application
	feeds   []*jujutest.Relation
	address string
	// also runs at the end of each hook that is not idle.
	also func(*juju.Hook, *juju.Scope) error
	// served is how many relations the last hook worked on.
	served int
}

func newPublisher(t *testing.T, readers int) *publisher {
	t.Helper()
	p := &publisher{world: newWorld(t, 2, jujutest.ModelConfig{UpdateStatusInterval: time.Hour}), address: "a"}
	p.code = p.publish
	p.settle()
	for range readers {
		p.addReader()
	}
	return p
}

func (p *publisher) publish(ctx context.Context, h *juju.Hook) error {
	if leader, err := h.IsLeader(ctx); err != nil || !leader {
		return err
	}
	scope := h.Scope(ctx, "feed")
	scope.DependsOn("address", p.address)
	relations, err := scope.Relations(ctx, "feed")
	if err != nil {
		return err
	}
	p.served = len(relations)
	topics := map[juju.RelationID]string{}
	for _, relation := range relations {
		asked, err := relation.RemoteAppData(ctx)
		if err != nil {
			return err
		}
		if asked["topic"] != "" {
			topics[relation.ID] = asked["topic"]
		}
	}
	all := juju.Summaries(scope, "topics", topics)
	if scope.Idle() {
		scope.Skip()
		return nil
	}
	for _, relation := range relations {
		if err := relation.SetAppData(ctx, juju.Databag{"url": p.address + "/" + topics[relation.ID]}); err != nil {
			return err
		}
	}
	h.Report(juju.Active("%d feeds", len(all)))
	scope.Done()
	if p.also != nil {
		return p.also(h, scope)
	}
	return nil
}

// addReader returns the tool calls that it cost the publisher.
func (p *publisher) addReader() (calls int) {
	name := fmt.Sprintf("reader%d", len(p.readers))
	charm := must(jujutest.NewCharm(jujutest.Inline("{name: reader, requires: {feed: atom}}"), nil))
	p.readers = append(p.readers, must(p.model.Deploy(charm, jujutest.DeployOptions{Name: name})))
	p.feeds = append(p.feeds, must(p.model.Integrate("blog", name)))
	records := p.settle()
	p.ask(len(p.feeds)-1, "news")
	for _, record := range append(records, p.settle()...) {
		if record.Unit == p.app.Leader().Name() {
			calls += len(record.Calls)
		}
	}
	return calls
}

func (p *publisher) ask(reader int, topic string) {
	check(p.feeds[reader].SetAppData(p.readers[reader], juju.Databag{"topic": topic}))
}

// change runs the one hook that a new topic causes.
func (p *publisher) change(topic string, faults ...jujutest.Fault) (jujutest.Record, error) {
	p.ask(0, topic)
	return p.app.Leader().Step(p.t.Context(), faults...)
}

func (p *publisher) status() string { return p.app.Leader().Info().Status.String() }

func TestARelationCostsTheSameHoweverManyThereAre(t *testing.T) {
	t.Parallel()
	p := newPublisher(t, 1)
	second := p.addReader()
	for range 10 {
		assert.Equal(t, second, p.addReader())
	}
	assert.Equal(t, "active: 12 feeds", p.status())
	assert.Equal(t, "a/news", p.feeds[11].AppData(p.app)["url"])

	check(p.feeds[3].Remove())
	for _, record := range p.settle() {
		assert.Less(t, len(record.Calls), 12, record.Event)
	}
	assert.Equal(t, "active: 11 feeds", p.status())

	settled := must(p.app.Leader().Fire(t.Context(), updateStatus))
	assert.Equal(t, 11, p.served)
	assert.Empty(t, settled.Writes)
	assert.Zero(t, count(settled, "state-get"))
	must(p.change("sport"))
	assert.Equal(t, 1, p.served, "a settled hook leaves the next one narrow")
}

func TestWhateverIsPendingMakesTheNextHookWhole(t *testing.T) {
	t.Parallel()
	ending := func(also func(*juju.Hook, *juju.Scope) error) func(*publisher) {
		return func(p *publisher) {
			p.also = also
			_, _ = p.change("first")
			p.also = nil
			_ = p.app.Leader().Resolve(false) // if it failed
		}
	}
	failing := func(fault jujutest.Fault) func(*publisher) {
		return func(p *publisher) {
			_, err := p.change("first", fault)
			require.Error(p.t, err)
			check(p.app.Leader().Resolve(false))
		}
	}
	for name, c := range map[string]struct {
		before func(*publisher)
		want   int
	}{
		"nothing":          {ending(nil), 1},
		"a later alarm":    {ending(func(h *juju.Hook, _ *juju.Scope) error { h.WakeAt(h.Now().Add(time.Minute)); return nil }), 1},
		"a due alarm":      {ending(func(h *juju.Hook, _ *juju.Scope) error { h.WakeLeaderAt(h.Now()); return nil }), 3},
		"a waiting status": {ending(func(*juju.Hook, *juju.Scope) error { return juju.Waiting("soon") }), 3},
		"a watched status": {ending(func(h *juju.Hook, s *juju.Scope) error { return watch(h, s, 0) }), 1},
		"a watched status and another": {ending(func(h *juju.Hook, s *juju.Scope) error {
			h.Report(juju.Waiting("soon"))
			return watch(h, s, 0)
		}), 3},
		"a blocked application": {ending(func(h *juju.Hook, _ *juju.Scope) error {
			h.ReportApp(juju.Blocked("look"))
			return nil
		}), 3},
		"unfinished work": {ending(func(_ *juju.Hook, s *juju.Scope) error { s.Unfinished(); return nil }), 3},
		"a failed hook":   {ending(func(*juju.Hook, *juju.Scope) error { return errors.New("bug") }), 3},
		"a killed hook":   {failing(jujutest.KillAt(1)), 3},
		"a failed commit": {failing(jujutest.FailCommitAfter(0)), 3},
		"a failed read":   {func(p *publisher) { must(p.change("first", jujutest.FailCall("relation-get", outage))) }, 3},
		"a hook that asks for no scope": {func(p *publisher) {
			p.fire(0, func(context.Context, *juju.Hook) {})
		}, 3},
		"a change in what all depend on": {func(p *publisher) { p.address = "b" }, 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPublisher(t, 3)
			c.before(p)
			must(p.change("second"))
			assert.Equal(t, c.want, p.served)
			assert.Equal(t, "active: 3 feeds", p.status())
			assert.Equal(t, p.address+"/news", p.feeds[2].AppData(p.app)["url"])

			must(p.change("third"))
			assert.Equal(t, 1, p.served, "the whole hook has cleared it")
		})
	}
}

func watch(h *juju.Hook, s *juju.Scope, wait time.Duration) error {
	starting := juju.Waiting("the pod is starting")
	h.Report(starting)
	s.Watch(starting, h.Now().Add(wait))
	return nil
}

func TestAWatchWakesTheCharmForNoRelation(t *testing.T) {
	t.Parallel()
	for other, want := range map[time.Duration]int{time.Minute: 3, 10 * time.Minute: 0} {
		p := newPublisher(t, 3)
		due := p.Now().Add(other)
		p.also = func(h *juju.Hook, s *juju.Scope) error {
			h.WakeAt(due)
			return watch(h, s, time.Minute)
		}
		must(p.change("sport"))
		must(p.app.Leader().Fire(t.Context(), jujutest.Event{Name: "feed-relation-changed", Relation: p.feeds[1].ID()}))
		require.Equal(t, "waiting: the pod is starting", p.status(), "an idle hook changes nothing")

		var served []int
		p.also = func(*juju.Hook, *juju.Scope) error { served = append(served, p.served); return nil }
		must(p.RunFor(t.Context(), 90*time.Second))
		assert.Equal(t, []int{want}, served, "only another alarm that is due makes the hook whole")
		assert.Equal(t, "active: 3 feeds", p.status())
	}
}

func TestAChangeOfLeadershipMakesAHookWhole(t *testing.T) {
	t.Parallel()
	p := newPublisher(t, 1)
	var whole []bool
	p.code = func(ctx context.Context, h *juju.Hook) error {
		scope := h.Scope(ctx, "feed")
		whole = append(whole, scope.Whole())
		scope.Done()
		return nil
	}
	unit, changed := p.app.Units()[1], jujutest.Event{Name: "feed-relation-changed", Relation: p.feeds[0].ID()}
	must(unit.Fire(t.Context(), changed))
	must(unit.Fire(t.Context(), changed))
	check(p.app.SetLeader(unit))
	must(unit.Fire(t.Context(), changed))
	assert.Equal(t, []bool{true, false, true}, whole)
}

func TestANarrowHookKeepsTheAlarmOfTheOthers(t *testing.T) {
	t.Parallel()
	p := newPublisher(t, 2)
	p.also = func(h *juju.Hook, s *juju.Scope) error {
		if s.Whole() && h.Event.Kind != juju.Alarm {
			h.WakeAt(noon.Add(10 * time.Minute))
		}
		return nil
	}
	must(p.app.Leader().Fire(t.Context(), configChanged))
	p.addReader()
	require.Equal(t, 1, p.served)
	assert.True(t, slices.ContainsFunc(p.runFor(11*time.Minute), func(r jujutest.Record) bool { return r.Event.Name == "secret-expired" }))
	assert.Equal(t, 3, p.served)
}

func TestALeaderNeedNotReadAnythingForItsOwnPeerWrite(t *testing.T) {
	t.Parallel()
	p := newPublisher(t, 2)
	p.also = func(h *juju.Hook, _ *juju.Scope) error {
		return must(h.Peers(t.Context(), "cluster")).SetAppData(t.Context(), juju.Databag{"issued": "1"})
	}
	must(p.change("sport"))
	echo := must(p.app.Leader().Step(t.Context()))
	assert.Equal(t, "cluster-relation-changed", echo.Event.Name)
	assert.Equal(t, []string{"is-leader", "state-get"}, tools(echo))
	assert.Equal(t, "active: 2 feeds", p.status())
}

func TestMissingSummariesAreMadeUpForAtOnce(t *testing.T) {
	t.Parallel()
	p := newPublisher(t, 3)
	p.fire(0, func(ctx context.Context, h *juju.Hook) {
		scope := h.Scope(ctx, "feed")
		scope.DependsOn("address", p.address)
		scope.Done()
	})
	must(p.change("sport"))
	p.runFor(2 * time.Second)
	assert.Equal(t, "active: 3 feeds", p.status())
}
