package workload_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/workload"
)

// run runs one hook of a charm that has the container "web".
func run(code juju.Charm, state jujutest.State, event jujutest.Event) jujutest.Outcome {
	charm, err := jujutest.NewCharm(jujutest.Inline("{name: web, containers: {web: {}}}"), code)
	if err != nil {
		log.Fatal(err)
	}
	out, err := charm.Run(context.Background(), state, event)
	if err != nil {
		log.Fatal(err)
	}
	return out
}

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
	out := run(code, jujutest.State{}, jujutest.Hook("config-changed"))
	fmt.Println(out.Status)

	web := jujutest.ContainerState{Name: "web", Programs: []string{"/bin/web"}}
	out = run(code, jujutest.State{Containers: []jujutest.ContainerState{web}}, web.Ready())
	fmt.Println(out.Status, out.Container("web").Started)
	// Output:
	// waiting: waiting for container web
	// active [web]
}

func ExampleContainer_Exec() {
	code := func(ctx context.Context, h *juju.Hook) error {
		out, err := workload.Container{Name: "web"}.Exec(ctx, h, workload.Command{Args: []string{"web", "--version"}})
		if err != nil {
			return err
		}
		return h.SetWorkloadVersion(ctx, out.Stdout)
	}

	web := jujutest.ContainerState{Name: "web", Execs: []jujutest.ExecScript{{Args: []string{"web", "--version"}, Stdout: "2.4.1\n"}}}
	fmt.Println(run(code, jujutest.State{Containers: []jujutest.ContainerState{web}}, web.Ready()).WorkloadVersion)
	// Output: 2.4.1
}
