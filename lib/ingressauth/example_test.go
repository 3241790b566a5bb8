package ingressauth_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gateway-tls/gateway-tls/lib/ingressauth"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func ExampleRequirer_Ask() {
	charm, err := jujutest.NewCharm(jujutest.Inline("{name: gatekeeper, requires: {auth: ingress-auth}}"),
		func(ctx context.Context, h *juju.Hook) error {
			return ingressauth.Requirer{Endpoint: "auth"}.Ask(ctx, h, ingressauth.Service{
				Port:            8080,
				RequestHeaders:  []string{"cookie"},
				ResponseHeaders: []string{"kubeflow-userid"},
			})
		})
	if err != nil {
		log.Fatal(err)
	}

	relation := jujutest.RelationState{ID: 1, Endpoint: "auth"}
	in := jujutest.State{Leader: true, Relations: []jujutest.RelationState{relation}}
	out, err := charm.Run(context.Background(), in, relation.Created())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(out.Relation("auth").AppData["data"])
	// Output:
	// allowed-request-headers:
	//     - cookie
	// allowed-response-headers:
	//     - kubeflow-userid
	// port: 8080
	// service: gatekeeper
}
