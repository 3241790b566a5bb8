package jujutest_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest/hooktool"
)

func TestMain(m *testing.M) {
	hooktool.Main()
	if err := flag.Set("rapid.seed", "1"); err != nil { // the command line may choose another
		panic(err)
	}
	os.Exit(m.Run())
}

const (
	webFiles = `
name: web
requires:
  db: {interface: sql, limit: 1}
peers:
  ring: ring
config:
  options:
    title: {type: string, default: "a<b"}
    port: {type: int, default: 80}
    token: {type: secret}
actions:
  greet:
    params:
      name: {type: string}
      times: {type: integer, default: 1}
    required: [name]
    additionalProperties: false
`
	dbFiles = "{name: db, provides: {sql: sql}}"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// fixture is a model whose charms do what the test has put in on.
type fixture struct {
	*testing.T
	c       *jujutest.Controller
	m       *jujutest.Model
	web, db *jujutest.Application
	rel     *jujutest.Relation
	on      map[string]func(shell) error // by "unit hook"
	ran     []jujutest.Record
}

func newFixture(t *testing.T, options jujutest.Options, config jujutest.ModelConfig) *fixture {
	f := &fixture{T: t, on: map[string]func(shell) error{}}
	options.Start, options.OnHook = epoch, func(r jujutest.Record) { f.ran = append(f.ran, r) }
	var err error
	f.c, err = jujutest.NewController(options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, f.c.Close()) })
	f.m, err = f.c.AddModel("dev", config)
	require.NoError(t, err)
	return f
}

// related settles two units of web, with ring:0, and one of db, over db:1.
func related(t *testing.T) *fixture {
	return newFixture(t, jujutest.Options{}, jujutest.ModelConfig{}).relate()
}

func (f *fixture) relate() *fixture {
	f.web, f.db = f.deploy(webFiles, 2), f.deploy(dbFiles, 1)
	f.rel = f.integrate("web", "db")
	f.settle()
	f.ran = nil
	return f
}

func (f *fixture) charm(files string) *jujutest.Charm {
	ch, err := jujutest.NewCharm(jujutest.Inline(files), nil)
	require.NoError(f, err)
	return ch.WithAgentCode(func(ctx context.Context, agent juju.Agent) error {
		if code := f.on[agent.Getenv("JUJU_UNIT_NAME")+" "+agent.Getenv("JUJU_HOOK_NAME")+agent.Getenv("JUJU_ACTION_NAME")]; code != nil {
			return code(shell{f.T, ctx, agent})
		}
		return nil
	})
}

func (f *fixture) deploy(files string, units int) *jujutest.Application {
	app, err := f.m.Deploy(f.charm(files), jujutest.DeployOptions{Units: units})
	require.NoError(f, err)
	return app
}

func (f *fixture) integrate(a, b string) *jujutest.Relation {
	rel, err := f.m.Integrate(a, b)
	require.NoError(f, err)
	return rel
}

func (f *fixture) unit(name string) *jujutest.Unit {
	f.Helper()
	u, err := f.m.Unit(name)
	require.NoError(f, err)
	return u
}

func (f *fixture) settle() {
	f.Helper()
	_, err := f.c.Settle(f.Context())
	require.NoError(f, err)
}

func (f *fixture) wait(d time.Duration) {
	f.Helper()
	if _, err := f.c.RunFor(f.Context(), d); !errors.Is(err, jujutest.ErrFailed) {
		require.NoError(f, err)
	}
}

// hooks settles, and returns what the unit ran since the last call, as
// "hook [remote unit] [!departing unit]".
func (f *fixture) hooks(unit string) []string {
	f.Helper()
	f.wait(0)
	var names []string
	var others []jujutest.Record
	for _, r := range f.ran {
		if e := r.Event; r.Unit != unit {
			others = append(others, r)
		} else if e.Name != "" {
			name := strings.TrimSpace(strings.Replace(e.Name, "-relation", "", 1) + " " + e.RemoteUnit)
			if e.DepartingUnit != "" {
				name += " !" + e.DepartingUnit
			}
			names = append(names, name)
		}
	}
	f.ran = others
	return names
}

// exec runs code in a hook context and returns the result of its commit.
func (f *fixture) exec(unit string, code func(shell), faults ...jujutest.Fault) error {
	_, err := f.unit(unit).ExecFunc(f.Context(), func(ctx context.Context, agent juju.Agent) error {
		code(shell{f.T, ctx, agent})
		return nil
	}, faults...)
	return err
}

// run calls each line in one hook context, and returns the last one's output.
func (f *fixture) run(unit string, lines ...string) (out string) {
	f.Helper()
	require.NoError(f, f.exec(unit, func(sh shell) {
		for _, line := range lines {
			out = sh.call(line)
		}
	}))
	return out
}

// during runs code in a hook, and fails the test if the hook never comes.
func (f *fixture) during(unitAndHook string, code func(shell)) {
	came := false
	f.on[unitAndHook] = func(sh shell) error {
		came = true
		code(sh)
		return nil
	}
	f.Cleanup(func() { assert.True(f, came, "%s never ran", unitAndHook) })
}

type shell struct {
	t   *testing.T
	ctx context.Context
	juju.Agent
}

// call runs "tool args < stdin" and returns its output, or "exit N: message".
func (sh shell) call(line string) string {
	line, stdin, _ := strings.Cut(line, " < ")
	words := strings.Fields(line)
	out, err := sh.Call(sh.ctx, juju.Call{Tool: words[0], Args: words[1:], Stdin: []byte(stdin)})
	if refusal, ok := errors.AsType[*juju.ToolError](err); ok {
		return fmt.Sprintf("exit %d: %s", refusal.Code, refusal.Message)
	} else if err != nil {
		return err.Error()
	}
	return strings.TrimSuffix(string(out), "\n")
}

// script runs lines of the form "command" or "command => output".
func (sh shell) script(text string) {
	sh.t.Helper()
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		command, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		assert.Equal(sh.t, strings.ReplaceAll(want, `\n`, "\n"), sh.call(command), "%.100s", command)
	}
}

func (f *fixture) script(unit, text string) {
	f.Helper()
	require.NoError(f, f.exec(unit, func(sh shell) { sh.script(text) }))
}
