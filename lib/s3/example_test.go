package s3_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/s3"
)

func ExampleRequirer_Ask() {
	charm, err := jujutest.NewCharm(jujutest.Inline("{name: shop, requires: {backups: s3}}"),
		func(ctx context.Context, h *juju.Hook) error {
			bucket, err := s3.Requirer{Endpoint: "backups"}.Ask(ctx, h, s3.Request{})
			if err != nil {
				return err
			}
			fmt.Println(bucket)
			return bucket.Status
		})
	if err != nil {
		log.Fatal(err)
	}

	relation := jujutest.RelationState{Endpoint: "backups", RemoteAppData: juju.Databag{
		"endpoint": "https://s3.example", "access-key": "shop", "secret-key": "hunter2",
	}}
	in := jujutest.State{Leader: true, Relations: []jujutest.RelationState{relation}}
	out, err := charm.Run(context.Background(), in, relation.Changed())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out.Status)
	// Output:
	// bucket shop at https://s3.example
	// active
}
