package juju_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func TestABuiltCharmTalksToRealHookTools(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	dispatch := filepath.Join(dir, "dispatch")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", dispatch, "./testdata/dispatch").CombinedOutput()
	require.NoError(t, err, "%s", output)
	check(os.WriteFile(filepath.Join(dir, "metadata.yaml"), []byte("name: blog"), 0o600))
	check(os.WriteFile(filepath.Join(dir, "config.yaml"), []byte("options: {title: {type: string}}"), 0o600))
	charm := must(jujutest.OpenCharm(dir))

	t.Run("text survives arguments, standard input and files", func(t *testing.T) {
		t.Parallel()
		title := strings.Join(awkward(), "")
		out, err := charm.Run(t.Context(), jujutest.State{Config: jujutest.Config{"title": title}}, configChanged)
		require.NoError(t, err)
		assert.Equal(t, `active: exit 1: consumer label "title" not found; slept: true`, out.Status.String())
		assert.Equal(t, title, out.Secret("title").Content["title"])
		assert.JSONEq(t, string(must(json.Marshal(title))), out.UnitState["title"])
	})

	t.Run("an error is logged and exits 1", func(t *testing.T) {
		t.Parallel()
		out, err := charm.Run(t.Context(), jujutest.State{}, jujutest.Hook("stop"))
		require.ErrorIs(t, err, jujutest.ErrFailed)
		assert.Equal(t, 1, out.Record.ExitCode)
		assert.Contains(t, fmt.Sprint(out.Record.Logs), "ERROR a bug")
	})

	for name, c := range map[string]struct {
		env  []string
		want string
	}{
		"outside Juju it says what it is": {[]string{}, "this program is a charm"},
		"without tools it names one":      {[]string{"JUJU_UNIT_NAME=blog/0", "PATH=" + dir}, "cannot run status-set"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := exec.CommandContext(t.Context(), dispatch)
			cmd.Env, cmd.Dir = c.env, dir
			output, err := cmd.CombinedOutput()
			assert.EqualError(t, err, "exit status 1")
			assert.Contains(t, string(output), c.want)
		})
	}
}
