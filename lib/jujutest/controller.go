package jujutest

import (
	"cmp"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/juju/errors"
)

// DefaultJujuVersion is the Juju release imitated unless another is chosen.
const DefaultJujuVersion = "3.6.14"

// Options configure a [Controller]. The zero value suits a test.
type Options struct {
	// JujuVersion is the release to imitate: from 3.4.0 to any 3.6, or any 4.0.
	// The package comment lists what differs.
	JujuVersion string
	// Seed decides all that Juju leaves to chance: identifiers, jitter, and the
	// order of units and relations. Equal seeds give equal histories.
	Seed uint64
	// Start sets the simulated clock. It defaults to the present second.
	Start time.Time
	// RealTime replaces the simulated clock with the real one. A unit then begins
	// to leave only between its hooks. On Juju, as on the simulated clock, that
	// can also happen just before a commit, which may then fail once.
	RealTime bool
	// Dir holds the units' files, in a folder that Close removes. It defaults
	// to the temporary directory.
	Dir string
	// ToolPath is the executable behind the hook tools of charms that run as
	// processes. It must call hooktool.Main, and defaults to this program.
	ToolPath string
	// StartPod, if set, is called before the first hook in each pod.
	StartPod PodStarter
	// OnHook, if set, is called after each hook, action or command, before its
	// unit runs another. It may use the controller.
	OnHook func(Record)
}

// Controller holds models and their clock. It and everything in it are safe for
// concurrent use, also while hooks run and from within a [Fault].
type Controller struct {
	options Options
	version version
	root    func() (string, error)
	tools   func() (string, error)
	dirs    atomic.Int64
	wake    chan struct{}

	mu           sync.Mutex
	clock        time.Time
	random       *rand.Rand
	models       []*Model
	secrets      []*secret
	nextRelation int
	serial       int             // numbers databag versions, tasks and hook contexts
	lastPods     map[string]*pod // by model and unit, for a successor to wait on
	retired      []*pod
}

// NewController returns a controller with no models. Close it when done.
func NewController(options Options) (*Controller, error) {
	options.JujuVersion = cmp.Or(options.JujuVersion, DefaultJujuVersion)
	release, err := parseVersion(options.JujuVersion)
	if err != nil {
		return nil, err
	}
	c := &Controller{
		options: options, version: release, clock: options.Start,
		wake: make(chan struct{}, 1), lastPods: map[string]*pod{},
		random: rand.New(rand.NewPCG(options.Seed, 0)),
	}
	if c.clock.IsZero() {
		c.clock = time.Now().UTC().Truncate(time.Second)
	}
	c.root = sync.OnceValues(c.makeRoot)
	c.tools = sync.OnceValues(c.linkTools)
	return c, nil
}

// Close kills running hooks, stops every pod and removes the units' files.
func (c *Controller) Close() error {
	for _, m := range c.Models() {
		m.Destroy()
	}
	if c.dirs.Load() == 0 {
		return nil
	}
	root, err := c.root()
	if err != nil {
		return err
	}
	return os.RemoveAll(root)
}

// Models returns the models, oldest first.
func (c *Controller) Models() []*Model {
	defer c.lock()()
	return slices.Clone(c.models)
}

// Model returns the model of that name, or an error matching NotFound.
func (c *Controller) Model(name string) (*Model, error) {
	defer c.lock()()
	return c.model(name)
}

func (c *Controller) model(name string) (*Model, error) {
	for _, m := range c.models {
		if m.name == name {
			return m, nil
		}
	}
	return nil, errors.NotFoundf("model %q", name)
}

// lock guards a read: defer c.lock()().
func (c *Controller) lock() (unlock func()) {
	c.mu.Lock()
	return c.mu.Unlock
}

// change guards a write, and afterwards draws its consequences.
func (c *Controller) change() (done func()) {
	c.mu.Lock()
	return func() {
		c.converge()
		retired := c.retired
		c.retired = nil
		c.mu.Unlock()
		for _, p := range retired {
			p.close()
		}
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
}

// converge does the controller's own work: it adds and deletes units, elects
// leaders, and deletes what is dying once nothing holds it.
func (c *Controller) converge() {
	for _, m := range c.models {
		for _, app := range m.apps {
			app.converge()
		}
	}
	for _, m := range c.models {
		for _, rel := range m.relations {
			if rel.dying && !rel.inUse() {
				rel.drop()
			}
		}
		for _, app := range m.apps {
			if app.dying && len(app.units) == 0 && !app.related() {
				app.drop()
			}
		}
	}
}

func (c *Controller) next() int {
	c.serial++
	return c.serial
}

func (c *Controller) randomText(alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[c.random.IntN(len(alphabet))]
	}
	return string(text)
}

func (c *Controller) randomHex(length int) string { return c.randomText("0123456789abcdef", length) }

func (c *Controller) makeRoot() (string, error) {
	parent, err := filepath.Abs(cmp.Or(c.options.Dir, os.TempDir()))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "juju")
}

// newDir makes a folder whose path is short enough to hold sockets.
func (c *Controller) newDir() (string, error) {
	name := strconv.FormatInt(c.dirs.Add(1), 10)
	root, err := c.root()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, name)
	return dir, os.Mkdir(dir, 0o700)
}
