// Requirer is the smallest charm that obtains and renews a certificate.
package main

import (
	"context"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

func main() { juju.Main(reconcile) }

// reconcile runs for every event. Sync files the request, verifies the answer,
// renews in time, and deletes the key when the relation is removed.
func reconcile(ctx context.Context, h *juju.Hook) error {
	requirer := tlscerts.Requirer{Endpoint: "certificates"}
	certs, err := requirer.Sync(ctx, h, tlscerts.Request{
		Names: pki.MustParseNames("shop.example.com"),
	})
	if err != nil {
		return err
	}
	if state, ok := certs.Best(""); ok {
		// state.Pair holds the key and the chain for your workload.
		h.Report(juju.Active("serial %x", state.Pair.Chain.Leaf().SerialNumber))
	}
	h.Report(certs.Statuses()...)
	return nil
}
