// Package stagetest runs a program that starts a stage, and checks that it
// leaves nothing behind.
package stagetest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// Program is a command with a temporary directory of its own, by which its
// processes can be told from all others.
type Program struct {
	*exec.Cmd
	tmp string
}

// Self returns the test's own binary under another name, in a process group of
// its own. TestMain must call main when it finds that name in os.Args[0].
func Self(t *testing.T, name string) Program {
	self, err := os.Executable()
	require.NoError(t, err)
	p := Program{Cmd: exec.CommandContext(t.Context(), self), tmp: t.TempDir()}
	p.Args[0] = name
	p.Env = append(os.Environ(), "TMPDIR="+p.tmp)
	p.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return p
}

// Processes returns the names of the live processes that know the program's
// temporary directory.
func (p Program) Processes() []string {
	var names []string
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		cwd, _ := os.Readlink(dir + "/cwd")
		args, _ := os.ReadFile(dir + "/cmdline")
		if strings.HasPrefix(cwd, p.tmp) || bytes.Contains(args, []byte(p.tmp)) {
			name, _ := os.ReadFile(dir + "/comm")
			names = append(names, strings.TrimSpace(string(name)))
		}
	}
	return names
}

// AwaitNothingLeft fails the test unless all of the program's processes end
// and all of its files go.
func (p Program) AwaitNothingLeft(t *testing.T) {
	assert.NoError(t, rig.Eventually(t.Context(), func(context.Context) error {
		files, err := os.ReadDir(p.tmp)
		if running := p.Processes(); len(running)+len(files) > 0 {
			return fmt.Errorf("left behind: processes %v, files %v", running, files)
		}
		return err
	}))
}
