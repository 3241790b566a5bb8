package loki_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/sidetest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/loki"
	"github.com/gateway-tls/gateway-tls/lib/workload"
)

func asking(got *map[string]workload.LogTarget, model *juju.Model) juju.Charm {
	return func(ctx context.Context, h *juju.Hook) error {
		*model = h.Model
		targets, err := loki.Requirer{Endpoint: sidetest.Endpoint}.Targets(ctx, h)
		if err == nil {
			*got = targets
		}
		return err
	}
}

func unit(host string) juju.Databag {
	return juju.Databag{"endpoint": `{"url": "http://` + host + `:3100/loki/api/v1/push"}`}
}

func TestEachAddressGetsOneLabelledTarget(t *testing.T) {
	t.Parallel()
	var got map[string]workload.LogTarget
	var model juju.Model
	in := sidetest.Related(jujutest.RelationState{RemoteApp: "loki", RemoteUnits: map[int]juju.Databag{0: unit("a"), 1: unit("b"), 2: unit("a"), 3: nil}})
	out := sidetest.Run(t, asking(&got, &model), in)
	labels := map[string]string{
		"product": "Juju", "charm": "my-app", "job": "juju_test_" + model.UUID[:8] + "_my-app",
		"juju_model": "test", "juju_model_uuid": model.UUID, "juju_application": "my-app", "juju_unit": "my-app/0",
	}
	assert.Equal(t, map[string]workload.LogTarget{
		"loki/0": {URL: "http://a:3100/loki/api/v1/push", Labels: labels},
		"loki/1": {URL: "http://b:3100/loki/api/v1/push", Labels: labels},
	}, got)
	assert.Empty(t, out.Record.Writes)
	sidetest.Check(t, asking(&got, &model), in)
}

func TestAnUnusableUnitHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	for _, endpoint := range []string{"http://a", "{}", `{"url": 7}`, `{"url": "a:3100"}`, `{"url": "http://%"}`} {
		var got map[string]workload.LogTarget
		in := sidetest.Related(jujutest.RelationState{RemoteApp: "loki", RemoteUnits: map[int]juju.Databag{0: {"endpoint": endpoint}, 1: unit("b")}})
		out := sidetest.Run(t, asking(&got, new(juju.Model)), in)
		require.Len(t, got, 1)
		assert.Contains(t, got, "loki/1")
		assert.Equal(t, "blocked: cannot send logs to loki/0: its endpoint has no http or https URL", out.Status.String())
	}
}

func TestAFailedReadIsNotHiddenByAnUnusableUnit(t *testing.T) {
	t.Parallel()
	in := sidetest.Related(jujutest.RelationState{RemoteApp: "loki", RemoteUnits: map[int]juju.Databag{0: {"endpoint": "{}"}, 1: unit("b")}})
	var got map[string]workload.LogTarget
	out := sidetest.Run(t, asking(&got, new(juju.Model)), in)
	assert.Zero(t, out.Secret("alarm-0"))

	got = nil
	out = sidetest.Run(t, asking(&got, new(juju.Model)), in, sidetest.FailLast(out, "relation-get"))
	assert.Nil(t, got)
	assert.NotZero(t, out.Secret("alarm-0"), "the charm is woken to try again")
}
