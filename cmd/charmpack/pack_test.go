package main

import (
	"archive/zip"
	"bytes"
	"debug/elf"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
)

// charmpack runs a command line and returns its exit status and all it printed.
func charmpack(t *testing.T, args ...string) (int, string) {
	var out bytes.Buffer
	status := console{out: &out, log: &out}.run(t.Context(), args)
	return status, out.String()
}

func mustRun(t *testing.T, dir string, command ...string) string {
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_COMMITTER_DATE=2024-05-06T07:08:10+02:00")
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%v: %s", command, out)
	return strings.TrimSpace(string(out))
}

func writeFiles(t *testing.T, dir string, files map[string]string) {
	for name, text := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
}

func readFile(t *testing.T, fsys fs.FS, name string) string {
	data, err := fs.ReadFile(fsys, name)
	require.NoError(t, err)
	return string(data)
}

// shop writes a module with the smallest of charms in its folder "charm".
func shop(t *testing.T) string {
	root := filepath.Join(t.TempDir(), "my shop")
	writeFiles(t, root, map[string]string{
		"go.mod":              "module example.com/shop\n\ngo 1.26\n",
		"LICENSE":             "the module's licence",
		"charm/main.go":       "package main\n\nfunc main() { println(\"open\") }\n",
		"charm/metadata.yaml": "name: shop\nsummary: s\ndescription: d\nassumes: [k8s-api]\n",
		"charm/README.md":     "# shop",
		"charm/icon.svg":      "<svg/>",
		"charm/notes.txt":     "not for the archive",
	})
	return root
}

func commit(t *testing.T, root string) {
	mustRun(t, root, "git", "init", "-q")
	mustRun(t, root, "git", "add", ".")
	mustRun(t, root, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "Start")
}

// packShop packs the charm that shop wrote, and opens the archive.
func packShop(t *testing.T, root string, flags ...string) (*zip.Reader, []byte) {
	status, out := charmpack(t, append([]string{"pack", "-o", root + "/out", root + "/charm"}, flags...)...)
	require.Zero(t, status, out)
	data, err := os.ReadFile(strings.TrimSpace(out))
	require.NoError(t, err)
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	return archive, data
}

func TestArchiveHoldsWhatJujuAndCharmhubRead(t *testing.T) {
	t.Parallel()
	root := shop(t)
	commit(t, root)
	archive, _ := packShop(t, root, "--arch=amd64")

	modes := map[string]fs.FileMode{}
	for _, file := range archive.File {
		modes[file.Name] = file.Mode()
		assert.Equal(t, time.Date(2024, 5, 6, 5, 8, 10, 0, time.UTC), file.Modified.UTC(), file.Name)
	}
	assert.Equal(t, map[string]fs.FileMode{
		"LICENSE": 0o644, "README.md": 0o644, "dispatch": 0o755, "icon.svg": 0o644,
		"manifest.yaml": 0o644, "metadata.yaml": 0o644, "version": 0o644,
	}, modes)
	assert.Equal(t, "the module's licence", readFile(t, archive, "LICENSE"))
	assert.Equal(t, mustRun(t, root, "git", "rev-parse", "HEAD")[:12]+"\n", readFile(t, archive, "version"))
	assert.YAMLEq(t, `
charmcraft-version: 0.0.0+charmpack
charmcraft-started-at: "2024-05-06T05:08:10Z"
bases: [{name: ubuntu, channel: "22.04", architectures: [amd64]}]
analysis: {attributes: [{name: language, result: unknown}, {name: framework, result: unknown}]}
`, readFile(t, archive, "manifest.yaml"))
}

func TestEachArchitectureGetsAStaticStrippedBinary(t *testing.T) {
	t.Parallel()
	root := shop(t)
	status, out := charmpack(t, "pack", "--arch", "x86_64, ARM64,amd64,", "-o", root, root+"/charm")
	require.Zero(t, status, out)
	assert.Equal(t, root+"/shop_amd64.charm\n"+root+"/shop_arm64.charm\n", out)

	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		dir := t.TempDir()
		require.NoError(t, charmfile.Unpack(root+"/shop_"+arch+".charm", dir))
		program, err := elf.NewFile(strings.NewReader(readFile(t, os.DirFS(dir), "dispatch")))
		require.NoError(t, err)
		assert.Equal(t, machine, program.Machine)
		for _, section := range []string{".interp", ".symtab", ".debug_info"} {
			assert.Nil(t, program.Section(section), section)
		}
	}
}

func TestOneCommitGivesTheSameBytesAnywhere(t *testing.T) {
	root := shop(t)
	commit(t, root)
	_, first := packShop(t, root)

	clone := filepath.Join(t.TempDir(), "elsewhere")
	mustRun(t, root, "git", "clone", "-q", root, clone)
	mustRun(t, clone, "git", "tag", "v9")
	require.NoError(t, os.Chtimes(clone+"/charm/README.md", time.Time{}, time.Unix(1e9, 0)))
	for name, value := range map[string]string{"GOOS": "windows", "GOAMD64": "v3", "CGO_ENABLED": "1", "GOFLAGS": "-tags=other -buildvcs=true -ldflags=-X=a.b=c"} {
		t.Setenv(name, value)
	}
	for range 2 { // the second time, an untracked archive lies in the clone
		_, again := packShop(t, clone)
		assert.True(t, bytes.Equal(first, again), "the archives differ")
	}
}

func TestVersionSaysWhereTheCodeCameFrom(t *testing.T) {
	t.Parallel()
	root := shop(t)
	version := func(flags ...string) string {
		archive, _ := packShop(t, root, flags...)
		return readFile(t, archive, "version")
	}
	assert.Regexp(t, `^sha256-[0-9a-f]{12}\n$`, version())
	commit(t, root)
	writeFiles(t, root, map[string]string{"charm/README.md": "changed"})
	assert.Regexp(t, `^[0-9a-f]{12}-dirty\n$`, version())
	assert.Equal(t, "1.2.0\n", version("--version", "1.2.0"))
}

func TestTheCharmsOwnFilesOutrankDefaults(t *testing.T) {
	t.Parallel()
	root := shop(t)
	writeFiles(t, root, map[string]string{"charm/LICENSE": "its own", "charm/charmcraft.yaml": "base: ubuntu@24.04\n"})
	archive, _ := packShop(t, root)
	assert.Equal(t, "its own", readFile(t, archive, "LICENSE"))
	assert.Contains(t, readFile(t, archive, "manifest.yaml"), `channel: "24.04"`)
}

func TestAFailedPackKeepsTheEarlierArchive(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		files map[string]string
		flags []string
		says  string
	}{
		"bad metadata":        {files: map[string]string{"charm/config.yaml": "options:\n  a: {type: text}\n"}, says: "charm/config.yaml:2: options.a.type must be"},
		"code that fails":     {files: map[string]string{"charm/main.go": "package main\n\nfunc main() { nope() }\n"}, says: "undefined: nope"},
		"no main package":     {files: map[string]string{"charm/main.go": "package shop\n"}, says: "is not a main package"},
		"no Go files":         {flags: []string{"--main", "nowhere"}, says: `no Go files in "nowhere"`},
		"an extension":        {files: map[string]string{"charm/charmcraft.yaml": "extensions: [go-framework]\nactions: {open: {}}"}, says: "only charmcraft can expand"},
		"a malformed base":    {flags: []string{"--base", "jammy"}, says: "write it as ubuntu@22.04"},
		"a base Juju refuses": {flags: []string{"--base", "debian@12"}, says: "was not written, because Juju would refuse it"},
		"an unknown machine":  {flags: []string{"--arch", "mips"}, says: `unknown architecture "mips"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root, earlier := shop(t), "shop_"+charmfile.Architecture(runtime.GOARCH)+".charm"
			writeFiles(t, root, map[string]string{"out/" + earlier: "earlier"})
			writeFiles(t, root, test.files)
			status, out := charmpack(t, append([]string{"pack", "-o", root + "/out", root + "/charm"}, test.flags...)...)
			assert.NotZero(t, status)
			assert.Contains(t, out, test.says)

			left, err := fs.Glob(os.DirFS(root+"/out"), "*")
			require.NoError(t, err)
			assert.Equal(t, []string{earlier}, left)
			assert.Equal(t, "earlier", readFile(t, os.DirFS(root+"/out"), earlier))
		})
	}
}

func TestCommandLine(t *testing.T) {
	t.Parallel()
	root := shop(t)
	writeFiles(t, root, map[string]string{"typo/metadata.yaml": "name: a\nsummary: s\ndescription: d\npeer: {}\n"})
	for _, test := range []struct {
		args   []string
		status int
		says   string
	}{
		{nil, 2, "charmpack init NAME"},
		{[]string{"pack", "--help"}, 0, "--arch list"},
		{[]string{"build"}, 2, `unknown command "build"`},
		{[]string{"pack", "--fast"}, 2, "see charmpack pack --help"},
		{[]string{"pack", "a", "b"}, 2, `unexpected argument "b"`},
		{[]string{"init"}, 2, "name the charm"},
		{[]string{"init", "My_Charm"}, 2, "cannot name a charm"},
		{[]string{"check", root + "/charm"}, 0, "charm: ok"},
		{[]string{"check", root + "/typo"}, 0, "typo/metadata.yaml:4: warning: peer is ignored"},
		{[]string{"check", root, root + "/charm"}, 1, "metadata.yaml: is missing"},
		{[]string{"check", root + "/go.mod"}, 1, "give a directory or a .charm archive"},
		{[]string{"check", root + "/absent"}, 1, "no such file"},
	} {
		status, out := charmpack(t, test.args...)
		assert.Equal(t, test.status, status, "%v", test.args)
		assert.Contains(t, out, test.says)
	}
}
