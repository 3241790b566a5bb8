package juju_test

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func ids(relations []*juju.Relation) []string {
	var names []string
	for _, relation := range relations {
		names = append(names, relation.String())
	}
	return names
}

func TestRelationsComeOldestFirst(t *testing.T) {
	t.Parallel()
	in := related(jujutest.RelationState{ID: 10, Endpoint: "db", RemoteApp: "new"}, jujutest.RelationState{ID: 2, Endpoint: "db", RemoteApp: "old"})
	run(t, in, updateStatus, func(ctx context.Context, h *juju.Hook) {
		assert.Equal(t, []string{"db:2", "db:10"}, ids(must(h.Relations(ctx, "db"))))
		assert.Equal(t, "old", only(ctx, h, "db").RemoteApp)
		assert.Empty(t, must(h.Relations(ctx, "feed")))
	})
}

func TestARelationThatIsOverIsOutOfView(t *testing.T) {
	t.Parallel()
	over, live := jujutest.RelationState{ID: 1, Endpoint: "db", RemoteApp: "old"}, jujutest.RelationState{ID: 2, Endpoint: "db"}
	dropped := over
	dropped.Stranded = true
	for name, c := range map[string]struct {
		in    jujutest.State
		event jujutest.Event
	}{
		"breaking and hidden":       {jujutest.State{Relations: []jujutest.RelationState{over, live}}, over.Broken()},
		"breaking and still listed": {jujutest.State{Relations: []jujutest.RelationState{over, live}, ListBroken: true}, over.Broken()},
		"dropped by the controller": {related(dropped, live), updateStatus},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, c.in, c.event, func(ctx context.Context, h *juju.Hook) {
				assert.Equal(t, []string{"db:2"}, ids(must(h.Relations(ctx, "db"))))
				assert.True(t, must(h.RelationEnded(ctx, "db", 1)))
				assert.False(t, must(h.RelationEnded(ctx, "db", 2)))
			})
		})
	}
}

func TestACharmThatWritesToEveryRelationSurvivesEveryRemoval(t *testing.T) {
	t.Parallel()
	charm := blog(returningNil(func(ctx context.Context, h *juju.Hook) {
		readParams(ctx, h)
		for _, relation := range must(h.Relations(ctx, "db")) {
			check(relation.SetUnitData(ctx, juju.Databag{"want": "blog"}))
			check(relation.SetAppData(ctx, juju.Databag{"want": "blog"}))
		}
	}))
	require.NoError(t, charm.Check(t.Context(), related(jujutest.RelationState{Endpoint: "db", RemoteUnits: map[int]juju.Databag{0: nil}})))
}

func TestAnUnreadableRelationStaysInViewAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	in := related(
		jujutest.RelationState{ID: 1, Endpoint: "db", RemoteApp: "sick"},
		jujutest.RelationState{ID: 2, Endpoint: "db", RemoteAppData: juju.Databag{"host": "h"}},
	)
	for _, tool := range []string{"relation-list", "relation-get"} {
		run(t, in, updateStatus, func(ctx context.Context, h *juju.Hook) {
			all := must(h.Relations(ctx, "db"))
			_, err := all[0].RemoteAppData(ctx)
			assert.ErrorContains(t, err, outage)
			assert.False(t, must(h.RelationEnded(ctx, "db", 1)))
			assert.Equal(t, juju.Databag{"host": "h"}, must(all[1].RemoteAppData(ctx)))
		}, jujutest.OnCall(func(_ int, call juju.Call) error {
			if call.Tool == tool && slices.Contains(call.Args, "db:1") {
				return &juju.ToolError{Tool: tool, Code: 1, Message: outage}
			}
			return nil
		}))
	}
}

func TestACrossModelRelationThatRefusesEvenItsListIsGone(t *testing.T) {
	t.Parallel()
	in := related(jujutest.RelationState{ID: 1, Endpoint: "db", RemoteApp: "remote-0123456789abcdef0123456789abcdef"})
	run(t, in, updateStatus, func(ctx context.Context, h *juju.Hook) {
		assert.Empty(t, must(h.Relations(ctx, "db")))
		assert.True(t, must(h.RelationEnded(ctx, "db", 1)))
	}, jujutest.FailCall("relation-list", "permission denied"), jujutest.FailCall("relation-get", "permission denied"))
}

func TestEachDatabagIsReadOnceAndCopiedOut(t *testing.T) {
	t.Parallel()
	db := jujutest.RelationState{
		Endpoint: "db", RemoteAppData: juju.Databag{"host": "h"}, RemoteUnits: map[int]juju.Databag{3: {"role": "primary"}},
	}
	out := run(t, related(db), db.Changed(), func(ctx context.Context, h *juju.Hook) {
		for range 2 {
			relation := only(ctx, h, "db")
			assert.Equal(t, []juju.Unit{"remote/3"}, must(relation.RemoteUnits(ctx)))
			app, unit := must(relation.RemoteAppData(ctx)), must(relation.RemoteUnitData(ctx, "remote/3"))
			assert.Equal(t, "h", app["host"])
			assert.Equal(t, "primary", unit["role"])
			clear(app)
			clear(unit)
		}
	})
	assert.Equal(t, []string{"relation-ids", "relation-get", "relation-list", "relation-get", "secret-info-get", "status-set"}, tools(out.Record))
}

func TestOneListingGivesTheRemoteApplicationAndItsUnits(t *testing.T) {
	t.Parallel()
	db := jujutest.RelationState{Endpoint: "db", RemoteApp: "pg", RemoteUnits: map[int]juju.Databag{3: nil}}
	out := run(t, related(db), updateStatus, func(ctx context.Context, h *juju.Hook) {
		assert.Equal(t, "pg", only(ctx, h, "db").RemoteApp)
		assert.Equal(t, []juju.Unit{"pg/3"}, must(only(ctx, h, "db").RemoteUnits(ctx)))
	})
	assert.Equal(t, 1, count(out.Record, "relation-list"))
}

func TestOnlyTheNetChangeIsWrittenInOneCall(t *testing.T) {
	t.Parallel()
	write := func(ctx context.Context, h *juju.Hook) {
		relation := only(ctx, h, "db")
		check(relation.SetUnitData(ctx, juju.Databag{"same": "for now", "new": "1"}))
		check(relation.SetUnitData(ctx, juju.Databag{"same": "s", "old": "", "never": ""}))
		assert.Equal(t, juju.Databag{"same": "s", "new": "1", "other": "o"}, must(relation.UnitData(ctx)))
	}
	out := run(t, related(jujutest.RelationState{Endpoint: "db", UnitData: juju.Databag{"same": "s", "old": "x", "other": "o"}}), updateStatus, write)
	assert.Equal(t, juju.Databag{"same": "s", "new": "1", "other": "o"}, out.Relation("db").UnitData)
	require.Equal(t, 1, count(out.Record, "relation-set"))
	assert.JSONEq(t, `{"new": "1", "old": ""}`, string(out.Record.Calls[slices.Index(tools(out.Record), "relation-set")].Stdin))

	assert.Zero(t, count(run(t, out.State, updateStatus, write).Record, "relation-set"))
}

// awkward holds text that a shell, a flag parser, YAML or JSON might alter.
func awkward() []string {
	return []string{
		"null", "~", "true", "1e3", "0o17", "<<", "--app", "a=b", " padded ", "line\r\nbreak\n", "tab\t", `"quoted" \n`, "$(true) `x`",
		"<&>", "\x00\x1b", "\x7f", "\u0085", "\u00a0\u2028\u2029", "\ufeff", "\ufffd\ufffe\uffff", "🔒", "# comment", "{a: b}", strings.Repeat("long ", 200),
	}
}

func TestAwkwardTextSurvivesADatabag(t *testing.T) {
	t.Parallel()
	data := juju.Databag{"big": strings.Repeat("x", 200<<10)}
	for _, text := range awkward() {
		data[text] = text
	}
	out := run(t, related(jujutest.RelationState{Endpoint: "db"}), updateStatus, func(ctx context.Context, h *juju.Hook) {
		check(only(ctx, h, "db").SetAppData(ctx, data))
	})
	assert.Equal(t, data, out.Relation("db").AppData)
	run(t, out.State, updateStatus, func(ctx context.Context, h *juju.Hook) {
		assert.Equal(t, data, must(only(ctx, h, "db").AppData(ctx)))
	})
}

func TestWhatADatabagCannotHoldIsRefusedWhole(t *testing.T) {
	t.Parallel()
	out := run(t, related(jujutest.RelationState{Endpoint: "db"}), updateStatus, func(ctx context.Context, h *juju.Hook) {
		for _, data := range []juju.Databag{{"good": "1", "der": "\x30\x82"}, {"\xff": "1"}, {"": "1"}} {
			assert.ErrorIs(t, only(ctx, h, "db").SetUnitData(ctx, data), errors.NotValid)
			assert.ErrorIs(t, only(ctx, h, "db").SetAppData(ctx, data), errors.NotValid)
		}
	})
	assert.Empty(t, out.Record.Writes)
}

func TestAFollowerIsKeptFromTheApplicationsData(t *testing.T) {
	t.Parallel()
	in := jujutest.State{Relations: []jujutest.RelationState{{Endpoint: "db"}, {ID: 1, Endpoint: "cluster", AppData: juju.Databag{"k": "v"}}}}
	run(t, in, updateStatus, func(ctx context.Context, h *juju.Hook) {
		db, peers := only(ctx, h, "db"), must(h.Peers(ctx, "cluster"))
		_, err := db.AppData(ctx)
		assert.ErrorIs(t, err, errors.Forbidden)
		assert.ErrorIs(t, db.SetAppData(ctx, juju.Databag{"k": "w"}), errors.Forbidden)
		assert.ErrorIs(t, peers.SetAppData(ctx, juju.Databag{"k": "w"}), errors.Forbidden)
		assert.Equal(t, juju.Databag{"k": "v"}, must(peers.AppData(ctx)), "except among peers, to read")
	})
}

func TestPeersShareOneDatabagForTwoCalls(t *testing.T) {
	t.Parallel()
	out := run(t, related(jujutest.RelationState{Endpoint: "cluster"}), updateStatus, func(ctx context.Context, h *juju.Hook) {
		peers := must(h.Peers(ctx, "cluster"))
		check(peers.SetAppData(ctx, juju.Databag{"k": "v"}))
		assert.Equal(t, juju.Databag{"k": "v"}, must(peers.RemoteAppData(ctx)))
	})
	assert.Equal(t, []string{"relation-ids", "relation-get", "is-leader", "relation-set"}, tools(out.Record)[:4])
	run(t, jujutest.State{}, jujutest.Hook("install"), func(ctx context.Context, h *juju.Hook) {
		assert.Nil(t, must(h.Peers(ctx, "cluster")))
	})
}

func TestARelationThatGoesInMidHookFailsNoWrite(t *testing.T) {
	t.Parallel()
	out := run(t, related(jujutest.RelationState{Endpoint: "db"}), updateStatus, func(ctx context.Context, h *juju.Hook) {
		check(only(ctx, h, "db").SetUnitData(ctx, juju.Databag{"k": "v"}))
	}, jujutest.FailCall("relation-set", "cannot read relation settings: permission denied"))
	assert.Equal(t, 1, count(out.Record, "relation-set"))
}

func TestAListingThatMakesNoSenseIsAFailedRead(t *testing.T) {
	t.Parallel()
	agent := newScripted(t, "update-status")
	agent.answers["relation-ids"] = `["db:1", "db:one"]`
	agent.run(t, func(ctx context.Context, h *juju.Hook) {
		_, err := h.Relations(ctx, "db")
		assert.ErrorContains(t, err, `"db:one" is no relation id`)
	})
}

func TestTheRemoteModelIsKnownOnLaterReleases(t *testing.T) {
	t.Parallel()
	in := related(jujutest.RelationState{Endpoint: "db"})
	run(t, in, updateStatus, func(ctx context.Context, h *juju.Hook) {
		assert.Equal(t, h.Model.UUID, must(only(ctx, h, "db").RemoteModelUUID(ctx)))
	})
	in.JujuVersion = "3.4.3"
	run(t, in, updateStatus, func(ctx context.Context, h *juju.Hook) {
		_, err := only(ctx, h, "db").RemoteModelUUID(ctx)
		assert.ErrorContains(t, err, "cannot read the remote model of db:0")
	})
}

func TestPeersThatAreNotThereYetMakeTheCharmWait(t *testing.T) {
	t.Parallel()
	out, err := blog(func(ctx context.Context, h *juju.Hook) error {
		peers := must(h.Peers(ctx, "cluster"))
		require.Nil(t, peers)
		for method := range reflect.TypeOf(peers).Methods() {
			args := []reflect.Value{reflect.ValueOf(peers)}
			for i := 1; i < method.Type.NumIn() && (i < method.Type.NumIn()-1 || !method.Type.IsVariadic()); i++ {
				args = append(args, reflect.Zero(method.Type.In(i)))
			}
			if results := method.Func.Call(args); method.Name != "String" {
				assert.IsType(t, juju.Status{}, results[len(results)-1].Interface(), method.Name)
			}
		}
		return peers.SetAppData(ctx, juju.Databag{"key": "value"})
	}).Run(t.Context(), jujutest.State{Leader: true}, configChanged)
	require.NoError(t, err)
	assert.Equal(t, "waiting: waiting for the peer relation", out.Status.String())
}
