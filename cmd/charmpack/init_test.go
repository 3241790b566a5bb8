package main

import (
	"go/format"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/charmcheck"
)

// Getting the library from a git URL is tested in tests/outside.

func TestANewCharmTestsAndPacksOnACheckout(t *testing.T) {
	t.Setenv("GOPRIVATE", library) // no proxy is to be asked about it
	t.Setenv("GOVCS", "*:off")
	dir := filepath.Join(t.TempDir(), "new folder")
	for range 2 { // as after a failed download
		status, out := charmpack(t, "init", "shop", "--dir", dir, "--library", checkout)
		require.Zero(t, status, out)
		assert.NotContains(t, out, "go mod tidy")
	}
	assert.Contains(t, mustRun(t, dir, "go", "test", "-v"), "--- PASS")
	status, out := charmpack(t, "pack", "-o", dir, dir)
	require.Zero(t, status, out)
}

func TestStarterIsCleanUnderAnyName(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"shop", "no", "null", "my-2nd-charm"} {
		dir := t.TempDir()
		require.NoError(t, writeStarter(dir, name))
		findings, err := charmcheck.Check(dir)
		require.NoError(t, err)
		assert.Empty(t, findings, name)
		for _, file := range []string{"main.go", "main_test.go"} {
			code := readFile(t, os.DirFS(dir), file)
			formatted, err := format.Source([]byte(code))
			require.NoError(t, err)
			assert.Equal(t, string(formatted), code)
		}
	}
}

func TestInitOverwritesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{"metadata.yaml": "mine", "README.md": "mine"})
	status, out := charmpack(t, "init", "shop", "--dir", dir, "--library", checkout)
	assert.Equal(t, 1, status)
	assert.Contains(t, out, "metadata.yaml already exists")
	left, err := fs.Glob(os.DirFS(dir), "*")
	require.NoError(t, err)
	assert.Equal(t, []string{"README.md", "metadata.yaml"}, left)

	require.NoError(t, os.Remove(filepath.Join(dir, "metadata.yaml")))
	require.NoError(t, writeStarter(dir, "shop"), "a README of one's own is no obstacle")
	assert.Equal(t, "mine", readFile(t, os.DirFS(dir), "README.md"))
}

func TestInitSaysHowToReachTheLibrary(t *testing.T) {
	t.Setenv("GOPROXY", "off")
	t.Setenv("GONOPROXY", "none")
	t.Setenv("GOMODCACHE", t.TempDir())
	dir := t.TempDir()
	status, out := charmpack(t, "init", "shop", "--dir", dir)
	assert.Equal(t, 1, status)
	assert.Contains(t, out, "export GOPRIVATE="+library)
	assert.FileExists(t, filepath.Join(dir, "main.go"))
}
