package workload_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/workload"
)

func ExampleContainer_Ensure() {
	code := func(ctx context.Context, h *juju.Hook) error {
		_, err := workload.Container{Name: "web"}.Ensure(ctx, h, workload.Spec{
			Services: map[string]workload.Service{
				"web": {Command: []string{"/bin/web", "--config", "/etc/web.conf"}},
			},
			Checks: map[string]workload.Check{"up": {Port: 8080, Level: workload.LevelReady}},
			Files:  map[string]workload.File{"/etc/web.conf": {Content: []byte("port = 8080\n")}},
		})
		return err
	}

	// This hook runs before the container's Pebble has started.
	charm, err := jujutest.NewCharm(jujutest.Inline("name: web"), code)
	if err != nil {
		log.Fatal(err)
	}
	out, err := charm.Run(context.Background(), jujutest.State{}, jujutest.Hook("config-changed"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out.Status)
	// Output: waiting: waiting for container web
}
