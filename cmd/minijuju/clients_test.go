package main_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests cover the commands and fields that clients such as jubilant use.

// variant returns a copy of a charm in which some files have other content.
func variant(t *testing.T, charm string, files map[string]string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), charm)
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", charm))))
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700))
	}
	return dir
}

func TestUnitsAreAddedAndRemovedByNumber(t *testing.T) {
	sh := withProbe(t)
	assert.Contains(t, sh.hooksAfter("probe/2", "add-unit", "probe", "-n", "2"), "install")
	assert.Contains(t, sh.hooksAfter("probe/2", "remove-unit", "--no-prompt", "probe", "--num-units", "1"), "remove")
	assert.Equal(t, "2", sh.field("status", "applications", "probe", "scale"))
	assert.Equal(t, `"127.0.0.1"`, sh.field("status", "applications", "probe", "address"))
}

func TestAModelIsShownAndKeepsItsConstraints(t *testing.T) {
	sh := newShell(t)
	sh.ok("add-model", "dev")
	sh.ok("add-model", "other", "--no-switch")
	assert.Equal(t, `"admin/dev"`, sh.field("show-model", "dev", "name"))
	assert.Equal(t, `"available"`, sh.field("show-model minijuju:admin/other", "other", "status", "current"))
	assert.Regexp(t, `^"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"$`, sh.field("show-model", "dev", "controller-uuid"))

	sh.ok("set-model-constraints", "mem=1.5G cores=4", "tags=a,b", "root-disk=512")
	assert.JSONEq(t, `{"mem": 1536, "cores": 4, "tags": ["a", "b"], "root-disk": 512}`, sh.field("model-constraints"))
	assert.Equal(t, "cores=4 mem=1536M root-disk=512M tags=a,b", sh.ok("model-constraints"))
	assert.Equal(t, "{}", sh.field("model-constraints -m other"))
	sh.ok("set-model-constraints", "cores=2")
	assert.Equal(t, "cores=2", sh.ok("model-constraints"))
}

func TestTheStatusLogKeepsWhatStatusNoLongerShows(t *testing.T) {
	sh := withProbe(t)
	sh.exec("probe/0", "status-set maintenance migrating; status-set active done; status-set --application blocked stuck")
	sh.ok("config", "probe", "fail-in=config-changed")
	sh.fails("sim", "settle")
	log := func(args string) (lines []string) {
		var entries []struct{ Type, Status, Message string }
		require.NoError(t, json.Unmarshal([]byte(sh.field("show-status-log "+args)), &entries))
		for _, e := range entries {
			lines = append(lines, e.Type+" "+e.Status+" "+e.Message)
		}
		return lines
	}
	assert.Equal(t, []string{
		"juju-unit executing running action juju-exec", "workload maintenance migrating", "workload active done",
		"juju-unit executing running config-changed hook", `juju-unit error hook failed: "config-changed"`,
	}, log("probe/0 -n 5"))
	assert.Equal(t, []string{"workload active done"}, log("probe/0 --type workload -n 1"))
	assert.Equal(t, []string{"application blocked stuck"}, log("probe --type application"))
	assert.Regexp(t, `(?m)Z +workload +maintenance +installing charm software$`, sh.ok("show-status-log", "probe/0", "--utc"))
}

func TestSSHRunsInThePodWithTheCallersStreamsAndStatus(t *testing.T) {
	sh := withProbe(t).with("PRIVATE=yes")
	sh.exec("probe/0", "echo kept >note")
	assert.Equal(t, "kept", sh.ok("ssh", "probe/leader", "cat", "-u", "agents/unit-probe-0/charm/note"))
	assert.Equal(t, result{"TYPED", "no variable\n", 7},
		sh.typing("typed").run("ssh", "--container", "charm", "root@probe/0", "--", `tr a-z A-Z; echo ${PRIVATE-no variable} >&2; exit 7`))
	assert.Equal(t, "shell", sh.typing("echo shell\n").ok("ssh", "probe/0"))

	sh.hooksAfter("probe/0", "sim", "replace-pod", "probe/0")
	sh.ok("ssh", "probe/0", `cd "$POD_ROOT"/var/lib/juju/agents/*/charm && test ! -e note`)
}

func TestAnOfferShowsItsRelationsAndIsRemovedFromEitherSide(t *testing.T) {
	sh := withProbe(t)
	sh.ok("add-model", "other", "--no-switch")
	sh.ok("deploy", "-m", "other", "./partner")
	sh.ok("offer", "other.partner:greeting", "hello")
	sh.ok("offer", "other.partner:greeting", "unused")
	relate := func() {
		sh.ok("consume", "other.hello", "alias")
		sh.hooksAfter("probe/0", "integrate", "probe", "alias")
	}
	relate()
	assert.Equal(t, `{"greeting":["probe"]}`, sh.field("status", "application-endpoints", "alias", "relations"))
	assert.Equal(t, `"active"`, sh.field("status", "application-endpoints", "alias", "application-status", "current"))
	assert.Equal(t, `"provider"`, sh.field("status", "application-endpoints", "alias", "endpoints", "greeting", "role"))
	assert.Regexp(t, `hello +partner +1/1 .*\nunused +partner +0/0 `, sh.ok("status", "-m", "other"))

	assert.Contains(t, sh.hooksAfter("probe/0", "remove-saas", "alias"), "greeting-relation-broken")
	assert.Empty(t, sh.field("status", "application-endpoints"))

	relate()
	sh.ok("remove-offer", "admin/other.unused")
	assert.Contains(t, sh.fails("remove-offer", "other.hello"), "it has relations")
	assert.Contains(t, sh.typing("n\n").fails("remove-offer", "other.hello", "--force"), "aborted")
	assert.Contains(t, sh.hooksAfter("probe/0", "remove-offer", "other.hello", "--force", "-y"), "greeting-relation-broken")
	assert.Empty(t, sh.field("status -m other", "offers"))
	assert.Empty(t, sh.field("status", "application-endpoints"))
}

func TestACharmhubNameStandsForALocalCharm(t *testing.T) {
	sh := newShell(t).with("MINIJUJU_CHARMS=web-k8s=absent: web-k8s = probe :side=./sidecar:lost=absent:")
	sh.ok("add-model", "dev")
	sh.ok("deploy", "ch:web-k8s", "--channel", "edge", "--revision", "7", "--base", "ubuntu@20.04", "--constraints", "mem=1G", "--bind", "alpha greeting=alpha")
	sh.ok("sim", "settle")
	assert.Regexp(t, `web-k8s +active +1 +web-k8s +latest/edge +7 `, sh.ok("status"))
	assert.Equal(t, `"charmhub"`, sh.field("status", "applications", "web-k8s", "charm-origin"))
	assert.Equal(t, `"20.04"`, sh.field("status", "applications", "web-k8s", "base", "channel"))

	assert.Empty(t, sh.hooksAfter("web-k8s/0", "refresh", "web-k8s"), "it is up to date")
	assert.Equal(t, []string{"config-changed"}, sh.hooksAfter("web-k8s/0", "refresh", "web-k8s", "--config", "port=1"))
	assert.Contains(t, sh.hooksAfter("web-k8s/0", "refresh", "web-k8s", "--channel", "2"), "upgrade-charm")
	assert.Regexp(t, ` 2/stable +8 `, sh.ok("status"))
	assert.Contains(t, sh.hooksAfter("web-k8s/0", "refresh", "web-k8s", "--path", "./probe"), "upgrade-charm")
	assert.Equal(t, `"local:probe-9"`, sh.field("status", "applications", "web-k8s", "charm"))

	sh.ok("deploy", "side") // Charmhub would have its image.
	assert.Contains(t, sh.fails("deploy", "lost"), "lost in MINIJUJU_CHARMS: no charm was found")
	assert.Contains(t, sh.fails("deploy", "unlisted"), "MINIJUJU_CHARMS=unlisted=PATH")
}

func TestRefreshGivesTheNewCharmItsOptionsAtOnceOrNotAtAll(t *testing.T) {
	sh := newShell(t)
	sh.ok("add-model", "dev")
	sh.ok("deploy", "./partner")
	next := variant(t, "partner", map[string]string{
		"metadata.yaml": "{name: partner, summary: s, description: d, resources: {data: {type: file, filename: data.yaml}}}",
		"config.yaml":   "options: {new: {type: int, description: d}}",
		"dispatch":      "#!/bin/sh\n[ $JUJU_HOOK_NAME != upgrade-charm ] || status-set active \"$(config-get new) $(cat \"$(resource-get data)\")\"\n",
	})
	sh.ok("sim", "settle")
	assert.Contains(t, sh.fails("refresh", "partner", "--path", next, "--config", "new=many", "--trust"), "expected int")
	assert.Equal(t, "0", sh.field("status", "applications", "partner", "charm-rev"))
	assert.Equal(t, "false", sh.field("config partner", "application-config", "trust", "value"))

	sh.hooksAfter("partner/0", "refresh", "partner", "--path", next, "--config", "new=5", "--resource", "data="+sh.write("text"),
		"--trust", "--force", "--force-base", "--force-units")
	assert.Equal(t, `"5 text"`, sh.field("status", "applications", "partner", "application-status", "message"))
	assert.Equal(t, "true", sh.field("config partner", "application-config", "trust", "value"))
}

func TestACharmThatSetsNoStatusIsUnknownAfterARefresh(t *testing.T) {
	sh := newShell(t)
	silent := variant(t, "partner", map[string]string{"dispatch": "#!/bin/sh\n"})
	sh.ok("add-model", "dev")
	sh.hooksAfter("partner/0", "deploy", silent)
	assert.Contains(t, sh.hooksAfter("partner/0", "refresh", "partner", "--path", silent), "upgrade-charm")
	assert.Equal(t, `"unknown"`, sh.field("status", "applications", "partner", "units", "partner/0", "workload-status", "current"))
}

func TestAUserSecretIsRenamedAndLosesRevisions(t *testing.T) {
	sh := withProbe(t)
	id := strings.TrimPrefix(sh.ok("add-secret", "old", "key=1"), "secret:")
	sh.ok("add-secret", "taken", "key=1")
	revisions := func() (numbers []int) {
		var list []struct{ Revision int }
		require.NoError(t, json.Unmarshal([]byte(sh.field("secrets --revisions", id, "revisions")), &list))
		for _, r := range list {
			numbers = append(numbers, r.Revision)
		}
		return numbers
	}
	assert.Contains(t, sh.fails("update-secret", "old", "key=2", "--name", "taken"), "already exists")
	assert.Equal(t, []int{1}, revisions())
	sh.ok("update-secret", "old", "key=2", "--name", "new")
	sh.ok("remove-secret", "new", "--revision", "1")
	assert.Contains(t, sh.fails("remove-secret", "new", "--revision", "1"), "not found")

	sh.ok("grant-secret", "new", "probe")
	sh.exec("probe/0", "secret-get "+id)
	sh.ok("update-secret", "new", "key=3")
	sh.ok("update-secret", "new", "--auto-prune")
	sh.ok("update-secret", "new", "key=4")
	assert.Equal(t, []int{2, 4}, revisions(), "the unit tracks revision 2")
	sh.exec("probe/0", "secret-get --refresh "+id)
	assert.Equal(t, []int{4}, revisions())

	sh.ok("remove-secret", "new", "--revision", "4")
	assert.Empty(t, sh.field("secrets", id))
}

func TestSettleNeedsNoSelectedModel(t *testing.T) {
	sh := newShell(t)
	sh.ok("add-model", "dev", "--no-switch", "--config", "automatically-retry-hooks=false")
	sh.ok("deploy", "-m", "dev", "./probe")
	sh.ok("sim", "settle")
	assert.Equal(t, `"active"`, sh.field("status -m dev", "applications", "probe", "application-status", "current"))
	sh.ok("config", "-m", "dev", "probe", "fail-in=config-changed")
	assert.Contains(t, sh.fails("sim", "settle"), "debug-log -m dev")
	assert.Contains(t, sh.fails("sim", "settle", "-m", "absent"), "not found")
}
