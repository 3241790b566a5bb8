package jujutest

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing/fstest"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Charm is a charm's code with its metadata. It never changes, so any number of
// tests and applications can share one.
type Charm struct {
	files *charmfile.Charm
	code  func(context.Context, juju.Agent) error // runs in process
	path  string                                  // runs as processes
}

// NewCharm returns a charm that runs in process. Its metadata.yaml, config.yaml
// and actions.yaml are at the root of files.
//
// With nil for code every hook succeeds and does nothing. The test can then play
// that application itself, through [Relation.SetAppData] and
// [Relation.SetUnitData].
func NewCharm(files fs.FS, code juju.Charm) (*Charm, error) {
	read, err := charmfile.Read(files)
	if err != nil {
		return nil, err
	}
	ch := &Charm{files: read}
	if code != nil {
		ch.code = func(ctx context.Context, agent juju.Agent) error { return juju.Run(ctx, agent, code) }
	}
	return ch, nil
}

// Inline returns charm files for [NewCharm] from one YAML text in the form of
// charmcraft.yaml: the keys of metadata.yaml, with config and actions beside them.
func Inline(text string) fs.FS {
	return fstest.MapFS{charmfile.CharmcraftFile: {Data: []byte(text)}}
}

// OpenCharm returns the charm in a directory or a .charm archive, written in any
// language. Its hooks run as processes, which needs package hooktool.
func OpenCharm(path string) (*Charm, error) {
	read, err := charmfile.Open(path)
	if err != nil {
		return nil, err
	}
	path, err = filepath.Abs(path)
	return &Charm{files: read, path: path}, err
}

// Name returns the name in the charm's metadata.
func (ch *Charm) Name() string { return ch.files.Meta.Name }

func (ch *Charm) run(ctx context.Context, agent juju.Agent) error {
	if ch.code == nil {
		return nil
	}
	return ch.code(ctx, agent)
}

func (ch *Charm) containers() []string { return sortedKeys(ch.files.Meta.Containers) }

// endpoints includes juju-info, which every charm provides.
func (ch *Charm) endpoints() []charmfile.Endpoint {
	info := charmfile.Endpoint{Name: "juju-info", Interface: "juju-info", Role: charmfile.Provider}
	return append(ch.files.Meta.Endpoints(), info)
}

func (ch *Charm) hasEndpoint(name string) bool {
	return slices.ContainsFunc(ch.endpoints(), func(e charmfile.Endpoint) bool { return e.Name == name })
}

func (ch *Charm) hasBinding(name string) bool {
	_, extra := ch.files.Meta.ExtraBindings[name]
	return extra || ch.hasEndpoint(name)
}

func (ch *Charm) checkResources(files map[string]string) error {
	for _, resource := range sortedKeys(files) {
		if _, ok := ch.files.Meta.Resources[resource]; !ok {
			return invalidf("unrecognized resource %q", resource)
		}
	}
	return nil
}

// admit checks that the controller can run ch, and takes its own copy of a charm
// on disk, so that later pods get the same code whatever happens to the original.
func (c *Controller) admit(ch *Charm) (*Charm, error) {
	features := map[string]string{"juju": c.options.JujuVersion, "k8s-api": ""}
	if unmet := ch.files.Meta.Assumes.Unmet(features); len(unmet) > 0 {
		return nil, invalidf("charm %q cannot be deployed on Juju %s: it assumes %s", ch.Name(), c.options.JujuVersion, unmet)
	}
	if ch.files.Meta.Subordinate {
		return nil, invalidf("charm %q is a subordinate, which a Kubernetes model cannot run", ch.Name())
	}
	if ch.path == "" {
		return ch, nil
	}
	dir, err := c.newDir()
	if err != nil {
		return nil, err
	}
	stored := &Charm{files: ch.files, path: filepath.Join(dir, filepath.Base(ch.path))}
	if err := copyCharm(ch.path, stored.path); err != nil {
		return nil, fmt.Errorf("cannot store charm %q: %w", ch.Name(), err)
	}
	return stored, nil
}

func copyCharm(from, to string) error {
	if info, err := os.Stat(from); err == nil && info.IsDir() {
		return charmfile.Unpack(from, to)
	}
	archive, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, archive, 0o600)
}
