package gatewayinfo

import (
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/wiretest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

func TestCapturesAreReadAndWrittenAlike(t *testing.T) {
	t.Parallel()
	for _, capture := range wiretest.Glob(t, "gateway-info/*") {
		want := Gateway{Name: "istio-gateway", Namespace: "kubeflow", Up: capture.Name == "provider-up"}
		got, err := decode(capture.Databag)
		require.NoError(t, err)
		assert.Equal(t, want, got)

		ours, err := encode(want)
		require.NoError(t, err)
		assert.EqualValues(t, capture.Databag, ours)
	}
}

func TestDecode(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		name, namespace, up string
		want                Gateway
		refusal             string
	}{
		"silence is no gateway":      {},
		"no word of it means up":     {name: "g", namespace: "m", want: Gateway{"g", "m", true}},
		"case and spaces are let by": {name: " g", namespace: "m\n", up: "False", want: Gateway{"g", "m", false}},
		"half a name is refused":     {name: "g", refusal: "gateway_namespace is missing"},
		"a huge name is refused":     {name: strings.Repeat("g", 1<<20), namespace: "m", refusal: "at most 253"},
		"up must be a boolean":       {name: "g", namespace: "m", up: "soon", refusal: `gateway_up "soon" must be true or false`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, err := decode(juju.Databag{nameKey: c.name, namespaceKey: c.namespace, upKey: c.up})
			assert.Equal(t, c.want, got)
			if c.refusal == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, c.refusal)
			}
		})
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("a.b", "m", "true")
	f.Fuzz(func(t *testing.T, name, namespace, up string) {
		gateway, err := decode(juju.Databag{nameKey: name, namespaceKey: namespace, upKey: up})
		if err != nil {
			require.ErrorIs(t, err, errors.NotValid)
			require.NotContains(t, err.Error(), "\n")
		}
		ours, err := encode(gateway)
		require.NoError(t, err)
		again, err := decode(ours)
		require.NoError(t, err)
		require.Equal(t, gateway, again)
	})
}
