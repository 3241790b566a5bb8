package certtransfer_test

import (
	"context"
	"crypto/x509/pkix"
	"fmt"
	"log"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/certtransfer"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func Example() {
	key, err := pki.ECDSAP256.Generate()
	if err != nil {
		log.Fatal(err)
	}
	root, err := pki.NewRoot(key, pkix.Name{CommonName: "Example CA"}, time.Now(), time.Now().AddDate(1, 0, 0))
	if err != nil {
		log.Fatal(err)
	}

	sent := run("{name: ca, provides: {ca-cert: certificate_transfer}}", juju.Databag{"version": "1"},
		func(ctx context.Context, h *juju.Hook) error {
			return certtransfer.Provider{Endpoint: "ca-cert"}.Publish(ctx, h, root.Chain)
		})

	run("{name: client, requires: {ca-cert: certificate_transfer}}", sent,
		func(ctx context.Context, h *juju.Hook) error {
			certs, err := certtransfer.Requirer{Endpoint: "ca-cert"}.Certificates(ctx, h)
			for _, cert := range certs {
				fmt.Println("trust", cert.Subject)
			}
			return err
		})
	// Output: trust CN=Example CA
}

// run runs relation-changed on a leader, after the other side has sent data,
// and returns what the charm sends back.
func run(metadata string, data juju.Databag, code juju.Charm) juju.Databag {
	charm, err := jujutest.NewCharm(jujutest.Inline(metadata), code)
	if err != nil {
		log.Fatal(err)
	}
	relation := jujutest.RelationState{ID: 1, Endpoint: "ca-cert", RemoteAppData: data}
	in := jujutest.State{Leader: true, Relations: []jujutest.RelationState{relation}}
	out, err := charm.Run(context.Background(), in, relation.Changed())
	if err != nil {
		log.Fatal(err)
	}
	return out.Relation("ca-cert").AppData
}
