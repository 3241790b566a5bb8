package charmcheck_test

import (
	"archive/zip"
	"compress/flate"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/charmcheck"
	"github.com/gateway-tls/gateway-tls/internal/charmfile"
	"github.com/gateway-tls/gateway-tls/internal/testing/tooltest"
)

func TestNoInputTakesMuchMemory(t *testing.T) {
	if !tooltest.UnderMemoryCap(t, 256<<20) {
		return
	}
	laughs := "a0: &a0 [x, x]\n"
	for i := range 40 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for name, c := range map[string]struct{ text, want string }{
		"deep lists":    {"x: " + strings.Repeat("[", 9000) + strings.Repeat("]", 9000), "line 4 is nested more than 64 levels deep"},
		"deep mappings": {"x: " + strings.Repeat("{abcdefghijklmnopqrstuvwxyz: ", 9000) + strings.Repeat("}", 9000), "nested more than 64 levels deep"},
		"unending":      {"x: " + strings.Repeat("[", 400_000), "is not valid YAML"},
		"many values":   {"x: [" + strings.Repeat("a,", 250_000) + "]", "holds too much"},
		"a long key":    {"? " + strings.Repeat("k", 200_000) + "\n: [" + strings.Repeat("a,", 20_000) + "]", "holds too much"},
		"aliases":       {laughs, "holds too much"},
	} {
		found := checkDirectory(t, map[string]string{"metadata.yaml": head + c.text})
		require.Len(t, found, 1, name)
		assert.Contains(t, found[0], c.want, name)
	}

	for name, want := range map[string]string{"config.yaml": "it is larger than 512 KiB", "revision": "it is larger than 512 KiB", "dispatch": "is neither"} {
		path := inflating(t, name, 60)
		found := check(t, path)
		require.Len(t, found, 1, name)
		assert.Contains(t, found[0], want)
	}
	_, err := charmfile.Open(inflating(t, "config.yaml", 1))
	assert.ErrorContains(t, err, "config.yaml: it is larger than 512 KiB")

	path := inflating(t, "dispatch", 80)
	_, err = charmcheck.Check(path)
	assert.ErrorContains(t, err, `with "dispatch" it inflates to more than 100 times its size`)
	assert.ErrorContains(t, charmfile.Unpack(path, t.TempDir()), "inflates")
}

// inflating writes a sound archive, except that one file is many MiB of spaces.
func inflating(t *testing.T, name string, mebibytes int) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "shop.charm"))
	require.NoError(t, err)
	defer file.Close()
	archive := zip.NewWriter(file)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	for entry, text := range map[string]string{"metadata.yaml": head, "manifest.yaml": manifest, "dispatch": script, "config.yaml": "options: {}", "revision": "1"} {
		header := &zip.FileHeader{Name: entry, Method: zip.Deflate}
		header.SetMode(0o755)
		w, err := archive.CreateHeader(header)
		require.NoError(t, err)
		copies := 1
		if entry == name {
			text, copies = strings.Repeat(" ", 1<<20), mebibytes
		}
		for range copies {
			_, err = io.WriteString(w, text)
			require.NoError(t, err)
		}
	}
	require.NoError(t, archive.Close())
	return file.Name()
}
