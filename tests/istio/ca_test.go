//go:build istio

package istio

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/duration"
	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// The stories take turns on one cluster, each with an istiod of its own.
func TestIstioCA(t *testing.T) {
	t.Parallel()
	c, err := cluster.Start(t.Context(), cluster.Istio, cluster.CertManager)
	require.NoError(t, err)
	t.Cleanup(c.Stop)
	require.NoError(t, createNamespace(t.Context(), c, istioNamespace))
	require.NoError(t, c.Apply(t.Context(), meshManifest))

	t.Run("from istiod's own root to tls-issuer's and back", func(t *testing.T) { adoptRenewAndRemove(newMesh(t, c, -61*duration.Day)) })
	t.Run("a root changes in three steps", func(t *testing.T) { changeRoot(newMesh(t, c, -7*duration.Day)) })
	t.Run("cert-manager behind tls-issuer", func(t *testing.T) { signThroughCertManager(newMesh(t, c, time.Hour)) })
}

func adoptRenewAndRemove(m *mesh) {
	t := m.t
	m.startIstiod()
	ownRoot := m.istiod.roots
	issuer := m.relateIssuer(jujutest.Config{"allowed-domains": "istio-system.svc, cluster.local"})
	root := m.rootOf(issuer)
	m.await("blocked", "istiod still uses another root .*restart-istiod")
	m.expectWorkloadUnder(ownRoot, nil)
	assert.Empty(t, m.restartedAt())

	m.action(m.app, "restart-istiod")
	require.NotEmpty(t, m.restartedAt())
	m.startIstiod()
	m.await("active", "istiod has a CA from ca")
	first := m.signer()
	require.NotEmpty(t, first.PermittedDNSDomains)
	m.expectWorkloadUnder(root, first)

	t.Log("istiod signs with a renewed CA, with no restart")
	m.controller.Advance(time.Minute)
	m.action(m.app, "renew-certificate")
	m.await("active", "istiod has a CA from ca")
	second := m.signer()
	require.False(t, pki.SameKey(first.PublicKey, second.PublicKey))
	m.expectWorkloadUnder(root, second)

	t.Log("the API server stalls when renewal is due; only the charm's own alarm follows")
	require.NoError(t, m.app.Configure(jujutest.Config{"api-timeout": "1s"}))
	m.relay.Stall()
	m.controller.Advance(60*duration.Day + 12*time.Hour)
	m.settle()
	require.Contains(t, m.app.Info().Status.String(), "waiting: Kubernetes did not answer")
	require.True(t, second.Equal(m.signer()))
	m.relay.Resume()
	eventually(t, func(ctx context.Context) error {
		if _, err := m.controller.RunFor(ctx, time.Minute); err != nil || second.Equal(m.signer()) {
			return errors.Join(errors.New("cacerts has not been renewed"), err)
		}
		return nil
	})
	assert.True(t, m.controller.Now().Before(second.NotAfter))
	require.NoError(t, m.app.Configure(jujutest.Config{"api-timeout": rig.APITimeout}))
	m.await("active", "istiod has a CA from ca")
	third := m.signer()
	m.expectWorkloadUnder(root, third)

	t.Log("this istiod ignores a new root, and the status says so")
	m.action(issuer, "rotate-ca")
	m.await("waiting", "waiting for istiod to publish")
	eventually(t, func(context.Context) error { return m.istiod.logged("Multi root is disabled") })
	m.controller.Advance(10 * time.Minute)
	m.await("blocked", "istiod has ignored a change of roots")
	m.expectWorkloadUnder(root, third)

	t.Log("without the relation istiod signs as before, until a restart gives it its own root again")
	m.removeRelation("istio-ca", "ca")
	m.await("blocked", "certificates")
	_, err := m.cluster.Secret(t.Context(), istioNamespace, "cacerts")
	require.ErrorIs(t, err, cluster.ErrNotFound)
	m.expectWorkloadUnder(root, third)
	m.startIstiod()
	m.expectWorkloadUnder(ownRoot, nil)
}

func changeRoot(m *mesh) {
	issuer := m.relateIssuer(nil)
	oldRoot, oldSigner := m.rootOf(issuer), m.signer()
	m.startIstiod("ISTIO_MULTIROOT_MESH=true")
	m.await("active", "istiod has a CA from ca")

	m.action(issuer, "rotate-ca")
	newRoot := m.rootOf(issuer)
	m.await("active", "workloads are learning a new root")
	m.expectPublished(oldRoot, newRoot)
	m.expectWorkloadUnder(oldRoot, oldSigner)

	m.controller.Advance(25 * time.Hour)
	m.await("active", "the old root is trusted until")
	m.expectPublished(oldRoot, newRoot)
	m.expectWorkloadUnder(newRoot, m.signer())

	m.controller.Advance(25 * time.Hour)
	m.await("active", "istiod has a CA from ca, valid until [^;]*$")
	m.expectPublished(newRoot)
	m.expectWorkloadUnder(newRoot, m.signer())
}

func signThroughCertManager(m *mesh) {
	t := m.t
	_, err := m.cluster.CertManager()
	require.NoError(t, err)
	root := pkitest.Root(t, "Company Root", pkitest.Validity{})
	ca := root.Intermediate(t, "Company Issuer", pkitest.Validity{})
	require.NoError(t, m.cluster.Create(t.Context(), "/api/v1/namespaces/"+m.Name()+"/secrets", cluster.Secret{
		Metadata: cluster.Metadata{Name: "company"},
		Data:     map[string][]byte{"tls.crt": []byte(ca.Chain.PEM()), "tls.key": []byte(pkitest.KeyPEM(t, ca.Key))},
	}))
	require.NoError(t, m.cluster.Apply(t.Context(), fmt.Sprintf(
		`{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {namespace: %s, name: company}, spec: {ca: {secretName: company}}}`, m.Name())))
	m.relateIssuer(jujutest.Config{"cert-manager-issuer": "Issuer/company", "api-timeout": rig.APITimeout})
	m.await("waiting", "waiting for istiod to publish")
	m.startIstiod()
	m.await("active", "istiod has a CA from ca")
	first := m.signer()
	assert.Equal(t, "Company Issuer", first.Issuer.CommonName)
	m.expectWorkloadUnder(root.Chain.PEM(), first)

	m.controller.Advance(time.Minute)
	m.action(m.app, "renew-certificate")
	eventually(t, func(ctx context.Context) error {
		if err := m.checkStatus(ctx, m.app, "active", ""); err != nil || first.Equal(m.signer()) {
			return errors.Join(errors.New("cacerts has not been renewed"), err)
		}
		return nil
	})
	m.expectWorkloadUnder(root.Chain.PEM(), m.signer())
}
