//go:build release

package releases

import (
	"context"
	"fmt"
	"log"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// releaseCommit is the last release. Move it after making a new one.
const releaseCommit = "02dc3dcfb20096f05a8734cb17c26c607d309e88"

// releasedCharms gives the folder of each charm of the release, by name.
var releasedCharms = map[string]string{"gateway-tls": ".", "tls-issuer": "charm/issuer"}

// The tops of the two source trees.
var current, released string

func TestMain(m *testing.M) {
	if err := run(context.Background(), m); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, m *testing.M) (err error) {
	if current, err = rig.Root(); err != nil {
		return err
	}
	scratch, err := rig.NewScratch("release")
	if err != nil {
		return err
	}
	defer scratch.Remove()
	released = scratch.Dir
	if err := checkOut(ctx, current, released); err != nil {
		return err
	}
	m.Run()
	return nil
}

// checkOut puts the release, from the history of a repository, in a new clone.
func checkOut(ctx context.Context, repository, dir string) error {
	git := func(args ...string) error {
		_, err := rig.Output(exec.CommandContext(ctx, "git", args...))
		return err
	}
	if err := git("-C", repository, "cat-file", "-e", releaseCommit+"^{commit}"); err != nil {
		return fmt.Errorf("the release %s is not in the history of %s; use a full clone, or run `git fetch --unshallow`: %w", releaseCommit, repository, err)
	}
	if err := git("clone", "--quiet", "--shared", "--no-checkout", repository, dir); err != nil {
		return err
	}
	return git("-C", dir, "checkout", "--quiet", "--detach", releaseCommit)
}

// runIn runs a program in a folder and returns its output.
func runIn(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	out, err := rig.Output(cmd)
	require.NoError(t, err)
	return out
}

func TestACloneWithoutTheReleaseIsToldWhatToDo(t *testing.T) {
	t.Parallel()
	empty := t.TempDir()
	runIn(t, empty, "git", "init", "--quiet")
	require.ErrorContains(t, checkOut(t.Context(), empty, t.TempDir()), "git fetch --unshallow")
}
