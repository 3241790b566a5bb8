// Package wiretest gives tests the databags that the Python charms and
// libraries really wrote, and the schemas that they enforce. These live in
// ../shared/wire beside the checkout; without that folder the tests skip,
// except in CI.
package wiretest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
)

// Now returns a time at which every captured certificate is valid.
func Now() time.Time { return time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC) }

// Capture is one recorded databag.
type Capture struct {
	// Name is the file's name without ".json".
	Name string `json:"-"`
	// Side is "requirer unit", "provider app" and so on.
	Side    string            `json:"side"`
	Databag map[string]string `json:"databag"`
	// Answers names the requirer files that a provider was replying to.
	Answers []string `json:"answers"`
	// Rendered holds the Kubernetes objects that istio-pilot made of it.
	Rendered []json.RawMessage `json:"rendered"`
}

// Load reads one capture, such as "tls/provider-v3".
func Load(t testing.TB, name string) Capture {
	t.Helper()
	return load(t, filepath.Join(folder(t), strings.TrimSuffix(name, ".json")+".json"))
}

// Glob reads the captures that match a pattern, such as "tls/provider-*".
// There must be at least one.
func Glob(t testing.TB, pattern string) []Capture {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(folder(t), pattern))
	require.NoError(t, err)
	require.NotEmpty(t, paths, "no capture matches %s", pattern)
	captures := make([]Capture, len(paths))
	for i, path := range paths {
		captures[i] = load(t, path)
	}
	return captures
}

// Schema compiles a schema, such as "tls_certificates-lib3-provider".
func Schema(t testing.TB, name string) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(folder(t), "schemas", name+".json"))
	require.NoError(t, err)
	return schema
}

// Validate checks a databag against a schema as the Python libraries do: each
// value that is JSON is decoded first.
func Validate(t testing.TB, schema string, databag map[string]string) error {
	t.Helper()
	document := map[string]any{}
	for key, text := range databag {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err != nil {
			value = text
		}
		document[key] = value
	}
	return Schema(t, schema).Validate(document)
}

func load(t testing.TB, path string) Capture {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	capture := Capture{Name: strings.TrimSuffix(filepath.Base(path), ".json")}
	require.NoError(t, json.Unmarshal(data, &capture))
	return capture
}

func folder(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	require.NoError(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		wire := filepath.Join(dir, "shared", "wire")
		if _, err := os.Stat(wire); err == nil {
			return wire
		}
	}
	const message = "the captured databags (../shared/wire) are not beside this checkout"
	if os.Getenv("CI") == "true" && os.Getenv("GITHUB_ACTIONS") == "" {
		t.Fatal(message)
	}
	t.Skip(message)
	return ""
}
