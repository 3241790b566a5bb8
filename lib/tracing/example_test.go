package tracing_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/tracing"
)

func ExampleRequirer_Ask() {
	charm, err := jujutest.NewCharm(jujutest.Inline("{name: shop, requires: {tracing: tracing}}"),
		func(ctx context.Context, h *juju.Hook) error {
			addresses, err := tracing.Requirer{Endpoint: "tracing"}.Ask(ctx, h, tracing.OTLPHTTP)
			fmt.Println(addresses[tracing.OTLPHTTP])
			return err
		})
	if err != nil {
		log.Fatal(err)
	}

	relation := jujutest.RelationState{Endpoint: "tracing", RemoteAppData: juju.Databag{
		"receivers": `[{"protocol": {"name": "otlp_http", "type": "http"}, "url": "http://tempo:4318"}]`,
	}}
	in := jujutest.State{Leader: true, Relations: []jujutest.RelationState{relation}}
	out, err := charm.Run(context.Background(), in, relation.Changed())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out.Relation("tracing").AppData["receivers"])
	// Output:
	// http://tempo:4318
	// ["otlp_http"]
}
