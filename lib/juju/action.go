package juju

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/juju/errors"
)

// Action is a running action, found in [Event]. An error that the [Charm]
// returns becomes the action's failure message.
type Action struct {
	Name string
	// ID is the task's id.
	ID string

	hook *Hook
}

// Params decodes the action's parameters into the struct that into points to,
// by its json tags.
func (a *Action) Params(ctx context.Context, into any) error {
	params, err := decode[json.RawMessage](a.hook.askOnce(ctx, "action-get"), "the action's parameters")
	if err != nil {
		return err
	}
	if err := json.Unmarshal(params, into); err != nil {
		return errors.WithType(fmt.Errorf("cannot decode the action's parameters: %w", err), errors.NotValid)
	}
	return nil
}

// SetResults adds the fields of a struct or map to the action's results, named
// by their json tags in lower case with hyphens. Nested structs nest. Juju
// holds only text, so numbers, booleans and lists arrive as their JSON.
//
// Results travel as arguments and stay on the controller: put no secret there.
func (a *Action) SetResults(ctx context.Context, results any) error {
	encoded, err := json.Marshal(results)
	if err != nil {
		return fmt.Errorf("cannot encode the action's results: %w", err)
	}
	if !bytes.HasPrefix(encoded, []byte("{")) {
		return errors.NotValidf("action results of type %T", results)
	}
	pairs := flatten("", encoded)
	if len(pairs) == 0 {
		return nil
	}
	return a.hook.do(ctx, "set the action's results", "action-set", append([]string{"--"}, pairs...)...)
}

// flatten turns JSON into action-set's dotted "key=value" arguments.
func flatten(key string, value json.RawMessage) []string {
	var members map[string]json.RawMessage
	if json.Unmarshal(value, &members) == nil { // an object, or null
		if key != "" {
			key += "."
		}
		var pairs []string
		for _, name := range slices.Sorted(maps.Keys(members)) {
			pairs = append(pairs, flatten(key+name, members[name])...)
		}
		return pairs
	}
	var text string
	if json.Unmarshal(value, &text) != nil {
		text = string(value)
	}
	return []string{key + "=" + argument(text)}
}

// Log shows a progress message to the operator at once.
func (a *Action) Log(ctx context.Context, format string, args ...any) error {
	return a.hook.do(ctx, "log the action's progress", "action-log", "--", argument(fmt.Sprintf(format, args...)))
}

// Fail marks the action as failed. The charm carries on, and what it writes is
// committed.
func (a *Action) Fail(ctx context.Context, format string, args ...any) error {
	return a.hook.do(ctx, "fail the action", "action-fail", "--", oneLine(fmt.Sprintf(format, args...)))
}
