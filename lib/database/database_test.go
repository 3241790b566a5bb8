package database_test

import (
	"context"
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/sidetest"
	"github.com/gateway-tls/gateway-tls/lib/database"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func asking(request database.Request, got *database.Connection) juju.Charm {
	return func(ctx context.Context, h *juju.Hook) (err error) {
		*got, err = database.Requirer{Endpoint: sidetest.Endpoint}.Ask(ctx, h, request)
		if err == nil {
			h.Report(got.Status)
		}
		return err
	}
}

func answered(theirs juju.Databag) jujutest.State {
	return sidetest.Related(jujutest.RelationState{RemoteApp: "pg", RemoteAppData: theirs})
}

func withSecrets() jujutest.State {
	in := answered(juju.Databag{
		"data": `{"database": "shop"}`, "database": "shop", "version": "14.10", "endpoints": "pg-primary.m.svc:5432",
		"read-only-endpoints": "10.1.0.4:5432,10.1.0.5:5432", "secret-user": jujutest.SecretURI("user"), "secret-tls": jujutest.SecretURI("tls"),
	})
	in.Secrets = []jujutest.SecretState{
		{URI: jujutest.SecretURI("user"), Content: jujutest.SecretContent{"username": "relation_id_1", "password": "12345678"}},
		{URI: jujutest.SecretURI("tls"), Content: jujutest.SecretContent{"tls": "True", "tls-ca": "roots"}},
	}
	return in
}

func TestTheRequestIsPlainTextAndAsksForSecrets(t *testing.T) {
	t.Parallel()
	var got database.Connection
	out := sidetest.Run(t, asking(database.Request{Roles: []string{"admin", "createdb"}, External: true}, &got), answered(nil))
	assert.Equal(t, juju.Databag{
		"database": "my_app", "extra-user-roles": "admin,createdb", "external-node-connectivity": "true",
		"requested-secrets": `["username","password","tls","tls-ca","uris","read-only-uris"]`,
	}, out.Relations[0].AppData)
	sidetest.Check(t, asking(database.Request{}, &got), withSecrets())
}

func TestEveryUnitGetsTheLatestCredentials(t *testing.T) {
	t.Parallel()
	in := withSecrets()
	in.Leader = false
	in.Secrets[0].Tracked = jujutest.SecretContent{"username": "relation_id_1", "password": "before"}
	var got database.Connection
	sidetest.Run(t, asking(database.Request{}, &got), in)
	assert.Equal(t, database.Connection{
		Status: juju.Active(""), Name: "shop", Username: "relation_id_1", Password: "12345678", Host: "pg-primary.m.svc", Port: 5432,
		Endpoints: []string{"pg-primary.m.svc:5432"}, ReadOnlyEndpoints: []string{"10.1.0.4:5432", "10.1.0.5:5432"},
		TLS: true, CA: "roots", Version: "14.10",
	}, got)
	assert.NotContains(t, fmt.Sprintf("%v %+v %#v %v", got, &got, got, got.LogValue()), got.Password)
}

func TestAChangedRequestWaitsForTheNextRelation(t *testing.T) {
	t.Parallel()
	in := withSecrets()
	delete(in.Relations[0].RemoteAppData, "database") // Providers need not say.
	var got database.Connection
	settled := sidetest.Run(t, asking(database.Request{Name: "shop"}, &got), in).State
	for _, settled.Leader = range []bool{true, false} {
		out := sidetest.Run(t, asking(database.Request{Name: "other", Roles: []string{"admin"}}, &got), settled)
		assert.Empty(t, out.Record.Writes)
		assert.Equal(t, "shop", got.Name)
	}
}

func TestAProviderOfVersion1AnswersInItsOwnSpelling(t *testing.T) {
	t.Parallel()
	in := withSecrets()
	maps.Copy(in.Relations[0].RemoteAppData, juju.Databag{
		"data": `{"resource": "shop", "salt": "a", "requested-secrets": ["username", "password"]}`, "resource": "shop", "salt": "b",
	})
	in.Secrets[1].Content["tls"] = "true"
	var got database.Connection
	sidetest.Run(t, asking(database.Request{}, &got), in)
	assert.Equal(t, "postgresql://relation_id_1:12345678@pg-primary.m.svc:5432/shop", got.URL("postgresql"))
	assert.True(t, got.TLS)
}

func TestTheURLHoldsAnyPasswordAndAddress(t *testing.T) {
	t.Parallel()
	for endpoints, want := range map[string]string{
		"a:3306 , b:3306":      "mysql://u:p%40ss%2F%3Aw%23rd@a:3306/shop",
		"fd00::7:3306":         "mysql://u:p%40ss%2F%3Aw%23rd@[fd00::7]:3306/shop",
		"[fd00::7]:3306":       "mysql://u:p%40ss%2F%3Aw%23rd@[fd00::7]:3306/shop",
		"file:///run/sql.sock": "mysql://u:p%40ss%2F%3Aw%23rd@localhost/shop?socket=%2Frun%2Fsql.sock",
	} {
		var got database.Connection
		sidetest.Run(t, asking(database.Request{Name: "shop"}, &got), answered(juju.Databag{"username": "u", "password": "p@ss/:w#rd", "endpoints": endpoints}))
		assert.Equal(t, want, got.URL("mysql"))
	}
}

func TestWithoutADatabaseTheStatusSaysWhy(t *testing.T) {
	t.Parallel()
	for want, in := range map[string]jujutest.State{
		"blocked: no database; integrate my-app:link with one": sidetest.Related(),
		"waiting: waiting for a database from pg":              answered(juju.Databag{"username": "u", "password": "p"}),
		"waiting: waiting for a database from pg: restoring":   answered(juju.Databag{"status": `[{"code": 4001, "message": "restoring", "resolution": ""}]`}),
		"blocked: pg refused the database: name is reserved; choose another": answered(juju.Databag{
			"status": `[{"code": 1000, "message": "hello"}, {"code": 5001, "message": "name is reserved", "resolution": "choose another"}]`,
		}),
		`blocked: cannot use the database of pg: its endpoint "pg" is not host:port`: answered(juju.Databag{"username": "u", "password": "p", "endpoints": "pg"}),
	} {
		var got database.Connection
		assert.Equal(t, want, sidetest.Run(t, asking(database.Request{}, &got), in).Status.String())
		assert.False(t, got.Ready())
		assert.Empty(t, got.URL("postgresql"))
	}
}

func TestAnUnreadableSecretIsAnErrorAndNotAMissingDatabase(t *testing.T) {
	t.Parallel()
	out := sidetest.Run(t, func(ctx context.Context, h *juju.Hook) error {
		_, err := database.Requirer{Endpoint: sidetest.Endpoint}.Ask(ctx, h, database.Request{})
		require.ErrorContains(t, err, "backend is down")
		return err
	}, withSecrets(), jujutest.FailCall("secret-get", "backend is down"))
	assert.Contains(t, out.Status.String(), "will try again")
}

func TestALaterRelationNeverStandsInForTheFirst(t *testing.T) {
	t.Parallel()
	other := jujutest.RelationState{RemoteApp: "other", RemoteAppData: juju.Databag{"username": "u", "password": "p", "endpoints": "a:1"}}
	var got database.Connection
	sidetest.Run(t, asking(database.Request{}, &got), sidetest.Related(jujutest.RelationState{RemoteApp: "pg"}, other))
	assert.Equal(t, juju.Waiting("waiting for a database from pg"), got.Status)
}
