package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	jujuyaml "gopkg.in/yaml.v2"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
)

const wholeProject = `
name: shop
type: charm
title: The Shop
summary: &summary Sells things.
description: >
  Folded
    and indented.

  Twice.
base: ubuntu@24.04
platforms: {amd64: }
parts: {charm: {plugin: dump}}
links: {contact: team@example.com, documentation: "https://example.com/docs"}
assumes: [k8s-api]
extra-bindings: {public: }
requires:
  database: &database {interface: postgresql_client, limit: 1}
  archive: {<<: *database, optional: yes}
config:
  options:
    country: {type: string, default: "NO", description: *summary}
    debug: {type: boolean, default: no}
    mode: {type: int, default: 0644}
    banner:
      type: string
      default: |2
          indented
        last
actions:
  open: {description: *summary}
`

func TestAProjectWithOnlyCharmcraftYAMLMeansTheSameOncePacked(t *testing.T) {
	t.Parallel()
	root := shop(t)
	require.NoError(t, os.Remove(root+"/charm/metadata.yaml"))
	writeFiles(t, root, map[string]string{"charm/charmcraft.yaml": wholeProject})
	archive, _ := packShop(t, root)

	want, err := charmfile.Open(root + "/charm")
	require.NoError(t, err)
	got, err := charmfile.Read(archive)
	require.NoError(t, err)
	require.Len(t, got.Options, 4)
	assert.Equal(t, want.Options, got.Options)
	assert.Equal(t, want.Actions, got.Actions)
	assert.Equal(t, want.Meta, got.Meta)
	assert.Equal(t, "24.04", got.Bases[0].Channel)

	var metadata map[string]any
	require.NoError(t, jujuyaml.Unmarshal([]byte(readFile(t, archive, "metadata.yaml")), &metadata))
	assert.Subset(t, metadata, map[string]any{"display-name": "The Shop", "maintainers": []any{"team@example.com"}, "docs": "https://example.com/docs"})
	for _, key := range []string{"type", "base", "platforms", "parts", "links", "config", "actions"} {
		assert.NotContains(t, metadata, key)
	}
}

func TestOptionsInCharmcraftYAMLGoBesideAnOwnMetadataYAML(t *testing.T) {
	t.Parallel()
	dir := shop(t) + "/charm"
	writeFiles(t, dir, map[string]string{"charmcraft.yaml": "config: {options: {a: {type: int}}}\nactions:\n"})
	source, err := readSource(dir, "")
	require.NoError(t, err)
	files := map[string]string{}
	for _, e := range source.entries {
		files[e.name] = string(e.data)
	}
	assert.Equal(t, readFile(t, os.DirFS(dir), "metadata.yaml"), files["metadata.yaml"])
	assert.YAMLEq(t, "options: {a: {type: int}}", files["config.yaml"])
	assert.NotContains(t, files, "actions.yaml")
}

func TestExtensionsMatterOnlyForAFileMadeFromCharmcraftYAML(t *testing.T) {
	t.Parallel()
	dir := shop(t) + "/charm"
	writeFiles(t, dir, map[string]string{"charmcraft.yaml": "name: shop\nextensions: [go-framework]\n"})
	_, err := readSource(dir, "")
	require.NoError(t, err)

	require.NoError(t, os.Remove(dir+"/metadata.yaml"))
	_, err = readSource(dir, "")
	assert.ErrorContains(t, err, "only charmcraft can expand")
}

func TestTheBaseIsFoundInEachOfCharmcraftsForms(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"base: ubuntu@20.04\nbase: ubuntu@24.04":  "ubuntu@24.04",
		"base: ubuntu@24.04":                      "ubuntu@24.04",
		"bases: [{name: ubuntu, channel: 20.10}]": "ubuntu@20.10",
		"bases: [{build-on: [{name: ubuntu, channel: '24.04'}], run-on: [{name: ubuntu, channel: '20.04'}]}]": "ubuntu@20.04",
		"platforms:\n  ubuntu@24.04:amd64:\n  ubuntu@22.04:amd64:\n":                                          "ubuntu@24.04",
		"bases: [{build-on: [{name: ubuntu, channel: '24.04'}]}]":                                             "ubuntu@24.04",
		"bases: [{name: ubuntu}]": "",
		"platforms: {amd64: }":    "",
		"":                        "",
	} {
		dir := t.TempDir()
		writeFiles(t, dir, map[string]string{"charmcraft.yaml": text})
		project, err := readProject(dir)
		require.NoError(t, err)
		assert.Equal(t, want, project.base(), text)
	}
}

func TestAnAliasInsideItsOwnAnchorIsRefused(t *testing.T) {
	t.Parallel()
	dir := shop(t) + "/charm"
	writeFiles(t, dir, map[string]string{"charmcraft.yaml": "config: &loop\n  options: *loop\n"})
	_, err := readSource(dir, "")
	assert.EqualError(t, err, "charmcraft.yaml: line 2: the alias *loop is inside its own anchor: remove it")
}
