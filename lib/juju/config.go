package juju

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/juju/errors"
)

// Config decodes the charm's options into the struct that into points to, by
// its json tags. Options without a value leave their fields alone. A field may
// be any type that encoding/json can fill, such as a [SecretID] or an
// [encoding.TextUnmarshaler].
//
// If a field refuses its value, the others are still filled. The error then
// matches NotValid and wraps a blocked [Status] that names the option, so a
// charm can simply return it.
func (h *Hook) Config(ctx context.Context, into any) error {
	options, err := decode[map[string]json.RawMessage](h.askOnce(ctx, "config-get"), "the configuration")
	if err != nil {
		return err
	}
	var refusal error
	for _, name := range slices.Sorted(maps.Keys(options)) {
		// One at a time, because a field's own error does not say which it is.
		option, err := json.Marshal(map[string]json.RawMessage{name: options[name]})
		if err == nil {
			err = json.Unmarshal(option, into)
		}
		if errors.HasType[*json.InvalidUnmarshalError](err) {
			return fmt.Errorf("cannot decode the configuration: %w", err)
		}
		if err != nil && refusal == nil {
			refusal = errors.WithType(Blocked("option %s: %v; correct it with juju config", name, err), errors.NotValid)
		}
	}
	return refusal
}
