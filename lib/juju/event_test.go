package juju_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func TestEventsCarryTheirDetails(t *testing.T) {
	t.Parallel()
	db := jujutest.RelationState{ID: 7, Endpoint: "db", RemoteApp: "pg", RemoteUnits: map[int]juju.Databag{2: nil}}
	odd := jujutest.RelationState{ID: 0, Endpoint: "odd_relation-changed"}
	in := related(db, odd)
	onDB := func(remote, departing juju.Unit) *juju.RelationEvent {
		return &juju.RelationEvent{Endpoint: "db", ID: 7, RemoteApp: "pg", RemoteUnit: remote, DepartingUnit: departing}
	}
	for name, c := range map[string]struct {
		event jujutest.Event
		want  juju.Event
	}{
		"a plain hook has none":             {configChanged, juju.Event{Kind: juju.ConfigChanged}},
		"created names no unit":             {db.Created(), juju.Event{Kind: juju.RelationCreated, Relation: onDB("", "")}},
		"joined names the unit":             {db.Joined(2), juju.Event{Kind: juju.RelationJoined, Relation: onDB("pg/2", "")}},
		"application data names no unit":    {db.Changed(), juju.Event{Kind: juju.RelationChanged, Relation: onDB("", "")}},
		"departed names the unit that goes": {db.Departed(2), juju.Event{Kind: juju.RelationDeparted, Relation: onDB("pg/2", "pg/2")}},
		"broken names the relation":         {db.Broken(), juju.Event{Kind: juju.RelationBroken, Relation: onDB("", "")}},
		"an endpoint may look like a kind": {odd.Created(), juju.Event{
			Kind: juju.RelationCreated, Relation: &juju.RelationEvent{Endpoint: "odd_relation-changed", RemoteApp: "remote"},
		}},
		"a container may look like a kind": {jujutest.Hook("web-pebble-pebble-ready"), juju.Event{
			Kind: juju.PebbleReady, Workload: &juju.WorkloadEvent{Container: "web-pebble"},
		}},
		"a failed check is named": {jujutest.Event{Name: "web-pebble-pebble-check-failed", Check: "up"}, juju.Event{
			Kind: juju.PebbleCheckFailed, Workload: &juju.WorkloadEvent{Container: "web-pebble", Check: "up"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.want.Name = c.event.Name
			assert.Equal(t, c.want, eventOf(t, in, c.event))
		})
	}
}

func eventOf(t *testing.T, in jujutest.State, event jujutest.Event) (seen juju.Event) {
	t.Helper()
	run(t, in, event, func(_ context.Context, h *juju.Hook) { seen = h.Event })
	return seen
}

func TestASecretEventNamesTheSecretAndRevision(t *testing.T) {
	t.Parallel()
	secret := jujutest.SecretState{Label: "key", Owner: jujutest.UnitOwned, Content: jujutest.SecretContent{"key": "k"}, Revision: 3}
	event := eventOf(t, jujutest.State{Secrets: []jujutest.SecretState{secret}}, secret.Expired())
	assert.Equal(t, juju.SecretExpired, event.Kind)
	assert.True(t, event.Secret.ID.Is(juju.SecretID(jujutest.SecretURI("key"))))
	assert.Equal(t, juju.SecretLabel("key"), event.Secret.Label)
	assert.Equal(t, 3, event.Secret.Revision)
}

func TestAStorageEventSaysWhereItIsMounted(t *testing.T) {
	t.Parallel()
	event := eventOf(t, jujutest.State{}, jujutest.Event{Name: "data-storage-attached", Storage: "data/0"})
	assert.Equal(t, juju.StorageAttached, event.Kind)
	assert.Equal(t, "data/0", event.Storage.ID)
	assert.Equal(t, "filesystem", event.Storage.Kind)
	assert.NotEmpty(t, event.Storage.Location)
}

func TestANoticeCarriesItsKey(t *testing.T) {
	t.Parallel()
	event := eventOf(t, jujutest.State{}, jujutest.Event{Name: "web-pebble-pebble-custom-notice", Notice: "example.com/done"})
	assert.Equal(t, "example.com/done", event.Workload.NoticeKey)
	assert.Equal(t, "custom", event.Workload.NoticeType)
	assert.NotEmpty(t, event.Workload.NoticeID)
}

func TestEventsThatTheLibraryDoesNotKnowStillRun(t *testing.T) {
	t.Parallel()
	for path, want := range map[string]juju.Event{
		"hooks/collect-metrics": {Kind: "collect-metrics", Name: "collect-metrics"},
		"":                      {Kind: juju.Exec},
	} {
		agent := newScripted(t, "")
		agent.env["JUJU_DISPATCH_PATH"], agent.answers["secret-info-get"] = path, "{}"
		var seen juju.Event
		agent.run(t, func(_ context.Context, h *juju.Hook) { seen = h.Event })
		assert.Equal(t, want, seen)
	}
}

func TestTheHookKnowsWhereItRuns(t *testing.T) {
	t.Parallel()
	in := jujutest.State{App: "my-blog", Unit: 4, Model: "prod", Now: noon, JujuVersion: "3.4.3", Env: map[string]string{"EXTRA": "x"}}
	run(t, in, updateStatus, func(_ context.Context, h *juju.Hook) {
		assert.Equal(t, juju.Unit("my-blog/4"), h.Unit)
		assert.Equal(t, "my-blog", h.Unit.App())
		assert.Equal(t, "prod", h.Model.Name)
		assert.NotEmpty(t, h.Model.UUID)
		assert.Equal(t, "3.4.3", h.JujuVersion)
		assert.Equal(t, "x", h.Getenv("EXTRA"))
		assert.WithinDuration(t, noon, h.Now(), 0)
	})
}

func TestVersionsCompareByNumber(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]bool{
		"3.6.10": true, "3.6.9": false, "3.6.10.1": true, "3.10.0": true, "4.0-beta5": true, "3.6-rc1": false, "": false,
	} {
		assert.Equal(t, want, (&juju.Hook{JujuVersion: version}).JujuAtLeast(3, 6, 10), version)
	}
}
