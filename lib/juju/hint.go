package juju

import (
	"encoding/json"
	"os"
	"path/filepath"
)

// A hint is a file in the charm's directory. Unlike unit state it outlives a
// failed commit, and it goes with the pod, so nothing may be lost with it.
type hint string

const (
	revisionsHint hint = ".secret-revisions-v1.json"
	scopeHint     hint = ".scope-v1.json"
	alarmHint     hint = ".removed-alarm-v1.json"
)

// hintPath returns "" for an agent that gives the charm no directory.
func (h *Hook) hintPath(name hint) string {
	dir := h.Getenv("JUJU_CHARM_DIR")
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, string(name))
}

// readHint returns the zero value and false for a missing or damaged hint.
func readHint[T any](h *Hook, name hint) (T, bool) {
	var value, zero T
	data, err := os.ReadFile(h.hintPath(name))
	if err != nil || json.Unmarshal(data, &value) != nil {
		return zero, false
	}
	return value, true
}

func (h *Hook) writeHint(name hint, value any) error {
	path := h.hintPath(name)
	data, err := json.Marshal(value)
	if err != nil || path == "" {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
