package juju

import (
	"context"
	"encoding/json"
	"strings"
	"time"
)

// GoalState is what the controller means the application to look like, which
// can be ahead of the hooks that this unit has run.
type GoalState struct {
	// Units holds this application's units.
	Units map[Unit]Goal `json:"units"`
	// Relations holds, by endpoint, the remote applications (or offer URLs)
	// and their units. Peer relations are left out, and so are the consumers
	// of an offer.
	Relations map[string]map[string]Goal `json:"relations"`
}

// Goal is the state of one unit or relation in a [GoalState].
type Goal struct {
	// Status is a unit's workload status or "dying", or a relation's status.
	Status string
	Since  time.Time
}

// UnmarshalJSON reads Juju's form, whose time is not RFC 3339.
func (g *Goal) UnmarshalJSON(data []byte) error {
	var goal struct{ Status, Since string }
	if err := json.Unmarshal(data, &goal); err != nil {
		return err
	}
	// An unreadable time must not hide the status.
	since, _ := time.Parse(time.RFC3339, strings.Replace(goal.Since, " ", "T", 1))
	*g = Goal{Status: goal.Status, Since: since}
	return nil
}

func (g Goal) dying() bool { return g.Status == "dying" }

// GoalState returns the controller's goal for this application.
func (h *Hook) GoalState(ctx context.Context) (GoalState, error) {
	return decode[GoalState](h.askOnce(ctx, "goal-state"), "the goal state")
}

// PlannedUnits counts the units that are not being removed.
func (g GoalState) PlannedUnits() int {
	count := 0
	for _, goal := range g.Units {
		if !goal.dying() {
			count++
		}
	}
	return count
}

// leaving reports whether a unit is dying, or dead and so left out.
func (g GoalState) leaving(unit Unit) bool {
	goal, listed := g.Units[unit]
	return !listed || goal.dying()
}

// relationCount counts the relations in force on an endpoint.
func (g GoalState) relationCount(endpoint string) int {
	count := 0
	for name, goal := range g.Relations[endpoint] {
		_, number, hasSlash := strings.Cut(name, "/")
		isUnit := hasSlash && strings.Trim(number, "0123456789") == ""
		if !isUnit && goal.Status != "suspended" && goal.Status != "suspending" && goal.Status != "broken" {
			count++
		}
	}
	return count
}
