//go:build istio

package istio

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// newGuardedModel returns a gateway that demands authentication, and the URL of
// a page behind it, without the scheme.
func newGuardedModel(t *testing.T, in installation) (m *model, page string) {
	m = newModel(t, in, jujutest.Config{"csr-domain-name": host, "require-auth": true, "redirect-http": false})
	m.deployIssuer("ca", nil)
	m.deployLogin()
	page = host + m.deployApplication("shop") + "/cart"
	m.await("active", "HTTPS")
	return m, page
}

// The shared istiod filters a gateway's clusters, so this also shows that the
// cluster of the authentication service is among those that it sends.
func TestEveryRequestIsCheckedByAServiceThatTheProxyCanReach(t *testing.T) {
	t.Parallel()
	onEach(t, []installation{canonical, istioctl, helm}, func(t *testing.T, in installation) {
		m, page := newGuardedModel(t, in)
		m.expect("https://"+page, "login:8080 then shop:8080 /cart")
		m.expect("http://"+page, "login:8080 then shop:8080 /cart")
		m.expectNoFindings()

		m.removeRelation("gateway-tls", "login")
		m.await("blocked", "closed")
		m.expectChecked()
	})
}

func TestAListenerThatASecondServiceMovesIsChecked(t *testing.T) {
	t.Parallel()
	m, _ := newGuardedModel(t, canonical)
	m.expectChecked(8080, 8443)

	// istiod reads a server's port as a Service's, so this moves the HTTPS listener.
	m.applyService("internal", "8443:9443")
	m.fire("update-status")
	m.expectChecked(8080, 9443)
}

func TestNamingAServiceThatLacksOurPortsLeavesNoListenerUnchecked(t *testing.T) {
	t.Parallel()
	m, _ := newGuardedModel(t, canonical)
	m.applyService("status", "15021:15021")
	m.configure(jujutest.Config{"gateway-service-name": "status", "http-port": 80, "https-port": 443})
	// A route added afterwards shows when istiod has caught up, unless the gateway closes.
	prefix := m.deployApplication("blog")
	m.awaitProxy(func(p proxy) error {
		checked, unchecked := p.routedPorts()
		switch got := p.get("https://" + host + prefix + "/"); {
		case len(unchecked) > 0:
			return fmt.Errorf("ports %v are routed without ext_authz", unchecked)
		case len(checked) > 0 && got != "login:8080 then blog:8080 /":
			return fmt.Errorf("the new route leads to %q", got)
		}
		return nil
	})
}

func TestAGatewayThatAFinalizerHoldsServesNothingUnchecked(t *testing.T) {
	t.Parallel()
	m, _ := newGuardedModel(t, canonical)
	m.expectChecked(8080, 8443)

	m.kubectl("patch", "gateways.networking.istio.io/istio-gateway", "--type=merge", "--patch", `{"metadata": {"finalizers": ["example.com/hold"]}}`)
	m.removeRelation("gateway-tls", "login")
	m.await("blocked", "closed")
	m.expectChecked()
}

func TestChangingOptionsDoesNotReplaceThePodsThatIstioDeploys(t *testing.T) {
	t.Parallel()
	m := newModel(t, gatewayAPI, jujutest.Config{"csr-domain-name": host})
	m.deployIssuer("ca", nil)
	m.await("active", "HTTPS")
	m.expect("http://"+host+"/", "302 https://"+host+"/")
	before, err := m.podTemplate(t.Context())
	require.NoError(t, err)

	// istiod writes the Deployment and then the Service, which here loses a port.
	m.configure(jujutest.Config{"require-tls": true, "redirect-http": false})
	eventually(t, func(ctx context.Context) error {
		service, err := m.service(ctx)
		if err == nil && slices.ContainsFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == 80 }) {
			return errors.New("the Service still has port 80")
		}
		return err
	})
	after, err := m.podTemplate(t.Context())
	require.NoError(t, err)
	assert.Equal(t, before, after)
}

// Each manifest takes the namespace, and routes /legacy to the Service legacy.
const (
	delegatingService = `
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {namespace: %[1]q, name: legacy}
spec:
  gateways: [istio-gateway]
  hosts: ["*"]
  http: [{match: [{uri: {prefix: /legacy}}], delegate: {name: legacy-routes}}]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {namespace: %[1]q, name: legacy-routes}
spec:
  http: [{route: [{destination: {host: legacy}}]}]
`
	longGatewayName = `
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {namespace: %[1]q, name: legacy}
spec:
  gateways: [istio-gateway.%[1]s.svc.cluster.local]
  hosts: ["*"]
  http: [{match: [{uri: {prefix: /legacy}}], route: [{destination: {host: legacy}}]}]
`
)

func TestRequireTLSNoticesEveryFormOfPlainTextRoute(t *testing.T) {
	t.Parallel()
	for name, manifest := range map[string]string{"a delegate": delegatingService, "a long gateway name": longGatewayName} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newModel(t, canonical, jujutest.Config{"csr-domain-name": host, "require-tls": true})
			m.deployIssuer("ca", nil)
			m.addBackend("legacy")
			m.apply(manifest, m.Name())
			m.await("active", "HTTPS")
			m.expect("https://"+host+"/legacy", "legacy:8080 /legacy")
			m.expect("http://"+host+"/legacy", "302 https://"+host+"/legacy")

			// On the Gateway that redirects it is served in plain text, which the charm can only report.
			m.apply(strings.ReplaceAll(manifest, "istio-gateway", "istio-gateway-redirect"), m.Name())
			m.expect("http://"+host+"/legacy", "legacy:8080 /legacy")
			m.await("blocked", "legacy serves plain text")
		})
	}
}
