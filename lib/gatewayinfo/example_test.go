package gatewayinfo_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gateway-tls/gateway-tls/lib/gatewayinfo"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func ExampleRequirer_Gateway() {
	charm, err := jujutest.NewCharm(jujutest.Inline("{name: router, requires: {gateway-info: istio-gateway-info}}"),
		func(ctx context.Context, h *juju.Hook) error {
			gateway, err := gatewayinfo.Requirer{Endpoint: "gateway-info"}.Gateway(ctx, h)
			if err != nil {
				return err
			}
			if !gateway.Up {
				return juju.Waiting("waiting for a gateway")
			}
			h.Report(juju.Active("routes attach to %s/%s", gateway.Namespace, gateway.Name))
			return nil
		})
	if err != nil {
		log.Fatal(err)
	}

	relation := jujutest.RelationState{ID: 1, Endpoint: "gateway-info", RemoteAppData: juju.Databag{
		"gateway_name": "kubeflow-gateway", "gateway_namespace": "kubeflow", "gateway_up": "true",
	}}
	out, err := charm.Run(context.Background(), jujutest.State{Relations: []jujutest.RelationState{relation}}, relation.Changed())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out.Status)
	// Output: active: routes attach to kubeflow/kubeflow-gateway
}
