package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/tests/rig"
	"github.com/gateway-tls/gateway-tls/tests/rig/need"
)

// TestMain lets the tests run this binary as the demo, under that name.
func TestMain(m *testing.M) {
	if os.Args[0] == "demo" {
		main()
		return
	}
	m.Run()
}

func TestTheDemoTellsItsStoryThroughTraefik(t *testing.T) {
	t.Parallel()
	need.Program(t, "traefik")
	demo := newDemo(t)
	out, err := demo.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Regexp(t, `(?s)GET http://\S+ → 200 .*GET https://\S+ → 200 .*GET http://\S+ → 302 https:.*`+
		`\$ juju remove-relation.*GET http://\S+ → 200 .*The Secret is gone.*GET https://\S+ → 200 .*The key is new`, string(out))
	demo.awaitNothingLeft(t)
}

func TestWithoutTraefikTheDemoSaysSoAndChecksTheSecret(t *testing.T) {
	t.Parallel()
	demo := newDemo(t)
	demo.hideTraefik(t)
	out, err := demo.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Regexp(t, `(?s)Traefik is not on this machine.*Verified against that CA.*The key is new`, string(out))
	assert.NotContains(t, string(out), "GET ")
}

func TestTheDemoLeavesNothingBehindWhenItIsStopped(t *testing.T) {
	t.Parallel()
	for signal, ending := range map[syscall.Signal]string{syscall.SIGINT: "exit status 130", syscall.SIGKILL: "signal: killed"} {
		t.Run(signal.String(), func(t *testing.T) {
			demo := newDemo(t)
			stdout, err := demo.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, demo.Start())
			for lines := bufio.NewScanner(stdout); !strings.Contains(lines.Text(), "juju integrate"); {
				require.True(t, lines.Scan(), "the demo ended early")
			}
			require.Subset(t, demo.processes(), []string{"etcd", "kube-apiserver", "minijuju"})

			// To the whole group, as a terminal sends it.
			require.NoError(t, syscall.Kill(-demo.Process.Pid, signal))
			_, _ = io.Copy(io.Discard, stdout)
			require.EqualError(t, demo.Wait(), ending)
			demo.awaitNothingLeft(t)
		})
	}
}

// demo is the demo with a temporary directory of its own, by which its
// processes can be told from all others.
type demo struct {
	*exec.Cmd
	tmp string
}

func newDemo(t *testing.T) demo {
	self, err := os.Executable()
	require.NoError(t, err)
	d := demo{Cmd: exec.CommandContext(t.Context(), self), tmp: t.TempDir()}
	d.Args[0] = "demo"
	d.Env = append(os.Environ(), "TMPDIR="+d.tmp)
	d.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return d
}

// hideTraefik moves the demo to a checkout and a PATH that have all but Traefik.
func (d demo) hideTraefik(t *testing.T) {
	root, err := rig.Root()
	require.NoError(t, err)
	d.Dir = t.TempDir()
	bin := filepath.Join(d.Dir, ".build", "bin")
	require.NoError(t, os.MkdirAll(bin, 0o700))
	for _, name := range []string{"tests", ".build/charms"} {
		require.NoError(t, os.Symlink(filepath.Join(root, name), filepath.Join(d.Dir, name)))
	}
	for _, name := range []string{"etcd", "kube-apiserver", "kubectl", "minijuju", "go", "sh", "rm"} {
		require.NoError(t, os.Symlink(need.Program(t, name), filepath.Join(bin, name)))
	}
	d.Env = append(d.Env, "PATH="+bin)
}

// processes returns the names of the live processes that know the demo's
// temporary directory.
func (d demo) processes() []string {
	var names []string
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		cwd, _ := os.Readlink(dir + "/cwd")
		args, _ := os.ReadFile(dir + "/cmdline")
		if strings.HasPrefix(cwd, d.tmp) || bytes.Contains(args, []byte(d.tmp)) {
			name, _ := os.ReadFile(dir + "/comm")
			names = append(names, strings.TrimSpace(string(name)))
		}
	}
	return names
}

func (d demo) awaitNothingLeft(t *testing.T) {
	assert.NoError(t, rig.Eventually(t.Context(), func(context.Context) error {
		files, err := os.ReadDir(d.tmp)
		if running := d.processes(); len(running)+len(files) > 0 {
			return fmt.Errorf("left behind: processes %v, files %v", running, files)
		}
		return err
	}))
}
