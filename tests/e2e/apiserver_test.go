package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/rig"
)

func TestAnAPIServerThatNeverAnswersOnlyDelaysTheWork(t *testing.T) {
	t.Parallel()
	relay, err := shared.StartRelay()
	require.NoError(t, err)
	m := newModelOn(t, shared, relay.Kubeconfig)
	m.deployGateway("gateway-kind=gateway-api")
	m.deployIssuer()
	m.await("gateway-tls", "active", "HTTPS")
	versions := func() string {
		return m.kubectl("get", "secrets,gateways,httproutes", "--output",
			"jsonpath={range .items[*]}{.kind}/{.metadata.name}@{.metadata.resourceVersion} {end}")
	}
	before, served := versions(), m.secret()

	// The short timeout comes first, or a hook that began meanwhile would sit out the long one.
	m.juju("config", "gateway-tls", "api-timeout=2s")
	m.awaitAll()
	relay.Stall()
	m.juju("config", "gateway-tls", "default-gateway=front")
	m.await("gateway-tls", "waiting", "Kubernetes")
	assert.Equal(t, before, versions())

	relay.Resume()
	m.juju("config", "gateway-tls", "api-timeout="+rig.APITimeout)
	m.await("gateway-tls", "active", "HTTPS")
	assert.NotContains(t, versions(), "istio-gateway")
	moved, err := shared.Secret(t.Context(), m.Name, "front-gateway-secret")
	require.NoError(t, err)
	assert.Equal(t, served.Data, moved.Data)
}

func TestTheGatewayIsWrittenInAVersionThatTheClusterServes(t *testing.T) {
	t.Parallel()
	c := ownCluster(t)
	m := newModelOn(t, c, c.Kubeconfig)
	m.deployGateway("gateway-kind=gateway-api")
	m.deployIssuer()
	m.await("gateway-tls", "blocked", `gateways\.gateway\.networking\.k8s\.io`)

	m.serveGatewayAPI("v1beta1")
	m.juju("sim", "fire", "gateway-tls/0", "update-status")
	m.await("gateway-tls", "active", "HTTPS")
	const identity = "jsonpath={.metadata.uid} {.spec.listeners[*].name}"
	gateway := m.kubectl("get", "gateways.v1beta1.gateway.networking.k8s.io", "istio-gateway", "--output", identity)
	require.Contains(t, gateway, " http https")

	m.serveGatewayAPI("v1")
	m.juju("remove-relation", "gateway-tls:certificates", "ca:certificates")
	m.await("gateway-tls", "active", "plain HTTP")
	assert.Equal(t, strings.TrimSuffix(gateway, " https"),
		m.kubectl("get", "gateways.v1.gateway.networking.k8s.io", "istio-gateway", "--output", identity))
}

// serveGatewayAPI makes the cluster serve Gateways, their classes and HTTPRoutes
// in the one given version, from their real CRDs.
func (m model) serveGatewayAPI(version string) {
	m.t.Helper()
	definitions, err := cluster.GatewayAPI.Definitions(m.t.Context())
	require.NoError(m.t, err)
	for _, d := range definitions {
		resource, _, _ := strings.Cut(d.Metadata.Name, ".")
		if resource != "gateways" && resource != "gatewayclasses" && resource != "httproutes" {
			continue
		}
		for i, v := range d.Spec.Versions {
			d.Spec.Versions[i].Served = v.Name == version
		}
		manifest, err := json.Marshal(d)
		require.NoError(m.t, err)
		require.NoError(m.t, m.cluster.Apply(m.t.Context(), string(manifest)))
		require.NoError(m.t, m.cluster.AwaitServed(m.t.Context(), d))
	}
}
