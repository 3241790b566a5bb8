// Package scripts tests the shell scripts against stand-ins for the programs
// that they call. The tests are not parallel: a script cannot be run while a
// concurrent fork still holds it open for writing.
package scripts

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// machine is a copy of the scripts with a PATH of basic utilities, so that no
// real juju, kubectl, conda or go can be reached.
type machine struct {
	t          *testing.T
	root, path string
	env        []string
}

func newMachine(t *testing.T) *machine {
	m := &machine{t: t, root: t.TempDir(), path: t.TempDir()}
	require.NoError(t, os.CopyFS(filepath.Join(m.root, "scripts"), os.DirFS("../../scripts")))
	for _, name := range []string{"chmod", "cp", "dirname", "ln", "mkdir", "readlink", "rm", "tail", "uname"} {
		utility, err := exec.LookPath(name)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(utility, filepath.Join(m.path, name)))
	}
	return m
}

// install puts a shell script in dir.
func (m *machine) install(dir, name, script string) {
	require.NoError(m.t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
}

func (m *machine) run(script string, args ...string) (string, error) {
	cmd := exec.Command(filepath.Join(m.root, "scripts", script), args...)
	cmd.Env = append([]string{"PATH=" + m.path}, m.env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}
