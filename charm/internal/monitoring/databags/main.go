// Databags prints the application data that package monitoring writes on its
// metrics endpoint. It reads a JSON object of named facts, and prints one of
// databags with the same names. The tests on a real Prometheus run it, since they
// are in a module that cannot import the package.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"

	"github.com/gateway-tls/gateway-tls/charm/internal/monitoring"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

const metadata = "{name: gateway, provides: {metrics-endpoint: prometheus_scrape, grafana-dashboard: grafana_dashboard}}"

func main() {
	var cases map[string]monitoring.Facts
	decoder := json.NewDecoder(os.Stdin)
	decoder.DisallowUnknownFields()
	check(decoder.Decode(&cases))

	databags := map[string]juju.Databag{}
	for name, facts := range cases {
		charm, err := jujutest.NewCharm(jujutest.Inline(metadata), func(ctx context.Context, h *juju.Hook) error {
			return monitoring.Publish(ctx, h, facts)
		})
		check(err)
		relation := jujutest.RelationState{Endpoint: monitoring.MetricsEndpoint}
		out, err := charm.Run(context.Background(), jujutest.State{Leader: true, Relations: []jujutest.RelationState{relation}}, relation.Created())
		check(err)
		databags[name] = out.Relations[0].AppData
	}
	check(json.NewEncoder(os.Stdout).Encode(databags))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
