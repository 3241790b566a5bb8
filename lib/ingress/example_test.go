package ingress_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func ExampleRequirer_Ask() {
	charm := func(ctx context.Context, h *juju.Hook) error {
		answer, err := ingress.Requirer{Endpoint: "ingress"}.Ask(ctx, h, ingress.Options{Port: 8080, StripPrefix: true})
		if answer.URL != "" {
			h.Report(juju.Active("serving at %s", answer.URL))
		}
		return err
	}

	out := run("{name: shop, requires: {ingress: ingress}}", charm,
		juju.Databag{"ingress": `{"url": "https://example.com/test-shop"}`})
	fmt.Println(out.Relation("ingress").AppData)
	fmt.Println(out.Status)
	// Output:
	// map[model:"test" name:"shop" port:8080 strip-prefix:true]
	// active: serving at https://example.com/test-shop
}

func ExampleProvider() {
	charm := func(ctx context.Context, h *juju.Hook) error {
		provider := ingress.Provider{Endpoint: "ingress"}
		requests, err := provider.Requests(ctx, h)
		if err != nil {
			return err
		}
		for _, request := range requests {
			switch request.State {
			case ingress.Ready:
				route := request.Route
				fmt.Printf("send %s to %s.%s:%d\n", route.Prefix, route.Service, route.Namespace, route.Port)
				if err := provider.Publish(ctx, h, request, "https://example.com"); err != nil {
					return err
				}
			case ingress.Invalid:
				h.Report(juju.Blocked("no route for %s: %v", request.Relation.RemoteApp, request.Err))
			case ingress.Pending:
				h.Report(juju.Waiting("waiting for a request from %s", request.Relation.RemoteApp))
			case ingress.Unreadable:
				h.Report(juju.Waiting("%v", request.Err)) // and keep its route
			}
		}
		return nil
	}

	out := run("{name: gateway, provides: {ingress: ingress}}", charm,
		juju.Databag{"model": `"prod"`, "name": `"shop"`, "port": "8080"})
	fmt.Println(out.Relation("ingress").AppData)
	// Output:
	// send /prod-shop to shop.prod:8080
	// map[ingress:{"url":"https://example.com/prod-shop"}]
}

// run runs relation-changed on a leader, after the other side has sent data.
func run(metadata string, code juju.Charm, data juju.Databag) jujutest.Outcome {
	charm, err := jujutest.NewCharm(jujutest.Inline(metadata), code)
	if err != nil {
		log.Fatal(err)
	}
	relation := jujutest.RelationState{ID: 1, Endpoint: "ingress", RemoteAppData: data}
	in := jujutest.State{Leader: true, Relations: []jujutest.RelationState{relation}}
	out, err := charm.Run(context.Background(), in, relation.Changed())
	if err != nil {
		log.Fatal(err)
	}
	return out
}
