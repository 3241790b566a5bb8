package tlscerts_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

func ExampleRequirer_Sync() {
	reconcile := func(ctx context.Context, h *juju.Hook) error {
		certs, err := tlscerts.Requirer{Endpoint: "certificates"}.Sync(ctx, h,
			tlscerts.Request{Names: pki.MustParseNames("shop.example", "*.shop.example")})
		if err != nil {
			return err
		}
		h.Report(certs.Statuses()...)
		return nil
	}

	charm, err := jujutest.NewCharm(jujutest.Inline(`
name: shop
summary: A shop.
description: It needs a certificate.
requires: {certificates: tls-certificates}
`), reconcile)
	if err != nil {
		log.Fatal(err)
	}
	relation := jujutest.RelationState{Endpoint: "certificates", RemoteApp: "ca"}
	state := jujutest.State{Leader: true, Relations: []jujutest.RelationState{relation}}
	for _, event := range []jujutest.Event{relation.Created(), relation.Broken()} {
		out, err := charm.Run(context.Background(), state, event)
		if err != nil {
			log.Fatal(err)
		}
		state = out.State
		fmt.Printf("%s (%d secrets)\n", state.Status, len(state.Secrets))
	}
	// Output:
	// waiting: waiting for ca to sign the request for *.shop.example, shop.example (2 secrets)
	// blocked: no certificate provider; run: juju integrate shop:certificates <provider> (0 secrets)
}
