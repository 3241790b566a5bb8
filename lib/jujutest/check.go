package jujutest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Check tries the charm from the given state, and returns all that it finds
// wrong, or nil.
//
// It runs each hook that Juju may repeat, lets the model settle and runs the hook
// again: that second run must commit nothing and keep the status. Then it takes
// each relation away in each way that Juju can: plainly, with the relation still
// listed in its broken hook, after an agent restart, by force, and unannounced.
// No hook may fail, and the charm must come to rest again.
//
// No hook may make a mistake; see [ErrMistake]. To find those that the charm
// ignores, each declared action is run up to its first use of a [juju.Action].
//
// Every declared container is up, and a repeated hook must change nothing in it.
// For a container in the state, each program that the charm's services, checks
// and commands name must be among its Programs or Execs. One that is left out is
// taken to have any service's program. The hooks are also repeated with no
// container up.
//
// Only this unit runs, so check a leader's state and a follower's. Whatever the
// charm does outside Juju and Pebble is not seen, and is not reset between the
// trials.
func (ch *Charm) Check(ctx context.Context, in State) error {
	if err := ch.try(ctx, in, repeatAll); err != nil {
		return err
	}
	var problems []error
	if len(ch.containers()) > 0 {
		err := ch.try(ctx, in, func(ctx context.Context, w *world) error {
			w.pebbles = nil
			return repeatAll(ctx, w)
		})
		if err != nil {
			problems = append(problems, fmt.Errorf("when no container is up: %w", err))
		}
	}
	for _, r := range in.Relations {
		if _, peer := ch.files.Meta.Peers[r.Endpoint]; peer || r.Stranded {
			continue
		}
		for _, way := range removals() {
			err := ch.try(ctx, in, func(ctx context.Context, w *world) error { return w.survive(ctx, r.ID, way) })
			if err != nil {
				problems = append(problems, fmt.Errorf("when relation %s:%d is %s: %w", r.Endpoint, r.ID, way.name, err))
			}
		}
	}
	if ch.code != nil { // Only a charm that runs in process tells of its mistakes.
		for _, action := range sortedKeys(ch.files.Actions) {
			problems = append(problems, ch.try(ctx, in, func(ctx context.Context, w *world) error { return w.tryAction(ctx, action) }))
		}
	}
	return errors.Join(problems...)
}

// removal is one way in which a relation ends.
type removal struct {
	name            string
	listed, restart bool
	remove          func(*Relation) error
}

func removals() []removal {
	return []removal{
		{name: "removed", remove: (*Relation).Remove},
		{name: "removed but still listed", listed: true, remove: (*Relation).Remove},
		{name: "removed after an agent restart", restart: true, remove: (*Relation).Remove},
		{name: "removed by force", listed: true, remove: (*Relation).ForceRemove},
		{name: "removed unannounced", remove: (*Relation).Strand},
	}
}

func (ch *Charm) try(ctx context.Context, in State, trial func(context.Context, *world) error) error {
	w, err := ch.load(in)
	if err != nil {
		return err
	}
	w.startAllContainers()
	err = trial(ctx, w)
	return cmp.Or(errors.Join(err, w.pebbles.missingPrograms()), w.c.Close())
}

// repeatable lists the hooks that can come again with nothing changed.
func (w *world) repeatable() []Event {
	events := []Event{Hook("upgrade-charm"), Hook("config-changed"), Hook("start")}
	if w.in.Leader && !w.in.Leaving {
		events = append(events, Hook("leader-elected"))
	}
	for _, container := range w.unit.charm.containers() {
		events = append(events, Hook(container+"-pebble-ready"))
	}
	for _, r := range w.in.Relations {
		if r.Stranded {
			continue
		}
		events = append(events, r.Changed())
		for _, unit := range sortedKeys(w.unit.membership(r.ID).members) {
			for _, kind := range []string{"joined", "changed"} {
				events = append(events, Event{Name: r.Endpoint + "-relation-" + kind, Relation: r.ID, RemoteUnit: unit})
			}
		}
	}
	return append(events, Hook("update-status"))
}

func repeatAll(ctx context.Context, w *world) error {
	if w.in.Leaving {
		return invalidf("cannot check a unit that is leaving: its hooks do not repeat")
	}
	for _, e := range w.repeatable() {
		if err := w.repeat(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) repeat(ctx context.Context, e Event) error {
	if _, err := w.unit.Fire(ctx, e); err != nil {
		return err
	}
	followed, err := w.c.Settle(ctx)
	if err != nil {
		return err
	}
	before := w.unit.Info().Status
	for _, record := range followed {
		if record.Unit == w.unit.name { // another hook has had the last word on status
			before = Status{}
		}
	}
	w.pebbles.takeEffects()
	record, err := w.unit.Fire(ctx, e)
	effects := w.pebbles.takeEffects()
	switch after := w.unit.Info().Status; {
	case err != nil:
		return fmt.Errorf("%s is not idempotent: %w", e, err)
	case len(record.Writes) > 0:
		return fmt.Errorf("%s is not idempotent: run again, it wrote %v", e, record.Writes)
	case len(effects) > 0:
		return fmt.Errorf("%s is not idempotent: run again, it %s", e, strings.Join(slices.Compact(effects), ", "))
	case before != (Status{}) && after != before:
		return fmt.Errorf("%s is not idempotent: run again, it changed the status from %q to %q", e, before, after)
	}
	return nil
}

func (w *world) survive(ctx context.Context, id int, way removal) error {
	for _, e := range w.repeatable() {
		if _, err := w.unit.Fire(ctx, e); err != nil {
			return err
		}
	}
	w.unit.app.model.Configure(ModelConfig{ListBroken: way.listed})
	if way.restart {
		w.unit.RestartAgent()
	}
	if err := way.remove(w.unit.membership(id).side.rel); err != nil {
		return err
	}
	if _, err := w.c.Settle(ctx); err != nil {
		return err
	}
	return cmp.Or(w.repeat(ctx, Hook("config-changed")), w.repeat(ctx, Hook("update-status")))
}
