package main_test

import (
	"bufio"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnApplicationFromDeployToRemoval(t *testing.T) {
	sh := withProbe(t, "web", "--config", "message=hello")
	assert.Equal(t, []string{"install", "peers-relation-created", "leader-elected", "config-changed", "start"}, sh.hooks("web/0"))
	assert.Equal(t, `"hello"`, sh.field("status", "applications", "web", "units", "web/0", "workload-status", "message"))
	assert.Regexp(t, `(?m)^web/0\* +active +idle +127\.0\.0\.1 +hello$`, sh.ok("status"))

	sh.ok("scale-application", "web", "3")
	sh.ok("wait-for", "application", "web", "--query", `len(units)==3 && forEach(units, u => u.agent-status=="idle")`)
	sh.ok("sim", "settle")
	assert.Equal(t, []string{"leader-elected"}, sh.hooksAfter("web/2", "sim", "elect", "web/2"))
	assert.Equal(t, "web/2", sh.exec("web/leader", "echo $JUJU_UNIT_NAME"))
	assert.NotContains(t, sh.ok("status", "web/1"), "web/0")

	assert.Subset(t, sh.hooksAfter("web/2", "scale-application", "web", "1"), []string{"stop", "remove"})
	assert.Equal(t, "true", sh.field("status", "applications", "web", "units", "web/0", "leader"))

	assert.Contains(t, sh.typing("n\n").fails("remove-application", "web"), "aborted")
	assert.Equal(t, []string{"stop", "remove"}, sh.typing("y\n").hooksAfter("web/0", "remove-application", "web"))
	assert.Equal(t, "{}", sh.field("status", "applications"))
}

func TestRefreshRunsTheNewCodeOnAnEmptyDisk(t *testing.T) {
	sh := withProbe(t)
	sh.exec("probe/0", "touch old")
	next := filepath.Join(t.TempDir(), "next")
	require.NoError(t, os.CopyFS(next, os.DirFS("testdata/probe")))
	require.NoError(t, os.WriteFile(filepath.Join(next, "new"), nil, 0o600))

	assert.Equal(t, []string{"stop", "upgrade-charm", "config-changed", "start"}, sh.hooksAfter("probe/0", "refresh", "probe", "--path", next))

	sh.exec("probe/0", "test -e new && test ! -e old")
	assert.Equal(t, "1", sh.field("status", "applications", "probe", "charm-rev"))
}

func TestARelationCarriesDataAndEndsEitherWay(t *testing.T) {
	sh := withProbe(t)
	sh.ok("deploy", "./partner")
	sh.ok("relate", "probe", "partner")
	sh.ok("sim", "settle")
	assert.Regexp(t, `partner:greeting +probe:greeting +greeting +regular`, sh.ok("status", "--relations"))
	assert.Contains(t, sh.ok("show-unit", "partner/0"), "name: probe/0")
	seen := sh.ok("show-unit", "probe/0", "--endpoint", "greeting", "--format", "json")
	assert.Contains(t, seen, `"application-data":{"text":"hello"}`)
	assert.NotContains(t, seen, `"name"`, "juju does not show a unit its own data")

	assert.Equal(t, []string{"greeting-relation-departed", "greeting-relation-broken"}, sh.hooksAfter("probe/0", "remove-relation", "1"))
	sh.ok("sim", "broken-relations", "listed")
	sh.hooksAfter("probe/0", "integrate", "probe:greeting", "partner")
	sh.hooksAfter("probe/0", "remove-relation", "partner", "probe")

	assert.Regexp(t, `(?s)greeting:1: listed: \[\].*greeting:2: listed: \["greeting:2"\]`, sh.ok("debug-log", "--replay", "--include", "probe"))
}

func TestAnOfferCanBeSuspendedByItsOwnModelOnly(t *testing.T) {
	sh := withProbe(t)
	sh.ok("add-model", "other", "--no-switch")
	sh.ok("deploy", "-m", "other", "./partner")
	sh.ok("offer", "other.partner:greeting", "hello")
	assert.Equal(t, `{"greeting":{"interface":"greeting","role":"provider"}}`, sh.field("status -m other", "offers", "hello", "endpoints"))
	sh.ok("consume", "admin/other.hello")
	assert.Contains(t, sh.hooksAfter("probe/0", "integrate", "probe", "hello"), "greeting-relation-joined")
	assert.Contains(t, sh.ok("show-unit", "probe/0"), "hello/0:")

	assert.Contains(t, sh.fails("suspend-relation", "1"), "not associated with an offer")
	assert.Contains(t, sh.hooksAfter("probe/0", "suspend-relation", "-m", "other", "1"), "greeting-relation-broken")
	assert.Contains(t, sh.hooksAfter("probe/0", "resume-relation", "-m", "other", "1"), "greeting-relation-created")
}

func TestAFailedHookHoldsItsUnitUntilResolved(t *testing.T) {
	sh := withProbe(t)
	sh.ok("config", "probe", "fail-in=config-changed")
	assert.Contains(t, sh.fails("sim", "settle"), "probe/0: config-changed failed")
	assert.Equal(t, `"hook failed: \"config-changed\""`, sh.field("status", "applications", "probe", "units", "probe/0", "workload-status", "message"))
	assert.Contains(t, sh.fails("wait-for", "unit", "probe/0", "--timeout=100ms"), "it is error: hook failed")

	sh.ok("config", "probe", "--reset", "fail-in")
	assert.Contains(t, sh.hooksAfter("probe/0", "resolved", "probe/0"), "config-changed")

	sh.ok("config", "probe", "fail-in=stop")
	assert.Contains(t, sh.fails("destroy-model", "dev", "--no-prompt"), "use --force")
	sh.ok("destroy-model", "dev", "--no-prompt", "--force")
	assert.Equal(t, "[]", sh.field("models", "models"))
}

func TestTimersRunOnTheRealClock(t *testing.T) {
	sh := withProbe(t)
	ran := func(hook string, times int) func() bool {
		return func() bool {
			return len(slices.DeleteFunc(sh.hooks("probe"), func(name string) bool { return name != hook })) >= times
		}
	}
	sh.exec("probe/0", "secret-add --expire 1s key=value")
	eventually(t, "the secret expires", ran("secret-expired", 1))
	sh.ok("model-config", "update-status-hook-interval=1s", "automatically-retry-hooks=true")
	eventually(t, "update-status runs", ran("update-status", 1))
	sh.ok("config", "probe", "fail-in=config-changed")
	eventually(t, "the failed hook is retried", ran("config-changed", 3))
}

func TestFiringAHookReportsItsCost(t *testing.T) {
	sh := withProbe(t)
	assert.Equal(t, `["config-get","config-get","status-set"]`, sh.field("sim fire probe/0 update-status", "tool-calls"))
	assert.Regexp(t, `^\[\{"unit":"probe/0","hook":"update-status".*"duration-ns":[1-9][^{]*\}\]$`, sh.ok("sim", "hooks", "--last", "1"))
}

func TestTheModelIsChosenByOptionThenVariableThenSwitch(t *testing.T) {
	sh := newShell(t)
	for _, name := range []string{"a", "b", "c"} {
		sh.ok("add-model", name)
	}
	assert.Equal(t, "minijuju:admin/c", sh.ok("switch"))
	sh.ok("switch", "a")
	assert.Equal(t, `"a"`, sh.field("status", "model", "name"))
	sh = sh.with("JUJU_MODEL=minijuju:admin/b")
	assert.Equal(t, `"b"`, sh.field("status", "model", "name"))
	assert.Equal(t, `"c"`, sh.field("status -m c", "model", "name"))
	assert.Contains(t, sh.fails("switch", "c"), "JUJU_MODEL is overriding")

	assert.Contains(t, sh.typing("y\n").fails("destroy-model", "b"), "aborted")
	sh.typing("b\n").ok("destroy-model", "b")
	assert.Contains(t, sh.fails("status"), "admin/b not found")
}

func TestTheLogIsFilteredAndFollowed(t *testing.T) {
	sh := withProbe(t)
	assert.NotContains(t, sh.ok("debug-log", "--replay"), "in detail")
	sh.ok("model-config", "logging-config=<root>=WARNING;unit=DEBUG")
	assert.Regexp(t, `^unit-probe-0: [\d:]{8} DEBUG unit.probe/0.juju-log in detail$`, sh.ok("debug-log", "--limit", "1"))
	assert.Regexp(t, `juju-log configured$`, sh.ok("debug-log", "--replay", "--level", "info"))
	assert.Empty(t, sh.ok("debug-log", "--replay", "--exclude", "probe/0"))

	follower := sh.command("debug-log", "-n", "1")
	pipe, err := follower.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, follower.Start())
	lines := bufio.NewScanner(pipe)
	require.True(t, lines.Scan())
	sh.exec("probe/0", "juju-log later")
	require.True(t, lines.Scan())
	assert.True(t, strings.HasSuffix(lines.Text(), "later"), lines.Text())
	require.NoError(t, follower.Process.Kill())
	assert.Error(t, follower.Wait())
}

func TestActionsAndCommands(t *testing.T) {
	sh := withProbe(t, "-n", "2")
	params := func(args string) string {
		return sh.field("run probe/leader echo "+args, "probe/0", "results", "params")
	}
	assert.Equal(t, `"{\"a\":{\"b\":true,\"c\":\"x\"},\"count\":1}"`, params("a.b=yes --params "+sh.write("a: {c: x}")))
	assert.Equal(t, `"{\"a\":\"yes\",\"count\":1}"`, params("a=yes --string-args"))

	assert.Equal(t, `"failed"`, sh.field("run probe/1 refuse", "probe/1", "status"))
	assert.Contains(t, sh.ok("run", "probe/1", "refuse"), "failed: not today")
	assert.Contains(t, sh.fails("run", "probe/0", "crash"), "with return code 3")
	for _, args := range [][]string{{"probe/0", "absent"}, {"probe/7", "echo"}, {"probe/0", "echo", "count=many"}} {
		r := sh.run(append([]string{"run"}, args...)...)
		assert.Equal(t, result{stderr: r.stderr}, r, "juju exits 0 and prints nothing")
		assert.Contains(t, r.stderr, "failed to schedule any tasks")
	}

	assert.Equal(t, "probe/0:\nTrue\n\nprobe/1:\nFalse", sh.ok("exec", "--application", "probe", "is-leader"))
	assert.Equal(t, `a  "b" $HOME`, sh.ok("exec", "-u", "probe/0", "--", "echo", `a  "b"`, "$HOME"))
	assert.Contains(t, sh.fails("exec", "-u", "probe/0", "exit 4"), "with return code 4")
	assert.Contains(t, sh.fails("exec", "-u", "probe/0", "--wait=100ms", "sleep 600"), "timed out waiting for results from: unit probe/0")
	assert.Equal(t, "free", sh.exec("probe/0", "echo free"))
}

func TestAUserSecretReachesOnlyThoseGrantedIt(t *testing.T) {
	sh := withProbe(t)
	uri := sh.ok("add-secret", "mine", "plain=a=b", "coded#base64=aGk=", "whole#file="+sh.write("line\r\n"), "--info", "for tests")
	id := strings.TrimPrefix(uri, "secret:")
	read := []string{"exec", "-u", "probe/0", "secret-get --refresh --format=json " + uri}
	sh.fails(read...)

	sh.ok("grant-secret", "mine", "probe")
	assert.JSONEq(t, `{"plain": "a=b", "coded": "hi", "whole": "line\r\n"}`, sh.ok(read...))
	assert.Equal(t, []string{"secret-changed"}, sh.hooksAfter("probe/0", "update-secret", uri, "plain=new"))
	assert.Equal(t, `{"Data":{"plain":"new"}}`, sh.field("show-secret mine --reveal", id, "content"))
	assert.Contains(t, sh.ok("show-secret", id, "--reveal", "--revision", "1"), "content:\n    coded: hi")
	assert.Empty(t, sh.field("show-secret mine", id, "content"))
	assert.Equal(t, `"for tests"`, sh.field("secrets", id, "description"))
	assert.Equal(t, "{}", sh.field("secrets --owner application-probe"))

	sh.ok("revoke-secret", uri, "probe")
	sh.fails(read...)
	sh.ok("remove-secret", "mine")
	assert.Equal(t, "{}", sh.field("secrets"))
}
