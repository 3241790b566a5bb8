package main_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// patience bounds every wait. It is long because a test only waits that long to fail.
const patience = 2 * time.Minute

// program is the built command.
var program string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "minijuju-test")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	program = filepath.Join(dir, "minijuju")
	if out, err := exec.Command("go", "build", "-o", program, ".").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("cannot build minijuju: %v\n%s", err, out))
	}
	m.Run()
}

// shell runs minijuju in testdata, against a controller of its own.
type shell struct {
	t       *testing.T
	program string
	home    string
	env     []string
	stdin   string
}

// newShell makes the test parallel. Its home is too long a path for a socket.
func newShell(t *testing.T) shell {
	t.Helper()
	t.Parallel()
	home := filepath.Join(t.TempDir(), strings.Repeat("long path ", 12)+"home")
	sh := shell{t: t, program: program, home: home, env: []string{"MINIJUJU_HOME=" + home, "PATH=" + os.Getenv("PATH")}}
	t.Cleanup(func() { sh.ok("sim", "stop") })
	return sh
}

// withProbe returns a shell whose model has the probe charm, settled.
func withProbe(t *testing.T, deployOptions ...string) shell {
	t.Helper()
	sh := newShell(t)
	sh.ok("add-model", "dev", "--config", "automatically-retry-hooks=false", "--config", "update-status-hook-interval=60m")
	sh.ok(append([]string{"deploy", "./probe"}, deployOptions...)...)
	sh.ok("sim", "settle")
	return sh
}

func (sh shell) with(env ...string) shell {
	sh.env = append(sh.env[:len(sh.env):len(sh.env)], env...)
	return sh
}

func (sh shell) typing(text string) shell {
	sh.stdin = text
	return sh
}

type result struct {
	stdout, stderr string
	status         int
}

func (sh shell) command(args ...string) *exec.Cmd {
	cmd := exec.Command(sh.program, args...)
	cmd.Dir, cmd.Env, cmd.Stdin = "testdata", sh.env, strings.NewReader(sh.stdin)
	return cmd
}

func (sh shell) run(args ...string) result {
	sh.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := sh.command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	require.NotNil(sh.t, cmd.ProcessState, "%v", err)
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// ok returns the trimmed output of a command that must succeed.
func (sh shell) ok(args ...string) string {
	sh.t.Helper()
	r := sh.run(args...)
	require.Zero(sh.t, r.status, "minijuju %q: %s", args, r.stderr)
	return strings.TrimSpace(r.stdout)
}

// fails returns the message of a command that must fail.
func (sh shell) fails(args ...string) string {
	sh.t.Helper()
	r := sh.run(args...)
	require.NotZero(sh.t, r.status, "minijuju %q succeeded: %s", args, r.stdout)
	return r.stderr
}

// field returns one value, as JSON, from the JSON output of a command.
func (sh shell) field(command string, path ...string) string {
	sh.t.Helper()
	value := json.RawMessage(sh.ok(append(strings.Fields(command), "--format=json")...))
	for _, key := range path {
		var object map[string]json.RawMessage
		require.NoError(sh.t, json.Unmarshal(value, &object), "before %q", key)
		value = object[key]
	}
	return string(value)
}

func (sh shell) exec(unit, script string) string {
	sh.t.Helper()
	return sh.ok("exec", "--unit", unit, "--", script)
}

// hooks names the hooks that a unit or an application has run.
func (sh shell) hooks(name string) []string {
	sh.t.Helper()
	var records []struct{ Hook string }
	require.NoError(sh.t, json.Unmarshal([]byte(sh.ok("sim", "hooks", name)), &records))
	var names []string
	for _, record := range records {
		names = append(names, record.Hook)
	}
	return names
}

// hooksAfter returns the hooks that one command causes on a unit.
func (sh shell) hooksAfter(unit string, args ...string) []string {
	sh.t.Helper()
	before := len(sh.hooks(unit))
	sh.ok(args...)
	sh.ok("sim", "settle")
	return sh.hooks(unit)[before:]
}

func (sh shell) write(content string) string {
	sh.t.Helper()
	path := filepath.Join(sh.t.TempDir(), "file.yaml")
	require.NoError(sh.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "timed out waiting until %s", what)
	}
}
