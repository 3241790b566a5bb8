package prometheus_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/prometheus"
)

func ExampleProvider_Publish() {
	charm, err := jujutest.NewCharm(jujutest.Inline("{name: shop, provides: {metrics: prometheus_scrape}}"),
		func(ctx context.Context, h *juju.Hook) error {
			return prometheus.Provider{Endpoint: "metrics"}.Publish(ctx, h, prometheus.Spec{Jobs: []prometheus.Job{{Port: 8000}}})
		})
	if err != nil {
		log.Fatal(err)
	}

	relation := jujutest.RelationState{Endpoint: "metrics"}
	in := jujutest.State{Leader: true, Relations: []jujutest.RelationState{relation}}
	out, err := charm.Run(context.Background(), in, relation.Changed())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out.Relation("metrics").AppData["scrape_jobs"])
	// Output:
	// [{"metrics_path":"/metrics","static_configs":[{"targets":["*:8000"]}]}]
}
