package charmfile_test

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
)

// bothForms returns the paths of a directory and an archive that hold files.
func bothForms(t *testing.T, files fstest.MapFS) []string {
	dir, path := filepath.Join(t.TempDir(), "shop"), filepath.Join(t.TempDir(), "shop.charm")
	require.NoError(t, os.CopyFS(dir, files))
	out, err := os.Create(path)
	require.NoError(t, err)
	archive := zip.NewWriter(out)
	for name, file := range files {
		header := &zip.FileHeader{Name: name}
		header.SetMode(file.Mode)
		entry, err := archive.CreateHeader(header)
		require.NoError(t, err)
		_, err = entry.Write(file.Data)
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	require.NoError(t, out.Close())
	return []string{dir, path}
}

func TestUnpackKeepsModesAndLinks(t *testing.T) {
	t.Parallel()
	for _, path := range bothForms(t, fstest.MapFS{
		"metadata.yaml": {Data: []byte("name: shop"), Mode: 0o644},
		"dispatch":      {Data: []byte("#!/bin/sh"), Mode: 0o755},
		"hooks/install": {Data: []byte("../dispatch"), Mode: fs.ModeSymlink},
	}) {
		dir := filepath.Join(t.TempDir(), "new", "charm")
		require.NoError(t, charmfile.Unpack(path, dir))
		for name, executable := range map[string]bool{"metadata.yaml": false, "dispatch": true} {
			info, err := os.Stat(filepath.Join(dir, name))
			require.NoError(t, err)
			assert.Equal(t, executable, info.Mode()&0o100 != 0, name)
		}
		target, err := os.Readlink(filepath.Join(dir, "hooks", "install"))
		require.NoError(t, err)
		assert.Equal(t, "../dispatch", target)

		charm, err := charmfile.Open(path)
		require.NoError(t, err)
		assert.Equal(t, "shop", charm.Meta.Name)
	}
}

func TestUnpackRefusesLinksOutOfTheCharm(t *testing.T) {
	t.Parallel()
	for _, target := range []string{"../../elsewhere", "/elsewhere"} {
		for _, path := range bothForms(t, fstest.MapFS{"a/link": {Data: []byte(target), Mode: fs.ModeSymlink}}) {
			assert.ErrorContains(t, charmfile.Unpack(path, t.TempDir()), "outside the charm")
		}
	}
}

func TestUnpackSkipsGitAndItsOwnTarget(t *testing.T) {
	t.Parallel()
	source := bothForms(t, fstest.MapFS{"metadata.yaml": {}, ".git/HEAD": {}})[0]
	dir := filepath.Join(source, "copy")
	require.NoError(t, charmfile.Unpack(source, dir))
	copied, err := fs.Glob(os.DirFS(dir), "*")
	require.NoError(t, err)
	assert.Equal(t, []string{"metadata.yaml"}, copied)
}
