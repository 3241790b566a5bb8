package ingress_test

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func TestAScopedProviderWorksOnceForEachRequest(t *testing.T) {
	t.Parallel()
	var calls, served int
	provider := ingress.Provider{Endpoint: "ingress"}
	gateway, err := jujutest.NewCharm(jujutest.Inline("{name: gateway, provides: {ingress: ingress}}"), func(ctx context.Context, h *juju.Hook) error {
		scope := h.Scope(ctx, "ingress")
		requests, err := provider.RequestsIn(ctx, scope)
		if err != nil || scope.Idle() {
			scope.Skip()
			return err
		}
		for _, request := range requests {
			served++
			if err := provider.Publish(ctx, h, request, "https://example.com"); err != nil {
				return err
			}
		}
		scope.Done()
		return nil
	})
	require.NoError(t, err)
	requirer, err := jujutest.NewCharm(jujutest.Inline("{name: app, requires: {ingress: ingress}}"), nil)
	require.NoError(t, err)
	controller, err := jujutest.NewController(jujutest.Options{OnHook: func(record jujutest.Record) { calls += len(record.Calls) }})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, controller.Close()) })
	model, err := controller.AddModel("test", jujutest.ModelConfig{})
	require.NoError(t, err)
	front, err := model.Deploy(gateway, jujutest.DeployOptions{})
	require.NoError(t, err)
	settle := func(faults ...jujutest.Fault) {
		_, err := controller.Settle(t.Context(), faults...)
		require.NoError(t, err)
	}
	add := func(name string, faults ...jujutest.Fault) {
		calls, served = 0, 0
		app, err := model.Deploy(requirer, jujutest.DeployOptions{Name: name})
		require.NoError(t, err)
		relation, err := model.Integrate(name, "gateway")
		require.NoError(t, err)
		settle()
		require.NoError(t, relation.SetAppData(app, juju.Databag{"name": strconv.Quote(name), "model": `"test"`, "port": "80"}))
		settle(faults...)
		if len(faults) == 0 {
			require.JSONEq(t, `{"url": "https://example.com/test-`+name+`"}`, relation.AppData(front)["ingress"])
		}
	}

	settle()
	for i := range 30 {
		add(fmt.Sprintf("app%d", i))
		require.Equal(t, 1, served)
		require.LessOrEqual(t, calls, 25)
	}
	t.Logf("calls for the 30th relation: %d", calls)

	add("unread", jujutest.FailCall("relation-get", "connection is shut down"))
	add("next")
	assert.Equal(t, 32+1, served, "one whole hook catches up")
}
