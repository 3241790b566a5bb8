package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

type relations = []jujutest.RelationState

func TestStatusShowsWhatWasGiven(t *testing.T) {
	t.Parallel()
	hello, err := jujutest.NewCharm(os.DirFS("."), charm)
	require.NoError(t, err)
	silent := jujutest.RelationState{ID: 1, Endpoint: "ingress"}
	answered := jujutest.RelationState{ID: 1, Endpoint: "ingress", RemoteAppData: juju.Databag{"ingress": `{"url": "https://example.com/test-hello"}`}}
	ca := pkitest.Root(t, "Test CA", pkitest.Validity{}).Chain.PEM()

	for name, c := range map[string]struct {
		config    jujutest.Config
		relations relations
		want      string
	}{
		"alone":           {want: "active: no ingress"},
		"before the URL":  {relations: relations{silent}, want: "waiting: waiting for a URL from the gateway"},
		"with the URL":    {relations: relations{answered}, want: "active: serving at https://example.com/test-hello"},
		"Kubeflow's form": {jujutest.Config{"prefix": " /hello/\n", "rewrite": "/"}, relations{silent}, "active: asked for /hello/"},
		"a bad option":    {jujutest.Config{"prefix": "hello"}, relations{silent}, `blocked: cannot ask for ingress: prefix "hello" must start with a slash`},
		"every relation": {
			relations: relations{
				answered,
				{ID: 2, Endpoint: "ingress-auth"},
				{ID: 3, Endpoint: "gateway-info", RemoteAppData: juju.Databag{"gateway_name": "g", "gateway_namespace": "test", "gateway_up": "false"}},
				{ID: 4, Endpoint: "receive-ca-cert", RemoteUnits: map[int]juju.Databag{0: {"ca": ca}}},
			},
			want: "active: serving at https://example.com/test-hello; gateway test/g is down; trusts Test CA",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, leader := range []bool{true, false} {
				in := jujutest.State{Leader: leader, Config: c.config, Relations: c.relations}
				out, err := hello.Run(t.Context(), in, jujutest.Hook("config-changed"))
				require.NoError(t, err)
				assert.Equal(t, c.want, out.Status.String())
				assert.NoError(t, hello.Check(t.Context(), in))
			}
		})
	}
}
