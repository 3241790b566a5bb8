package scripts

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// standIn answers as charmcraft 4.4's source does, and lists its calls.
const standIn = `#!/bin/sh
echo "$(basename "$PWD"): $*" | sed "s|$ROOT/||" >>"$ROOT/../calls"
case $1:$STORE in
whoami:logged-out) printf '{\n    "logged": false\n}\n' ;;
whoami:expired) echo 'Existing credentials are no longer valid for Charmhub.' >&2; exit 1 ;;
whoami:*) printf '{\n    "logged": true,\n    "username": "someone"\n}\n' ;;
upload:*)
	test -f "$4" || exit 64
	count=$(grep -c ': upload' "$ROOT/../calls")
	case $STORE:$count in
	refusing:3) echo '{"errors": [{"code": "review-error", "message": "too large"}]}'; exit 1 ;;
	repeated:1) echo '{"errors": [{"code": "review-error", "message": "Revision of the existing package is: 41"}]}'; exit 1 ;;
	esac
	printf '{\n    "revision": %s\n}\n' "$count" ;;
release:no-track) echo 'no such track' >&2; exit 1 ;;
esac
`

const makefile = `pack:
	mkdir -p dist && cd dist && for name in gateway-tls tls-issuer istio-ca; do touch $${name}_amd64.charm $${name}_arm64.charm; done
`

// sandbox is a committed checkout that holds the script, and a PATH on which
// the only charmcraft is the stand-in.
type sandbox struct{ root, bin string }

func newSandbox(t *testing.T) sandbox {
	dir := t.TempDir()
	s := sandbox{root: filepath.Join(dir, "my checkout"), bin: filepath.Join(dir, "bin")}
	script, err := os.ReadFile("../../scripts/publish")
	require.NoError(t, err)
	for path, text := range map[string]string{
		s.root + "/scripts/publish":               string(script),
		s.root + "/Makefile":                      makefile,
		s.root + "/.gitignore":                    "dist/\n",
		s.root + "/charm/issuer/charmcraft.yaml":  "type: charm\n",
		s.root + "/charm/istioca/charmcraft.yaml": "type: charm\n",
		s.bin + "/charmcraft":                     standIn,
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o755))
	}
	for _, tool := range strings.Fields("basename dirname git grep head make mkdir sed touch tr") {
		path, err := exec.LookPath(tool)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(s.bin, tool)))
	}
	out, err := s.sh("", "-c", "git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm start")
	require.NoError(t, err, out)
	return s
}

func (s sandbox) sh(store string, args ...string) (string, error) {
	cmd := exec.Command("sh", args...)
	cmd.Dir, cmd.Env = s.root, []string{"PATH=" + s.bin, "ROOT=" + s.root, "STORE=" + store}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (s sandbox) calls(t *testing.T) string {
	calls, err := os.ReadFile(filepath.Join(s.root, "..", "calls"))
	if !os.IsNotExist(err) {
		require.NoError(t, err)
	}
	return string(calls)
}

func TestPublishUploadsEverythingBeforeReleasing(t *testing.T) {
	for _, channel := range []string{"latest/edge", " Latest/EDGE\r\n", `"latest/edge"`} {
		s := newSandbox(t)
		out, err := s.sh("", "scripts/publish", channel)
		require.NoError(t, err, out)
		assert.Equal(t, `my checkout: whoami --format json
my checkout: upload --format json dist/gateway-tls_amd64.charm
issuer: upload --format json dist/tls-issuer_amd64.charm
istioca: upload --format json dist/istio-ca_amd64.charm
my checkout: upload --format json dist/gateway-tls_arm64.charm
issuer: upload --format json dist/tls-issuer_arm64.charm
istioca: upload --format json dist/istio-ca_arm64.charm
my checkout: release gateway-tls --revision=1 --channel=latest/edge
my checkout: release tls-issuer --revision=2 --channel=latest/edge
my checkout: release istio-ca --revision=3 --channel=latest/edge
my checkout: release gateway-tls --revision=4 --channel=latest/edge
my checkout: release tls-issuer --revision=5 --channel=latest/edge
my checkout: release istio-ca --revision=6 --channel=latest/edge
`, s.calls(t), "channel %q", channel)
	}
}

func TestPublishReleasesAnArchiveUploadedEarlier(t *testing.T) {
	s := newSandbox(t)
	out, err := s.sh("repeated", "scripts/publish", "stable")
	require.NoError(t, err, out)
	assert.Contains(t, s.calls(t), "release gateway-tls --revision=41 --channel=stable")
}

func TestPublishStops(t *testing.T) {
	for _, test := range []struct {
		name, channel, store, remove string
		says, neverCalls             string
	}{
		{name: "without a channel", says: "make publish CHANNEL=latest/edge", neverCalls: "whoami"},
		{name: "on a channel without a risk", channel: "latest", says: `"latest" is not a channel`, neverCalls: "whoami"},
		{name: "on a channel of two lines", channel: "edge\nstable", says: "is not a channel", neverCalls: "whoami"},
		{name: "without charmcraft", channel: "edge", remove: "../bin/charmcraft", says: "snap install charmcraft", neverCalls: "whoami"},
		{name: "when logged out", channel: "edge", store: "logged-out", says: `logged out: run "charmcraft login"`, neverCalls: "upload"},
		{name: "when the login has expired", channel: "edge", store: "expired", says: "login has expired", neverCalls: "upload"},
		{name: "on uncommitted changes", channel: "edge", remove: ".gitignore", says: "uncommitted changes", neverCalls: "upload"},
		{name: "before any release when one upload is refused", channel: "edge", store: "refusing", says: "too large", neverCalls: "release"},
		{name: "at the first refused release", channel: "9/edge", store: "no-track", says: "uploaded but not released", neverCalls: "--revision=2"},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newSandbox(t)
			if test.remove != "" {
				require.NoError(t, os.Remove(filepath.Join(s.root, test.remove)))
			}
			out, err := s.sh(test.store, "scripts/publish", test.channel)
			require.Error(t, err, out)
			assert.Contains(t, out, test.says)
			assert.NotContains(t, s.calls(t), test.neverCalls)
		})
	}
}
