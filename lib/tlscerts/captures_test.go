package tlscerts

import (
	"crypto/x509"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/internal/testing/wiretest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// capturedRequests stands in for the requirers that a provider was answering.
// Verifying an answer needs no private key.
func capturedRequests(t *testing.T, provider wiretest.Capture) (credentials []*credential) {
	t.Helper()
	for _, name := range provider.Answers {
		entries, skipped, err := decodeList[wireRequest](wiretest.Load(t, "tls/"+name).Databag, requestsKey)
		require.NoError(t, err)
		require.Zero(t, skipped)
		for _, entry := range entries {
			csr, err := pki.ParseRequest(entry.CSR)
			require.NoError(t, err)
			credentials = append(credentials, &credential{csr: csr, ca: entry.CA})
		}
	}
	return credentials
}

func TestEveryCapturedProviderIsReadCorrectly(t *testing.T) {
	t.Parallel()
	for _, capture := range wiretest.Glob(t, "tls/provider-*") {
		t.Run(capture.Name, func(t *testing.T) {
			t.Parallel()
			given := readAnswers(capture.Databag)
			require.NoError(t, given.unreadable)
			require.Zero(t, given.skipped)
			is := func(word string) bool { return strings.Contains(capture.Name, word) }
			switch {
			case is("emptied"), is("legacy"):
				assert.Empty(t, given.certificates)
				return
			case is("capabilities"):
				assert.Equal(t, Capabilities{IPAddresses: new(false), Wildcards: new(true), AllowedDomains: []string{"example.com"}, ProviderType: "acme"}, given.capabilities)
				return
			}

			credentials := capturedRequests(t, capture)
			require.NotEmpty(t, credentials)
			for _, c := range credentials {
				problem := given.apply(c, pki.Criteria{Now: wiretest.Now()})
				switch {
				case is("revoked"):
					assert.Equal(t, revokedFault(), problem)
				case is("denied"):
					assert.Equal(t, "denied the request: IP address not allowed (role forbids IP SANs)", problem.what)
				default:
					require.Nil(t, problem)
					requireVerifies(t, c)
				}
				assert.Equal(t, problem == nil, c.issued())
			}
		})
	}
}

// requireVerifies has crypto/x509 confirm the rebuilt chain.
func requireVerifies(t *testing.T, c *credential) {
	t.Helper()
	require.True(t, pki.SameKey(c.csr.PublicKey, c.Chain.Leaf().PublicKey))
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), CurrentTime: wiretest.Now()}
	options.Roots.AddCert(c.Chain.Top())
	for _, cert := range c.Chain {
		options.Intermediates.AddCert(cert)
	}
	chains, err := c.Chain.Leaf().Verify(options)
	require.NoError(t, err)
	assert.True(t, c.Chain.Equal(chains[0]))
	assert.True(t, pki.IsSelfSigned(c.Chain.Top()))
}

func FuzzAnswers(f *testing.F) {
	csr := pkitest.Request(f, pkitest.Key(f), "shop.example")
	chain := pkitest.Root(f, "root", pkitest.Validity{}).Sign(f, csr, pkitest.Validity{})
	f.Add(providertest.Bag(providertest.Answer(csr, chain))["certificates"], "", "")
	f.Add("null", providertest.Denial(csr, "no")["request_errors"], `{"allowed_domains":["*"],"supports_subdomain":false}`)
	f.Add(`[{"chain":null,"revoked":null},7]`, "[[]]", "0")
	f.Fuzz(func(t *testing.T, certificates, denials, capabilities string) {
		c := &credential{csr: csr}
		problem := readAnswers(juju.Databag{certificatesKey: certificates, denialsKey: denials, capabilitiesKey: capabilities}).apply(c, pki.Criteria{Purpose: pki.ForServer, Now: wiretest.Now()})
		if c.issued() {
			require.Nil(t, problem)
			require.True(t, pki.SameKey(csr.PublicKey, c.Chain.Leaf().PublicKey))
			require.NoError(t, c.Chain.Leaf().VerifyHostname("shop.example"))
		}
	})
}
