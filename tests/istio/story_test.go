//go:build istio

package istio

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

const host = "shop.example"

func TestTheDemosStory(t *testing.T) {
	t.Parallel()
	onEach(t, []installation{canonical, istioctl, helm, gatewayAPI}, tellTheDemosStory)
}

func tellTheDemosStory(t *testing.T, in installation) {
	m := newModel(t, in, jujutest.Config{"csr-domain-name": host})
	page := host + m.deployApplication("shop") + "/cart"
	m.await("active", "plain HTTP")
	before := m.expect("http://"+page, "shop:8080 /cart")
	assert.Equal(t, refused, before.get("https://"+page))

	// Under an intermediate, a handshake passes only if the whole chain is served.
	root := pkitest.Root(t, "Company Root", pkitest.Validity{})
	signer := root.Intermediate(t, "Company Servers", pkitest.Validity{})
	secret, err := m.AddSecret("ca", jujutest.SecretContent{"tls-crt": signer.Chain.PEM(), "tls-key": pkitest.KeyPEM(t, signer.Key)})
	require.NoError(t, err)
	require.NoError(t, m.GrantSecret("ca", m.deployTLSIssuer("ca", jujutest.Config{"ca-secret-id": secret})))
	m.integrate("gateway-tls:certificates", "ca")
	m.await("active", "HTTPS")
	m.expect("https://"+page, "shop:8080 /cart")
	m.expect("https://"+host+"/elsewhere", "404")
	m.expect("http://"+page, "302 https://"+page)
	first := m.handshake(host, root.Chain.PEM())
	m.expectNoFindings()

	m.removeRelation("gateway-tls", "ca")
	m.await("active", "plain HTTP")
	m.expect("http://"+page, "shop:8080 /cart")
	m.expect("https://"+page, refused)

	m.integrate("gateway-tls:certificates", "ca")
	m.await("active", "HTTPS")
	m.expect("https://"+page, "shop:8080 /cart")
	// istiod caches Secrets apart from Gateways, so it may still have the removed one.
	m.awaitProxy(func(p proxy) error {
		second, err := p.handshake(t.Context(), host, root.Chain.PEM())
		if err == nil && pki.SameKey(first.PublicKey, second.PublicKey) {
			return errors.New("the removed key is served again")
		}
		return err
	})
}
