package juju

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"
)

// Action is a running action, found in [Event]. An error that the [Charm]
// returns becomes the action's failure message, unless it is an [Active] status.
//
// An action that uses none of these methods, returns no error, and neither writes
// to Juju nor logs is taken for one that the charm forgot: that is logged as an
// error, and fails under jujutest.
type Action struct {
	Name string
	// ID is the task's id.
	ID string

	hook    *Hook
	handled bool
}

// Params decodes the action's parameters into the struct that into points to,
// by its json tags.
func (a *Action) Params(ctx context.Context, into any) error {
	a.handled = true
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
	a.handled = true
	encoded, err := plainJSON(results)
	if err != nil {
		return fmt.Errorf("cannot encode the action's results: %w", err)
	}
	if !bytes.HasPrefix(encoded, []byte("{")) {
		return errors.NotValidf("action results of type %T", results)
	}
	flat := map[string]string{}
	flatten(flat, "", encoded)
	if len(flat) == 0 {
		return nil
	}
	args := []string{"--"}
	for _, key := range slices.Sorted(maps.Keys(flat)) {
		// Juju checks the keys too, but would take the rest of this one for a value.
		if strings.Contains(key, "=") {
			return errors.NotValidf("action result key %q", key)
		}
		args = append(args, argument(key+"="+flat[key]))
	}
	return a.hook.do(ctx, "set the action's results", "action-set", args...)
}

// flatten adds JSON to flat under action-set's dotted keys.
func flatten(flat map[string]string, key string, value json.RawMessage) {
	var members map[string]json.RawMessage
	if json.Unmarshal(value, &members) == nil { // an object, or null
		if key != "" {
			key += "."
		}
		for name, member := range members {
			flatten(flat, key+name, member)
		}
		return
	}
	var text string
	if json.Unmarshal(value, &text) != nil {
		text = string(value)
	}
	flat[key] = text
}

// Log shows a progress message to the operator at once.
func (a *Action) Log(ctx context.Context, format string, args ...any) error {
	a.handled = true
	return a.hook.do(ctx, "log the action's progress", "action-log", "--", argument(fmt.Sprintf(format, args...)))
}

// Fail marks the action as failed. The charm carries on, and what it writes is
// committed.
func (a *Action) Fail(ctx context.Context, format string, args ...any) error {
	a.handled = true
	return a.hook.do(ctx, "fail the action", "action-fail", "--", oneLine(fmt.Sprintf(format, args...)))
}
