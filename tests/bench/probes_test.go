package main

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/tests/rig"
)

func TestProbes(t *testing.T) {
	t.Parallel()
	root, err := rig.Root()
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, buildProbes(t.Context(), root, dir))
	stopwatch, floor := filepath.Join(dir, "stopwatch"), filepath.Join(dir, "floor")
	measure := func(t *testing.T, command ...string) sample {
		out, err := rig.Output(exec.CommandContext(t.Context(), stopwatch, command...))
		require.NoError(t, err)
		cost, err := parseSample(out)
		require.NoError(t, err)
		return cost
	}

	t.Run("the peak is the program's, however large its ancestors", func(t *testing.T) {
		t.Parallel()
		ballast := bytes.Repeat([]byte{1}, 64<<20)
		small := measure(t, floor)
		large := measure(t, "/bin/sh", "-c", "exec dd if=/dev/zero of=/dev/null bs=32M count=1")
		runtime.KeepAlive(ballast)

		assert.Less(t, small.memory, int64(16<<20))
		assert.InDelta(t, 40<<20, large.memory, 9<<20)
		assert.Positive(t, large.wall)
		assert.Positive(t, large.cpu)
	})

	t.Run("a program that fails gives no figures", func(t *testing.T) {
		t.Parallel()
		_, err := rig.Output(exec.CommandContext(t.Context(), stopwatch, floor, "1", "no-such-tool"))
		assert.ErrorContains(t, err, "no-such-tool")
	})

	t.Run("the floor makes exactly the calls given, refused ones too", func(t *testing.T) {
		t.Parallel()
		controller, err := jujutest.NewController(jujutest.Options{ToolPath: filepath.Join(dir, "tool")})
		require.NoError(t, err)
		defer controller.Close()
		model, err := controller.AddModel("test", jujutest.ModelConfig{})
		require.NoError(t, err)
		charm, err := jujutest.NewCharm(jujutest.Inline("{name: app, summary: s, description: d}"), nil)
		require.NoError(t, err)
		app, err := model.Deploy(charm, jujutest.DeployOptions{})
		require.NoError(t, err)
		_, err = controller.Settle(t.Context())
		require.NoError(t, err)
		calls := []jujutest.ToolCall{
			{Call: juju.Call{Tool: "secret-get", Args: []string{"--label=absent"}}, Err: &juju.ToolError{}},
			{Call: juju.Call{Tool: "is-leader"}},
			{Call: juju.Call{Tool: "status-set", Args: []string{"--", "active", `it's "$HOME"; 2 * 3`}}},
			{Call: juju.Call{Tool: "status-set", Args: []string{"active", ""}}},
		}

		record, err := app.Leader().Exec(t.Context(), shellCommand(append([]string{floor}, floorArguments(calls)...)))
		require.NoError(t, err, record.Stderr)
		require.Len(t, record.Calls, len(calls))
		for i, call := range calls {
			assert.True(t, sameCall(call, record.Calls[i]), "wanted %v, got %v", call, record.Calls[i])
		}
	})
}
