package main_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

// savedForms returns text as editors save it.
func savedForms(t *testing.T, text string) map[string]string {
	t.Helper()
	utf16 := func(order unicode.Endianness) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		return encoded
	}
	return map[string]string{
		"plain":             text,
		"CRLF":              strings.ReplaceAll(text, "\n", "\r\n"),
		"byte-order mark":   "\ufeff" + text,
		"UTF-16 LE":         utf16(unicode.LittleEndian),
		"UTF-16 BE":         utf16(unicode.BigEndian),
		"document markers":  "# mine\n---\n" + text + "---\n",
		"no final new line": strings.TrimSpace(text),
	}
}

func TestAConfigFileMeansTheSameHoweverItIsSaved(t *testing.T) {
	sh := withProbe(t)
	const want = `{"debug": true, "message": "grüß dich", "port": 8080, "ratio": 0.25}`
	for name, content := range savedForms(t, "probe:\n  message: grüß dich\n  port: '8080'\n  ratio: 0.25\n  debug: yes\n") {
		sh.ok("config", "probe", "--reset", "message,port,ratio,debug,")
		sh.ok("config", "probe", "--file", sh.write(content))
		assert.JSONEq(t, want, sh.exec("probe/0", "config-get --format=json"), name)
	}
}

func TestASecretFileMeansTheSameHoweverItIsSaved(t *testing.T) {
	sh := withProbe(t)
	id := strings.TrimPrefix(sh.ok("add-secret", "mine", "old=value"), "secret:")
	forms := savedForms(t, "user: jörg/1\npin: 0123\n")
	forms["JSON with its own escapes"] = "{\n\t\"user\": \"j\\u00f6rg\\/1\",\n\t\"pin\": \"0123\"\n}"
	for name, content := range forms {
		sh.ok("update-secret", "mine", "old=value")
		sh.ok("update-secret", "mine", "--file", sh.write(content))
		assert.JSONEq(t, `{"user": "jörg/1", "pin": "0123"}`, sh.field("show-secret mine --reveal", id, "content", "Data"), name)
	}
	assert.Contains(t, sh.fails("update-secret", "mine", "--file", sh.write(""), "--info", "new"), "is empty")
}

func TestConfigComesFromArgumentsFilesAndItsOwnOutput(t *testing.T) {
	sh := withProbe(t)
	sh.ok("deploy", "./probe", "web", "--config", sh.write("other: {port: 1}\nweb: {port: 2, message: file, trust: true}\n"), "--config", "port=3")
	assert.Equal(t, []string{"3", "file", "true"}, []string{sh.ok("config", "web", "port"), sh.ok("config", "web", "message"), sh.ok("config", "web", "trust")})

	sh.typing(sh.ok("config", "web")).ok("config", "probe", "--file", "-")
	assert.Equal(t, `"user"`, sh.field("config probe", "settings", "port", "source"))
	sh.ok("config", "probe", "message=@"+sh.write("a\nb"), "--reset", "port")
	assert.Equal(t, `"a\nb"`, sh.field("config probe", "settings", "message", "value"))
	assert.Equal(t, "80", sh.ok("config", "probe", "port"))
	assert.Empty(t, sh.ok("config", "probe", "fail-in"))

	sh.ok("sim", "settle")
	assert.Equal(t, []string{"config-changed"}, sh.hooksAfter("probe/0", "trust", "probe", "--scope=cluster"))
	sh.ok("trust", "probe", "--remove")
	assert.Equal(t, "false", sh.ok("config", "probe", "trust"))
}

func TestABadConfigFileNamesItsFaultAndChangesNothing(t *testing.T) {
	sh := withProbe(t)
	before := sh.ok("config", "probe")
	for content, want := range map[string]string{
		"port: 1\n":                                 `indent the options below a line "probe:"`,
		"probe:\nport: 1\n":                         "indent its options further",
		"probe:\n\tport: 1\n":                       "line 2 is indented with a tab",
		"probe:\n  port: 1\n  message: gr\xfc\n":    "line 3 is not UTF-8",
		"probe:\n  port: 1\n  port: 2\n":            `"port" already defined`,
		"probe: {port: 1}\n---\nprobe: {port: 2}\n": "more than one YAML document",
		"probe: {port: 1, colour: red}\n":           `unknown option "colour"`,
		"probe: {port: 1, message: no}\n":           `option "message" expected string`,
		"probe: {port: 1, trust: perhaps}\n":        `"trust" expected true or false`,
		"```yaml\nprobe: {port: 1}\n```\n":          "line 1 is a Markdown code fence",
		"probe:\n  message:\u00a0hi\n  port: 1\n":   "line 2 has a no-break space",
		"// mine\n{\"probe\": {\"port\": 1}}\n":     "line 1 is a // comment",
		"# nothing yet\n":                           "the file is empty",
		"probe: [port]\n":                           `expected lines of "option: value"`,
	} {
		assert.Contains(t, sh.fails("config", "probe", "--file", sh.write(content)), want, content)
	}
	assert.Equal(t, before, sh.ok("config", "probe"))
}

func TestWhatJujuRefusesIsRefused(t *testing.T) {
	sh := withProbe(t)
	foreign := filepath.Join(t.TempDir(), "foreign")
	require.NoError(t, os.CopyFS(foreign, os.DirFS("testdata/partner")))
	manifest := `bases: [{name: ubuntu, channel: "22.04", architectures: [s390x]}]`
	require.NoError(t, os.WriteFile(filepath.Join(foreign, "manifest.yaml"), []byte(manifest), 0o600))
	before := sh.field("status", "applications")
	for _, c := range []struct {
		line   string
		status int
		want   string
	}{
		{"bootstrap microk8s", 2, `"bootstrap" is not a minijuju command`},
		{"add-relation a b", 2, "not a minijuju command"},
		{"-m dev status", 2, "options go after the command"},
		{"wait-for model dev", 2, "one of: application, unit"},
		{"add-model Dev", 1, "lowercase letters"},
		{"add-model dev", 1, "already exists"},
		{"add-model new --config no-such-key=1", 1, `no model configuration "no-such-key"`},
		{"model-config update-status-hook-interval=5", 1, "expected a duration"},
		{"destroy-model dev -y", 2, "option provided but not defined"},
		{"destroy-model dev --no-prompt --timeout 1s", 2, "only be used with --force"},
		{"deploy probe", 1, "is ambiguous"},
		{"deploy postgresql-k8s", 1, "cannot fetch"},
		{"deploy ./absent.charm", 1, "no charm was found"},
		{"deploy ./probe", 1, "already exists"},
		{"deploy ./probe web-2", 2, "invalid application name"},
		{"deploy ./probe web -n 0", 2, "positive integer"},
		{"deploy ./probe web --to 0", 2, "option provided but not defined: --to"},
		{"deploy ./probe web --revision 3", 2, "a local charm has its own"},
		{"deploy ./probe web --base jammy", 2, "write it as in ubuntu@24.04"},
		{"deploy ./sidecar --base ubuntu@20.04", 1, "which has ubuntu@22.04"},
		{"deploy ./probe web --constraints mem=lots", 2, `bad "mem" constraint`},
		{"deploy ./probe web --constraints arch=vax", 2, "this machine is"},
		{"deploy ./probe web --storage data=1G", 1, `no store called "data"`},
		{"deploy ./probe web --bind greeting=dmz", 1, `space "dmz" not found`},
		{"deploy ./probe web --bind absent=alpha", 1, `endpoint "absent" not found`},
		{"refresh probe", 1, "requires --path"},
		{"refresh probe --path ./probe --switch ./probe", 2, "mutually exclusive"},
		{"add-unit probe -n 0", 2, "positive integer"},
		{"add-unit probe -n 1000", 1, "at most 1000 units"},
		{"remove-unit probe/0", 2, "do not support removing named units"},
		{"remove-unit probe", 2, "using --num-units"},
		{"remove-unit probe --num-units 2", 1, "probe has 1"},
		{"show-model absent", 1, "not found"},
		{"show-status-log probe", 2, "write it as APP/NUMBER"},
		{"set-model-constraints ram=1G", 2, `no constraint "ram"`},
		{"ssh 0 true", 2, "invalid target"},
		{"ssh --container web probe/0 true", 1, "must be one of charm"},
		{"remove-offer absent", 1, `offer "absent" not found`},
		{"remove-saas probe", 1, `SAAS application "probe" not found`},
		{"deploy ./probe web --config port=eighty", 1, `option "port" expected int`},
		{"deploy ./probe web --config a.yaml --config b.yaml", 1, "only a single config YAML file"},
		{"deploy ./probe web --resource image=x", 1, "unrecognized resource"},
		{"deploy ./sidecar", 1, "missing OCI images for: image"},
		{"deploy " + foreign, 1, "built for s390x"},
		{"refresh probe --path ./partner", 1, `cannot refresh "probe" to "partner"`},
		{"config probe port ratio", 2, "multiple keys"},
		{"config probe message=two words", 2, "put quotes around"},
		{"config probe port=1 port=2", 2, "more than once"},
		{"config probe port=1 --reset port", 2, "cannot set and reset"},
		{"config probe absent", 1, `key "absent" not found`},
		{"trust probe", 1, "--scope=cluster"},
		{"scale-application probe many", 2, "invalid scale"},
		{"remove-application probe", 1, "aborted"},
		{"remove-application probe absent --no-prompt", 1, `"absent" not found`},
		{"remove-application probe --no-prompt --no-wait", 2, "without --force"},
		{"integrate probe", 2, "two applications"},
		{"remove-relation 9", 1, "relation 9 not found"},
		{"run probe echo", 2, "no unit specified"},
		{"run probe/0 echo Count=1", 2, "lowercase"},
		{"exec -- true", 2, "must specify a target"},
		{"resolved probe/0", 1, "error state"},
		{"show-unit probe/leader", 2, "not valid"},
		{"add-secret key=value", 2, "secret name"},
		{"add-secret mine tls.key=value", 1, `key "tls.key" not valid`},
		{"add-secret mine key=", 2, "not valid"},
		{"status --format=xml", 2, "not one of tabular, json, yaml"},
		{"debug-log --no-tail -n 5", 2, "setting --no-tail and --lines not valid"},
		{"debug-log --replay -n 5", 2, "setting --replay and --lines not valid"},
		{"wait-for unit probe/0 --query status==1", 1, "status is not one of"},
	} {
		r := sh.run(strings.Fields(c.line)...)
		assert.Equal(t, c.status, r.status, c.line)
		assert.Contains(t, r.stderr, c.want, c.line)
	}
	assert.Equal(t, before, sh.field("status", "applications"))
	assert.NotContains(t, sh.ok("models"), "new")
}

func TestTheManualListsEveryCommand(t *testing.T) {
	sh := newShell(t)
	manual, err := os.ReadFile("../../docs/authors/minijuju.md")
	require.NoError(t, err)
	var names []string
	for line := range strings.Lines(sh.ok("help")) {
		if line, ok := strings.CutPrefix(line, "  "); ok {
			name, _, _ := strings.Cut(line, "  ")
			names = append(names, name)
			assert.Regexp(t, "(?m)^\\|.*`"+name+"[` ]", string(manual))
		}
	}
	assert.Contains(t, names, "deploy")
}
