package tracing_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/sidetest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/tracing"
)

func asking(got *map[tracing.Protocol]string, more ...tracing.Protocol) juju.Charm {
	return func(ctx context.Context, h *juju.Hook) error {
		addresses, err := tracing.Requirer{Endpoint: sidetest.Endpoint}.Ask(ctx, h, tracing.OTLPHTTP, more...)
		if err == nil {
			*got = addresses
		}
		return err
	}
}

func tempo(name string) jujutest.RelationState {
	return jujutest.RelationState{RemoteApp: name, RemoteAppData: juju.Databag{"receivers": `[
		{"protocol": {"name": "otlp_http", "type": "http"}, "url": "http://` + name + `:4318"},
		{"protocol": {"name": "otlp_grpc", "type": "grpc"}, "url": "` + name + `:4317"},
		{"protocol": {"name": "zipkin", "type": "http"}, "url": "http://` + name + `:9411"}]`}}
}

func TestTheOldestProviderOfEachWantedProtocolIsUsed(t *testing.T) {
	t.Parallel()
	var got map[tracing.Protocol]string
	code := asking(&got, tracing.OTLPGRPC, tracing.JaegerGRPC, tracing.OTLPHTTP)
	in := sidetest.Related(jujutest.RelationState{RemoteApp: "silent"}, tempo("first"), tempo("second"))
	out := sidetest.Run(t, code, in)
	assert.Equal(t, map[tracing.Protocol]string{tracing.OTLPHTTP: "http://first:4318", tracing.OTLPGRPC: "first:4317"}, got)
	for _, relation := range out.Relations {
		assert.Equal(t, juju.Databag{"receivers": `["jaeger_grpc","otlp_grpc","otlp_http"]`}, relation.AppData)
	}
	sidetest.Check(t, code, in)
}

func TestAProviderOfAnotherVersionHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	var got map[tracing.Protocol]string
	old := jujutest.RelationState{RemoteApp: "old", RemoteAppData: juju.Databag{"receivers": `[{"protocol": "otlp_http", "port": 4318}]`}}
	out := sidetest.Run(t, asking(&got), sidetest.Related(old, tempo("new")))
	assert.Equal(t, "http://new:4318", got[tracing.OTLPHTTP])
	assert.Equal(t, "blocked: cannot use tracing from old: its receivers are not those of version 2; refresh that charm", out.Status.String())

	got = nil
	out = sidetest.Run(t, asking(&got), sidetest.Related(old, tempo("new")), sidetest.FailLast(out, "relation-get"))
	assert.Nil(t, got)
	assert.NotZero(t, out.Secret("alarm-0"), "a failed read is tried again")
}

func TestAnUnknownProtocolIsNotSent(t *testing.T) {
	t.Parallel()
	var got map[tracing.Protocol]string
	out := sidetest.Run(t, asking(&got, "otlp"), sidetest.Related(tempo("tempo")))
	require.Empty(t, out.Relations[0].AppData)
	assert.Equal(t, `blocked: cannot ask for tracing: "otlp" is not a protocol`, out.Status.String())
}
