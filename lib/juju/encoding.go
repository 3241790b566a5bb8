package juju

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/juju/errors"
)

// fill decodes fields into the struct that into points to, one at a time because
// a field's own error does not say which it is. It returns the first that was
// refused; an error with no name means that into cannot be filled at all.
func fill(into any, fields map[string]json.RawMessage) (refused string, err error) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		field, failure := json.Marshal(map[string]json.RawMessage{name: fields[name]})
		if failure == nil {
			failure = json.Unmarshal(field, into)
		}
		if errors.HasType[*json.InvalidUnmarshalError](failure) {
			return "", failure
		}
		if failure != nil && err == nil {
			refused, err = name, failure
		}
	}
	return refused, err
}

// plainJSON is [json.Marshal] for text that people read: "&" stays "&".
func plainJSON(value any) ([]byte, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(encoded.Bytes()), err
}

// checkText refuses what [toolFile] would silently alter. It never quotes a value.
func checkText(values map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if key == "" {
			return errors.NotValidf("empty key")
		}
		if !utf8.ValidString(key) || !utf8.ValidString(values[key]) {
			return errors.WithType(fmt.Errorf("key %q or its value is not UTF-8 text; encode it, as base64 for instance", key), errors.NotValid)
		}
	}
	return nil
}

// toolFile encodes values for a hook tool's --file, which Juju reads as YAML.
// The result is also JSON, unless a key is very long.
func toolFile(values map[string]string) []byte {
	const maxImplicitKey = 1024 // YAML wants a longer key announced
	file := []byte("{")
	for i, key := range slices.Sorted(maps.Keys(values)) {
		if i > 0 {
			file = append(file, ',')
		}
		name := quote(key)
		if len(name) >= maxImplicitKey {
			file = append(file, "? "...)
		}
		file = fmt.Appendf(file, "%s: %s", name, quote(values[key]))
	}
	return append(file, '}')
}

// quote spells text as a JSON string, without the few raw characters that YAML
// rejects or alters.
func quote(text string) []byte {
	encoded, _ := json.Marshal(text) // cannot fail for a string
	quoted := make([]byte, 0, len(encoded))
	for _, r := range string(encoded) {
		if r >= 0x7f && r <= 0x9f || r == 0xfeff || r == 0xfffe || r == 0xffff {
			quoted = fmt.Appendf(quoted, `\u%04x`, r)
		} else {
			quoted = utf8.AppendRune(quoted, r)
		}
	}
	return quoted
}

// argument replaces what a process's argument, or Juju's API, cannot carry.
func argument(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
