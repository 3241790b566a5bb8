package grafana_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gateway-tls/gateway-tls/lib/grafana"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func ExampleProvider_Publish() {
	charm, err := jujutest.NewCharm(jujutest.Inline("{name: shop, provides: {dashboards: grafana_dashboard}}"),
		func(ctx context.Context, h *juju.Hook) error {
			return grafana.Provider{Endpoint: "dashboards"}.Publish(ctx, h, grafana.Dashboard{Name: "sales", JSON: []byte(`{"title": "Sales"}`)})
		})
	if err != nil {
		log.Fatal(err)
	}

	relation := jujutest.RelationState{Endpoint: "dashboards"}
	in := jujutest.State{Leader: true, Relations: []jujutest.RelationState{relation}}
	out, err := charm.Run(context.Background(), in, relation.Changed())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out.Record.Writes)
	// Output:
	// [application databag dashboards:0]
}
