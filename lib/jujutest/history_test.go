package jujutest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// witness follows what one unit's charm has been told, and objects to a hook
// that Juju's order forbids.
type witness struct {
	installed, started, removed bool
	failed                      string
	members                     map[int]map[string]bool // by created relation
}

func (w *witness) see(r jujutest.Record) error {
	e := r.Event
	hook := fmt.Sprint(e.Name, e.Relation, e.RemoteUnit)
	_, kind, _ := strings.Cut(e.Name, "-relation-")
	members := w.members[e.Relation]
	switch {
	case w.removed:
		return errors.New("after remove")
	case w.installed == (e.Name == "install"):
		return errors.New("install comes first, and once")
	case w.failed != "" && w.failed != hook:
		return errors.New("while in error on " + w.failed)
	case kind == "created" && members != nil:
		return errors.New("created twice")
	case kind == "joined" && (!w.started || members == nil || members[e.RemoteUnit]):
		return errors.New("joined before start or created, or twice")
	case (kind == "changed" || kind == "departed") && e.RemoteUnit != "" && !members[e.RemoteUnit]:
		return errors.New("for a unit that has not joined")
	case kind == "broken" && len(members) > 0:
		return errors.New("broken before the last departed")
	}
	w.failed = ""
	switch {
	case r.Err != nil && e.Name != "stop": // a pod goes whether or not its stop passes
		w.failed = hook
	case kind == "created":
		w.members[e.Relation] = map[string]bool{}
	case kind == "joined":
		members[e.RemoteUnit] = true
	case kind == "departed":
		delete(members, e.RemoteUnit)
	case kind == "broken":
		delete(w.members, e.Relation)
	default:
		w.installed, w.started, w.removed = true, w.started || e.Name == "start", e.Name == "remove"
	}
	return nil
}

func TestAnyHistoryKeepsJujusOrderAndEndsEmpty(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	talkative := func(ctx context.Context, agent juju.Agent) error {
		_, _ = agent.Call(ctx, juju.Call{Tool: "goal-state"})
		_, _ = agent.Call(ctx, juju.Call{Tool: "relation-get"})
		_, _ = agent.Call(ctx, juju.Call{Tool: "relation-set", Args: []string{"said=hello"}})
		return nil
	}
	web := must(jujutest.NewCharm(jujutest.Inline(webFiles), nil)).WithAgentCode(talkative)
	db := must(jujutest.NewCharm(jujutest.Inline(dbFiles), nil)).WithAgentCode(talkative)

	rapid.Check(t, func(t *rapid.T) {
		c := must(jujutest.NewController(jujutest.Options{Seed: rapid.Uint64().Draw(t, "seed"), Start: epoch}))
		defer c.Close()
		config := jujutest.ModelConfig{LateDying: rapid.Bool().Draw(t, "late"), LeaderGap: time.Minute}
		near, far := must(c.AddModel("near", config)), must(c.AddModel("far", config))
		apps := []*jujutest.Application{must(near.Deploy(web, jujutest.DeployOptions{Units: 2})), must(far.Deploy(db, jujutest.DeployOptions{}))}
		url := must(apps[1].Offer("", "sql"))
		rel := must(near.Integrate("web", url))
		witnesses := map[*jujutest.Unit]*witness{}
		step := func(u *jujutest.Unit, faults ...jujutest.Fault) {
			if witnesses[u] == nil {
				witnesses[u] = &witness{members: map[int]map[string]bool{}}
			}
			record, err := u.Step(ctx, faults...)
			require.NotErrorIs(t, err, jujutest.ErrIdle, "a ready unit has a hook")
			require.NoError(t, witnesses[u].see(record), "%s ran %s", u.Name(), record.Event)
		}
		pick := func(t *rapid.T, units []*jujutest.Unit) *jujutest.Unit {
			if len(units) == 0 {
				t.Skip("no unit")
			}
			return units[rapid.IntRange(0, len(units)-1).Draw(t, "unit")]
		}
		anyApp := func(t *rapid.T) *jujutest.Application { return apps[rapid.IntRange(0, 1).Draw(t, "app")] }
		anyUnit := func(t *rapid.T) *jujutest.Unit { return pick(t, anyApp(t).Units()) }

		// An operation that Juju refuses at that moment is part of the history too.
		t.Repeat(map[string]func(*rapid.T){
			"run": func(t *rapid.T) {
				for n := rapid.IntRange(1, 30).Draw(t, "hooks"); n > 0 && len(c.Ready()) > 0; n-- {
					step(pick(t, c.Ready()))
				}
			},
			"kill":         func(t *rapid.T) { step(pick(t, c.Ready()), jujutest.KillAt(2)) },
			"wait":         func(*rapid.T) { c.Advance(2 * time.Minute) },
			"scale":        func(t *rapid.T) { _ = anyApp(t).Scale(rapid.IntRange(0, 3).Draw(t, "units")) },
			"elect":        func(t *rapid.T) { u := anyUnit(t); _ = u.Application().SetLeader(u) },
			"replace":      func(t *rapid.T) { anyUnit(t).ReplacePod() },
			"restart":      func(t *rapid.T) { anyUnit(t).RestartAgent() },
			"lose":         func(t *rapid.T) { anyUnit(t).ForceRemove() },
			"suspend":      func(*rapid.T) { _ = rel.Suspend() },
			"resume":       func(*rapid.T) { _ = rel.Resume() },
			"unrelate":     func(*rapid.T) { _ = rel.Remove() },
			"force remove": func(*rapid.T) { _ = rel.ForceRemove() },
			"strand":       func(*rapid.T) { _ = rel.Strand() },
			"relate": func(*rapid.T) {
				if next, err := near.Integrate("web", url); err == nil {
					rel = next
				}
			},
		})

		apps[0].Remove()
		apps[1].Remove()
		for range 3 {
			c.Advance(5 * time.Minute)
			for ready := c.Ready(); len(ready) > 0; ready = c.Ready() {
				step(ready[0])
			}
		}
		for _, m := range c.Models() {
			require.Empty(t, m.Info().Applications)
			require.Empty(t, m.Info().Relations)
		}
	})
}
