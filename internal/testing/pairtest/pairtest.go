// Package pairtest runs both sides of a relation interface in a local model.
package pairtest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// Endpoint is the name of the one endpoint that each application has.
const Endpoint = "link"

// Model is the model "m", with one application that provides [Endpoint].
type Model struct {
	*jujutest.Model
	Provider   *jujutest.Application
	t          *testing.T
	controller *jujutest.Controller
}

// Link is a requirer and its relation to the provider.
type Link struct {
	*jujutest.Relation
	App *jujutest.Application
}

// New deploys two units of "provider". With nil for code the test plays it.
func New(t *testing.T, code juju.Charm) *Model {
	t.Helper()
	controller, err := jujutest.NewController(jujutest.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, controller.Close()) })
	model, err := controller.AddModel("m", jujutest.ModelConfig{})
	require.NoError(t, err)
	m := &Model{Model: model, t: t, controller: controller}
	m.Provider = m.deploy("provider", "provides", code)
	return m
}

// Require deploys two units of a requirer, relates them and settles. With nil
// for code the test plays it.
func (m *Model) Require(name string, code juju.Charm) Link {
	m.t.Helper()
	app := m.deploy(name, "requires", code)
	relation, err := m.Integrate("provider", name)
	require.NoError(m.t, err)
	m.Settle()
	return Link{relation, app}
}

func (m *Model) deploy(name, role string, code juju.Charm) *jujutest.Application {
	m.t.Helper()
	metadata := fmt.Sprintf("{name: %s, summary: s, description: d, %s: {%s: test}}", name, role, Endpoint)
	charm, err := jujutest.NewCharm(jujutest.Inline(metadata), code)
	require.NoError(m.t, err)
	app, err := m.Deploy(charm, jujutest.DeployOptions{Units: 2})
	require.NoError(m.t, err)
	return app
}

// Settle runs hooks until none is left. All must pass.
func (m *Model) Settle() {
	m.t.Helper()
	_, err := m.controller.Settle(m.t.Context())
	require.NoError(m.t, err)
}

// Send changes the databag of an application that the test plays, and settles.
func (m *Model) Send(link Link, from *jujutest.Application, data map[string]string) {
	m.t.Helper()
	require.NoError(m.t, link.SetAppData(from, data))
	m.Settle()
}

// Poke runs update-status on a unit. The hook must pass.
func (m *Model) Poke(unit *jujutest.Unit, faults ...jujutest.Fault) jujutest.Record {
	m.t.Helper()
	record, err := unit.Fire(m.t.Context(), jujutest.Hook("update-status"), faults...)
	require.NoError(m.t, err)
	return record
}

// Refresh lets every unit act on a variable that the test has changed, settles,
// and requires that one more hook on each unit then writes no relation data.
func (m *Model) Refresh() {
	m.t.Helper()
	var units []*jujutest.Unit
	for _, app := range m.Applications() {
		units = append(units, app.Units()...)
	}
	for _, unit := range units {
		m.Poke(unit)
	}
	m.Settle()
	for _, unit := range units {
		require.NotContains(m.t, Tools(m.Poke(unit)), "relation-set", "a settled hook on %s", unit.Name())
	}
}

// Tools returns the names of the hook tools that a hook called, in order.
func Tools(record jujutest.Record) []string {
	var tools []string
	for _, call := range record.Calls {
		tools = append(tools, call.Tool)
	}
	return tools
}

// Unreadable makes Juju fail to read the databag of one unit or application on
// the link.
func (l Link) Unreadable(owner string) jujutest.Fault {
	return jujutest.OnCall(func(_ int, call juju.Call) error {
		if call.Tool == "relation-get" && slices.Contains(call.Args, fmt.Sprint(Endpoint, ":", l.ID())) && slices.Contains(call.Args, owner) {
			return &juju.ToolError{Tool: call.Tool, Code: 1, Message: "connection is shut down"}
		}
		return nil
	})
}
