package istioca_test

import (
	"crypto/x509"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func TestASignerThatWouldBreakTheMeshIsRefusedAndTheWorkingOneKept(t *testing.T) {
	t.Parallel()
	usages := func(u ...x509.ExtKeyUsage) func(_, signer *x509.Certificate) {
		return func(_, signer *x509.Certificate) { signer.ExtKeyUsage = u }
	}
	for name, test := range map[string]struct {
		change func(issuer, signer *x509.Certificate)
		// says is empty for a signer that works.
		says string
	}{
		"under a path length of 0": {func(issuer, _ *x509.Certificate) { issuer.MaxPathLenZero = true }, "path length"},
		"without keyCertSign":      {func(_, signer *x509.Certificate) { signer.KeyUsage = x509.KeyUsageDigitalSignature }, "keyCertSign"},
		"not a CA":                 {func(_, signer *x509.Certificate) { signer.IsCA = false }, "CA"},
		"barred from istiod's names": {
			func(_, signer *x509.Certificate) { signer.PermittedDNSDomains = []string{"shop.example"} }, "must allow istio-system.svc",
		},
		"barred from the workloads' names by its issuer": {
			func(issuer, _ *x509.Certificate) { issuer.PermittedURIDomains = []string{"shop.example"} }, "URIs in cluster.local",
		},
		"for servers alone":          {usages(x509.ExtKeyUsageServerAuth), "both serverAuth and clientAuth"},
		"for clients alone":          {usages(x509.ExtKeyUsageClientAuth), "both serverAuth and clientAuth"},
		"for servers and clients":    {usages(x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth), ""},
		"with a path length of 0":    {func(_, signer *x509.Certificate) { signer.MaxPathLenZero = true }, ""},
		"confined to istiod's names": {func(_, signer *x509.Certificate) { signer.PermittedDNSDomains = []string{"svc"} }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.multiroot = true
			answer := w.playProvider()
			root := pkitest.Root(t, "Root", pkitest.Validity{})
			working := answer(root, pkitest.CATemplate(""))
			w.wait(time.Minute)
			w.run("renew-certificate")

			issuer, signer, key := pkitest.CATemplate("Issuer"), pkitest.CATemplate(""), pkitest.Key(t)
			test.change(&issuer, &signer)
			offered := answer(pkitest.CA{Pair: pki.Pair{Key: key, Chain: root.Certify(t, issuer, key.Public(), pkitest.Validity{})}}, signer)
			if test.says == "" {
				assert.True(t, offered.Equal(w.signer()))
				w.expect("active: istiod has a CA")
				return
			}
			assert.True(t, working.Equal(w.signer()))
			assert.NotEqual(t, "active", w.app.Info().Status.Name)
			assert.Contains(t, w.app.Info().Status.Message, test.says)

			w.wait(time.Minute)
			w.run("renew-certificate")
			assert.True(t, answer(root, pkitest.CATemplate("")).Equal(w.signer()), "a corrected provider is heard")
			w.expect("active: istiod has a CA")
		})
	}
}

func TestAllowedDomainsMustCoverIstiodAndTheTrustDomain(t *testing.T) {
	w := newWorld(t)
	w.multiroot = true
	w.cluster.Put(configMaps.Ref(namespace, "istio"), corev1.ConfigMap{Data: map[string]string{"mesh": "trustDomain: mesh.example\n"}})
	ca := w.relateIssuer("ca", jujutest.Config{"allowed-domains": "istio-system.svc, cluster.local"})
	w.expect("blocked: the CA from ca would break the mesh and is not used: its name constraints must allow istio-system.svc and URIs in mesh.example")
	assert.False(t, w.cluster.Get(cacerts, nil))

	w.configure(ca, jujutest.Config{"allowed-domains": "istio-system.svc, mesh.example"})
	w.run("renew-certificate")
	w.wait(2 * time.Minute)
	w.expect("active: istiod has a CA")
}

func TestARevokedCAIsReplaced(t *testing.T) {
	w, ca := newMesh(t)
	revoked := w.signer()
	w.fire(ca, jujutest.Action("revoke-certificate", map[string]any{"serial": revoked.Leaf().SerialNumber.Text(16)}))
	w.wait(time.Hour)
	assert.False(t, pki.SameKey(revoked.Leaf().PublicKey, w.signer().Leaf().PublicKey))
	w.expect("active: istiod has a CA")
}

// expectBundle checks the root that the signer is under, and all the roots.
func (w *world) expectBundle(under *x509.Certificate, roots ...*x509.Certificate) {
	w.Helper()
	require.Equal(w, under.Subject, w.signer().Top().Subject)
	require.Equal(w, pki.EncodeCertificates(roots...), w.file("root-cert.pem"))
}

func (w *world) rootOf(issuer *jujutest.Application) *x509.Certificate {
	w.Helper()
	roots, err := pki.ParseCertificates(w.fire(issuer, jujutest.Action("get-ca-certificate", nil)).Results["ca-certificate"].(string))
	require.NoError(w, err)
	return roots[0]
}

func TestARootChangesInThreeSteps(t *testing.T) {
	w, ca := newMesh(t)
	w.multiroot = true
	a := w.rootOf(ca)
	w.fire(ca, jujutest.Action("rotate-ca", nil))
	b := w.rootOf(ca)
	w.wait(23 * time.Hour)
	w.expectBundle(a, a, b)
	assert.Contains(t, w.app.Info().Status.Message, "workloads are learning a new root until 2030-01-02T00:0")

	w.wait(24 * time.Hour)
	w.expectBundle(b, a, b)
	assert.Contains(t, w.app.Info().Status.Message, "the old root is trusted until 2030-01-03T00:0")

	w.wait(2 * time.Hour)
	w.expectBundle(b, b)
	w.expect("active: istiod has a CA")
}

func TestAStepThatIstiodIgnoresIsReportedAndHoldsUpTheNext(t *testing.T) {
	w, ca := newMesh(t)
	w.configure(w.app, jujutest.Config{"root-overlap": "0"})
	a := w.rootOf(ca)
	w.fire(ca, jujutest.Action("rotate-ca", nil))
	b := w.rootOf(ca)
	w.expect("waiting: waiting for istiod to publish")
	w.wait(time.Hour)
	w.expect("blocked: istiod has ignored a change of roots")
	w.expectBundle(a, a, b)

	w.restartIstiod()
	w.wait(10 * time.Minute)
	w.expect("blocked: istiod has ignored a change of roots")
	w.expectBundle(b, b)

	w.restartIstiod()
	w.expect("active: istiod has a CA")
}

func TestASignerNearItsEndGivesWayWhateverTheOverlap(t *testing.T) {
	w, ca := newMesh(t)
	w.multiroot = true
	w.configure(w.app, jujutest.Config{"root-overlap": "52w"})
	a := w.rootOf(ca)
	w.fire(ca, jujutest.Action("rotate-ca", nil))
	b := w.rootOf(ca)
	w.wait(80 * day)
	w.expectBundle(a, a, b)
	w.wait(2 * day)
	w.expectBundle(b, a, b)
}

func TestASecondProviderTakesOverWhenTheFirstIsRemoved(t *testing.T) {
	w, first := newMesh(t)
	w.multiroot = true
	a, b := w.rootOf(first), w.rootOf(w.relateIssuer("next", jujutest.Config{"ca-common-name": "next"}))
	w.wait(3 * day)
	w.expectBundle(a, a, b)
	assert.Contains(t, w.app.Info().Status.Message, "standby")

	w.unrelate("ca")
	w.expectBundle(b, a, b)
	assert.Equal(t, 1, w.keysInJuju())
	w.wait(25 * time.Hour)
	w.expectBundle(b, b)
	w.expect("active: istiod has a CA from next")
}

func TestAKeyLostOnTheSecondRelationHoldsUpNoRenewalAndCostsNoRoot(t *testing.T) {
	w := newWorld(t)
	w.multiroot = true
	a := w.rootOf(w.relateIssuer("first", nil))
	first, others := w.signer(), len(w.model.Secrets())
	b := pkitest.Root(t, "Next", pkitest.Validity{})
	w.playProvider()(b, pkitest.CATemplate(""))
	for _, secret := range w.model.Secrets()[others:] {
		if secret.Revisions[0].Content["private-key"] != "" {
			require.NoError(t, w.model.LoseSecretContent(secret.URI))
		}
	}
	w.wait(61 * day)
	w.expect("blocked: standby: Juju has lost the key")
	assert.False(t, first.Equal(w.signer()))
	w.expectBundle(a, a, b.Chain.Leaf())
}
