//go:build certmanager

package e2e

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/tests/cluster"
)

const caIssuer = `
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {namespace: %q, name: company}
spec: {ca: {secretName: company-ca}}
`

// deployBridge relates a tls-issuer that signs through a cert-manager CA
// Issuer, whose Secret is missing until supplyCA.
func (m model) deployBridge() {
	m.t.Helper()
	controllers, err := m.cluster.CertManager()
	require.NoError(m.t, err)
	m.t.Cleanup(func() {
		if m.t.Failed() {
			m.t.Log(controllers.Log())
		}
	})
	require.NoError(m.t, m.cluster.Apply(m.t.Context(), fmt.Sprintf(caIssuer, m.Name)))
	m.deployIssuer("cert-manager-issuer=Issuer/company")
}

// supplyCA gives the Issuer an intermediate CA, and returns its root.
func (m model) supplyCA() []byte {
	m.t.Helper()
	root := pkitest.Root(m.t, "Company Root", pkitest.Validity{})
	ca := root.Intermediate(m.t, "Company Servers", pkitest.Validity{})
	m.createSecret("company-ca", map[string][]byte{
		"tls.crt": []byte(ca.Chain.PEM()),
		"tls.key": []byte(pkitest.KeyPEM(m.t, ca.Key)),
	})
	return []byte(root.Chain.PEM())
}

func (m model) createSecret(name string, data map[string][]byte) {
	m.t.Helper()
	secret := cluster.Secret{Metadata: cluster.Metadata{Name: name}, Data: data}
	require.NoError(m.t, m.cluster.Create(m.t.Context(), "/api/v1/namespaces/"+m.Name+"/secrets", secret))
}

// certificateRequests returns the UIDs of the model's CertificateRequests.
func (m model) certificateRequests() []string {
	m.t.Helper()
	return strings.Fields(m.kubectl("get", "certificaterequests", "--output", "jsonpath={.items[*].metadata.uid}"))
}

func TestCertManagerSignsTheCertificateThatTraefikServes(t *testing.T) {
	t.Parallel()
	m := newModel(t)
	site := m.deployGatewayOnTraefik()
	prefix := m.deployApplication("shop", "strip-prefix=true")
	root := m.supplyCA()
	m.deployBridge()

	m.await("gateway-tls", "active", "HTTPS")
	page := m.awaitPage(site, site.HTTPS(prefix+"/"), root, "200 shop got /")
	assert.Equal(t, "Company Servers", page.Certificate.Issuer.CommonName)

	m.juju("remove-relation", "gateway-tls:certificates", "ca:certificates")
	m.await("gateway-tls", "active", "plain HTTP")
	assert.Empty(t, m.certificateRequests())
}

func TestARequestMadeWhileTheCASecretIsMissingIsIssuedOnceItAppears(t *testing.T) {
	t.Parallel()
	m := newModel(t)
	m.deployGateway("gateway-kind=none")
	m.deployBridge()
	m.await("ca", "waiting", "company")
	m.await("gateway-tls", "waiting", "waiting for ca to sign")
	require.Len(t, m.certificateRequests(), 1)

	root := m.supplyCA()
	m.await("gateway-tls", "active", host)
	m.handshake(root)
}

func TestNewLeadersFinishAPendingRequestWithoutReadingOtherSecrets(t *testing.T) {
	t.Parallel()
	const secrets, size = 100, 800_000
	c := ownCluster(t, cluster.CertManager) // so many Secrets would slow the other tests
	relay, err := c.StartRelay()
	require.NoError(t, err)
	m := newModelOn(t, c, relay.Kubeconfig)
	for i := range secrets {
		m.createSecret(fmt.Sprint("bulk-", i), map[string][]byte{"data": noise(size)})
	}
	m.deployGateway("gateway-kind=none")
	m.deployBridge()
	m.juju("scale-application", "gateway-tls", "2")
	m.juju("scale-application", "ca", "2")
	m.await("ca", "waiting", "company")
	pending := m.certificateRequests()
	require.Len(t, pending, 1)

	before := relay.Received()
	m.juju("sim", "elect", "gateway-tls/1")
	m.juju("sim", "elect", "ca/1")
	m.await("gateway-tls", "waiting", "waiting for ca to sign")
	assert.Equal(t, pending, m.certificateRequests(), "the new leaders made another request")
	root := m.supplyCA()
	m.await("gateway-tls", "active", host)
	m.handshake(root)

	received := relay.Received() - before
	t.Logf("the new leaders read %d bytes from the API server", received)
	assert.Positive(t, received)
	assert.Less(t, received, int64(size), "the charms read more than one of the big Secrets holds")
}

// noise returns bytes that compression cannot shrink.
func noise(size int) []byte {
	data := make([]byte, size)
	rand.Read(data)
	return data
}
