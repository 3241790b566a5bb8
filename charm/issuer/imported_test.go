package issuer_test

import (
	"crypto/x509"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func TestAnImportedCAComesAsRealToolsMakeIt(t *testing.T) {
	t.Parallel()
	key := pkitest.Key(t)
	for _, bundle := range pkitest.Bundles(t, pkitest.CATemplate("imported"), key.Public(), epoch().Add(-time.Hour)) {
		if bundle.Chain == nil {
			continue // those are faults of a server's certificate
		}
		t.Run(bundle.Name, func(t *testing.T) {
			t.Parallel()
			w := deploy(t, 1, nil)
			content := jujutest.SecretContent{"tls-crt": bundle.Crt, "tls-key": pkitest.KeyPEM(t, key)}
			if bundle.CA != "" {
				content["ca-crt"] = bundle.CA
			}
			w.importCA(content)
			app, client, r := w.requirer("app"), w.client(), w.request("a.test")
			app.ask(r)
			assert.True(t, bundle.Chain.Equal(app.chain(r)[1:]))
			assert.Empty(t, pkitest.Verify(t, app.chain(r).PEM(), bundle.Root, w.controller.Now()))
			assert.ElementsMatch(t, pemOf(bundle.Trusted), pemOf(client.trusted()))
			assert.Regexp(t, "^active", w.status())
			assert.Contains(t, w.status(), bundle.Says)
			assert.Empty(t, w.fire("update-status").Writes)
		})
	}
}

func pemOf(certs []*x509.Certificate) (texts []string) {
	for _, cert := range certs {
		texts = append(texts, pki.EncodeCertificates(cert))
	}
	return texts
}

// istiod signs its own certificate, and each workload's, with the CA that it is given.
func TestAConfinedCAFitsIstiodOnceThePolicyNamesTheMesh(t *testing.T) {
	t.Parallel()
	w := newWorld(t, jujutest.Config{"allow-ca-requests": true, "allowed-domains": "example.test"})
	app, r := w.requirer("istio-ca"), w.request("mesh.example.test").forCA()
	app.ask(r)
	verify := func(template x509.Certificate, usage x509.ExtKeyUsage) error {
		ca := pkitest.CA{Pair: pki.Pair{Key: r.key, Chain: app.chain(r)}}
		template.ExtKeyUsage = []x509.ExtKeyUsage{usage}
		leaf, issuers := ca.Certify(t, template, pkitest.Key(t).Public(), always).Leaf(), x509.NewCertPool()
		issuers.AddCert(ca.Chain.Leaf())
		_, err := leaf.Verify(x509.VerifyOptions{Roots: ca.Pool(), Intermediates: issuers, CurrentTime: w.controller.Now(), KeyUsages: template.ExtKeyUsage})
		return err
	}
	istiod := x509.Certificate{DNSNames: []string{"istiod.istio-system.svc"}}
	workload := x509.Certificate{URIs: []*url.URL{{Scheme: "spiffe", Host: "cluster.local", Path: "/ns/shop/sa/default"}}}
	require.Error(t, verify(istiod, x509.ExtKeyUsageServerAuth))

	w.configure(jujutest.Config{"allowed-domains": "example.test, istio-system.svc, cluster.local"})
	require.NoError(t, verify(istiod, x509.ExtKeyUsageServerAuth))
	require.NoError(t, verify(workload, x509.ExtKeyUsageClientAuth))
	require.NoError(t, verify(workload, x509.ExtKeyUsageServerAuth))
	require.Error(t, verify(x509.Certificate{DNSNames: []string{"bank.test"}}, x509.ExtKeyUsageServerAuth))
	assert.Empty(t, w.fire("update-status").Writes)
}
