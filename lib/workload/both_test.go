package workload_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/gateway-tls/gateway-tls/internal/testing/tooltest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/workload"
)

// onBoth runs a test against the real Pebble and against jujutest's imitation,
// so that the two cannot drift apart.
func onBoth(t *testing.T, test func(t *testing.T, p *pod)) {
	t.Parallel()
	t.Run("real", func(t *testing.T) {
		t.Parallel()
		p := &pod{t: t, dir: t.TempDir(), daemon: tooltest.NewPebble(t)}
		p.web = workload.Container{Name: "web", Socket: p.daemon.Socket}
		p.daemon.Start()
		test(t, p)
	})
	t.Run("fake", func(t *testing.T) {
		t.Parallel()
		p := &pod{t: t, dir: "/srv", web: workload.Container{Name: "web"}}
		p.state.Containers = []jujutest.ContainerState{{Name: "web", Programs: []string{"/bin/sh", "/bin/sleep", "/bin/test"}}}
		test(t, p)
	})
}

// pod is a unit with one container. Its methods that look at daemon are the only
// code in which the two kinds differ: they play the image and the workload.
type pod struct {
	t      *testing.T
	web    workload.Container
	dir    string
	state  jujutest.State
	daemon *tooltest.Pebble // nil for the imitation
	starts []string         // of the imitation
}

func (p *pod) path(name string) string        { return filepath.Join(p.dir, name) }
func (p *pod) fake() *jujutest.ContainerState { return &p.state.Containers[0] }

// hook runs code as a hook, which must pass, and returns the status.
func (p *pod) hook(code juju.Charm) string {
	p.t.Helper()
	charm, err := jujutest.NewCharm(jujutest.Inline("{name: app, containers: {web: {}}}"), code)
	require.NoError(p.t, err)
	out, err := charm.Run(p.t.Context(), p.state, jujutest.Hook("config-changed"))
	require.NoError(p.t, err)
	p.state, p.starts = out.State, append(p.starts, out.Container("web").Started...)
	return out.Status.String()
}

// do is hook for code that makes its own assertions.
func (p *pod) do(code func(context.Context, *juju.Hook)) {
	p.t.Helper()
	p.hook(func(ctx context.Context, h *juju.Hook) error {
		code(ctx, h)
		return nil
	})
}

func (p *pod) ensure(spec workload.Spec) (outcome workload.Outcome, status string) {
	p.t.Helper()
	status = p.hook(func(ctx context.Context, h *juju.Hook) (err error) {
		outcome, err = p.web.Ensure(ctx, h, spec)
		return err
	})
	return outcome, status
}

// settle requires that spec changes the container once, and leaves it well.
func (p *pod) settle(spec workload.Spec) {
	p.t.Helper()
	for _, want := range []workload.Outcome{workload.Changed, workload.Unchanged} {
		outcome, status := p.ensure(spec)
		require.Equal(p.t, "active", status)
		require.Equal(p.t, want, outcome)
	}
}

// read calls a method of the container in a hook, and requires that it succeeds.
func read[T any](p *pod, method func(context.Context, *juju.Hook) (T, error)) (result T) {
	p.t.Helper()
	require.Equal(p.t, "active", p.hook(func(ctx context.Context, h *juju.Hook) (err error) {
		result, err = method(ctx, h)
		return err
	}))
	return result
}

// service notes each of its starts, and then exits if crash has been called.
func (p *pod) service(name string) workload.Service {
	script := `echo "$0" >> starts; while [ ! -e "$0.crash" ]; do sleep 0.1; done; exit 1`
	return workload.Service{Command: []string{"sh", "-c", script, name}, WorkingDir: p.dir}
}

// started requires that the services have been started just so often, in any order.
func (p *pod) started(names ...string) {
	p.t.Helper()
	p.eventually(func(t *assert.CollectT) {
		starts := p.starts
		if p.daemon != nil {
			text, _ := os.ReadFile(p.path("starts"))
			starts = strings.Fields(string(text))
		}
		assert.ElementsMatch(t, names, starts)
	})
}

func (p *pod) eventually(condition func(*assert.CollectT)) {
	p.t.Helper()
	require.EventuallyWithT(p.t, condition, 2*time.Minute, 20*time.Millisecond)
}

// image gives the container a layer of its own.
func (p *pod) image(layer string) {
	if p.daemon == nil {
		require.NoError(p.t, yaml.Unmarshal([]byte(layer), &p.fake().Plan))
		return
	}
	file := filepath.Join(p.t.TempDir(), "layer")
	require.NoError(p.t, os.WriteFile(file, []byte(layer), 0o600))
	p.daemon.Run("add", "image", file)
}

// crash makes a running service exit, and waits for its back-off.
func (p *pod) crash(name string) {
	if p.daemon == nil {
		p.fake().Services[name], p.fake().Crashing = workload.ServiceBackoff, []string{name}
		return
	}
	require.NoError(p.t, os.WriteFile(p.path(name+".crash"), nil, 0o600))
	p.eventually(func(t *assert.CollectT) { assert.Contains(t, p.daemon.Run("services", name), "backoff") })
}

// check is quick to fail, and does so once fail has been called.
func (p *pod) check(name string, level workload.CheckLevel) workload.Check {
	return workload.Check{
		Exec:  &workload.Command{Args: []string{"test", "!", "-e", p.path(name + ".fail")}},
		Level: level, Period: time.Hour, Timeout: time.Minute, Threshold: 1,
	}
}

// fail makes a check fail, and waits until it is down.
func (p *pod) fail(name string) {
	if p.daemon == nil {
		p.fake().Checks = map[string]workload.CheckStatus{name: workload.CheckDown}
		return
	}
	require.NoError(p.t, os.WriteFile(p.path(name+".fail"), nil, 0o600))
	p.daemon.Run("check", name, "--refresh")
	p.eventually(func(t *assert.CollectT) {
		assert.True(t, slices.Contains(strings.Fields(p.daemon.Run("checks", name)), "down"))
	})
}

// script tells the imitation what the real program will do.
func (p *pod) script(script jujutest.ExecScript) []string {
	if p.daemon == nil {
		p.fake().Execs = append(p.fake().Execs, script)
	}
	return script.Args
}

func (p *pod) notify(key, name, value string) {
	if p.daemon == nil {
		p.fake().Notices = append(p.fake().Notices, workload.Notice{Key: key, Data: map[string]string{name: value}, Last: time.Now()})
		return
	}
	p.daemon.Run("notify", key, name+"="+value)
}
