package juju_test

import (
	"context"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest/hooktool"
)

func TestMain(m *testing.M) {
	hooktool.Main()
	os.Exit(m.Run())
}

// blogFiles describes the charm that every test gives its own code.
const blogFiles = `
name: blog
requires:
  db: postgres
  odd_relation-changed: odd
provides:
  feed: atom
peers:
  cluster: blog
containers:
  web-pebble: {resource: image}
storage:
  data: {type: filesystem, multiple: {range: 1-5}}
resources:
  image: {type: oci-image}
  theme: {type: file, filename: theme.zip}
config:
  options:
    title: {type: string, default: Untitled}
    port: {type: int}
    ratio: {type: float}
    public: {type: boolean}
    token: {type: secret}
    address: {type: string}
    zone: {type: string}
actions:
  publish:
    params:
      slug: {type: string}
      copies: {type: integer, default: 1}
`

// outage is what a tool says when the controller cannot be reached.
const outage = "connection is shut down"

var (
	noon          = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	updateStatus  = jujutest.Hook("update-status")
	configChanged = jujutest.Hook("config-changed")
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func blog(code juju.Charm) *jujutest.Charm {
	return must(jujutest.NewCharm(jujutest.Inline(blogFiles), code))
}

func idle(context.Context, *juju.Hook) error { return nil }

// readParams is the least that handles an action.
func readParams(ctx context.Context, h *juju.Hook) {
	if h.Event.Action != nil {
		check(h.Event.Action.Params(ctx, &struct{}{}))
	}
}

// run runs one hook, which must succeed. In body, must and check fail it.
func run(t *testing.T, in jujutest.State, event jujutest.Event, body func(context.Context, *juju.Hook), faults ...jujutest.Fault) jujutest.Outcome {
	t.Helper()
	out, err := blog(returningNil(body)).Run(t.Context(), in, event, faults...)
	require.NoError(t, err)
	return out
}

func returningNil(body func(context.Context, *juju.Hook)) juju.Charm {
	return func(ctx context.Context, h *juju.Hook) error {
		body(ctx, h)
		return nil
	}
}

func related(relations ...jujutest.RelationState) jujutest.State {
	return jujutest.State{Now: noon, Leader: true, Relations: relations}
}

func only(ctx context.Context, h *juju.Hook, endpoint string) *juju.Relation {
	return must(h.Relations(ctx, endpoint))[0]
}

// tools names the tools that a hook called, in order.
func tools(record jujutest.Record) []string {
	var names []string
	for _, call := range record.Calls {
		names = append(names, call.Tool)
	}
	return names
}

func count(record jujutest.Record, tool string) int {
	return len(slices.DeleteFunc(tools(record), func(name string) bool { return name != tool }))
}

// world is a model with the blog in it, for stories of several hooks.
type world struct {
	*jujutest.Controller
	t     *testing.T
	model *jujutest.Model
	app   *jujutest.Application
	// code is what the blog does. A test may change it between hooks.
	code juju.Charm
}

func newWorld(t *testing.T, units int, config jujutest.ModelConfig) *world {
	t.Helper()
	return newWorldOn(t, jujutest.DefaultJujuVersion, units, config)
}

func newWorldOn(t *testing.T, version string, units int, config jujutest.ModelConfig) *world {
	t.Helper()
	w := &world{Controller: must(jujutest.NewController(jujutest.Options{Start: noon, JujuVersion: version})), t: t, code: idle}
	t.Cleanup(func() { require.NoError(t, w.Close()) })
	w.model = must(w.AddModel("test", config))
	charm := blog(func(ctx context.Context, h *juju.Hook) error { return w.code(ctx, h) })
	w.app = must(w.model.Deploy(charm, jujutest.DeployOptions{Units: units}))
	return w
}

func (w *world) settle(faults ...jujutest.Fault) []jujutest.Record {
	w.t.Helper()
	records, err := w.Settle(w.t.Context(), faults...)
	require.NoError(w.t, err)
	return records
}

func (w *world) runFor(d time.Duration) []jujutest.Record {
	w.t.Helper()
	records, err := w.RunFor(w.t.Context(), d)
	require.NoError(w.t, err)
	return records
}

// fire runs body on a unit, as a config-changed hook.
func (w *world) fire(unit int, body func(context.Context, *juju.Hook)) jujutest.Record {
	w.t.Helper()
	usual := w.code
	defer func() { w.code = usual }()
	w.code = returningNil(body)
	record, err := w.app.Units()[unit].Fire(w.t.Context(), configChanged)
	require.NoError(w.t, err)
	return record
}

// relate deploys a database that has no code, and relates the blog to it.
func (w *world) relate(units int) *jujutest.Relation {
	postgres := must(jujutest.NewCharm(jujutest.Inline("{name: postgres, provides: {db: postgres}}"), nil))
	must(w.model.Deploy(postgres, jujutest.DeployOptions{Units: units}))
	return must(w.model.Integrate("blog", "postgres"))
}

// scripted is an agent for what the model never says: each tool prints what
// answers holds for it, or else other.
type scripted struct {
	env     map[string]string
	answers map[string]string
	other   string
	calls   []juju.Call
}

func newScripted(t testing.TB, hook string) *scripted {
	return &scripted{answers: map[string]string{}, other: "null", env: map[string]string{
		"JUJU_UNIT_NAME": "blog/0", "JUJU_MODEL_UUID": "uuid", "JUJU_DISPATCH_PATH": "hooks/" + hook, "JUJU_CHARM_DIR": t.TempDir(),
	}}
}

func (s *scripted) Getenv(name string) string                  { return s.env[name] }
func (s *scripted) Now() time.Time                             { return noon }
func (s *scripted) Sleep(context.Context, time.Duration) error { return nil }

func (s *scripted) Call(_ context.Context, call juju.Call) ([]byte, error) {
	s.calls = append(s.calls, call)
	if answer, ok := s.answers[call.Tool]; ok {
		return []byte(answer), nil
	}
	return []byte(s.other), nil
}

func (s *scripted) run(t *testing.T, body func(context.Context, *juju.Hook)) {
	t.Helper()
	require.NoError(t, juju.Run(t.Context(), s, returningNil(body)))
}
