package main

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/tests/playground/stage/stagetest"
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
	demo := stagetest.Self(t, "demo")
	out, err := demo.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Regexp(t, `(?s)GET http://\S+ → 200 .*GET https://\S+ → 200 .*GET http://\S+ → 302 https:.*`+
		`\$ juju remove-relation.*GET http://\S+ → 200 .*The Secret is gone.*GET https://\S+ → 200 .*The key is new`, string(out))
	assert.Regexp(t, readmeExcerpt(t), string(out))
	demo.AwaitNothingLeft(t)
}

// readmeExcerpt matches output that has the lines which the README quotes, in order.
func readmeExcerpt(t *testing.T) string {
	readme, err := os.ReadFile("../../README.md")
	require.NoError(t, err)
	_, rest, found := strings.Cut(string(readme), "```text\n")
	require.True(t, found, "the README quotes no output")
	excerpt, _, _ := strings.Cut(rest, "```")
	return "(?s)" + strings.ReplaceAll(regexp.QuoteMeta(excerpt), "\n", "\n.*")
}

func TestWithoutTraefikTheDemoSaysSoAndChecksTheSecret(t *testing.T) {
	t.Parallel()
	demo := stagetest.Self(t, "demo")
	hideTraefik(t, demo)
	out, err := demo.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Regexp(t, `(?s)Traefik is not on this machine.*Verified against that CA.*The key is new`, string(out))
	assert.NotContains(t, string(out), "GET ")
}

func TestTheDemoLeavesNothingBehindWhenItIsStopped(t *testing.T) {
	t.Parallel()
	for signal, ending := range map[syscall.Signal]string{syscall.SIGINT: "exit status 130", syscall.SIGKILL: "signal: killed"} {
		t.Run(signal.String(), func(t *testing.T) {
			demo := stagetest.Self(t, "demo")
			stdout, err := demo.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, demo.Start())
			for lines := bufio.NewScanner(stdout); !strings.Contains(lines.Text(), "juju integrate"); {
				require.True(t, lines.Scan(), "the demo ended early")
			}
			require.Subset(t, demo.Processes(), []string{"etcd", "kube-apiserver", "minijuju"})

			// To the whole group, as a terminal sends it.
			require.NoError(t, syscall.Kill(-demo.Process.Pid, signal))
			_, _ = io.Copy(io.Discard, stdout)
			require.EqualError(t, demo.Wait(), ending)
			demo.AwaitNothingLeft(t)
		})
	}
}

// hideTraefik moves the demo to a checkout and a PATH that have all but Traefik.
func hideTraefik(t *testing.T, d stagetest.Program) {
	root, err := rig.Root()
	require.NoError(t, err)
	d.Dir = t.TempDir()
	bin := filepath.Join(d.Dir, ".build", "bin")
	require.NoError(t, os.MkdirAll(bin, 0o700))
	for _, name := range []string{"tests", ".build/charms"} {
		require.NoError(t, os.Symlink(filepath.Join(root, name), filepath.Join(d.Dir, name)))
	}
	for _, name := range []string{"etcd", "kube-apiserver", "kubectl", "minijuju", "go", "sh", "rm", "sleep"} {
		require.NoError(t, os.Symlink(need.Program(t, name), filepath.Join(bin, name)))
	}
	d.Env = append(d.Env, "PATH="+bin)
}
