// Package sidetest tests one side of a relation interface, with the other side's
// data written out in the test.
package sidetest

import (
	"context"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// Endpoint is the charm's only endpoint.
const Endpoint = "link"

// Related returns the state of the leader of "my-app", with relations on [Endpoint].
func Related(relations ...jujutest.RelationState) jujutest.State {
	for i := range relations {
		relations[i].ID, relations[i].Endpoint = i+1, Endpoint
	}
	return jujutest.State{App: "my-app", Leader: true, Relations: relations}
}

// Run runs one hook of a charm, which must succeed.
func Run(t *testing.T, code juju.Charm, in jujutest.State, faults ...jujutest.Fault) jujutest.Outcome {
	t.Helper()
	out, err := Charm(t, code).Run(t.Context(), in, jujutest.Hook("update-status"), faults...)
	require.NoError(t, err)
	return out
}

// FailLast returns the fault by which a repeat of the hook fails in its last call of a tool.
func FailLast(out jujutest.Outcome, tool string) jujutest.Fault {
	last := 0
	for i, call := range out.Record.Calls {
		if call.Tool == tool {
			last = i + 1
		}
	}
	return jujutest.FailCallAt(last, "the controller is away")
}

// Charm returns a charm with the code and [Endpoint].
func Charm(t *testing.T, code juju.Charm) *jujutest.Charm {
	t.Helper()
	charm, err := jujutest.NewCharm(jujutest.Inline("{name: my-app, requires: {"+Endpoint+": test}}"), code)
	require.NoError(t, err)
	return charm
}

// Check holds a charm to what every interface promises: a settled hook writes
// nothing, a follower writes no application data, the relation can end in any way,
// and with no relation it costs one hook-tool call.
func Check(t *testing.T, code juju.Charm, in jujutest.State) {
	t.Helper()
	charm := Charm(t, code)
	require.NoError(t, charm.Check(t.Context(), in))
	in.Leader = false
	require.NoError(t, charm.Check(t.Context(), in))

	calls := map[string]int{}
	for _, call := range Run(t, code, Related()).Record.Calls {
		calls[call.Tool]++
	}
	for _, call := range Run(t, idle, Related()).Record.Calls {
		calls[call.Tool]--
	}
	maps.DeleteFunc(calls, func(_ string, n int) bool { return n == 0 })
	assert.Equal(t, map[string]int{"relation-ids": 1}, calls, "the calls of a hook with no relation")
}

func idle(context.Context, *juju.Hook) error { return nil }
