package forwardauth_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gateway-tls/gateway-tls/lib/forwardauth"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func ExampleRequirer() {
	charm, err := jujutest.NewCharm(jujutest.Inline("{name: gateway, requires: {auth: forward_auth}}"),
		func(ctx context.Context, h *juju.Hook) error {
			auth := forwardauth.Requirer{Endpoint: "auth"}
			offers, err := auth.Offers(ctx, h)
			if err != nil {
				return err
			}
			for _, offer := range offers {
				fmt.Println(offer.State, offer.Authenticator.URL, offer.Authenticator.Protects("wiki"))
			}
			return auth.Announce(ctx, h, []string{"wiki", "blog"})
		})
	if err != nil {
		log.Fatal(err)
	}

	relation := jujutest.RelationState{Endpoint: "auth", RemoteAppData: juju.Databag{
		"decisions_address": "http://oauth2-proxy:4180", "app_names": `["wiki"]`,
	}}
	in := jujutest.State{Leader: true, Relations: []jujutest.RelationState{relation}}
	out, err := charm.Run(context.Background(), in, relation.Changed())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out.Relation("auth").AppData["ingress_app_names"])
	// Output:
	// ready http://oauth2-proxy:4180 true
	// ["blog","wiki"]
}
