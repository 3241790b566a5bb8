package main_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/tooltest"
)

func parsePID(t *testing.T, text string) int {
	t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(text))
	require.NoError(t, err)
	require.True(t, running(pid))
	return pid
}

// running counts a zombie as ended: a container may have no init to collect it.
// Its sockets stay open until its other threads have ended too.
func running(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	ended := strings.Contains(string(status), "State:\tZ") && strings.Contains(string(status), "Threads:\t1\n")
	return syscall.Kill(pid, 0) == nil && !ended
}

func TestTheControllerLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(sh shell, pid int){
		"when told to stop":        func(sh shell, _ int) { sh.ok("sim", "stop") },
		"when its home is deleted": func(sh shell, _ int) { require.NoError(sh.t, os.RemoveAll(sh.home)) },
		"when it is terminated":    func(sh shell, pid int) { require.NoError(sh.t, syscall.Kill(pid, syscall.SIGTERM)) },
	} {
		t.Run(name, func(t *testing.T) {
			sh := withProbe(t)
			charmDir := sh.exec("probe/0", "echo $JUJU_CHARM_DIR")
			pids := []int{parsePID(t, sh.exec("probe/0", "echo $PPID"))}
			if runtime.GOOS == "linux" {
				pids = append(pids, parsePID(t, sh.exec("probe/0", "sleep 600 >/dev/null 2>&1 & echo $!")))
			}
			pidFile := filepath.Join(t.TempDir(), "pid")
			hanging := sh.command("exec", "-u", "probe/0", "--", "echo $$ >'"+pidFile+"'; sleep 600")
			require.NoError(t, hanging.Start())
			var text []byte
			eventually(t, "the command runs", func() bool { text, _ = os.ReadFile(pidFile); return len(text) > 0 })
			pids = append(pids, parsePID(t, string(text)))

			end(sh, pids[0])

			assert.Error(t, hanging.Wait())
			for _, pid := range pids {
				eventually(t, "the process has ended", func() bool { return !running(pid) })
			}
			scratch := strings.Join(strings.Split(charmDir, "/")[:3], "/")
			_, err := os.Lstat(scratch)
			assert.ErrorIs(t, err, os.ErrNotExist)
			assert.Contains(t, sh.fails("status"), "no model is selected")
		})
	}
}

func TestAKilledControllerIsReplaced(t *testing.T) {
	sh := withProbe(t)
	scratch := strings.Join(strings.Split(sh.exec("probe/0", "echo $JUJU_CHARM_DIR"), "/")[:3], "/")
	pid := parsePID(t, sh.exec("probe/0", "echo $PPID"))
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	eventually(t, "it has ended", func() bool { return !running(pid) })

	sh.ok("add-model", "dev")

	assert.Equal(t, "{}", sh.field("status", "applications"))
	_, err := os.Lstat(scratch)
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestCommandsThatRaceShareOneController(t *testing.T) {
	sh := newShell(t)
	var racing []*exec.Cmd
	for i := range 5 {
		racing = append(racing, sh.command("add-model", fmt.Sprint("m", i)))
		require.NoError(t, racing[i].Start())
	}
	var err error
	for _, cmd := range racing {
		err = errors.Join(err, cmd.Wait())
	}
	require.NoError(t, err)
	assert.Equal(t, 5, strings.Count(sh.field("models", "models"), "short-name"))
}

func TestOnlyAddModelStartsAController(t *testing.T) {
	sh := newShell(t)
	assert.Contains(t, sh.ok("help"), "sim settle")
	assert.Contains(t, sh.ok("deploy", "--help"), "--num-units")
	assert.Contains(t, sh.ok("add-model", "--help"), "--no-switch")
	assert.Regexp(t, `^3\.6\.\d+-minijuju-\w+$`, sh.ok("version"))
	assert.Equal(t, sh.field("version"), sh.field("version --all", "version"))
	assert.Equal(t, "[]", sh.field("models", "models"))
	assert.Contains(t, sh.fails("status"), "add-model")
	sh.ok("sim", "stop")
	assert.NoDirExists(t, sh.home)
}

func TestItAnswersToTheNameJuju(t *testing.T) {
	sh := newShell(t)
	sh.program = filepath.Join(t.TempDir(), "juju")
	require.NoError(t, os.Symlink(program, sh.program))
	sh.ok("add-model", "dev")
	sh.ok("deploy", "./probe")
	sh.ok("wait-for", "application", "probe", "--timeout", patience.String())
}

func TestAHookToolInitialisesNoHeavyPackage(t *testing.T) {
	sh := withProbe(t)
	trace := sh.exec("probe/0", "GODEBUG=inittrace=1 is-leader 2>&1")
	require.Contains(t, trace, "init os @")
	assert.NotRegexp(t, `init \S*(k8s\.io|yaml|jsonschema|net/http)`, trace)
}

func TestOnlyKUBECONFIGNamesACluster(t *testing.T) {
	sh := newShell(t)
	home := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(home, ".kube"), 0o700))
	config := filepath.Join(home, ".kube", "config")
	require.NoError(t, os.WriteFile(config, []byte("[unreadable"), 0o600))
	sh = sh.with("HOME=" + home)

	assert.Contains(t, sh.with("KUBECONFIG="+config).fails("add-model", "dev"), "cannot use KUBECONFIG")
	assert.Contains(t, sh.with("KUBECONFIG="+home+"/absent").fails("add-model", "dev"), "is missing")
	sh.ok("add-model", "dev")
	sh.with("KUBECONFIG="+config).ok("deploy", "./probe")
	assert.Equal(t, "unset", sh.exec("probe/0", "echo ${KUBECONFIG-unset}"))
}

func TestAWorkloadLivesAndDiesWithItsPod(t *testing.T) {
	// Pebble calls a service started after a second, whatever it has done by then.
	const readPID = "until test -s service.pid; do sleep 0.1; done; cat service.pid"
	pebble := tooltest.FindPebble(t)
	sh := newShell(t).with("PATH=" + filepath.Dir(pebble) + ":" + os.Getenv("PATH"))
	sh.ok("add-model", "dev")
	sh.ok("deploy", "./sidecar", "--resource", "image=unused")
	sh.ok("sim", "settle")
	first := parsePID(t, sh.exec("sidecar/0", readPID))
	assert.Regexp(t, `web +enabled +active`, sh.ok("ssh", "--container", "web", "sidecar/0", "pebble", "services"))

	sh.ok("sim", "replace-pod", "sidecar/0")
	sh.ok("sim", "settle")
	eventually(t, "the first service has ended", func() bool { return !running(first) })
	second := parsePID(t, sh.exec("sidecar/0", readPID))

	sh.ok("sim", "stop")
	eventually(t, "the second service has ended", func() bool { return !running(second) })
}
