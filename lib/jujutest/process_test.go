package jujutest_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// scriptCharm writes a charm with one shell script in it.
func scriptCharm(t *testing.T, name string, mode os.FileMode, script string) (charm *jujutest.Charm, dir string) {
	dir = t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "hooks"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "metadata.yaml"), []byte("{name: sh, resources: {data: {type: file}}}"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "actions.yaml"), []byte("act: {description: Act.}"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), mode))
	charm, err := jujutest.OpenCharm(dir)
	require.NoError(t, err)
	return charm, dir
}

func TestAProcessUsesRealHookTools(t *testing.T) {
	t.Parallel()
	charm, _ := scriptCharm(t, "dispatch", 0o700, `
		echo '{"from": "stdin"}' | state-set --file -
		refusal=$(status-set error 2>&1); echo "$? $refusal" >&2
		printf '%s\nunfinished' "$JUJU_DISPATCH_PATH in $(basename "$PWD"), home '$HOME', $EXTRA"
		status-set active "it's $(is-leader)"`)
	out, err := charm.Run(t.Context(), jujutest.State{Leader: true, Env: map[string]string{"EXTRA": "extra"}}, jujutest.Hook("start"))
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"from": "stdin"}, out.UnitState)
	assert.Equal(t, "active: it's True", out.Status.String())
	var log []string
	for _, e := range out.Record.Logs {
		log = append(log, e.Level+" "+e.Message)
	}
	assert.Subset(t, log, []string{
		`WARNING 2 ERROR invalid status "error", expected one of [maintenance blocked waiting active]`,
		"DEBUG hooks/start in charm, home '', extra", "DEBUG unfinished",
	})
	assert.Len(t, out.Record.Calls, 4)
	assert.Positive(t, out.Record.Duration)
	if runtime.GOOS == "linux" {
		assert.InDelta(t, 4<<20, out.Record.PeakRSS, 4<<20-1, "a shell's memory, not the test's")
	}
}

func TestHowAHookIsFoundAndEnds(t *testing.T) {
	t.Parallel()
	start, act := jujutest.Hook("start"), jujutest.Action("act", nil)
	for name, c := range map[string]struct {
		file, script string
		mode         os.FileMode
		event        jujutest.Event
		faults       []jujutest.Fault
		err          string
		committed    bool
	}{
		"hooks/ needs no execute bit":  {file: "hooks/start", mode: 0o600, event: start, committed: true},
		"a missing hook is skipped":    {file: "hooks/install", mode: 0o700, event: start},
		"a missing action fails":       {file: "hooks/start", mode: 0o700, event: act, err: `action not implemented on unit "sh/0"`},
		"dispatch must be executable":  {file: "dispatch", mode: 0o600, event: start, err: "dispatch is not executable"},
		"a non-zero exit discards":     {file: "dispatch", mode: 0o700, event: start, script: "exit 3", err: "exit status 3"},
		"a signal discards":            {file: "dispatch", mode: 0o700, event: start, script: "kill $$", err: "signal: terminated"},
		"a fault kills a real process": {file: "dispatch", mode: 0o700, event: start, script: "is-leader; sleep 600", faults: []jujutest.Fault{jujutest.KillAt(2)}, err: "killed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			charm, _ := scriptCharm(t, c.file, c.mode, "state-set ran=yes\n"+c.script)
			out, err := charm.Run(t.Context(), jujutest.State{}, c.event, c.faults...)
			if c.err == "" {
				require.NoError(t, err)
			} else {
				require.ErrorIs(t, err, jujutest.ErrFailed)
				assert.ErrorContains(t, err, c.err)
			}
			assert.Equal(t, c.committed, out.UnitState["ran"] == "yes")
		})
	}
}

func TestAnArchiveRunsWithItsResourcesAndTrust(t *testing.T) {
	t.Parallel()
	_, dir := scriptCharm(t, "dispatch", 0o700, `application-version-set "$(resource-get data) $(credential-get | grep ^type)"`)
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	require.NoError(t, errors.Join(w.AddFS(os.DirFS(dir)), w.Close()))
	path := filepath.Join(dir, "sh.charm")
	require.NoError(t, os.WriteFile(path, archive.Bytes(), 0o600))
	charm, err := jujutest.OpenCharm(path)
	require.NoError(t, err)

	out, err := charm.Run(t.Context(), jujutest.State{Trust: true, Resources: map[string]string{"data": "/srv/data"}}, jujutest.Hook("install"))
	require.NoError(t, err)
	assert.Equal(t, "/srv/data type: kubernetes", out.WorkloadVersion)
}

func TestExecCommitsWhateverItsExitStatus(t *testing.T) {
	t.Parallel()
	u := related(t).unit("web/0")
	record, err := u.Exec(t.Context(), `state-set a=1; echo "$JUJU_AGENT_SOCKET_ADDRESS"; echo "${JUJU_DISPATCH_PATH-unset}" >&2; exit 4`)
	assert.ErrorIs(t, err, jujutest.ErrFailed)
	assert.Equal(t, 4, record.ExitCode)
	assert.Equal(t, "unset\n", record.Stderr)
	assert.Equal(t, "1", u.Info().State["a"])
	assert.Equal(t, "idle", u.Info().Agent.Name)
	require.NotEmpty(t, record.Stdout)
	assert.NoFileExists(t, strings.TrimSpace(record.Stdout), "the socket goes with the hook")
}

func TestALongTemporaryDirectoryStillHasSockets(t *testing.T) {
	long := filepath.Join(t.TempDir(), strings.Repeat("x", 120))
	require.NoError(t, os.Mkdir(long, 0o700))
	t.Setenv("TMPDIR", long)
	record, err := related(t).unit("web/0").Exec(t.Context(), "is-leader")
	require.NoError(t, err)
	assert.Equal(t, "True\n", record.Stdout)
}

func TestRunServesStatusDuringHooksAndKillsThemAtTheEnd(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	c, err := jujutest.NewController(jujutest.Options{RealTime: true, Dir: home})
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		c.Run(ctx)
	}()
	m, err := c.AddModel("dev", jujutest.ModelConfig{UpdateStatusInterval: 50 * time.Millisecond})
	require.NoError(t, err)
	charm, source := scriptCharm(t, "dispatch", 0o700, `[ "$JUJU_HOOK_NAME" != update-status ] || { status-set active; sleep 600; }`)
	app, err := m.Deploy(charm, jujutest.DeployOptions{})
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(source), "the controller has its own copy")
	require.NoError(t, app.Scale(2))

	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		for _, u := range app.Info().Units {
			assert.Equal(t, "active", u.Status.Name)
			assert.Equal(t, "executing: running update-status hook", u.Agent.String())
		}
	}, 2*time.Minute, 10*time.Millisecond)
	cancel()
	<-ended
	require.NoError(t, c.Close())
	left, err := os.ReadDir(home)
	require.NoError(t, err)
	assert.Empty(t, left)
}
