package loki_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/loki"
)

func ExampleRequirer_Targets() {
	charm, err := jujutest.NewCharm(jujutest.Inline("{name: shop, requires: {logging: loki_push_api}}"),
		func(ctx context.Context, h *juju.Hook) error {
			targets, err := loki.Requirer{Endpoint: "logging"}.Targets(ctx, h)
			fmt.Println(targets["loki/0"].URL, targets["loki/0"].Labels["juju_unit"])
			return err
		})
	if err != nil {
		log.Fatal(err)
	}

	relation := jujutest.RelationState{Endpoint: "logging", RemoteApp: "loki", RemoteUnits: map[int]juju.Databag{
		0: {"endpoint": `{"url": "http://loki:3100/loki/api/v1/push"}`},
	}}
	in := jujutest.State{Leader: true, Relations: []jujutest.RelationState{relation}}
	out, err := charm.Run(context.Background(), in, relation.Changed())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out.Status)
	// Output:
	// http://loki:3100/loki/api/v1/push shop/0
	// active
}
