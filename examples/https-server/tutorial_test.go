package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheTutorialShowsThisCharm(t *testing.T) {
	t.Parallel()
	read := func(path string) string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(text)
	}
	tutorial := read("../../docs/authors/https-charm.md")
	written := func(file string) string {
		_, rest, found := strings.Cut(tutorial, "> "+file+" <<'END'\n")
		require.True(t, found, "the tutorial does not write %s", file)
		text, _, _ := strings.Cut(rest, "END\n")
		return text
	}
	assert.Equal(t, read("main.go"), written("main.go"))
	assert.Contains(t, read("metadata.yaml"), written("metadata.yaml"))
	assert.Contains(t, read("config.yaml"), written("config.yaml"))
}
