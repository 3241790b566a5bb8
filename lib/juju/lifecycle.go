package juju

import (
	"context"
	"slices"
)

// Keys in unit state. The number is the format's version.
const (
	startingKey = "juju.v1.starting" // there from install until start
	endedKey    = "juju.v1.ended-relations"
	commitKey   = "juju.v1.commit" // see [Hook.handOver]
)

// noCommit under commitKey means the same as no such key. It stands in a state
// that would otherwise be emptied, which panics Juju 4.0 up to 4.0.11.
const noCommit = "0"

// maxEnded bounds the list of relations that a unit remembers seeing end.
const maxEnded = 1000

// noteLifecycle remembers what Juju tells a unit only once.
func (h *Hook) noteLifecycle(ctx context.Context) error {
	switch h.Event.Kind {
	case Install:
		return h.setState(ctx, map[string]string{startingKey: "true"})
	case Start:
		if err := h.DeleteState(ctx, startingKey); err == nil {
			return nil
		}
		// The state cannot be read, and this event will not come again.
		if err := h.deleteState(ctx, startingKey); err != nil {
			return err
		}
		return h.setState(ctx, map[string]string{commitKey: noCommit})
	case RelationBroken:
		var ended []RelationID
		if _, err := h.LoadState(ctx, endedKey, &ended); err != nil || slices.Contains(ended, h.Event.Relation.ID) {
			return err
		}
		ended = append(ended, h.Event.Relation.ID)
		return h.SaveState(ctx, endedKey, ended[max(0, len(ended)-maxEnded):])
	}
	return nil
}

// Started reports whether this unit has reached its first start hook. Before
// that it may be the leader and yet know none of the application's relations,
// so it should delete nothing that is shared.
func (h *Hook) Started(ctx context.Context) (bool, error) {
	switch h.Event.Kind {
	case Start, UpdateStatus, RelationJoined, RelationChanged:
		return true, nil // Juju runs none of these earlier
	case Install:
		return false, nil
	}
	starting, err := h.LoadState(ctx, startingKey, new(bool))
	return err == nil && !starting, err
}

// Leaving reports whether this unit is being removed. Such a unit sees each of
// its relations break, though they live on for the others, and it may be the
// leader throughout. The last one to leave has no [GoalState.PlannedUnits].
func (h *Hook) Leaving(ctx context.Context) (bool, error) {
	switch event := h.Event; {
	case event.Kind == Remove, event.Kind == RelationDeparted && event.Relation.DepartingUnit == h.Unit:
		return true, nil
	case event.Kind == UpdateStatus:
		return false, nil // a dying unit gets none
	}
	goal, err := h.GoalState(ctx)
	return err == nil && goal.leaving(h.Unit), err
}

// RelationEnded reports whether a relation is over for the whole application:
// removed, by force or not, or suspended. Only then may what belongs to it be
// deleted. Do not ask it of a peer relation, which lasts as long as the application.
//
// It is false for a relation in [Hook.Relations], and also where this unit
// cannot judge: it is leaving, it has not started, or it is behind the
// controller, as a unit is that became leader while it retried a failed hook.
//
// For a relation that it never saw, the unit goes by the goal state. That still lists
// a relation that is being removed, which gives false. It lists none that was made
// through this application's offer, which gives true. A suspended relation counts as
// ended until the unit hears that it was resumed.
func (h *Hook) RelationEnded(ctx context.Context, endpoint string, id RelationID) (bool, error) {
	relation, over, err := h.findRelation(ctx, endpoint, id)
	if err != nil || relation != nil {
		return false, err
	}
	if leaving, err := h.Leaving(ctx); err != nil || leaving {
		return false, err
	}
	if over {
		return true, nil
	}
	if started, err := h.Started(ctx); err != nil || !started {
		return false, err
	}
	var ended []RelationID
	if _, err := h.LoadState(ctx, endedKey, &ended); err != nil {
		return false, err
	}
	if slices.Contains(ended, id) {
		return true, nil
	}
	// This unit never saw it. It is over unless the controller has a relation
	// here that the unit has yet to hear of.
	live, err := h.Relations(ctx, endpoint)
	if err != nil {
		return false, err
	}
	goal, err := h.GoalState(ctx)
	return err == nil && goal.relationCount(endpoint) <= len(live), err
}
