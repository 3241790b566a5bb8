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

func TestANewWebApplicationCoversItselfOutsideTheModule(t *testing.T) {
	t.Setenv("GOPRIVATE", library)
	t.Setenv("GOVCS", "*:off")
	dir := t.TempDir()
	status, out := charmpack(t, "init", "shop", "--template", "web-app", "--dir", dir, "--library", checkout)
	require.Zero(t, status, out)
	assert.Regexp(t, `^ok\s+example.com/shop\s.*coverage: (9\d|100)\.\d%`, mustRun(t, dir, "go", "test", "-cover", "."))
	assert.FileExists(t, filepath.Join(dir, "sample-server", "main.go"))
}

func TestInitListsItsTemplates(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "shop")
	status, out := charmpack(t, "init", "shop", "--template", "web", "--dir", dir)
	assert.Equal(t, 2, status)
	assert.Contains(t, out, `there is no template "web": use certificate or web-app`)
	assert.NoDirExists(t, dir)
}

func start(t *testing.T, dir, template, name string) {
	t.Helper()
	files, err := templateFiles(template, name)
	require.NoError(t, err)
	require.NoError(t, writeStarter(dir, files))
}

func TestEveryTemplateIsCleanUnderAnyName(t *testing.T) {
	t.Parallel()
	for _, template := range []string{"certificate", "web-app"} {
		for _, name := range []string{"shop", "no", "null", "my-2nd-charm"} {
			dir := t.TempDir()
			start(t, dir, template, name)
			findings, err := charmcheck.Check(dir)
			require.NoError(t, err)
			assert.Empty(t, findings, name)
			assert.Contains(t, readFile(t, os.DirFS(dir), "metadata.yaml"), `name: "`+name+`"`)
			for _, file := range []string{"main.go", "main_test.go"} {
				code := readFile(t, os.DirFS(dir), file)
				formatted, err := format.Source([]byte(code))
				require.NoError(t, err)
				assert.Equal(t, string(formatted), code)
			}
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
	start(t, dir, "certificate", "shop") // A README of one's own is no obstacle.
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
