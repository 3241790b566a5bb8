package juju_test

import (
	"context"
	stderrors "errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v2"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// readAll makes every read that the library has, and returns the errors.
func readAll(ctx context.Context, h *juju.Hook) error {
	var all []error
	note := func(_ any, err error) { all = append(all, err) }
	note(h.IsLeader(ctx))
	note(h.GoalState(ctx))
	note(h.Started(ctx))
	note(h.Leaving(ctx))
	note(h.CurrentStatus(ctx))
	note(h.Ports(ctx))
	note(h.Network(ctx, "db"))
	note(h.Storage(ctx, "data"))
	note(h.Resource(ctx, "theme"))
	note(h.Cloud(ctx))
	note(h.Secret(ctx, login))
	note(h.SecretInfo(ctx, login))
	note(h.ManagedSecrets(ctx))
	note(h.RelationEnded(ctx, "db", 1))
	note(nil, h.Config(ctx, new(options)))
	if leader, _ := h.IsLeader(ctx); leader {
		note(h.CurrentAppStatus(ctx))
	}
	relations, err := h.Relations(ctx, "db")
	note(nil, err)
	for _, relation := range relations {
		note(relation.RemoteAppData(ctx))
		note(relation.RemoteUnits(ctx))
		note(relation.UnitData(ctx))
		note(relation.RemoteModelUUID(ctx))
	}
	return stderrors.Join(all...)
}

// Whatever a tool prints, the hook succeeds and sets a status. One tool gives the
// answer under test, among others that work.
func FuzzToolOutput(f *testing.F) {
	working := map[string]string{
		"is-leader":          `true`,
		"goal-state":         `{"units":{"blog/0":{"status":"active","since":"2030-01-01 12:00:00Z"}},"relations":{"db":{"pg":{},"pg/0":{}}}}`,
		"status-get":         `{"status":"active","message":"","application-status":{"status":"active","units":{}}}`,
		"state-get":          `{"count":"1"}`,
		"opened-ports":       `["80/tcp","1-9/udp","icmp"]`,
		"network-get":        `{"bind-addresses":[{"addresses":[{"value":"192.0.2.1"}]}]}`,
		"storage-list":       `["data/0"]`,
		"storage-get":        `{"kind":"block","location":"/dev/sdb"}`,
		"resource-get":       "/theme.zip\n",
		"credential-get":     `{"type":"lxd","credential":{"attrs":{"k":"v"}}}`,
		"secret-get":         `{"password":"p"}`,
		"secret-info-get":    `{"9m4e2mr0ui3e8a215n4g":{"revision":1,"owner":"unit","expiry":"2030-01-01T12:00:00Z","access":[{"target":"t"}]}}`,
		"secret-ids":         `["9m4e2mr0ui3e8a215n4g"]`,
		"config-get":         `{"title":"t","port":80,"address":"::1"}`,
		"relation-ids":       `["db:10","db:2"]`,
		"relation-list":      `["pg/0"]`,
		"relation-get":       `{"host":"h"}`,
		"relation-model-get": `{"uuid":"u"}`,
	}
	for tool, output := range working {
		for _, seed := range []string{output, output[:len(output)/2], "", "null", "{}", "[]", "[null]", `[""]`, `{"":null}`} {
			f.Add(tool, seed)
		}
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, tool, output string) {
		if tool == "state-get" && strings.Contains(output, "juju") {
			t.Skip("the library's own keys hold what it wrote")
		}
		agent := &scripted{answers: maps.Clone(working), env: map[string]string{
			"JUJU_UNIT_NAME": "blog/0", "JUJU_DISPATCH_PATH": "hooks/config-changed", "JUJU_CHARM_DIR": dir,
		}}
		agent.answers[tool] = output
		err := juju.Run(t.Context(), agent, readAll)
		if errors.Is(err, errors.Forbidden) {
			t.Skip("the answers make this unit a follower, and the alarm the application's")
		}
		require.NoError(t, err)
		assert.Equal(t, "status-set", agent.calls[len(agent.calls)-1].Tool)
	})
}

// Whatever the environment, an event has the details that its kind promises.
func FuzzEnvironment(f *testing.F) {
	for _, path := range []string{
		"", "hooks/", "actions/", "actions/publish", "hooks/db-relation-broken", "hooks/relation-broken", "hooks/relation-departed",
		"hooks/secret-remove", "hooks/secret-expired", "hooks/secret-relation-departed", "hooks/storage-attached",
		"hooks/a-storage-detaching", "hooks/pebble-ready", "hooks/-pebble-ready", "hooks/action", "hooks/alarm", "/a/b",
	} {
		f.Add(path, "db:7", "3")
		f.Add(path, "", "-1")
	}
	f.Fuzz(func(t *testing.T, path, id, number string) {
		agent := newScripted(t, "")
		maps.Copy(agent.env, map[string]string{
			"JUJU_DISPATCH_PATH": path, "JUJU_RELATION_ID": id, "JUJU_SECRET_ID": id, "JUJU_SECRET_REVISION": number, "JUJU_VERSION": number,
		})
		agent.run(t, func(ctx context.Context, h *juju.Hook) {
			_ = readAll(ctx, h) // for what depends on the event; it need only not panic
			assert.True(t, h.JujuAtLeast(-1, 0, 0))
			event := h.Event
			switch event.Kind {
			case juju.RelationCreated, juju.RelationJoined, juju.RelationChanged, juju.RelationDeparted, juju.RelationBroken:
				assert.NotNil(t, event.Relation)
			case juju.SecretChanged, juju.SecretExpired, juju.SecretRemove, juju.SecretRotate:
				assert.NotNil(t, event.Secret)
			case juju.StorageAttached, juju.StorageDetaching:
				assert.NotNil(t, event.Storage)
			case juju.PebbleReady, juju.PebbleCustomNotice, juju.PebbleCheckFailed, juju.PebbleCheckRecovered:
				assert.NotNil(t, event.Workload)
			case juju.ActionRun:
				assert.NotNil(t, event.Action)
			}
		})
	})
}

// What a databag accepts comes out of Juju's YAML parser as it went in.
func FuzzDatabagText(f *testing.F) {
	for _, text := range append(awkward(), "", "\xff", strings.Repeat("k", 1100), strings.Repeat("<", 200)) {
		f.Add(text, "value")
		f.Add("key", text)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, key, value string) {
		agent := &scripted{
			other: "null", answers: map[string]string{"relation-ids": `["db:1"]`},
			env: map[string]string{"JUJU_UNIT_NAME": "blog/0", "JUJU_CHARM_DIR": dir},
		}
		var refusal error
		agent.run(t, func(ctx context.Context, h *juju.Hook) {
			refusal = only(ctx, h, "db").SetUnitData(ctx, juju.Databag{key: value})
		})
		i := slices.IndexFunc(agent.calls, func(call juju.Call) bool { return call.Tool == "relation-set" })
		if refusal != nil || value == "" {
			assert.Equal(t, -1, i)
			assert.Equal(t, key == "" || !utf8.ValidString(key) || !utf8.ValidString(value), errors.Is(refusal, errors.NotValid))
			return
		}
		var parsed map[string]string
		require.NoError(t, yaml.Unmarshal(agent.calls[i].Stdin, &parsed))
		assert.Equal(t, map[string]string{key: value}, parsed)
	})
}

// Another charm's data decodes or is NotValid, and never spoils a good key.
func FuzzDatabagDecode(f *testing.F) {
	for _, text := range append(awkward(), `["/"]`, "[", "1e999") {
		f.Add("paths", text)
		f.Add(text, text)
	}
	f.Fuzz(func(t *testing.T, key, value string) {
		var got offer
		if err := (juju.Databag{key: value, "port": "80"}).Decode(&got); err != nil {
			assert.ErrorIs(t, err, errors.NotValid)
		}
		assert.Equal(t, 80, got.Port)
	})
}

// No text that Juju quotes changes what a refusal means.
func FuzzRefusal(f *testing.F) {
	for _, label := range []string{"login", "not valid", `" permission denied "`, `\`, `\"`, "backend"} {
		f.Add(label)
	}
	f.Fuzz(func(t *testing.T, label string) {
		err := &juju.ToolError{Message: fmt.Sprintf("consumer label %q not found", label)}
		assert.ErrorIs(t, err, errors.NotFound)
		assert.NotErrorIs(t, err, errors.Forbidden)
		assert.NotErrorIs(t, err, errors.NotValid)
	})
}
