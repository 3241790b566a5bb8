package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
)

// stamp dates and names a build. It comes from the commit, never from the clock.
type stamp struct {
	time    time.Time
	version string // empty outside a git repository
}

func readStamp(ctx context.Context, dir, version string) (stamp, error) {
	s := stamp{version: strings.TrimSpace(version)}
	if strings.ContainsAny(s.version, "\r\n") {
		return stamp{}, fmt.Errorf("the version %q must be one line", version)
	}
	// Not git describe: its answer depends on the tags and size of the clone.
	commit, seconds, _ := strings.Cut(git(ctx, dir, "log", "-1", "--no-show-signature", "--format=%H %ct"), " ")
	if s.version == "" && commit != "" {
		s.version = fmt.Sprintf("%.12s", commit)
		if git(ctx, dir, "status", "--porcelain", "--untracked-files=no") != "" {
			s.version += "-dirty"
		}
	}
	if epoch := strings.TrimSpace(os.Getenv("SOURCE_DATE_EPOCH")); epoch != "" {
		seconds = epoch
	}
	unix, err := strconv.ParseInt(seconds, 10, 64)
	if err != nil && seconds != "" {
		return stamp{}, fmt.Errorf("SOURCE_DATE_EPOCH must be seconds since 1970, not %q", seconds)
	}
	earliestInZip := time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)
	s.time = time.Unix(max(unix, earliestInZip.Unix()), 0).UTC()
	return s, nil
}

// git returns a command's output, or "" where there is no git or no commit.
func git(ctx context.Context, dir string, args ...string) string {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks"}, args...)...)
	cmd.Dir = dir
	out, err := cmd.Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}

// versionOf falls back on the binary's digest, so that two builds from outside
// a repository can still be told apart in juju status.
func (s stamp) versionOf(dispatch []byte) string {
	if s.version != "" {
		return s.version
	}
	digest := sha256.Sum256(dispatch)
	return fmt.Sprintf("sha256-%x", digest[:6])
}

// manifest returns manifest.yaml. Juju reads only the bases; the other keys are
// those that charmcraft writes, in case Charmhub looks for them.
func (s stamp) manifest(base charmfile.Base, arch string) ([]byte, error) {
	type attribute struct{ Name, Result string }
	type analysis struct{ Attributes []attribute }
	base.Architectures = []string{arch}
	return yaml.Marshal(struct {
		Version   string           `yaml:"charmcraft-version"`
		StartedAt string           `yaml:"charmcraft-started-at"`
		Bases     []charmfile.Base `yaml:"bases"`
		Analysis  analysis         `yaml:"analysis"`
	}{
		Version:   "0.0.0+charmpack",
		StartedAt: s.time.Format(time.RFC3339),
		Bases:     []charmfile.Base{base},
		Analysis:  analysis{[]attribute{{"language", "unknown"}, {"framework", "unknown"}}},
	})
}
