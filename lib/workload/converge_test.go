package workload

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/tooltest"
	"github.com/gateway-tls/gateway-tls/lib/internal/pebbleapi"
)

// box is a real Pebble with a directory for its files.
type box struct {
	*tooltest.Pebble
	t   *testing.T
	dir string
}

func newBox(t *testing.T) box {
	dir := t.TempDir()
	b := box{tooltest.NewPebble(t), t, dir}
	b.Start()
	return b
}

func (b box) path(name string) string { return filepath.Join(b.dir, name) }

// spec has a service that notes, each time it starts, what its file then held.
func (b box) spec(content string) Spec {
	return Spec{
		Services: map[string]Service{"app": b.service("starts")},
		Files:    map[string]File{b.path("etc/conf"): {Content: []byte(content)}},
	}
}

func (b box) service(log string) Service {
	return Service{Command: []string{"sh", "-c", "cat etc/conf >> " + log + "; exec sleep 3600"}, WorkingDir: b.dir}
}

func ensure(ctx context.Context, socket string, spec Spec) (Outcome, error) {
	client := pebbleapi.New(socket)
	defer client.Close()
	return converge(ctx, client, spec)
}

func (b box) ensure(spec Spec, want Outcome) {
	b.t.Helper()
	got, err := ensure(b.t.Context(), b.Socket, spec)
	require.NoError(b.t, err)
	require.Equal(b.t, want, got)
}

func (b box) await(name, pattern string) {
	b.t.Helper()
	require.EventuallyWithT(b.t, func(t *assert.CollectT) {
		content, _ := os.ReadFile(b.path(name))
		assert.Regexp(t, "^"+pattern+"$", string(content))
	}, time.Minute, 20*time.Millisecond)
}

// proxy passes on reads, and the given number of writes. After those it drops
// every connection, as if the hook had died. It returns its socket.
func (b box) proxy(writes int32) string {
	var seen atomic.Int32
	daemon := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "localhost" },
		Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", b.Socket)
		}},
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && seen.Add(1) > writes {
			panic(http.ErrAbortHandler)
		}
		daemon.ServeHTTP(w, r)
	}))
	require.NoError(b.t, server.Listener.Close())
	var err error
	server.Listener, err = net.Listen("unix", b.Socket+".proxy")
	require.NoError(b.t, err)
	server.Start()
	b.t.Cleanup(server.Close)
	return b.Socket + ".proxy"
}

func TestASettledContainerIsOnlyRead(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	spec := b.spec("a")
	self, err := user.Current()
	require.NoError(t, err)
	group, err := user.LookupGroupId(self.Gid)
	require.NoError(t, err)
	spec.Files[b.path("empty")] = File{Mode: 0o644, User: self.Username, Group: group.Name}
	spec.Files[b.path("never/there")] = File{Absent: true}
	spec.Services["spare"] = Service{Command: []string{"true"}, Environment: map[string]string{}, User: self.Username, Group: group.Name, Stopped: true}
	spec.Checks = map[string]Check{"port": {Port: listen(t), Level: LevelReady}}
	b.ensure(spec, Changed)
	b.await("starts", "a")

	got, err := ensure(t.Context(), b.proxy(0), spec)
	require.NoError(t, err)
	assert.Equal(t, Unchanged, got)
}

// listen returns the port of a server for checks to find.
func listen(t *testing.T) int {
	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	return server.Listener.Addr().(*net.TCPAddr).Port
}

func TestOnlyWhatAChangeAffectsIsRestarted(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	spec := b.spec("a")
	other := b.service("other")
	spec.Services["other"] = other
	b.ensure(spec, Changed)
	b.await("starts", "a")
	b.await("other", "a")

	other.Environment = map[string]string{"LEVEL": "debug"}
	spec.Services["other"] = other
	b.ensure(spec, Changed)
	b.await("other", "aa")

	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(server.Close)
	spec.Checks = map[string]Check{"healthy": {URL: server.URL}}
	b.ensure(spec, Changed)
	assert.Contains(t, b.Run("checks"), "healthy")

	spec.Files = b.spec("b").Files
	b.ensure(spec, Changed)
	b.await("starts", "ab")
	b.await("other", "aab")
	b.ensure(spec, Unchanged)
}

func TestTheNextHookFinishesWhatADeadOneBegan(t *testing.T) {
	t.Parallel()
	for writes, name := range []string{"before anything", "before the file", "between the file and the restart", "after the restart"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			b.ensure(b.spec("a"), Changed)
			b.await("starts", "a")

			_, err := ensure(t.Context(), b.proxy(int32(writes)), b.spec("b"))
			require.ErrorIs(t, err, pebbleapi.ErrDown)
			if writes == 2 {
				b.await("etc/conf", "b")
				b.await("starts", "a")
			}

			b.ensure(b.spec("b"), Changed)
			b.await("starts", "ab+")
			b.ensure(b.spec("b"), Unchanged)
		})
	}
}

func TestDriftIsUndone(t *testing.T) {
	t.Parallel()
	for name, drift := range map[string]func(b box){
		"an edited file":        func(b box) { require.NoError(b.t, os.WriteFile(b.path("etc/conf"), []byte("x"), 0o600)) },
		"a deleted file":        func(b box) { require.NoError(b.t, os.RemoveAll(b.path("etc"))) },
		"looser permissions":    func(b box) { require.NoError(b.t, os.Chmod(b.path("etc/conf"), 0o644)) },
		"a stopped service":     func(b box) { b.Run("stop", "app") },
		"a restarted container": func(b box) { b.Stop(); b.Start() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			b.ensure(b.spec("a"), Changed)
			b.await("starts", "a")
			drift(b)
			b.ensure(b.spec("a"), Changed)
			b.await("starts", "aa")
			info, err := os.Stat(b.path("etc/conf"))
			require.NoError(t, err)
			assert.Equal(t, os.FileMode(0o600), info.Mode())
		})
	}
}

func TestAServiceIsStoppedAndItsFileRemoved(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.ensure(b.spec("a"), Changed)

	service := b.service("starts")
	service.Stopped = true
	spec := Spec{Services: map[string]Service{"app": service}, Files: map[string]File{b.path("etc/conf"): {Absent: true}}}
	b.ensure(spec, Changed)
	assert.NoFileExists(t, b.path("etc/conf"))
	assert.Regexp(t, `app +disabled +inactive`, b.Run("services"))
	b.ensure(spec, Unchanged)
}

func TestArgumentsReachTheProcessAsTheyAre(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	args := []string{"two words", "", "it's", `"q"`, `back\slash`, "$HOME", "#hash", "[x]", "line\nbreak", "ü; ls"}
	command := append([]string{"sh", "-c", `printf '%s|' "$@" > args; echo done > done; exec sleep 3600`, "sh"}, args...)
	spec := Spec{Services: map[string]Service{"app": {Command: command, WorkingDir: b.dir}}}
	b.ensure(spec, Changed)
	b.await("done", "done\n")
	got, err := os.ReadFile(b.path("args"))
	require.NoError(t, err)
	assert.Equal(t, strings.Join(args, "|")+"|", string(got))
	b.ensure(spec, Unchanged)
}

func TestALaterLayerIsNamedInsteadOfFoughtWith(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.ensure(b.spec("a"), Changed)
	require.NoError(t, os.WriteFile(b.path("layer"), []byte("services: {app: {override: merge, command: sleep 1000}}"), 0o600))
	b.Run("add", "later", b.path("layer"))

	_, err := ensure(t.Context(), b.Socket, b.spec("a"))
	assert.ErrorContains(t, err, `a later layer overrides service "app"`)
}

func TestImpossibleSpecsAreRefused(t *testing.T) {
	t.Parallel()
	for want, spec := range map[string]Spec{
		"has no command":             {Services: map[string]Service{"app": {}}},
		"which Pebble reserves":      {Services: map[string]Service{"app": {Command: []string{"[", "-f", "x", "]"}}}},
		"needs a URL, or a port":     {Checks: map[string]Check{"up": {}}},
		`has the level "up"`:         {Checks: map[string]Check{"up": {Port: 80, Level: "up"}}},
		"needs an absolute path":     {Files: map[string]File{"conf": {}}},
		`has the action "reboot"`:    {Services: map[string]Service{"app": {Merge: true, OnCheckFailure: map[string]Action{"up": "reboot"}}}},
		"as well as a URL or port":   {Checks: map[string]Check{"up": {Port: 80, Exec: &Command{Args: []string{"true"}}}}},
		"a command with Args":        {Checks: map[string]Check{"up": {Exec: &Command{}}}},
		"has the period 30ns":        {Checks: map[string]Check{"up": {Port: 80, Period: 30}}},
		"within its period":          {Checks: map[string]Check{"up": {Port: 80, Timeout: time.Minute}}},
		"negative threshold":         {Checks: map[string]Check{"up": {Port: 80, Threshold: -1}}},
		"which is not in the spec":   {Files: map[string]File{"/conf": {Restart: []string{"app"}}}},
		"both Restart and NoRestart": {Files: map[string]File{"/conf": {Restart: []string{"app"}, NoRestart: true}}},
		"a scheme and a host":        {LogTargets: map[string]LogTarget{"loki": {URL: "loki:3100"}}},
		`has the type "splunk"`:      {LogTargets: map[string]LogTarget{"loki": {URL: "http://loki", Type: "splunk"}}},
	} {
		assert.ErrorContains(t, spec.validate(), want)
		assert.ErrorIs(t, spec.validate(), errors.NotValid)
	}
}

func TestTheSocketIsFoundFromTheCharmDirectory(t *testing.T) {
	t.Parallel()
	for charmDir, want := range map[string]string{
		"/var/lib/juju/agents/unit-app-0/charm":       "/charm/containers/web/pebble.socket",
		"/pods/app-0/var/lib/juju/agents/app-0/charm": "/pods/app-0/charm/containers/web/pebble.socket",
		"/elsewhere": "/charm/containers/web/pebble.socket",
	} {
		assert.Equal(t, want, socketPath(charmDir, "web"))
	}
}
