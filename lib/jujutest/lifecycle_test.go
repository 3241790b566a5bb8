package jujutest_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func TestDeployOrder(t *testing.T) {
	t.Parallel()
	f := newFixture(t, jujutest.Options{}, jujutest.ModelConfig{})
	f.during("web/0 install", func(sh shell) {
		sh.script("relation-ids ring\nis-leader => True\nstatus-get => maintenance")
	})
	f.deploy(webFiles, 2)
	assert.Equal(t, []string{"install", "ring-created", "leader-elected", "config-changed", "start", "ring-joined web/1", "ring-changed web/1"}, f.hooks("web/0"))
	assert.Equal(t, []string{"install", "ring-created", "leader-settings-changed", "config-changed", "start", "ring-joined web/0", "ring-changed web/0"}, f.hooks("web/1"))
}

func TestEventOrder(t *testing.T) {
	t.Parallel()
	type hooks = map[string][]string
	for name, c := range map[string]struct {
		do   func(f *fixture) error
		want hooks // for web/0, web/1 and db/0
	}{
		"removing a relation departs and breaks both sides": {
			func(f *fixture) error { return f.rel.Remove() },
			hooks{
				"web/0": {"db-departed db/0 !db/0", "db-broken"}, "web/1": {"db-departed db/0 !db/0", "db-broken"},
				"db/0": {"sql-departed web/0 !web/0", "sql-departed web/1 !web/1", "sql-broken"},
			},
		},
		"scaling up joins peers and remote units": {
			func(f *fixture) error { return f.db.Scale(2) },
			hooks{"web/0": {"db-joined db/1", "db-changed db/1"}, "web/1": {"db-joined db/1", "db-changed db/1"}},
		},
		"scaling down breaks only the leaving unit's relations": {
			func(f *fixture) error { return f.db.Scale(0) },
			hooks{
				"web/0": {"db-departed db/0 !db/0"}, "web/1": {"db-departed db/0 !db/0"},
				"db/0": {"sql-departed web/0 !db/0", "sql-departed web/1 !db/0", "sql-broken", "stop", "remove"},
			},
		},
		"config changes coalesce": {
			func(f *fixture) error {
				require.NoError(f, f.web.Configure(jujutest.Config{"port": 1}))
				return f.web.Configure(jujutest.Config{"port": "2"})
			},
			hooks{"web/0": {"config-changed"}, "web/1": {"config-changed"}},
		},
		"a config change undone in time is not seen": {
			func(f *fixture) error {
				require.NoError(f, f.web.Configure(jujutest.Config{"port": 1}))
				return f.web.Configure(jujutest.Config{"port": nil})
			},
			nil,
		},
		"trust is a config change": {
			func(f *fixture) error { f.db.SetTrust(true); return nil },
			hooks{"db/0": {"config-changed"}},
		},
		"only the new leader is told": {
			func(f *fixture) error { return f.web.SetLeader(f.unit("web/1")) },
			hooks{"web/1": {"leader-elected"}},
		},
		"a replaced pod upgrades and has no relation hooks": {
			func(f *fixture) error { f.unit("web/1").ReplacePod(); return nil },
			hooks{"web/1": {"stop", "upgrade-charm", "config-changed", "start"}},
		},
		"refresh replaces the pod": {
			func(f *fixture) error { return f.db.Refresh(f.charm(dbFiles)) },
			hooks{"db/0": {"stop", "upgrade-charm", "config-changed", "start"}},
		},
		"a restarted agent starts again": {
			func(f *fixture) error { f.unit("web/1").RestartAgent(); return nil },
			hooks{"web/1": {"start"}},
		},
		"unit data reaches remote units and no sibling": {
			func(f *fixture) error { return f.rel.SetUnitData(f.unit("web/1"), juju.Databag{"a": "1"}) },
			hooks{"db/0": {"sql-changed web/1"}},
		},
		"application data reaches no local unit": {
			func(f *fixture) error { return f.rel.SetAppData(f.web, juju.Databag{"a": "1"}) },
			hooks{"db/0": {"sql-changed"}},
		},
		"peer unit data reaches the other peers": {
			func(f *fixture) error { f.run("web/0", "relation-set -r 0 a=1"); return nil },
			hooks{"web/1": {"ring-changed web/0"}},
		},
		"peer application data reaches the leader that wrote it": {
			func(f *fixture) error { f.run("web/0", "relation-set -r 0 --app a=1"); return nil },
			hooks{"web/0": {"ring-changed"}, "web/1": {"ring-changed"}},
		},
		"a write with no net change reaches nobody": {
			func(f *fixture) error { f.run("web/0", "relation-set -r 1 a=1", "relation-set -r 1 a="); return nil },
			nil,
		},
		"leader settings reach followers": {
			func(f *fixture) error { f.run("web/0", "leader-set a=1"); return nil },
			hooks{"web/1": {"leader-settings-changed"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := related(t)
			require.NoError(t, c.do(f))
			for _, unit := range []string{"web/0", "web/1", "db/0"} {
				assert.Equal(t, c.want[unit], f.hooks(unit), unit)
			}
		})
	}
}

func TestALeavingLeaderLeadsToTheEnd(t *testing.T) {
	t.Parallel()
	f := newFixture(t, jujutest.Options{}, jujutest.ModelConfig{LeaderGap: time.Minute}).relate()
	require.NoError(t, f.web.SetLeader(f.unit("web/1")))
	require.NoError(t, f.web.Scale(1))
	f.during("web/1 remove", func(sh shell) {
		sh.script("is-leader => True\nrelation-ids ring => ring:0")
		assert.Contains(t, sh.call("goal-state --format=json"), `"web/1":{"status":"dying"`)
	})
	assert.ElementsMatch(t, []string{"ring-departed web/0 !web/1", "db-departed db/0 !web/1", "db-broken", "stop", "remove"}, f.hooks("web/1"))
	assert.Equal(t, []string{"ring-departed web/1 !web/1"}, f.hooks("web/0"))
	assert.Nil(t, f.web.Leader())
	f.wait(time.Minute)
	assert.Equal(t, []string{"leader-elected"}, f.hooks("web/0"))
}

func TestAReusedUnitNameStartsAfresh(t *testing.T) {
	t.Parallel()
	f := related(t)
	old := f.unit("web/1")
	f.run("web/1", "state-set a=1", "relation-set -r 1 a=1", "secret-add --owner unit key=v")
	require.NoError(t, f.web.Scale(1))
	require.NoError(t, f.web.Scale(2))
	assert.Subset(t, f.hooks("web/1"), []string{"remove", "install"})
	assert.Equal(t, jujutest.Gone, old.Info().Life)
	assert.Empty(t, f.unit("web/1").Info().State)
	assert.NotContains(t, f.rel.UnitData(f.unit("web/1")), "a")
	assert.Empty(t, f.m.Secrets())
}

func TestRemovingAnApplicationLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, late := range []bool{false, true} {
		f := newFixture(t, jujutest.Options{}, jujutest.ModelConfig{LateDying: late}).relate()
		f.run("web/0", "secret-add key=v")
		f.during("web/0 db-relation-broken", func(sh shell) {
			assert.Equal(t, !late, strings.Contains(sh.call("goal-state --format=json"), `"web/0":{"status":"dying"`))
		})
		f.web.Remove()
		assert.Contains(t, f.hooks("web/0"), "db-departed db/0 !web/0")
		assert.Equal(t, []string{"sql-departed web/0 !web/0", "sql-departed web/1 !web/1", "sql-broken"}, f.hooks("db/0"))
		assert.Equal(t, []*jujutest.Application{f.db}, f.m.Applications())
		assert.Empty(t, f.m.Relations())
		assert.Empty(t, f.m.Secrets())
	}
}

func TestOnlyPodReplacementEmptiesTheDisk(t *testing.T) {
	t.Parallel()
	f := related(t)
	marked := func() (found bool) {
		require.NoError(t, f.exec("db/0", func(sh shell) {
			path := filepath.Join(sh.Getenv("JUJU_CHARM_DIR"), "mark")
			_, err := os.Stat(path)
			found = err == nil
			assert.NoError(t, os.WriteFile(path, nil, 0o600))
		}))
		return found
	}
	marked()
	f.run("db/0", "state-set a=1", "status-set active")
	f.unit("db/0").RestartAgent()
	f.settle()
	assert.True(t, marked())
	f.unit("db/0").ReplacePod()
	f.settle()
	assert.False(t, marked())
	assert.Equal(t, "1", f.unit("db/0").Info().State["a"])
	assert.Equal(t, "maintenance", f.db.Info().Status.Name, "the charm must set its status again")
}

func TestContainersAndStorage(t *testing.T) {
	t.Parallel()
	var pods []string
	f := newFixture(t, jujutest.Options{StartPod: func(_ context.Context, pod jujutest.Pod) (map[string]string, func(), error) {
		pods = append(pods, "start "+pod.Containers[0])
		return map[string]string{"SOCKET": pod.Root}, func() { pods = append(pods, "stop") }, nil
	}}, jujutest.ModelConfig{})
	f.during("app/0 main-pebble-ready", func(sh shell) {
		assert.Equal(t, "main", sh.Getenv("JUJU_WORKLOAD_NAME"))
		assert.Equal(t, sh.Getenv("SOCKET")+"/var/lib/juju/agents/unit-app-0/charm", sh.Getenv("JUJU_CHARM_DIR"))
	})
	f.during("app/0 data-storage-attached", func(sh shell) {
		assert.DirExists(t, sh.call("storage-get location"))
		sh.script(`storage-get size => exit 1: invalid storage attribute "size"`)
	})
	app := f.deploy("{name: app, containers: {main: {}}, storage: {data: {type: filesystem, multiple: {range: 1-2}}}}", 1)
	assert.Equal(t, []string{"install", "leader-elected", "data-storage-attached", "config-changed", "start", "main-pebble-ready"}, f.hooks("app/0"))

	f.run("app/0", "storage-add data")
	assert.Equal(t, []string{"data-storage-attached"}, f.hooks("app/0"))
	assert.ErrorContains(t, f.exec("app/0", func(sh shell) { sh.call("storage-add data") }), "at most 2 instances")
	f.unit("app/0").ReplacePod()
	assert.Equal(t, []string{"stop", "upgrade-charm", "config-changed", "start", "main-pebble-ready"}, f.hooks("app/0"))
	app.Remove()
	assert.Equal(t, []string{"data-storage-detaching", "data-storage-detaching", "stop", "remove"}, f.hooks("app/0"))
	assert.Equal(t, []string{"start main", "stop", "start main", "stop"}, pods)
}

func TestUpdateStatusComesEveryIntervalGiveOrTakeAFifth(t *testing.T) {
	t.Parallel()
	f := newFixture(t, jujutest.Options{}, jujutest.ModelConfig{UpdateStatusInterval: 10 * time.Minute})
	f.deploy(dbFiles, 1)
	f.settle()
	records, err := f.c.RunFor(t.Context(), 10*time.Hour)
	require.NoError(t, err)
	require.InDelta(t, 60, len(records), 5)
	last := epoch
	for _, r := range records {
		assert.Equal(t, "update-status", r.Event.Name)
		assert.WithinDuration(t, last.Add(10*time.Minute), r.Start, 2*time.Minute)
		last = r.Start
	}
	assert.Equal(t, epoch.Add(10*time.Hour), f.c.Now())
}

func TestTheSeedDecidesTheHistory(t *testing.T) {
	t.Parallel()
	history := func(seed uint64) []jujutest.LogEntry {
		f := newFixture(t, jujutest.Options{Seed: seed}, jujutest.ModelConfig{}).relate()
		require.NoError(t, f.web.Scale(12))
		f.wait(20 * time.Minute)
		f.web.Remove()
		f.settle()
		return f.m.Log(0)
	}
	first := history(1)
	assert.Equal(t, first, history(1))
	assert.NotEqual(t, first, history(2))
}

func TestOperatorMistakesAreRefused(t *testing.T) {
	t.Parallel()
	f := related(t)
	deploy := func(files string, options jujutest.DeployOptions) error {
		_, err := f.m.Deploy(f.charm(files), options)
		return err
	}
	integrate := func(a, b string) error {
		_, err := f.m.Integrate(a, b)
		return err
	}
	require.NoError(t, deploy(dbFiles, jujutest.DeployOptions{Name: "other"}))
	require.NoError(t, deploy("{name: two, provides: {a: sql, b: sql}}", jujutest.DeployOptions{}))
	_, badVersion := jujutest.NewController(jujutest.Options{JujuVersion: "4.1.0"})
	for _, c := range []struct {
		err  error
		kind error
		want string
	}{
		{badVersion, errors.NotValid, `cannot imitate Juju "4.1.0"`},
		{deploy(dbFiles, jujutest.DeployOptions{}), errors.AlreadyExists, `application "db"`},
		{deploy(dbFiles, jujutest.DeployOptions{Name: "db-2"}), errors.NotValid, "invalid application name"},
		{deploy("{name: new, assumes: [juju >= 4]}", jujutest.DeployOptions{}), errors.NotValid, "it assumes juju >= 4"},
		{f.web.Configure(jujutest.Config{"colour": "red"}), errors.NotValid, `unknown option "colour": the charm has [`},
		{f.web.Configure(jujutest.Config{"port": "high", "title": "x"}), errors.NotValid, "port"},
		{f.web.Refresh(f.charm("name: web")), errors.NotValid, `would break relation "web:db db:sql"`},
		{f.rel.Suspend(), errors.NotValid, "not associated with an offer"},
		{f.m.Relations()[0].Remove(), errors.NotValid, "peer relation"},
		{integrate("db", "web"), errors.AlreadyExists, "relation web:db db:sql"},
		{integrate("web", "other"), errors.NotValid, "establishing a new relation for web:db would exceed its maximum relation limit of 1"},
		{integrate("web", "two"), errors.NotValid, "ambiguous relation"},
		{integrate("db", "other"), errors.NotValid, "no relations found"},
		{integrate("web:x", "db"), errors.NotValid, `application "web" has no "x" relation: its endpoints are [`},
		{integrate("web", "absent"), errors.NotFound, `application "absent"`},
	} {
		assert.ErrorIs(t, c.err, c.kind, c.want)
		assert.ErrorContains(t, c.err, c.want)
	}
	assert.Empty(t, f.hooks("web/0"), "nothing changed")
}
