package juju

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/juju/errors"
)

// Config decodes the charm's options into the struct that into points to, by
// its json tags. Options without a value leave their fields alone. A field may
// be any type that encoding/json can fill, such as a [SecretID] or an
// [encoding.TextUnmarshaler]. A tag that names no option is a mistake; see [Hook.Expect].
//
// If a field refuses its value, the others are still filled. The error then
// matches NotValid and wraps a blocked [Status] that names the option, so a
// charm can simply return it.
func (h *Hook) Config(ctx context.Context, into any) error {
	options, err := decode[map[string]json.RawMessage](h.askOnce(ctx, "config-get"), "the configuration")
	if err != nil {
		return err
	}
	h.expectOptions(ctx, reflect.TypeOf(into), slices.Collect(maps.Keys(options)))
	name, err := fill(into, options)
	switch {
	case err == nil:
		return nil
	case name == "":
		return fmt.Errorf("cannot decode the configuration: %w", err)
	}
	return errors.WithType(InvalidOption(name, err), errors.NotValid)
}

// InvalidOption is the blocked status for an option whose value the charm
// refuses, in the words that [Hook.Config] uses.
func InvalidOption(name string, cause error) Status {
	return Blocked("option %s: %v; correct it with juju config", name, cause)
}
