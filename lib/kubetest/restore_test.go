package kubetest_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

func TestARestoredFieldStaysUntilItIsChangedOrRemoved(t *testing.T) {
	t.Parallel()
	kind := kube.Kind{Group: "example.com", Versions: []string{"v1"}, Name: "Door", Resource: "doors", NamedLists: []string{"locks"}}
	server := kubetest.New(kind)
	var want kube.Object
	charm, err := jujutest.NewCharm(jujutest.Inline("name: shop"), func(ctx context.Context, h *juju.Hook) error {
		client, err := kube.Connect(h, server.Cluster, kube.Options{AnyUnit: true})
		if err == nil {
			_, err = client.Apply(ctx, want)
		}
		return err
	})
	require.NoError(t, err)
	controller, err := jujutest.NewController(jujutest.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, controller.Close()) })
	model, err := controller.AddModel("test", jujutest.ModelConfig{})
	require.NoError(t, err)
	app, err := model.Deploy(charm, jujutest.DeployOptions{})
	require.NoError(t, err)

	door := func(spec string) kube.Object { return kind.New("test", "front", json.RawMessage(`{"spec": `+spec+`}`)) }
	apply := func(object kube.Object) string {
		want = object
		_, err := controller.Settle(t.Context())
		require.NoError(t, err)
		_, err = app.Leader().Fire(t.Context(), jujutest.Hook("update-status"))
		require.NoError(t, err)
		var stored struct{ Spec json.RawMessage }
		require.True(t, server.Get(object.Ref(), &stored))
		return string(stored.Spec)
	}
	apply(door(`{"bell": 1, "mat": 1, "locks": [{"name": "a"}, {"name": "b"}]}`))
	server.Restore(want.Ref())
	oneLock := door(`{"locks": [{"name": "a"}]}`)
	assert.JSONEq(t, `{"bell": 2, "mat": 1, "locks": [{"name": "a"}, {"name": "b"}]}`, apply(door(`{"bell": 2, "locks": [{"name": "a"}]}`)))
	assert.JSONEq(t, `{"mat": 1, "locks": [{"name": "a"}]}`, apply(oneLock.Exclusive("spec.locks", nil)))
	assert.JSONEq(t, `{"mat": 1, "locks": [{"name": "c"}, {"name": "a"}]}`, apply(door(`{"locks": [{"name": "c"}]}`)))
}
