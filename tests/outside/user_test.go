package outside

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/tests/jujucli"
	"github.com/gateway-tls/gateway-tls/tests/rig"
)

const module = "github.com/gateway-tls/gateway-tls"

// user is someone who has a git URL and has installed the two commands from it.
type user struct {
	home string
	env  []string
}

// outsider is the user of every test.
var outsider user

func TestMain(m *testing.M) {
	scratch, err := rig.NewScratch("outside")
	if err != nil {
		log.Fatal(err)
	}
	if outsider, err = newUser(scratch.Dir); err != nil {
		log.Fatal(err)
	}
	defer scratch.Remove()
	m.Run()
}

func newUser(home string) (user, error) {
	root, err := rig.Root()
	if err != nil {
		return user{}, err
	}
	proxy, err := moduleProxy(root)
	if err != nil {
		return user{}, err
	}
	u := user{home: home, env: append(os.Environ(),
		"PATH="+home+"/bin"+string(os.PathListSeparator)+os.Getenv("PATH"),
		"GIT_CONFIG_GLOBAL="+home+"/gitconfig", "GIT_ALLOW_PROTOCOL=file", "KUBECONFIG=", "JUJU_MODEL=",
		// With fixed dates an unchanged tree keeps its version, and is not compiled again.
		"GIT_AUTHOR_DATE=2025-01-01T00:00:00Z", "GIT_COMMITTER_DATE=2025-01-01T00:00:00Z",
		"GOPRIVATE="+module, "GONOPROXY=", "GOBIN="+home+"/bin", "GOWORK=off",
		// The module cache is a new one, so this snapshot stays out of the real one.
		// With -trimpath the build cache serves both.
		"GOMODCACHE="+home+"/modules", "GOPROXY="+proxy, "GOSUMDB=off", "GOFLAGS=-trimpath -modcacherw", "CGO_ENABLED=0",
	)}
	// The repository gets the working tree as it is now, committed or not.
	git := []string{"git", "--git-dir", u.repository(), "--work-tree", root, "-c", "user.name=test", "-c", "user.email=test@example.com"}
	for _, command := range [][]string{
		{"git", "init", "--quiet", "--bare", u.repository()},
		slices.Concat(git, []string{"add", "--all"}),
		slices.Concat(git, []string{"commit", "--quiet", "--message", "Snapshot"}),
		{"git", "config", "--global", "url.file://" + u.repository() + ".insteadOf", "https://" + module},
		{"go", "install", module + "/cmd/charmpack@latest", module + "/cmd/minijuju@latest"},
		{"git", "clone", "--quiet", "https://" + module, "clone"},
		{"charmpack", "pack", "--main", "clone/hooks/gateway-tls", "clone"},
		{"charmpack", "pack", "--main", "clone/hooks/tls-issuer", "clone/charm/issuer"},
		{"charmpack", "pack", "clone/examples/hello"},
		{"rm", "-rf", "clone"},
	} {
		if _, err := rig.Output(u.command(context.Background(), home, command...)); err != nil {
			return user{}, err
		}
	}
	return u, nil
}

// moduleProxy returns a GOPROXY that serves dependencies from the real module
// cache, and asks the usual proxies for the few that it lacks.
func moduleProxy(root string) (string, error) {
	out, err := rig.Output(exec.Command("go", "-C", root, "env", "GOMODCACHE", "GOPROXY"))
	if err != nil {
		return "", err
	}
	cache, usual, _ := strings.Cut(strings.TrimSpace(out), "\n")
	return fmt.Sprintf("file://%s/cache/download,%s", cache, usual), nil
}

func (u user) repository() string { return filepath.Join(u.home, "gateway-tls.git") }

// command finds the user's own two programs before any on this process's PATH.
func (u user) command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	program := args[0]
	if program == "charmpack" || program == "minijuju" {
		program = filepath.Join(u.home, "bin", program)
	}
	cmd := exec.CommandContext(ctx, program, args[1:]...)
	cmd.Dir, cmd.Env = dir, u.env
	return cmd
}

// shell is one test's terminal: a folder and a minijuju controller of its own.
// Its methods fail the test on any error.
type shell struct {
	user
	t   *testing.T
	dir string
}

func newShell(t *testing.T, env ...string) *shell {
	dir, err := os.MkdirTemp(outsider.home, "")
	require.NoError(t, err)
	s := &shell{user: outsider, t: t, dir: dir}
	s.env = slices.Concat(s.env, env, []string{"MINIJUJU_HOME=" + dir + ".juju"})
	t.Cleanup(func() {
		if t.Failed() {
			out, _ := s.command(context.Background(), dir, "minijuju", "debug-log", "--replay", "--no-tail").CombinedOutput()
			t.Logf("%s", out)
		}
		require.NoError(t, s.command(context.Background(), dir, "minijuju", "sim", "stop").Run())
	})
	return s
}

func (s *shell) cd(name string) { s.dir = filepath.Join(s.dir, name) }

func (s *shell) run(args ...string) string {
	s.t.Helper()
	out, err := rig.Output(s.command(s.t.Context(), s.dir, args...))
	require.NoError(s.t, err, out)
	return strings.TrimSpace(out)
}

// juju runs a command and waits for the hooks that it sets off.
func (s *shell) juju(args ...string) {
	s.t.Helper()
	s.run(append([]string{"minijuju"}, args...)...)
	s.run("minijuju", "sim", "settle", "--timeout", rig.Patience.String())
}

// status returns the workload status of an application's first unit.
func (s *shell) status(app string) string {
	s.t.Helper()
	var status jujucli.Status
	require.NoError(s.t, json.Unmarshal([]byte(s.run("minijuju", "status", "--format=json")), &status))
	return status.Applications[app].Units[app+"/0"].Workload.String()
}

// action runs an action on an application's first unit and returns one result.
func (s *shell) action(app, name, result string) []byte {
	s.t.Helper()
	var units map[string]struct{ Results map[string]json.RawMessage }
	require.NoError(s.t, json.Unmarshal([]byte(s.run("minijuju", "run", app+"/0", name, "--format=json", "--wait", rig.Patience.String())), &units))
	var value string
	require.NoError(s.t, json.Unmarshal(units[app+"/0"].Results[result], &value), "result %q of %s", result, name)
	return []byte(value)
}
