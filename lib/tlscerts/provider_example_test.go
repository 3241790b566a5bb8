package tlscerts_test

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

func ExampleProvider() {
	// A real charm keeps its CA in a secret, and checks these errors.
	key, _ := pki.ECDSAP256.Generate()
	ca, _ := pki.NewRoot(key, pkix.Name{CommonName: "Example CA"}, time.Now().Add(-time.Minute), time.Now().AddDate(1, 0, 0))

	sign := func(ctx context.Context, h *juju.Hook) error {
		inbox, err := tlscerts.Provider{Endpoint: "certificates"}.Read(ctx, h)
		if err != nil {
			return err
		}
		for _, order := range inbox.Orders {
			if order.Chain != nil || order.Held {
				continue
			}
			chain, err := ca.Sign(order.CSR, pki.Terms{NotBefore: h.Now(), NotAfter: h.Now().Add(24 * time.Hour)})
			if err != nil {
				order.Deny(tlscerts.Denial{Code: tlscerts.OtherDenial, Message: err.Error()})
				continue
			}
			order.Grant(chain)
			fmt.Println("signed", pki.CertificateNames(chain.Leaf()), "for", order.Relation.RemoteApp)
		}
		return inbox.Publish(ctx)
	}

	shopKey, _ := pki.ECDSAP256.Generate()
	der, _ := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{DNSNames: []string{"shop.example"}}, shopKey)
	requests := fmt.Sprintf(`[{"certificate_signing_request": %q}]`, pki.EncodeRequest(&x509.CertificateRequest{Raw: der}))
	shop := jujutest.RelationState{
		Endpoint:    "certificates",
		RemoteApp:   "shop",
		RemoteUnits: map[int]juju.Databag{0: {"certificate_signing_requests": requests}},
	}
	charm, _ := jujutest.NewCharm(jujutest.Inline("name: ca\nprovides: {certificates: tls-certificates}"), sign)
	out, _ := charm.Run(context.Background(), jujutest.State{Leader: true, Relations: []jujutest.RelationState{shop}}, shop.UnitChanged(0))
	out, _ = charm.Run(context.Background(), out.State, jujutest.Hook("update-status"))
	fmt.Println(out.Status)
	// Output:
	// signed shop.example for shop
	// active
}
