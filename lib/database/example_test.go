package database_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gateway-tls/gateway-tls/lib/database"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func ExampleRequirer_Ask() {
	charm, err := jujutest.NewCharm(jujutest.Inline("{name: shop, requires: {database: postgresql_client}}"),
		func(ctx context.Context, h *juju.Hook) error {
			db, err := database.Requirer{Endpoint: "database"}.Ask(ctx, h, database.Request{})
			if err != nil {
				return err
			}
			fmt.Println(db.URL("postgresql"))
			return db.Status
		})
	if err != nil {
		log.Fatal(err)
	}

	relation := jujutest.RelationState{Endpoint: "database", RemoteAppData: juju.Databag{
		"endpoints": "primary:5432", "username": "shop", "password": "hunter2",
	}}
	in := jujutest.State{Leader: true, Relations: []jujutest.RelationState{relation}}
	out, err := charm.Run(context.Background(), in, relation.Changed())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out.Status)
	// Output:
	// postgresql://shop:hunter2@primary:5432/shop
	// active
}
