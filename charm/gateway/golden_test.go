package gateway

import (
	"bytes"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

var update = flag.Bool("update", false, "rewrite the manifests in testdata/golden")

// manifests returns the status and the charm's objects as YAML, without key
// material and without what only a server would set.
func (w *world) manifests() string {
	var text bytes.Buffer
	text.WriteString("# " + w.status() + "\n")
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	for _, ref := range w.cluster.Refs() {
		var object struct {
			APIVersion string `yaml:"apiVersion"`
			Kind       string
			Metadata   struct {
				Name, Namespace     string
				Labels, Annotations map[string]string
			}
			Type string            `yaml:",omitempty"`
			Data map[string]string `yaml:"-"`
			Keys []string          `yaml:",omitempty,flow"`
			Spec map[string]any    `yaml:",omitempty"`
		}
		w.cluster.Get(ref, &object)
		if len(object.Metadata.Labels) == 0 {
			continue
		}
		delete(object.Metadata.Annotations, "gateway-tls.github.io/digest")
		object.Keys = slices.Sorted(maps.Keys(object.Data))
		require.NoError(w, encoder.Encode(object))
	}
	return text.String()
}

func (w *world) assertGolden(name string) {
	w.Helper()
	path := filepath.Join("testdata", "golden", name+".yaml")
	if *update {
		require.NoError(w, os.WriteFile(path, []byte(w.manifests()), 0o644))
	}
	want, err := os.ReadFile(path)
	require.NoError(w, err)
	assert.Equal(w, string(want), w.manifests(), "if the change is meant, run this test with -update")
}

func TestManifests(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		options               settings
		secure, authenticated bool
	}{
		"plain":         {},
		"secure":        {secure: true},
		"no-redirect":   {options: settings{"redirect-http": false, "https-port": 9443}, secure: true},
		"require-tls":   {options: settings{"require-tls": true}},
		"authenticated": {secure: true, authenticated: true},
	} {
		for _, kind := range []string{"istio", "gateway-api"} {
			t.Run(kind+"-"+name, func(t *testing.T) {
				t.Parallel()
				options := settings{"gateway-kind": kind, "gateway-class": "traefik"}
				maps.Copy(options, test.options)
				w := newWorld(t, 1, options)
				w.route("web")
				w.requirer("notebook", "ingress").send(juju.Databag{
					"_supported_versions": "[v1]", "data": "{service: notebook, port: 8888, prefix: /notebook/, rewrite: /}",
				})
				if test.secure {
					w.secure()
				}
				if test.authenticated {
					w.requirer("keeper", "ingress-auth").send(authRequest())
				}
				w.assertGolden(kind + "-" + name)
			})
		}
	}
}
