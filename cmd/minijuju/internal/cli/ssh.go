package cli

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gateway-tls/gateway-tls/cmd/minijuju/internal/daemon"
)

// charmContainer is the container that hooks run in.
const charmContainer = "charm"

// runningPod is what ssh needs of a pod that has started.
type runningPod struct {
	root       string
	env        map[string]string
	containers []string
}

func ssh(f *pflag.FlagSet) runFunc {
	container := f.String("container", charmContainer, "The `CONTAINER` to run in")
	f.Bool("no-host-key-checks", false, "Check no host key, as on Kubernetes there is none")
	f.SetInterspersed(false)
	return inModel(func(s *session, m *model, args []string) error {
		if len(args) == 0 {
			return usagef("no target name specified")
		}
		name, words := args[0][strings.Index(args[0], "@")+1:], args[1:]
		if !isUnitName(name) {
			return usagef("invalid target %q: write it as APP/NUMBER or APP/leader", name)
		}
		u, err := m.Unit(name)
		if err != nil {
			return err
		}
		m.mu.Lock()
		pod := m.pods[u.Name()]
		m.mu.Unlock()
		if pod == nil {
			return fmt.Errorf("the pod of %s is not running yet: wait for the unit, and try again", u.Name())
		}
		if len(words) > 0 && words[0] == "--" {
			words = words[1:]
		}
		// As in juju, the words are joined for a shell to split again.
		process, err := pod.process(*container, cmp.Or(strings.Join(words, " "), "exec sh"))
		if err != nil {
			return err
		}
		process.Env = append(process.Env, "TERM="+s.Getenv("TERM"))
		return s.Become(process)
	})
}

// process is a shell script with a container's directory and environment.
func (p *runningPod) process(container, script string) (daemon.Process, error) {
	dir, env := filepath.Join(p.root, "var/lib/juju"), p.env
	switch {
	case container == charmContainer:
	case slices.Contains(p.containers, container):
		dir = filepath.Join(p.root, "containers", container)
		env = map[string]string{"PATH": p.env["PATH"], "PEBBLE_SOCKET": filepath.Join(p.root, "charm/containers", container, "pebble.socket")}
	default:
		return daemon.Process{}, fmt.Errorf("container %q must be one of %s", container, strings.Join(append([]string{charmContainer}, p.containers...), ", "))
	}
	process := daemon.Process{Args: []string{"/bin/sh", "-c", script}, Dir: dir, Env: []string{"POD_ROOT=" + p.root, "JUJU_CONTAINER_NAME=" + container}}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		process.Env = append(process.Env, name+"="+env[name])
	}
	return process, nil
}

// addPod lets ssh reach a unit's pod, until the function returned is called.
func (m *model) addPod(unit string, pod *runningPod) (remove func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pods[unit] = pod
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		maps.DeleteFunc(m.pods, func(_ string, other *runningPod) bool { return other == pod })
	}
}
