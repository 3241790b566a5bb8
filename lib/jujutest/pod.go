package jujutest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
)

// Pod describes a unit's new pod to a [PodStarter].
type Pod struct {
	Model, Unit string
	// Root stands for the charm container's "/". The charm is below it, in
	// var/lib/juju/agents/unit-app-0/charm.
	Root string
	// Containers are the workload containers that the charm declares.
	Containers []string
}

// A PodStarter starts what runs in a pod beside the charm, such as a Pebble
// daemon for each container. It returns variables to add to the environment of
// the pod's hooks, and a function that ends what it started; either may be nil.
// An error fails the hook, and the retry calls it again.
type PodStarter func(ctx context.Context, pod Pod) (env map[string]string, stop func(), err error)

// pod is a unit's disk and workloads. It is set up by its first hook, and never
// under the controller's lock.
type pod struct {
	mu             sync.Mutex
	previous       *pod
	closed         bool
	root, charmDir string
	env            map[string]string
	stop           func()
}

func (u *Unit) newPod() {
	key := u.app.model.name + ":" + u.name
	u.charm, u.pod = u.app.charm, &pod{previous: u.c.lastPods[key]}
	u.c.lastPods[key] = u.pod
	u.containersOwed = u.charm.containers()
	for _, name := range sortedKeys(u.charm.files.Meta.Storage) {
		least, _ := storageRange(u.charm.files.Meta.Storage[name])
		for range least - len(u.storeIDs(name)) {
			u.addStore(name)
		}
	}
}

func (p *pod) prepare(ctx context.Context, u *Unit, charm *Charm) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return errors.New("the pod is gone")
	}
	if p.root != "" {
		return nil
	}
	p.closePrevious() // its workloads may hold ports that ours need
	root, err := u.c.newDir()
	if err != nil {
		return err
	}
	p.charmDir = filepath.Join(root, "var/lib/juju/agents", "unit-"+strings.Replace(u.name, "/", "-", 1), "charm")
	if charm.path != "" {
		err = charmfile.Unpack(charm.path, p.charmDir)
	} else {
		err = os.MkdirAll(p.charmDir, 0o700)
	}
	if start := u.c.options.StartPod; err == nil && start != nil {
		p.env, p.stop, err = start(ctx, Pod{Model: u.app.model.name, Unit: u.name, Root: root, Containers: charm.containers()})
	}
	if err != nil {
		return errors.Join(fmt.Errorf("cannot start the pod: %w", err), os.RemoveAll(root))
	}
	p.root = root
	return nil
}

func (p *pod) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closePrevious()
	if p.closed {
		return
	}
	p.closed = true
	if p.stop != nil {
		p.stop()
	}
	_ = os.RemoveAll(p.root) // Controller.Close reports what cannot be removed
}

func (p *pod) closePrevious() {
	if p.previous != nil {
		p.previous.close()
		p.previous = nil
	}
}
