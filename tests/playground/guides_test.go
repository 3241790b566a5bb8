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
	// guidePatience bounds one guide. A guide waits that long only to fail.
	guidePatience = 8 * time.Minute
)

// runnable lists the pages of docs/how-to that TestGuides follows.
var runnable = []string{
	"first-site",
}

func TestGuides(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"traefik", "curl", "jq"} {
		need.Program(t, program)
	}
	shared, err := cluster.Start(t.Context(), cluster.GatewayAPI, cluster.Istio)
	require.NoError(t, err)
	t.Cleanup(shared.Stop)

	var taken []string
	for _, name := range runnable {
		page, err := os.ReadFile(filepath.Join(guidesDir, name+".md"))
		require.NoError(t, err)
		steps := stepsOf(string(page))
		models := modelsOf(steps)
		require.NotEmpty(t, models, "%s must begin with juju add-model", name)
		require.False(t, slices.ContainsFunc(models, func(m string) bool { return slices.Contains(taken, m) }),
			"%s adds the models %v, and another guide has one of those names", name, models)
		taken = append(taken, models...)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assert.NoError(t, follow(t, shared, steps))
		})
	}

	for name, test := range map[string]struct {
		step step
		want string
	}{
		"a command that fails": {step{7, "echo why; false | cat\necho on", ""}, "line 7: the commands failed (exit status 1):\nwhy\n"},
		"a wrong result":       {step{7, "echo $kept", "other"}, "line 7: the page shows \"other\", but the output is:\nvalue\n"},
	} {
		t.Run("the runner reports "+name, func(t *testing.T) {
			t.Parallel()
			assert.EqualError(t, follow(t, shared, []step{{1, "kept=value; cat", ""}, test.step}), test.want)
		})
	}
}

// follow runs the steps in one shell, on a stage of their own.
func follow(t *testing.T, shared *cluster.Cluster, steps []step) error {
	ctx, cancel := context.WithTimeout(t.Context(), guidePatience)
	defer cancel()
	servers, err := stage.On(ctx, shared, modelsOf(steps)...)
	require.NoError(t, err)
	defer servers.Stop()
	sh, err := newShell(servers)
	require.NoError(t, err)
	defer sh.close()

	outputs := t.TempDir()
	sh.env = append(sh.env, "GUIDE_OUTPUTS="+outputs)
	script := "set -e -o pipefail\n"
	for i, s := range steps {
		script += fmt.Sprintf("{\n%s\n} </dev/null >\"$GUIDE_OUTPUTS/%d\" 2>&1\n", s.commands, i)
	}
	ended := sh.run(ctx, strings.NewReader(script), os.Stdout, os.Stderr)
	err = judge(steps, outputs, ended)

	models, listErr := servers.Juju.Models(t.Context())
	require.NoError(t, listErr)
	for _, model := range models {
		report := model.Report(t.Context())
		if err == nil && strings.Contains(report, "dispatch) failed") {
			err = fmt.Errorf("a hook failed in the model %s", model.Name)
		}
		if err != nil {
			t.Log(report)
		}
	}
	return err
}

// judge returns the first step that went wrong. Each step that began has a file
// in outputs, and ended is how the shell ended.
func judge(steps []step, outputs string, ended error) error {
	began, err := os.ReadDir(outputs)
	if err != nil {
		return err
	}
	for i, s := range steps {
		output, err := os.ReadFile(filepath.Join(outputs, fmt.Sprint(i)))
		switch {
		case err != nil:
			return fmt.Errorf("line %d: the shell never began this block", s.line)
		case ended != nil && i == len(began)-1:
			return fmt.Errorf("line %d: the commands failed (%w):\n%s", s.line, ended, output)
		}
		if err := s.check(string(output)); err != nil {
			return fmt.Errorf("line %d: %w", s.line, err)
		}
	}
	return nil
}
