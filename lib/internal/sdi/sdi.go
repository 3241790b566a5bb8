// Package sdi speaks the envelope of Kubeflow's serialized-data-interface:
// each leader lists its versions under one key of its application's databag,
// the highest common version wins, and the data is a YAML mapping under
// another key.
package sdi

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/gateway-tls/gateway-tls/internal/field"
)

// The keys of the envelope.
const (
	VersionsKey = "_supported_versions"
	DataKey     = "data"
)

// MaxSize is the longest value that is parsed, in bytes.
const MaxSize = 16 << 10

// Versions are the versions one side speaks, highest first.
type Versions []int

// String returns the value for [VersionsKey]. It is YAML in JSON's spelling,
// because early patches of Traefik's ingress v2 library decode every value in
// the databag as JSON.
func (v Versions) String() string {
	names := make([]string, len(v))
	for i, n := range v {
		names[i] = fmt.Sprintf(`"v%d"`, n)
	}
	return "[" + strings.Join(names, ", ") + "]"
}

// Agree returns the highest version that the other side's databag lists too,
// or 0 if it has not listed any yet.
func (v Versions) Agree(theirs map[string]string) (int, error) {
	text := theirs[VersionsKey]
	if text == "" {
		return 0, nil
	}
	var names []string
	if len(text) > MaxSize || yaml.Unmarshal([]byte(text), &names) != nil {
		return 0, field.Invalid("%s %s must be a short YAML list", VersionsKey, field.Quote(text))
	}
	for _, n := range v {
		if number := strconv.Itoa(n); slices.Contains(names, "v"+number) || slices.Contains(names, number) {
			return n, nil
		}
	}
	return 0, field.Invalid("no common version: it speaks %s and this charm %s", field.Quote(strings.Join(names, ", ")), v)
}

// Data is the mapping under [DataKey].
type Data map[string]yaml.Node

// Read returns the agreed version and the other side's data, which is empty
// until it has sent both.
func (v Versions) Read(theirs map[string]string) (int, Data, error) {
	version, err := v.Agree(theirs)
	if version == 0 {
		return 0, nil, err
	}
	text := theirs[DataKey]
	if len(text) > MaxSize {
		return 0, nil, field.Invalid("%s is %d bytes long; the limit is %d", DataKey, len(text), MaxSize)
	}
	var data Data
	if yaml.Unmarshal([]byte(text), &data) != nil {
		return 0, nil, field.Invalid("%s %s must be a YAML mapping with each key once", DataKey, field.Quote(text))
	}
	return version, data, nil
}

// Text returns a scalar as it was written, or "" if it is absent or null.
func (d Data) Text(key string) (string, error) {
	var text string
	if node, ok := d[key]; ok && node.Decode(&text) != nil {
		return "", field.Invalid("%s must be a single value", key)
	}
	return strings.TrimSpace(text), nil
}

// List returns a list of scalars, or nil if it is absent or null.
func (d Data) List(key string) ([]string, error) {
	var list []string
	if node, ok := d[key]; ok && node.Decode(&list) != nil {
		return nil, field.Invalid("%s must be a list of strings", key)
	}
	return list, nil
}

// Port returns the checked value of "port".
func (d Data) Port() (int, error) {
	text, err := d.Text("port")
	if err != nil {
		return 0, err
	}
	return field.ParsePort(text)
}

// Encode returns the value for [DataKey], from a struct with yaml tags.
func Encode(data any) (string, error) {
	text, err := yaml.Marshal(data)
	if err != nil {
		return "", fmt.Errorf("cannot encode relation data: %w", err)
	}
	if len(text) > MaxSize {
		return "", field.Invalid("%s would be %d bytes long; the limit is %d", DataKey, len(text), MaxSize)
	}
	return string(text), nil
}
