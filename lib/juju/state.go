package juju

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/juju/errors"
)

// Juju's limits, in bytes.
const (
	maxStateKey   = 256
	maxStateValue = 64 << 10
)

// unitState is what the controller keeps for this unit.
type unitState struct{ stored, wanted map[string]string }

func (h *Hook) readState(ctx context.Context) error {
	if h.state.wanted != nil {
		return nil
	}
	stored, err := decode[map[string]string](h.askOnce(ctx, "state-get"), "the unit's state")
	if err == nil {
		h.state = unitState{stored: stored, wanted: map[string]string{}}
		maps.Copy(h.state.wanted, stored)
	}
	return err
}

// LoadState decodes into into what [Hook.SaveState] stored under key, and
// reports whether there was anything.
func (h *Hook) LoadState(ctx context.Context, key string, into any) (found bool, err error) {
	if err := h.readState(ctx); err != nil {
		return false, err
	}
	value, found := h.state.wanted[key]
	if !found {
		return false, nil
	}
	if err := json.Unmarshal([]byte(value), into); err != nil {
		return false, fmt.Errorf("cannot decode unit state %q: %w", key, err)
	}
	return true, nil
}

// SaveState stores value as JSON of up to 64 KiB; more gives NotValid. The
// controller keeps it for this unit alone, through pod replacement and refresh.
// It is no place for secrets. Keys that begin with "juju." are this package's.
func (h *Hook) SaveState(ctx context.Context, key string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("cannot encode unit state %q: %w", key, err)
	}
	if key == "" || len(key) > maxStateKey || !utf8.ValidString(key) {
		return errors.NotValidf("unit state key %q", key)
	}
	if len(encoded) > maxStateValue {
		return errors.WithType(fmt.Errorf("cannot save unit state %q: %d bytes is over Juju's limit of %d", key, len(encoded), maxStateValue), errors.NotValid)
	}
	if err := h.readState(ctx); err != nil {
		return err
	}
	h.state.wanted[key] = string(encoded)
	return nil
}

// DeleteState forgets key, if it is there.
func (h *Hook) DeleteState(ctx context.Context, key string) error {
	if err := h.readState(ctx); err != nil {
		return err
	}
	delete(h.state.wanted, key)
	return nil
}

func (h *Hook) flushState(ctx context.Context) error {
	if len(h.state.wanted) == 0 && len(h.state.stored) > 0 {
		h.state.wanted[commitKey] = noCommit
	}
	for _, key := range slices.Sorted(maps.Keys(h.state.stored)) {
		if _, kept := h.state.wanted[key]; kept {
			continue
		}
		if err := h.deleteState(ctx, key); err != nil {
			return err
		}
	}
	changes := maps.Clone(h.state.wanted)
	maps.DeleteFunc(changes, func(key, value string) bool {
		stored, ok := h.state.stored[key]
		return ok && stored == value
	})
	if len(changes) == 0 {
		return nil
	}
	return h.setState(ctx, changes)
}

func (h *Hook) setState(ctx context.Context, values map[string]string) error {
	_, err := h.write(ctx, "save unit state", Call{Tool: "state-set", Args: []string{"--file", "-"}, Stdin: toolFile(values)})
	return err
}

func (h *Hook) deleteState(ctx context.Context, key string) error {
	_, err := h.write(ctx, "delete unit state", Call{Tool: "state-delete", Args: []string{"--", key}})
	return err
}
