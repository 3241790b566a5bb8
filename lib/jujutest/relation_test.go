package jujutest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func TestApplicationDataCanArriveBeforeAnyJoined(t *testing.T) {
	t.Parallel()
	f := newFixture(t, jujutest.Options{}, jujutest.ModelConfig{})
	f.deploy(webFiles, 1)
	db := f.deploy(dbFiles, 1)
	f.hooks("web/0")
	require.NoError(t, f.integrate("web", "db").SetAppData(db, juju.Databag{"a": "1"}))
	f.during("web/0 db-relation-created", func(sh shell) { sh.script("relation-list") })
	f.during("web/0 db-relation-joined", func(sh shell) { sh.script("relation-list => db/0") })
	assert.Equal(t, []string{"db-created", "db-changed", "db-joined db/0", "db-changed db/0"}, f.hooks("web/0"))
}

func TestInsideDepartedAndBroken(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		config      jujutest.ModelConfig
		restart     bool
		ids, remote string
	}{
		"the relation is hidden":            {remote: "db"},
		"the relation stays listed":         {config: jujutest.ModelConfig{ListBroken: true}, ids: "db:1", remote: "db"},
		"a restart loses the remote's name": {restart: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, jujutest.Options{}, c.config).relate()
			f.run("db/0", "relation-set -r 1 --app a=old", "relation-set -r 1 u=old")
			if c.restart {
				f.unit("web/0").RestartAgent()
			}
			f.during("web/0 db-relation-departed", func(sh shell) { sh.script("relation-list --format=json => []\nrelation-get u => old") })
			f.during("web/0 db-relation-broken", func(sh shell) {
				assert.Equal(t, c.ids, sh.call("relation-ids db"))
				assert.Equal(t, c.remote, sh.Getenv("JUJU_REMOTE_APP"))
				assert.Equal(t, "db:1", sh.Getenv("JUJU_RELATION_ID"))
				sh.script("relation-list -r 1 --app => db\nrelation-get --app a db => old\nrelation-get u db/0 => old\nrelation-set late=yes")
			})
			require.NoError(t, f.rel.Remove())
			_, err := f.m.Integrate("web", "db")
			assert.ErrorContains(t, err, "is dying, but not yet removed")
			f.settle()
			f.script("web/0", `relation-list -r 1 => exit 2: invalid value "1" for option -r: relation not found`)
			assert.Equal(t, 2, f.integrate("web", "db").ID())
		})
	}
}

func TestALeavingUnitStillListsItsBrokenRelation(t *testing.T) {
	t.Parallel()
	f := related(t)
	f.during("web/1 db-relation-broken", func(sh shell) { sh.script("relation-ids db => db:1") })
	f.unit("web/1").RestartAgent()
	require.NoError(t, f.web.Scale(1))
	assert.Contains(t, f.hooks("web/1"), "ring-broken", "a restart forgets that the relation is between peers")
}

func TestARelationThatNobodyEnteredGoesAtOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, jujutest.Options{}, jujutest.ModelConfig{})
	f.deploy(webFiles, 1)
	f.deploy(dbFiles, 1)
	f.hooks("db/0")
	rel := f.integrate("web", "db")
	require.NoError(t, rel.Remove())
	assert.Equal(t, jujutest.Gone, rel.Info().Life)
	assert.Empty(t, f.hooks("db/0"))
}

func TestAStrandedRelationIsListedButRefused(t *testing.T) {
	t.Parallel()
	f := related(t)
	require.NoError(t, f.rel.Strand())
	assert.Empty(t, f.hooks("web/0"))
	f.script("web/0", `
		relation-ids db => db:1
		relation-list -r 1 => db/0
		relation-get -r 1 --app - db => exit 1: permission denied
		relation-get -r 1 - web/0 => exit 1: permission denied
		relation-set -r 1 a=1 => exit 1: cannot read relation settings: permission denied
		relation-set -r 1 --app a=1 => exit 1: cannot read relation application settings: permission denied
		network-get db -r 1 => exit 1: relation 1 not found`)
	assert.Contains(t, f.run("web/0", "goal-state --format=json"), `"relations":{}`)

	f.unit("web/1").RestartAgent()
	f.script("web/1", "relation-ids db")
	require.NoError(t, f.rel.ForceRemove())
	assert.Equal(t, []string{"db-departed db/0 !db/0", "db-broken"}, f.hooks("web/0"))
	assert.Equal(t, []string{"start"}, f.hooks("web/1"))
}

func TestCrossModelRelations(t *testing.T) {
	t.Parallel()
	f := newFixture(t, jujutest.Options{}, jujutest.ModelConfig{})
	far, err := f.c.AddModel("far", jujutest.ModelConfig{})
	require.NoError(t, err)
	db, err := far.Deploy(f.charm(dbFiles), jujutest.DeployOptions{})
	require.NoError(t, err)
	url, err := db.Offer("store", "sql")
	require.NoError(t, err)
	f.deploy(webFiles, 1)
	f.during("db/0 sql-relation-joined", func(sh shell) {
		assert.Regexp(t, `^remote-[0-9a-f]{32}/0$`, sh.call("relation-list"))
		assert.Contains(t, sh.call("goal-state --format=json"), `"relations":{}`)
		sh.script("relation-get ingress-address => 127.0.0.1\nrelation-set --app a=kept")
	})
	assert.ErrorContains(t, far.Consume(url, ""), "from the same model")
	assert.ErrorContains(t, f.m.Consume(url, "web"), `application "web" already exists`)
	rel := f.integrate("web", url)
	assert.Equal(t, []jujutest.OfferInfo{{Name: "store", URL: "admin/far.store", Application: "db", Endpoints: []string{"sql"}}}, f.m.Info().Consumed)
	assert.Contains(t, f.hooks("web/0"), "db-joined store/0")
	found, err := f.m.Relation("store:sql", "web")
	require.NoError(t, err)
	assert.Same(t, rel, found)

	f.run("web/0", "relation-set -r 1 a=lost")
	require.NoError(t, rel.Suspend())
	assert.Equal(t, []string{"db-departed store/0 !store/0", "db-broken"}, f.hooks("web/0"))
	assert.Contains(t, f.run("web/0", "goal-state --format=json"), `"relations":{"db":{"admin/far.store":{"status":"suspended","since":"2030-01-01 00:00:00Z"}}}`)

	require.NoError(t, rel.Resume())
	assert.Equal(t, []string{"db-created", "db-changed", "db-joined store/0", "db-changed store/0"}, f.hooks("web/0"))
	f.script("web/0", "relation-get -r 1 --app a store => kept\nrelation-get -r 1 a web/0")
}

func TestADyingApplicationMakesNoOffer(t *testing.T) {
	t.Parallel()
	f := related(t)
	db, err := f.m.Application("db")
	require.NoError(t, err)
	db.Remove()
	_, err = db.Offer("store", "sql")
	require.ErrorContains(t, err, "is not alive")
	assert.Empty(t, f.m.Info().Offers)
}
