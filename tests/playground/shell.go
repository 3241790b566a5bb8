package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/playground/stage"
	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// jujuScript is the playground's juju. After each command that can give an
// application a port, it has the Services brought up to date.
const jujuScript = `#!/bin/sh
minijuju "$@" || exit
case ${1-} in
deploy | refresh | config | integrate | relate | wait-for)
	curl --disable --silent --show-error --noproxy '*' --data '' %s >&2 ;;
esac
`

const curlrc = `noproxy = "*"
connect-to = ":80:%s"
connect-to = ":443:%s"
`

const bashrc = `PS1='playground$ '
trap 'kill $(jobs -p) 2>/dev/null' EXIT
`

// shell is bash in a temporary directory, with its programs pointed at a stage.
type shell struct {
	scratch  *rig.Scratch
	services *httptest.Server
	env      []string
	stops    []func()
}

func newShell(s *stage.Stage) (*shell, error) {
	root, err := rig.Root()
	if err != nil {
		return nil, err
	}
	if _, err := rig.Program("curl"); err != nil {
		return nil, err
	}
	scratch, err := rig.NewScratch("playground")
	if err != nil {
		return nil, err
	}
	sh := &shell{scratch: scratch, services: httptest.NewServer(newServices(s))}
	searchPath := []string{sh.path("bin"), filepath.Join(root, ".build", "bin"), os.Getenv("PATH")}
	sh.env = append(append(os.Environ(), s.Juju.Env()...),
		"PATH="+strings.Join(searchPath, ":"), "CHECKOUT="+root, "JUJU_MODEL=",
		"CURL_HOME="+scratch.Dir, "KUBECACHEDIR="+sh.path("kubectl"), "HISTFILE="+sh.path("history"))
	err = errors.Join(sh.writeSettings(), sh.linkCharms(root))
	if s.Traefik != nil {
		err = errors.Join(err, sh.pointAt(s.Traefik), sh.startACME(s.Traefik))
	}
	if err != nil {
		sh.close()
		return nil, err
	}
	return sh, nil
}

func (sh *shell) close() {
	for _, stop := range sh.stops {
		stop()
	}
	sh.services.Close()
	sh.scratch.Remove()
}

func (sh *shell) path(names ...string) string {
	return filepath.Join(sh.scratch.Dir, filepath.Join(names...))
}

func (sh *shell) writeSettings() error {
	return errors.Join(
		os.Mkdir(sh.path("bin"), 0o700),
		writeProgram(sh.path("bin", "juju"), fmt.Appendf(nil, jujuScript, sh.services.URL)),
		os.WriteFile(sh.path("bashrc"), []byte(bashrc), 0o600),
	)
}

// pointAt sends curl, and the guides' check-gateway, to a Traefik.
func (sh *shell) pointAt(traefik *cluster.Traefik) error {
	plain, secure := rig.Address(traefik.HTTPPort), rig.Address(traefik.HTTPSPort)
	sh.env = append(sh.env, "GATEWAY_ADDRESS="+secure)
	return os.WriteFile(sh.path(".curlrc"), fmt.Appendf(nil, curlrc, plain, secure), 0o600)
}

// writeProgram lets no process fork while the file is open. A child would hold it
// open for writing until its exec, and until then nobody could run it.
func writeProgram(path string, text []byte) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, text, 0o700)
}

// linkCharms puts the charms where `make pack` would. They bear the names that
// the manual gives them, which are those for amd64, on every machine.
func (sh *shell) linkCharms(root string) error {
	suffix := "_" + runtime.GOARCH + ".charm"
	dir := filepath.Join(root, ".build", "charms")
	files, err := os.ReadDir(dir)
	if err != nil {
		return fmt.Errorf("%s %w", dir, rig.ErrMissing)
	}
	err = os.MkdirAll(sh.path("work", "dist"), 0o700)
	for _, file := range files {
		if name, ok := strings.CutSuffix(file.Name(), suffix); ok {
			err = errors.Join(err, os.Symlink(filepath.Join(dir, file.Name()), sh.path("work", "dist", name+"_amd64.charm")))
		}
	}
	return err
}

func (sh *shell) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "bash", args...)
	cmd.Dir, cmd.Env = sh.path("work"), sh.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGHUP}
	return cmd
}

// interact gives the terminal to the shell until the user leaves it.
func (sh *shell) interact(ctx context.Context) error {
	cmd := sh.command(ctx, "--rcfile", sh.path("bashrc"), "-i")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	// On a hang-up, bash ends its jobs too.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGHUP) }
	cmd.WaitDelay = 5 * time.Second
	err := cmd.Run()
	if errors.As(err, new(*exec.ExitError)) {
		return nil // The status is only that of the last command typed.
	}
	return err
}

// run runs a script, and then ends whatever it left in the background.
func (sh *shell) run(ctx context.Context, script io.Reader, stdout, stderr io.Writer) error {
	// Pdeathsig follows the thread that forked, so keep that thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd := sh.command(ctx)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = script, stdout, stderr
	cmd.SysProcAttr.Setpgid = true
	if err := cmd.Start(); err != nil {
		return err
	}
	err := cmd.Wait()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // It fails if nothing is left.
	return err
}
