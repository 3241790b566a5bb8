package main

import (
	"encoding/xml"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/gateway-tls/gateway-tls/internal/charmcheck"
	"github.com/gateway-tls/gateway-tls/internal/charmfile"
)

// These tests keep the files that repeat a charm's metadata in step with it.

const checkout = "../.."

// shipped returns the project's charms by the folder that holds each.
func shipped(t *testing.T) map[string]*charmfile.Charm {
	charms := map[string]*charmfile.Charm{}
	for _, dir := range []string{checkout, checkout + "/charm/issuer", checkout + "/charm/istioca"} {
		charm, err := charmfile.Open(dir)
		require.NoError(t, err)
		charms[dir] = charm
	}
	return charms
}

func TestShippedCharmsDrawNoFinding(t *testing.T) {
	t.Parallel()
	for dir, charm := range shipped(t) {
		findings, err := charmcheck.Check(dir)
		require.NoError(t, err)
		assert.Empty(t, findings, dir)
		assert.Equal(t, "non-root", charm.Meta.CharmUser, dir)

		var icon struct {
			ViewBox string `xml:"viewBox,attr"`
		}
		require.NoError(t, xml.Unmarshal([]byte(readFile(t, os.DirFS(dir), "icon.svg")), &icon))
		assert.Equal(t, "0 0 100 100", icon.ViewBox, dir)
	}
}

func TestCharmcraftRepacksAllThatItDoesNotWriteItself(t *testing.T) {
	t.Parallel()
	for dir, charm := range shipped(t) {
		var project struct {
			Parts map[string]struct {
				Source string
				Prime  []string
			}
		}
		require.NoError(t, yaml.Unmarshal([]byte(readFile(t, os.DirFS(dir), "charmcraft.yaml")), &project))
		part := project.Parts["dispatch"]
		assert.Equal(t, "dist/"+charm.Meta.Name+"_${CRAFT_ARCH_BUILD_FOR}.charm", part.Source)

		source, err := readSource(dir, "")
		require.NoError(t, err)
		want := []string{charmfile.DispatchFile, charmfile.VersionFile}
		for _, entry := range source.entries {
			if path.Ext(entry.name) != ".yaml" {
				want = append(want, entry.name)
			}
		}
		assert.ElementsMatch(t, want, part.Prime, dir)
	}
}

// captures returns the two groups of each match as a key and its value. The
// patterns lean on the layout that terraform fmt enforces.
func captures(text, pattern string) map[string]string {
	found := map[string]string{}
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found[match[1]] = match[2]
	}
	return found
}

func TestTerraformModulesAgreeWithTheMetadata(t *testing.T) {
	t.Parallel()
	const blocks, texts = `(?ms)^\w+ "(\w+)" \{$(.*?)^\}`, `(?m)^    (\w+) += "(.*)"$`
	for dir, charm := range shipped(t) {
		module := os.DirFS(filepath.Join(checkout, "terraform", charm.Meta.Name))
		outputs := captures(readFile(t, module, "outputs.tf"), blocks)
		assert.Contains(t, outputs, "app_name")
		for output, endpoints := range map[string]map[string]charmfile.Endpoint{"provides": charm.Meta.Provides, "requires": charm.Meta.Requires} {
			want := map[string]string{}
			for name := range endpoints {
				want[strings.ReplaceAll(name, "-", "_")] = name
			}
			require.Contains(t, outputs, output)
			assert.Equal(t, want, captures(outputs[output], texts), "%s of %s", output, charm.Meta.Name)
		}

		main, variables := readFile(t, module, "main.tf"), captures(readFile(t, module, "variables.tf"), blocks)
		for _, input := range []string{"app_name", "channel", "config", "constraints", "model", "revision", "units"} {
			assert.Contains(t, variables, input)
			assert.Contains(t, main, "= var."+input+"\n")
		}
		source, err := readSource(dir, "")
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"name": charm.Meta.Name, "base": source.base.Name + "@" + source.base.Channel}, captures(main, texts))
		for option := range captures(main, `lookup\(var.config, "([^"]+)", (.*?)\)`) {
			assert.Contains(t, charm.Options, option)
		}
	}
}

func TestBundleAgreesWithTheMetadata(t *testing.T) {
	t.Parallel()
	var bundle struct {
		Applications map[string]struct {
			Charm   string
			Options map[string]any
		}
		Relations [][2]string
	}
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, os.DirFS(checkout), "examples/bundle.yaml")), &bundle))
	endpoints := map[string]charmfile.Endpoint{}
	for _, charm := range shipped(t) {
		if charm.Meta.Name == "istio-ca" {
			continue // the bundle is the front door alone
		}
		app := bundle.Applications[charm.Meta.Name]
		assert.Equal(t, "../dist/"+charm.Meta.Name+"_amd64.charm", app.Charm)
		for name, value := range app.Options {
			require.Contains(t, charm.Options, name)
			_, err := charm.Options[name].Coerce(value)
			assert.NoError(t, err)
		}
		for _, endpoint := range charm.Meta.Endpoints() {
			endpoints[charm.Meta.Name+":"+endpoint.Name] = endpoint
		}
	}
	require.NotEmpty(t, bundle.Relations)
	for _, relation := range bundle.Relations {
		requirer, provider := endpoints[relation[0]], endpoints[relation[1]]
		assert.Equal(t, charmfile.Requirer, requirer.Role, relation[0])
		assert.Equal(t, charmfile.Provider, provider.Role, relation[1])
		assert.Equal(t, requirer.Interface, provider.Interface)
	}
}
