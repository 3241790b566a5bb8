package jujutest

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing/fstest"

	"github.com/juju/errors"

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

// Config holds values of a charm's options. A value has the option's type, or is
// a string as typed after "juju config". nil restores the default.
type Config map[string]any

// merge checks changes and returns the settings that result.
func (ch *Charm) merge(settings, changes Config) (Config, error) {
	merged := copyOf(settings)
	for _, name := range sortedKeys(changes) {
		option, ok := ch.files.Options[name]
		if !ok {
			return nil, invalidf("unknown option %q", name)
		}
		value, err := option.Coerce(changes[name])
		if text, ok := changes[name].(string); ok {
			value, err = option.Parse(text)
		}
		if err != nil {
			return nil, errors.WithType(err, errors.NotValid)
		}
		merged[name] = value
		if value == nil {
			delete(merged, name)
		}
	}
	return merged, nil
}

// withDefaults returns the value of every option that has one.
func (ch *Charm) withDefaults(settings Config) Config {
	all := Config{}
	for name, option := range ch.files.Options {
		if option.Default != nil {
			all[name] = option.Default
		}
	}
	maps.Copy(all, settings)
	return all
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

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// copyOf is maps.Clone, but never nil.
func copyOf[M ~map[K]V, K comparable, V any](m M) M {
	if m == nil {
		return M{}
	}
	return maps.Clone(m)
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(x T) bool { return x == item })
}

func invalidf(format string, args ...any) error {
	return errors.WithType(fmt.Errorf(format, args...), errors.NotValid)
}
