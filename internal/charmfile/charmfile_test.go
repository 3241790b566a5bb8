package charmfile_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
)

func read(files map[string]string) (*charmfile.Charm, error) {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return charmfile.Read(fsys)
}

func TestReadFillsInJujusDefaults(t *testing.T) {
	t.Parallel()
	charm, err := read(map[string]string{
		"metadata.yaml": `
name: shop
provides: {web: http}
requires: {db: {interface: mysql, limit: "2", optional: yes, scope: container}}
peers: {cluster: shop-peers}
containers: {app: {resource: image, uid: 10, mounts: [{storage: data, location: /srv}]}}
resources: {licence: {filename: l.txt}}
`,
		"config.yaml":   "options: {title: ~, ratio: {type: float, default: 1}, port: {type: int, default: 80}}",
		"actions.yaml":  "restart:\nrestore: {parallel: true, required: [path], params: {path: {type: string, default: /a}}}",
		"manifest.yaml": `bases: [{name: ubuntu, channel: "22.04", architectures: [arm64]}]`,
		"revision":      "7\n",
		"version":       "v1\r\nmore\n",
	})
	require.NoError(t, err)
	assert.Equal(t, []charmfile.Endpoint{
		{Name: "web", Role: charmfile.Provider, Interface: "http", Scope: "global"},
		{Name: "db", Role: charmfile.Requirer, Interface: "mysql", Limit: 2, Optional: true, Scope: "container"},
		{Name: "cluster", Role: charmfile.Peer, Interface: "shop-peers", Scope: "global"},
	}, charm.Meta.Endpoints())
	assert.Equal(t, charmfile.Container{Resource: "image", UID: 10, Mounts: []charmfile.Mount{{Storage: "data", Location: "/srv"}}}, charm.Meta.Containers["app"])
	assert.Equal(t, "file", charm.Meta.Resources["licence"].Type)
	assert.Equal(t, map[string]charmfile.Option{
		"title": {Name: "title", Type: charmfile.String},
		"ratio": {Name: "ratio", Type: charmfile.Float, Default: 1.0},
		"port":  {Name: "port", Type: charmfile.Int, Default: int64(80)},
	}, charm.Options)
	assert.Equal(t, []charmfile.Base{{Name: "ubuntu", Channel: "22.04", Architectures: []string{"arm64"}}}, charm.Bases)
	assert.Equal(t, 7, charm.Revision)
	assert.Equal(t, "v1", charm.Version)

	assert.Equal(t, "No description", charm.Actions["restart"].Description)
	restore := charm.Actions["restore"]
	assert.True(t, restore.Parallel)
	assert.Equal(t, map[string]any{"path": "/a"}, restore.Defaults())
	schema, err := json.Marshal(restore.Schema)
	require.NoError(t, err)
	assert.JSONEq(t, `{"type": "object", "title": "restore", "description": "No description",
		"required": ["path"], "properties": {"path": {"type": "string", "default": "/a"}}}`, string(schema))
}

func TestBooleansMayBeQuoted(t *testing.T) {
	t.Parallel()
	const metadata = `
name: shop
subordinate: %[1]s
requires: {db: {interface: mysql, optional: %[1]s}}
storage: {data: {type: filesystem, read-only: %[1]s}}
`
	for text, want := range map[string]charmfile.Flag{
		`true`: true, `yes`: true, `"true"`: true, `'True'`: true, `"t"`: true, `"1"`: true,
		`false`: false, `no`: false, `"false"`: false, `"0"`: false,
	} {
		for _, file := range []string{"metadata.yaml", "charmcraft.yaml"} {
			charm, err := read(map[string]string{file: fmt.Sprintf(metadata, text)})
			require.NoError(t, err, text)
			meta := charm.Meta
			assert.Equal(t, []charmfile.Flag{want, want, want},
				[]charmfile.Flag{meta.Subordinate, meta.Requires["db"].Optional, meta.Storage["data"].ReadOnly}, text)
		}
	}
	_, err := read(map[string]string{"metadata.yaml": fmt.Sprintf(metadata, `"maybe"`)})
	assert.ErrorContains(t, err, "`maybe` into bool")
}

func TestCharmcraftFileSuppliesWhatIsAbsent(t *testing.T) {
	t.Parallel()
	const project = "name: shop\nrequires: {db: mysql}\nconfig: {options: {title: {type: string}}}\nactions: {restart: {}}\n"
	alone, err := read(map[string]string{"charmcraft.yaml": project})
	require.NoError(t, err)
	assert.Contains(t, alone.Meta.Requires, "db")
	assert.Contains(t, alone.Options, "title")
	assert.Contains(t, alone.Actions, "restart")

	beside, err := read(map[string]string{"charmcraft.yaml": project, "metadata.yaml": "name: store", "actions.yaml": ""})
	require.NoError(t, err)
	assert.Equal(t, charmfile.Meta{Name: "store"}, beside.Meta)
	assert.Contains(t, beside.Options, "title")
	assert.Empty(t, beside.Actions)
}

func TestReadRefuses(t *testing.T) {
	t.Parallel()
	_, err := read(nil)
	require.ErrorIs(t, err, fs.ErrNotExist)

	const name = "name: shop\n"
	for want, files := range map[string]map[string]string{
		"has no name":                 {"metadata.yaml": "summary: s"},
		"metadata.yaml: yaml: line 2": {"metadata.yaml": name + "a: b: c"},
		"declared twice":              {"metadata.yaml": name + "provides: {a: b}\npeers: {a: b}"},
		"names no interface":          {"metadata.yaml": name + "provides: {a: {limit: 1}}"},
		"only operators":              {"metadata.yaml": name + "assumes: [juju > 3]"},
		`unknown type "bool"`:         {"metadata.yaml": name, "config.yaml": "options: {a: {type: bool}}"},
		"expected string, got false":  {"metadata.yaml": name, "config.yaml": "options: {a: {default: no}}"},
		"cannot use $ref":             {"metadata.yaml": name, "actions.yaml": "a: {params: {b: {$ref: c}}}"},
		"whole number":                {"metadata.yaml": name, "revision": "x"},
	} {
		_, err := read(files)
		assert.ErrorContains(t, err, want)
	}
}

func TestOptionParse(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		kind charmfile.OptionType
		text string
		want any
	}{
		{charmfile.String, "007", "007"},
		{charmfile.Int, "010", int64(10)},
		{charmfile.Int, "1.5", nil},
		{charmfile.Float, "2", 2.0},
		{charmfile.Boolean, "True", true},
		{charmfile.Boolean, "yes", nil},
		{charmfile.Secret, "", ""},
		{charmfile.Secret, "secret:abc", "secret:abc"},
		{charmfile.Secret, "abc", nil},
	} {
		got, err := charmfile.Option{Name: "x", Type: test.kind}.Parse(test.text)
		assert.Equal(t, test.want, got, "%s %q", test.kind, test.text)
		assert.Equal(t, test.want == nil, err != nil, "%s %q: %v", test.kind, test.text, err)
	}
}

func TestUnmetAssumptions(t *testing.T) {
	t.Parallel()
	charm, err := read(map[string]string{"metadata.yaml": `
name: shop
assumes: [k8s-api, any-of: [juju >= 3.10, all-of: [juju >= 2.9.44, juju<3]]]
`})
	require.NoError(t, err)
	const versions = "any of (juju >= 3.10, all of (juju >= 2.9.44, juju < 3))"
	for version, want := range map[string]string{"2.9.43": versions, "2.9.44": "", "3.0.0": versions, "3.9.0": versions, "3.10.0": "", "4.0-beta1": ""} {
		assert.Equal(t, want, charm.Meta.Assumes.Unmet(map[string]string{"k8s-api": "", "juju": version}).String(), version)
	}
	assert.Equal(t, "k8s-api", charm.Meta.Assumes.Unmet(map[string]string{"juju": "4.0.0"}).String())
}

func TestAValueOfTheWrongShapeIsExplained(t *testing.T) {
	t.Parallel()
	_, err := charmfile.Option{Name: "x", Type: charmfile.Secret}.Parse("my-cert")
	assert.ErrorContains(t, err, `got "my-cert": give the secret's URI`)
	_, err = charmfile.Option{Name: "x", Type: charmfile.String}.Coerce([]any{"a", "b"})
	assert.ErrorContains(t, err, "expected string, got a list")
	_, err = charmfile.Option{Name: "x", Type: charmfile.String}.Coerce(map[any]any{"a": "b"})
	assert.ErrorContains(t, err, "expected string, got a mapping")
}
