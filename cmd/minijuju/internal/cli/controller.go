package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gateway-tls/gateway-tls/cmd/minijuju/internal/daemon"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

const (
	controllerName = "minijuju"
	pollInterval   = 20 * time.Millisecond
	// cleanupTimeout bounds what is asked of a cluster that may be gone already.
	cleanupTimeout = 10 * time.Second
)

// controller is the state behind the commands.
type controller struct {
	engine  *jujutest.Controller
	uuid    string
	scratch string
	// stop asks the process to end.
	stop func()

	// ctx outlives any one command. It ends in Close, which waits for background.
	ctx        context.Context
	cancel     context.CancelFunc
	background sync.WaitGroup

	operations atomic.Int64
	history    history

	mu      sync.Mutex
	models  map[string]*model
	current string
}

func newController(scratch string, stop func()) (*controller, error) {
	c := &controller{uuid: newUUID(), scratch: scratch, stop: stop, models: map[string]*model{}}
	engine, err := jujutest.NewController(jujutest.Options{
		RealTime: true, Seed: rand.Uint64(), Dir: scratch, StartPod: c.startPod, OnHook: c.afterHook,
	})
	if err != nil {
		return nil, err
	}
	c.engine = engine
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.background.Go(func() { engine.Run(c.ctx) })
	return c, nil
}

func (c *controller) afterHook(r jujutest.Record) {
	c.history.add(r)
	if m, err := c.lookUp(r.Model); err == nil {
		m.pruneSecrets()
	}
}

// Handle runs one command line.
func (c *controller) Handle(ctx context.Context, call *daemon.Call) int {
	return (&session{Call: call, ctx: ctx, controller: c}).execute()
}

// Close ends every hook and workload, and takes the models out of their clusters.
func (c *controller) Close() error {
	c.cancel()
	c.background.Wait()
	err := c.engine.Close()
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	for _, m := range c.models {
		if m.namespace != nil {
			err = errors.Join(err, m.namespace.Delete(ctx))
		}
	}
	return err
}

func (c *controller) lookUp(name string) (*model, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m := c.models[name]; m != nil {
		return m, nil
	}
	return nil, fmt.Errorf(`model %s not found: see "minijuju models", or make it with "minijuju add-model"`, qualified(name))
}

func (c *controller) currentModel() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current
}

func (c *controller) switchTo(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current = name
}

// model returns the named model, or with no name the caller's current one.
func (s *session) model(name string) (*model, error) {
	for _, name := range []string{name, s.Getenv("JUJU_MODEL"), s.controller.currentModel()} {
		if name != "" {
			return s.controller.lookUp(unqualified(name))
		}
	}
	return nil, errNoModel
}

var errNoModel = errors.New(`no model is selected: make one with "minijuju add-model NAME", or choose one with "minijuju switch NAME"`)

func (c *controller) allModels() []*model {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.SortedFunc(maps.Values(c.models), func(a, b *model) int { return strings.Compare(a.Name(), b.Name()) })
}

func unqualified(model string) string {
	return strings.TrimPrefix(strings.TrimPrefix(model, controllerName+":"), "admin/")
}

func qualified(model string) string { return controllerName + ":admin/" + model }

// poll returns once done reports true or fails, or ctx ends.
func poll(ctx context.Context, done func() (bool, error)) error {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
	}
}

// settle waits until no unit of any model has a hook to run. A unit that waits
// to retry a failed hook has none.
func (c *controller) settle(ctx context.Context) error {
	return poll(ctx, func() (bool, error) {
		before := c.history.count()
		if len(c.busyUnits()) > 0 {
			return false, nil
		}
		// Step waits until the unit is free, by which time its last hook is in the history.
		for _, m := range c.engine.Models() {
			for _, app := range m.Applications() {
				for _, u := range app.Units() {
					if _, err := u.Step(c.ctx); !errors.Is(err, jujutest.ErrIdle) {
						return false, nil
					}
				}
			}
		}
		return c.history.count() == before, nil
	})
}

// busyUnits describes the units that are running a hook or are about to.
func (c *controller) busyUnits() []string {
	var busy []string
	for _, m := range c.engine.Models() {
		for _, app := range m.Applications() {
			for _, u := range app.Info().Units {
				if u.Agent.Name != "idle" && u.Agent.Name != "error" {
					busy = append(busy, fmt.Sprintf("%s (%s)", u.Name, u.Agent))
				}
			}
		}
	}
	if ready := c.engine.Ready(); len(busy) == 0 && len(ready) > 0 {
		return []string{ready[0].Name() + " (about to retry)"}
	}
	return busy
}
