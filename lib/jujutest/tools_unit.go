package jujutest

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/jujutest/internal/toolio"
)

func isLeader(in *invocation) (any, error) { return in.leads(), nil }

func leaderGet(in *invocation) (any, error) {
	return pick(in.unit.app.leaderSettings.data, in.Word(0)), nil
}

func leaderSet(in *invocation) error {
	changes, err := in.Pairs()
	if err != nil {
		return err
	}
	if !in.leads() {
		return errors.New("cannot write leadership settings: cannot write settings: not the leader")
	}
	b := &in.unit.app.leaderSettings
	b.write(in.c, changes)
	in.unit.toldSettings = b.version
	return nil
}

func settableStatuses() []string { return []string{"maintenance", "blocked", "waiting", "active"} }

func statusSet(in *invocation) error {
	status, u := Status{Name: in.Word(0), Message: in.Word(1)}, in.unit
	switch {
	case len(in.Words) == 0:
		return toolio.Usagef("invalid args, require <status> [message]")
	case !slices.Contains(settableStatuses(), status.Name):
		return toolio.Usagef("invalid status %q, expected one of %v", status.Name, settableStatuses())
	case !in.On("application"):
		u.statusSet = true
		u.status.set(status, in.c.now())
	case !in.leads():
		return errNotLeader
	default:
		u.app.status.set(status, in.c.now())
	}
	return nil
}

func statusGet(in *invocation) (any, error) {
	describe := func(s Status) object {
		if !in.On("include-data") {
			return object{"status": s.Name}
		}
		return object{"status": s.Name, "message": s.Message, "status-data": object{}}
	}
	if !in.On("application") {
		if in.status == nil {
			in.status = new(in.unit.status)
		}
		if !in.On("include-data") && cmp.Or(in.Flag("format"), toolio.Smart) == toolio.Smart {
			return in.status.Name, nil
		}
		return describe(in.status.Status), nil
	}
	if !in.leads() {
		return nil, fmt.Errorf("finding application status: %w", errNotLeader)
	}
	units := object{}
	for _, u := range in.unit.app.units {
		units[u.name] = describe(u.status.Status)
	}
	app := describe(in.unit.app.shownStatus().Status)
	app["units"] = units
	return object{"application-status": app}, nil
}

func applicationVersionSet(in *invocation) error {
	if len(in.Words) == 0 {
		return toolio.Usagef("no version specified")
	}
	in.unit.app.version = in.Word(0)
	return nil
}

type goal struct {
	Status string `json:"status" yaml:"status"`
	Since  string `json:"since" yaml:"since"`
}

func newGoal(status string, since time.Time) goal {
	return goal{status, since.UTC().Format("2006-01-02 15:04:05Z")}
}

func addGoals(goals map[string]goal, app *Application) {
	for _, u := range app.units {
		goals[u.name] = newGoal(u.status.Name, u.status.since)
		if u.dying {
			goals[u.name] = newGoal("dying", u.dyingSince)
		}
	}
}

func goalState(in *invocation) (any, error) {
	state := struct {
		Units     map[string]goal            `json:"units" yaml:"units"`
		Relations map[string]map[string]goal `json:"relations" yaml:"relations"`
	}{map[string]goal{}, map[string]map[string]goal{}}
	addGoals(state.Units, in.unit.app)
	for _, s := range in.unit.app.sides() {
		if s.rel.peer() || s.offer != nil {
			continue
		}
		goals, remote := copyOf(state.Relations[s.endpoint.Name]), s.other()
		state.Relations[s.endpoint.Name] = goals
		if remote.offer != nil {
			goals[remote.offer.url()] = newGoal(s.rel.status(), s.rel.since)
			continue
		}
		goals[remote.alias] = newGoal(s.rel.status(), s.rel.since)
		addGoals(goals, remote.app)
	}
	return state, nil
}

func stateGet(in *invocation) (any, error) {
	state, key := in.unit.state, in.Word(0)
	if in.state != nil {
		state = in.state
	}
	if key == "" || key == "-" {
		if len(state) == 0 {
			state = nil
		}
		return state, nil
	}
	value, ok := state[key]
	if !ok && in.On("strict") {
		return nil, errors.NotFoundf("%q", key)
	}
	return value, nil
}

func (h *hookContext) editState() map[string]string {
	if h.state == nil {
		h.state = copyOf(h.unit.state)
	}
	return h.state
}

func stateSet(in *invocation) error {
	settings, err := in.settings()
	if err != nil {
		return err
	}
	for _, key := range sortedKeys(settings) {
		switch {
		case len(key) > maxStateKey:
			return fmt.Errorf("max allowed key length (%d) exceeded", maxStateKey)
		case len(settings[key]) > maxStateValue:
			return fmt.Errorf("max allowed value length (%d) exceeded", maxStateValue)
		}
		in.editState()[key] = settings[key]
	}
	return nil
}

func stateDelete(in *invocation) error {
	delete(in.editState(), in.Word(0))
	return nil
}
