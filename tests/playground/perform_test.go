package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// stepScript runs one step. Its output file is opened first, so that a syntax
// error lands there too. The last line catches a final `a && b` or `! a` that
// fails, which set -e lets pass.
const stepScript = `exec >"$GUIDE_OUTPUTS/%d" 2>&1
{
%s
} </dev/null
(exit $?)
`

// perform runs the steps in one shell, and returns the first that went wrong.
// Each step that begins leaves a file in the empty directory outputs.
func perform(ctx context.Context, sh *shell, steps []step, outputs string) error {
	sh.env = append(sh.env, "GUIDE_OUTPUTS="+outputs)
	script := "set -e -o pipefail\n"
	for i, s := range steps {
		script += fmt.Sprintf(stepScript, i, s.commands)
	}
	ended := sh.run(ctx, strings.NewReader(script), os.Stdout, os.Stderr)
	if ended != nil {
		ended = cmp.Or(context.Cause(ctx), ended)
	}

	began, err := os.ReadDir(outputs)
	if err != nil {
		return err
	}
	for i, s := range steps {
		output, err := os.ReadFile(filepath.Join(outputs, fmt.Sprint(i)))
		switch {
		case err != nil:
			return errors.Join(fmt.Errorf("line %d: the shell never began this block", s.line), ended)
		case ended != nil && i == len(began)-1:
			return fmt.Errorf("line %d: the commands failed (%w):\n%s", s.line, ended, output)
		}
		if err := s.check(string(output)); err != nil {
			return fmt.Errorf("line %d: %w", s.line, err)
		}
	}
	return nil
}

// bareShell returns a shell with no servers behind it.
func bareShell(t *testing.T) *shell {
	sh := &shell{scratch: &rig.Scratch{Dir: t.TempDir()}, env: os.Environ()}
	require.NoError(t, os.Mkdir(sh.path("work"), 0o700))
	return sh
}

func TestTheBlockThatWentWrongIsNamed(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ commands, shown, want string }{
		"a command fails":           {"echo why; false | cat\necho on", "", `^line 7: the commands failed \(exit status 1\):\nwhy\n$`},
		"the first of a list fails": {"false && echo on", "", `^line 7: the commands failed`},
		"a refusal does not come":   {"! true", "", `^line 7: the commands failed`},
		"a quote is left open":      {"echo 'why", "", `^line 7: the commands failed \(exit status 2\):\nbash`},
		"the result is another":     {"echo $kept", "other", `^line 7: the page shows "other", but the output is:\nvalue\n$`},
		"the shell is left early":   {"exit 0", "", `^line 9: the shell never began this block$`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			steps := []step{{1, "kept=value; cat", ""}, {7, test.commands, test.shown}, {9, "true", ""}}
			err := perform(t.Context(), bareShell(t), steps, t.TempDir())
			require.Error(t, err)
			assert.Regexp(t, test.want, err.Error())
		})
	}
}

func TestABlockThatNeverEndsIsNamed(t *testing.T) {
	t.Parallel()
	sh := bareShell(t)
	ctx, cancel := context.WithCancelCause(t.Context())
	go func() {
		err := rig.Eventually(ctx, func(context.Context) error {
			_, err := os.Stat(sh.path("work", "waiting"))
			return err
		})
		cancel(cmp.Or(err, errors.New("out of time")))
	}()
	err := perform(ctx, sh, []step{{1, "true", ""}, {7, "echo so far; touch waiting; sleep 600", ""}}, t.TempDir())
	assert.EqualError(t, err, "line 7: the commands failed (out of time):\nso far\n")
}
