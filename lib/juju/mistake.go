package juju

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// Declaration is a kind of thing that a charm's files declare by name.
type Declaration string

// The kinds of declaration.
const (
	DeclaredOption   Declaration = "option"
	DeclaredEndpoint Declaration = "endpoint"
	// DeclaredBinding is an endpoint or an extra binding.
	DeclaredBinding   Declaration = "binding"
	DeclaredStorage   Declaration = "storage"
	DeclaredResource  Declaration = "resource"
	DeclaredContainer Declaration = "container"
)

// StrictAgent is an [Agent] that knows the charm's files and can fail a hook for
// a mistake in its code, as that of package jujutest does.
type StrictAgent interface {
	Agent
	// Declares reports whether the charm has something of that kind and name.
	Declares(kind Declaration, name string) bool
	// Mistake is told of each mistake, once in a hook.
	Mistake(message string)
}

// Expect says that the charm's files should declare a name. Juju answers for an
// undeclared one as if it were only unset or not there yet, so a slip would wait
// for ever. Expect logs it as an error, and under jujutest fails the hook.
//
// The methods of Hook do this themselves. Call it in a library that takes a name
// from the charm and finds nothing under it.
func (h *Hook) Expect(ctx context.Context, kind Declaration, name string) {
	if !h.declares(kind, name) {
		h.mistake(ctx, fmt.Sprintf("the charm uses the %s %q, which it does not declare; correct the name, or add it to %s", kind, name, kind.file()))
	}
}

func (d Declaration) file() string {
	if d == DeclaredOption {
		return "config.yaml"
	}
	return "metadata.yaml"
}

// declares errs towards true under Juju. There it only looks for the name as a
// key anywhere in the file, which spares every charm a YAML parser.
func (h *Hook) declares(kind Declaration, name string) bool {
	if strict, ok := h.agent.(StrictAgent); ok {
		return strict.Declares(kind, name)
	}
	text, read := h.files[kind.file()]
	if !read {
		data, _ := os.ReadFile(filepath.Join(h.Getenv("JUJU_CHARM_DIR"), kind.file())) // "" if it cannot be read
		text, h.files[kind.file()] = string(data), string(data)
	}
	return text == "" || name == "juju-info" || hasKey(text, name)
}

func hasKey(yaml, key string) bool {
	for before, after, found := strings.Cut(yaml, key); found && key != ""; before, after, found = strings.Cut(after, key) {
		begins := before == "" || strings.ContainsAny(before[len(before)-1:], " \n{,\"'")
		if begins && strings.HasPrefix(strings.TrimLeft(after, `"' `), ":") {
			return true
		}
	}
	return false
}

func (h *Hook) mistake(ctx context.Context, message string) {
	if slices.Contains(h.mistakes, message) {
		return
	}
	h.mistakes = append(h.mistakes, message)
	h.Log.ErrorContext(ctx, message)
	if strict, ok := h.agent.(StrictAgent); ok {
		strict.Mistake(message)
	}
}

// expectOptions checks the json tags of a struct that are not among the options set.
func (h *Hook) expectOptions(ctx context.Context, t reflect.Type, set []string) {
	fields, _ := structFields(t)
	for _, field := range fields {
		name := jsonName(field)
		isSet := slices.ContainsFunc(set, func(option string) bool { return strings.EqualFold(option, name) })
		if name != "" && name != "-" && !isSet {
			h.Expect(ctx, DeclaredOption, name)
		}
	}
}

// expectAnswer catches an action that left no sign of having been handled. Juju
// would tell the operator that it had succeeded.
func (h *Hook) expectAnswer(ctx context.Context) error {
	if action := h.Event.Action; action != nil && !action.handled && !h.wrote && !h.logs.used.Load() {
		h.mistake(ctx, fmt.Sprintf("the charm does not handle the action %q; if it does, have it say so with Action.Log or SetResults", action.Name))
	}
	return nil
}
