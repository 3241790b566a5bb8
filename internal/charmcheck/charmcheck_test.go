package charmcheck_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/charmcheck"
)

const (
	head     = "name: shop\nsummary: A shop.\ndescription: Sells things.\n"
	manifest = "bases:\n- name: ubuntu\n  channel: \"22.04\"\n  architectures: [amd64]\n"
	script   = "#!/bin/sh\n"
)

func checkDirectory(t testing.TB, files map[string]string) []string {
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return check(t, dir)
}

func check(t testing.TB, path string) (lines []string) {
	findings, err := charmcheck.Check(path)
	require.NoError(t, err)
	for _, finding := range findings {
		lines = append(lines, finding.String())
	}
	return lines
}

// Each file in testdata is a faulty one of that name. A comment "#! TEXT" stands
// on every line that has a finding, and TEXT is part of its message.
func TestEveryFaultIsFoundOnItsLine(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/*/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			dir, name := t.TempDir(), filepath.Base(path)
			require.NoError(t, os.WriteFile(filepath.Join(dir, "metadata.yaml"), []byte(head), 0o644))
			require.NoError(t, os.WriteFile(filepath.Join(dir, "dispatch"), []byte(script), 0o755))
			require.NoError(t, os.WriteFile(filepath.Join(dir, "manifest.yaml"), []byte(manifest), 0o644))
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), text, 0o644))

			findings, err := charmcheck.Check(dir)
			require.NoError(t, err)
			found := map[int]string{}
			for _, finding := range findings {
				assert.Equal(t, name, finding.File)
				assert.Empty(t, found[finding.Line], "a second finding on one line: %s", finding)
				found[finding.Line] = finding.String()
			}
			for i, line := range strings.Split(string(text), "\n") {
				if _, want, ok := strings.Cut(line, "#! "); ok {
					assert.Contains(t, found[i+1], want, "line %d", i+1)
					assert.Equal(t, strings.HasPrefix(want, "warning"), strings.Contains(found[i+1], ": warning: "), "line %d", i+1)
					delete(found, i+1)
				}
			}
			assert.Empty(t, found, "findings on sound lines")
		})
	}
}

func TestSourceDirectory(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		files map[string]string
		want  []string
	}{
		"needs no manifest or dispatch yet": {files: map[string]string{"metadata.yaml": head + "assumes: [k8s-api]\n"}},
		"needs metadata": {
			files: map[string]string{"config.yaml": "options:\n"},
			want:  []string{"metadata.yaml: is missing: every charm needs one, with name, summary and description"},
		},
		"may keep everything in charmcraft.yaml": {
			files: map[string]string{"charmcraft.yaml": head + "config:\n  options:\n    port: {type: int, default: many}\n"},
			want:  []string{`charmcraft.yaml:6: config.options.port.default must be of type int, not "many"`},
		},
		"cannot split its metadata": {
			files: map[string]string{"metadata.yaml": head, "charmcraft.yaml": "name: shop\nrequires:\n  db: mysql\n"},
			want: []string{
				"charmcraft.yaml:1: name is also in metadata.yaml, which charmcraft refuses: keep one",
				"charmcraft.yaml:2: warning: requires never reaches Juju, because metadata.yaml is packed unchanged: move it there",
			},
		},
		"is told where YAML breaks": {
			files: map[string]string{"metadata.yaml": head + "provides:\n\tweb: http\n"},
			want:  []string{"metadata.yaml:5: is not valid YAML: this line is indented with a tab: use spaces (yaml: line 5: found character that cannot start any token)"},
		},
		"cannot have empty metadata or config": {
			files: map[string]string{"metadata.yaml": "", "config.yaml": "# none\n", "actions.yaml": ""},
			want:  []string{`config.yaml:1: is empty: write "options: {}" or remove it`, "metadata.yaml:1: must be a mapping, not empty"},
		},
		"needs a numeric revision": {
			files: map[string]string{"metadata.yaml": head, "revision": "abc\n"},
			want:  []string{"revision:1: must hold a whole number"},
		},
		"cannot hold an alias to itself": {
			files: map[string]string{"metadata.yaml": head + "a: &a [*a]\n"},
			want:  []string{"metadata.yaml: is not valid YAML: anchor 'a' value contains itself"},
		},
		"has its control characters quoted": {
			files: map[string]string{"metadata.yaml": head + "resources:\n  \"a\\n\\e[2J\": {}\n"},
			want:  []string{`metadata.yaml:5: "resources.a\n\x1b[2J" needs the key "filename"`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assert.Equal(t, test.want, checkDirectory(t, test.files))
		})
	}
}

func TestEncodingChangesNoFinding(t *testing.T) {
	t.Parallel()
	const text = head + "requires:\n  db:\n    interface: mysql\n    limit: one\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, variant := range []string{text, strings.ReplaceAll(text, "\n", "\r\n"), "\ufeff" + text, string(wide)} {
		assert.Equal(t, []string{`metadata.yaml:7: requires.db.limit must be a whole number, not "one"`},
			checkDirectory(t, map[string]string{"metadata.yaml": variant}))
	}
}

type entry struct {
	name, text string
	mode       fs.FileMode
}

func TestArchive(t *testing.T) {
	t.Parallel()
	meta, bases, dispatch := entry{"metadata.yaml", head, 0o644}, entry{"manifest.yaml", manifest, 0o644}, entry{"dispatch", script, 0o755}
	for name, test := range map[string]struct {
		entries []entry
		want    string
	}{
		"that is sound passes":     {entries: []entry{meta, bases, dispatch}},
		"may use hooks/ instead":   {entries: []entry{meta, bases, {"hooks/install", script, 0o644}}},
		"may link within itself":   {entries: []entry{meta, bases, dispatch, {"hooks/install", "../dispatch", fs.ModeSymlink}}},
		"needs something to run":   {[]entry{meta, bases}, "dispatch: is missing"},
		"needs an execute bit":     {[]entry{meta, bases, {"dispatch", script, 0o644}}, "dispatch: is not executable"},
		"needs an interpreter":     {[]entry{meta, bases, {"dispatch", "echo", 0o755}}, "dispatch: is neither"},
		"cannot run a CRLF script": {[]entry{meta, bases, {"dispatch", "#!/bin/sh\r\n", 0o755}}, "dispatch:1: ends in CRLF"},
		"has no top folder":        {[]entry{{"shop/metadata.yaml", head, 0o644}}, "shop/metadata.yaml: must be at the archive's root"},
		"has no ./ in its names":   {[]entry{{"./metadata.yaml", head, 0o644}}, "./metadata.yaml: is not a plain relative name"},
		"has no .. in its names":   {[]entry{meta, {"../x", "", 0o644}}, "../x: is not a plain relative name"},
		"has each name once":       {[]entry{meta, meta}, "metadata.yaml: is in the archive twice"},
		"cannot link outside":      {[]entry{meta, bases, dispatch, {"a/b", "../../x", fs.ModeSymlink}}, "outside the charm"},
		"cannot hold a pipe":       {[]entry{meta, bases, dispatch, {"pipe", "", fs.ModeNamedPipe}}, "pipe: is a pipe"},
		"needs bases for assumes":  {[]entry{{"metadata.yaml", head + "assumes: [k8s-api]", 0o644}, dispatch}, "metadata.yaml:4: assumes needs a manifest.yaml"},
		"needs metadata.yaml":      {[]entry{{"charmcraft.yaml", head, 0o644}, bases, dispatch}, "metadata.yaml: is missing"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			found := check(t, writeArchive(t, test.entries))
			if test.want == "" {
				assert.Empty(t, found)
				return
			}
			require.Len(t, found, 1)
			assert.Contains(t, found[0], test.want)
		})
	}
}

func TestBinaryMustFitTheManifest(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" || runtime.GOARCH == "s390x" {
		t.Skip("needs a Linux program for another architecture than s390x")
	}
	program, err := os.ReadFile("/bin/sh")
	require.NoError(t, err)
	found := check(t, writeArchive(t, []entry{
		{"metadata.yaml", head, 0o644},
		{"manifest.yaml", strings.Replace(manifest, "amd64", "s390x", 1), 0o644},
		{"dispatch", string(program), 0o755},
	}))
	assert.Equal(t, []string{"dispatch: is not built for s390x, which manifest.yaml lists: pack one archive for each architecture"}, found)
}

func writeArchive(t *testing.T, entries []entry) string {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name}
		header.SetMode(e.mode)
		file, err := archive.CreateHeader(header)
		require.NoError(t, err)
		_, err = file.Write([]byte(e.text))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	path := filepath.Join(t.TempDir(), "shop.charm")
	require.NoError(t, os.WriteFile(path, buffer.Bytes(), 0o644))
	return path
}

func FuzzEveryFindingIsOneLine(f *testing.F) {
	paths, err := filepath.Glob("testdata/*/*.yaml")
	require.NoError(f, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(f, err)
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		files := map[string]string{"metadata.yaml": text, "config.yaml": text, "actions.yaml": text, "manifest.yaml": text}
		for _, line := range checkDirectory(t, files) {
			assert.NotContains(t, line, "\n")
		}
	})
}
