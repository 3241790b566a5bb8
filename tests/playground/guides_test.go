package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/playground/stage"
	"github.com/gateway-tls/gateway-tls/tests/rig/need"
)

const (
	guidesDir = "../../docs/how-to"
	// needsController is the sentence that exempts a whole guide.
	needsController = "This guide needs a real controller"
	// guidePatience bounds one guide. A guide waits that long only to fail.
	guidePatience = 8 * time.Minute
)

// TestGuides follows every how-to guide but those that say that they need a
// real controller.
func TestGuides(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"traefik", "curl", "jq"} {
		need.Program(t, program)
	}
	shared, err := cluster.Start(t.Context(), cluster.GatewayAPI, cluster.Istio)
	require.NoError(t, err)
	t.Cleanup(shared.Stop)

	paths, err := filepath.Glob(filepath.Join(guidesDir, "*.md"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	var taken []string
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".md")
		page, err := os.ReadFile(path)
		require.NoError(t, err)
		if strings.Contains(string(page), needsController) {
			continue
		}
		require.Empty(t, unrunCommands(string(page)), "%s has blocks that would not be run; mark them sh or text", name)
		steps := stepsOf(string(page))
		models := modelsOf(steps)
		require.NotEmpty(t, models, "%s must begin with juju add-model, or say %q", name, needsController)
		require.False(t, slices.ContainsFunc(models, func(m string) bool { return slices.Contains(taken, m) }),
			"%s adds the models %v, and another guide has one of those names", name, models)
		taken = append(taken, models...)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assert.NoError(t, follow(t, shared, steps))
		})
	}

	t.Run("a hook that failed counts though it was resolved", func(t *testing.T) {
		t.Parallel()
		assert.EqualError(t, follow(t, shared, []step{{commands: `juju add-model failed-hook --config automatically-retry-hooks=false
juju deploy "$CHECKOUT/cmd/minijuju/testdata/probe" --config fail-in=start
juju wait-for unit probe/0 --query='workload-status == "error"'
juju resolved probe/0 --no-retry`}}), "a hook failed in the model failed-hook")
	})
}

// follow runs the steps on a stage of their own, and fails if a hook did.
func follow(t *testing.T, shared *cluster.Cluster, steps []step) error {
	ctx, cancel := context.WithTimeoutCause(t.Context(), guidePatience, fmt.Errorf("the guide had not ended after %v", guidePatience))
	defer cancel()
	servers, err := stage.On(ctx, shared, modelsOf(steps)...)
	require.NoError(t, err)
	defer servers.Stop()
	sh, err := newShell(servers)
	require.NoError(t, err)
	defer sh.close()

	err = perform(ctx, sh, steps, t.TempDir())

	models, listErr := servers.Juju.Models(t.Context())
	require.NoError(t, listErr)
	var reports []string
	for _, model := range models {
		if err == nil {
			// The hooks that the last commands caused count too.
			_, err = model.Run(ctx, "sim", "settle")
		}
		report := model.Report(t.Context())
		if err == nil && strings.Contains(report, "dispatch) failed") {
			err = fmt.Errorf("a hook failed in the model %s", model.Name)
		}
		reports = append(reports, report)
	}
	if err != nil {
		t.Log(strings.Join(reports, "\n"))
	}
	return err
}
