package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gateway-tls/gateway-tls/tests/playground/stage"
	"github.com/gateway-tls/gateway-tls/tests/playground/stage/stagetest"
	"github.com/gateway-tls/gateway-tls/tests/rig/need"
)

// TestMain lets the tests run this binary as the playground, under that name.
func TestMain(m *testing.M) {
	if os.Args[0] == "playground" {
		main()
		return
	}
	m.Run()
}

func TestPipedCommandsRunAndGiveTheExitStatus(t *testing.T) {
	t.Parallel()
	need.Program(t, "traefik")
	need.Program(t, "curl")
	playground := stagetest.Self(t, "playground")
	playground.Env = append(playground.Env, "JUJU_MODEL=users-own", "KUBECONFIG=/users/own")
	playground.Stdin = strings.NewReader("sleep 600 &\n" + suggestions + "\nexit 3\n")
	var stdout, stderr bytes.Buffer
	playground.Stdout, playground.Stderr = &stdout, &stderr

	require.EqualError(t, playground.Run(), "exit status 3", "%s", &stderr)

	assert.Regexp(t, `(?s)hello got /playground-hello/\n.*hello/0\*.*httproute\.gateway\.networking\.k8s\.io/`, stdout.String())
	assert.NotContains(t, stdout.String(), "Starting the servers")
	playground.AwaitNothingLeft(t)
}

func TestAShellOpensOnAMachineWithoutTraefik(t *testing.T) {
	t.Parallel()
	need.Program(t, "curl")
	sh, err := newShell(&stage.Stage{Juju: need.Minijuju(t, "")})
	require.NoError(t, err)
	defer sh.close()
	var out bytes.Buffer
	require.NoError(t, sh.run(t.Context(), strings.NewReader("juju add-model bare && juju models"), &out, io.Discard))
	assert.Contains(t, out.String(), "bare*")
}

func TestOnATerminalCtrlCEndsOneCommandAndExitEndsEverything(t *testing.T) {
	t.Parallel()
	need.Program(t, "curl")
	keyboard, terminal := openTerminal(t)
	playground := stagetest.Self(t, "playground")
	playground.Stdin, playground.Stdout, playground.Stderr = terminal, terminal, terminal
	playground.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Pdeathsig: syscall.SIGKILL}
	require.NoError(t, playground.Start())
	require.NoError(t, terminal.Close())
	screen := bufio.NewReader(keyboard)
	typeAndAwait := func(keys, want string) {
		t.Helper()
		_, err := io.WriteString(keyboard, keys)
		require.NoError(t, err)
		for shown := ""; !strings.HasSuffix(shown, want); {
			next, _, err := screen.ReadRune()
			require.NoError(t, err, "waiting for %q after:\n%s", want, shown)
			shown += string(next)
		}
	}

	const prompt = "playground$ "
	typeAndAwait("", "first-site.md")
	typeAndAwait("", prompt)
	// The program that prints is the one that Ctrl-C ends, so it cannot come too early.
	typeAndAwait("sleep 600 & echo $((6*7))-th > note; tail -f note\n", "42-th")
	typeAndAwait("\x03", prompt)
	typeAndAwait("juju switch\n", "minijuju:admin/playground")
	require.Subset(t, playground.Processes(), []string{"etcd", "kube-apiserver", "minijuju", "bash"})
	typeAndAwait("false; exit\n", "Every server is stopped")
	require.NoError(t, playground.Wait())
	playground.AwaitNothingLeft(t)
}

// openTerminal returns the two ends of a new pseudo-terminal.
func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = keyboard.Close() })
	require.NoError(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(t, err)
	return keyboard, terminal
}
