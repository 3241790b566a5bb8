package juju_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// sharing is a leader with a secret, and two relations to the same application.
func sharing() jujutest.State {
	in, units := withLogin(jujutest.AppOwned), map[int]juju.Databag{0: nil, 1: nil}
	in.Relations = []jujutest.RelationState{{ID: 1, Endpoint: "db", RemoteUnits: units}, {ID: 2, Endpoint: "feed", RemoteUnits: units}}
	return in
}

func TestAGrantIsMadeOnceForEachRelationUntilRevoked(t *testing.T) {
	t.Parallel()
	grant := func(endpoints ...string) func(context.Context, *juju.Hook) {
		return func(ctx context.Context, h *juju.Hook) {
			for _, endpoint := range endpoints {
				check(only(ctx, h, endpoint).GrantSecret(ctx, login))
			}
		}
	}
	out := run(t, sharing(), updateStatus, grant("db", "db"))
	assert.Equal(t, 1, count(out.Record, "secret-grant"))

	out = run(t, out.State, updateStatus, grant("db", "feed"))
	assert.Equal(t, 1, count(out.Record, "secret-grant"))
	assert.Equal(t, []int{1, 2}, out.Secret("login").Grants)

	out = run(t, out.State, updateStatus, func(ctx context.Context, h *juju.Hook) { check(only(ctx, h, "db").RevokeSecret(ctx, login)) })
	assert.NotContains(t, out.Secret("login").Grants, 1)
}

func TestASecondGrantThatJujuWouldSwallowIsPutOff(t *testing.T) {
	t.Parallel()
	out := run(t, sharing(), updateStatus, func(ctx context.Context, h *juju.Hook) {
		assert.ErrorAs(t, only(ctx, h, "db").GrantSecret(ctx, login, "remote/0", "remote/1"), new(juju.Status))
		check(only(ctx, h, "feed").GrantSecret(ctx, login, "remote/1"))
	})
	assert.Equal(t, 2, count(out.Record, "secret-grant"))
}

func TestGrantsToManyUnitsAreSpreadOverHooks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, jujutest.ModelConfig{})
	w.relate(3)
	w.settle()
	w.fire(0, func(ctx context.Context, h *juju.Hook) {
		must(h.AddSecret(ctx, juju.AppOwned, juju.SecretMetadata{Label: login}, password("p")))
	})
	w.code = func(ctx context.Context, h *juju.Hook) error {
		relation := only(ctx, h, "db")
		return relation.GrantSecret(ctx, login, must(relation.RemoteUnits(ctx))...)
	}
	must(w.app.Leader().Fire(t.Context(), updateStatus))
	w.runFor(10 * time.Second)
	assert.Equal(t, []string{"postgres/0", "postgres/1", "postgres/2"}, w.model.Secrets()[0].Grants)
	assert.Equal(t, "active", w.app.Leader().Info().Status.Name)
}

func TestAGrantToTheApplicationCoversItsUnits(t *testing.T) {
	t.Parallel()
	in := sharing()
	in.Secrets[0].Grants = []int{1}
	out := run(t, in, updateStatus, func(ctx context.Context, h *juju.Hook) {
		check(only(ctx, h, "db").GrantSecret(ctx, login, "remote/0", "remote/1"))
	})
	assert.Zero(t, count(out.Record, "secret-grant"))
}

func TestACharmThatGrantsInEveryHookSurvivesTheRelationsRemoval(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, jujutest.ModelConfig{ListBroken: true})
	w.settle()
	w.fire(0, func(ctx context.Context, h *juju.Hook) {
		must(h.AddSecret(ctx, juju.AppOwned, juju.SecretMetadata{Label: login}, password("p")))
	})
	w.code = returningNil(func(ctx context.Context, h *juju.Hook) {
		for _, relation := range must(h.Relations(ctx, "db")) {
			if units := must(relation.RemoteUnits(ctx)); len(units) > 0 {
				check(relation.GrantSecret(ctx, login, units...))
			}
		}
	})
	relation := w.relate(2)
	w.settle()
	assert.Equal(t, []string{"postgres/0", "postgres/1"}, w.model.Secrets()[0].Grants)
	check(relation.Remove())
	w.settle()
}
