//go:build istio

package istio

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func TestTheLongestPrefixWins(t *testing.T) {
	t.Parallel()
	onEach(t, []installation{canonical, gatewayAPI}, func(t *testing.T, in installation) {
		m := newModel(t, in, jujutest.Config{"csr-domain-name": host})
		// Istio tries routes by age and then by name. Both put the shortest prefix first here.
		for _, route := range [][2]string{{"a-root", "/"}, {"b-docs", "/docs/"}, {"c-api", "/docs/api/"}, {"d-old", "/docs/api/v1/"}} {
			name, prefix := route[0], route[1]
			app := m.deployBackend(name, "requires: {ingress: ingress}", nil)
			data := fmt.Sprintf("{service: %s, port: %d, prefix: %s}", name, backendPort, prefix)
			require.NoError(t, m.integrate(name, "gateway-tls:ingress").SetAppData(app, juju.Databag{"_supported_versions": "[v1]", "data": data}))
			m.settle()
		}
		expect := func(app, path string) { m.expect("http://"+host+path, app+":8080 "+path) }
		expect("d-old", "/docs/api/v1/users")
		expect("c-api", "/docs/api/users")
		expect("b-docs", "/docs/index")
		expect("a-root", "/index")

		m.removeRelation("gateway-tls", "c-api")
		expect("b-docs", "/docs/api/users")
		expect("d-old", "/docs/api/v1/users")
		m.await("active", "plain HTTP")
	})
}

const namingGateway = `
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: {namespace: %[1]q, name: later}
spec:
  selector: {test: %[1]q}
  servers: [{hosts: [%[2]q], port: {name: https, number: 8443, protocol: HTTPS}, tls: {mode: SIMPLE, credentialName: theirs}}]
`

func TestALaterGatewayThatNamesTheHostTakesItsClients(t *testing.T) {
	t.Parallel()
	m := newModel(t, canonical, jujutest.Config{"csr-domain-name": host})
	root := m.deployIssuer("ca", nil)
	m.await("active", "HTTPS")
	m.handshake(host, root)

	m.apply(namingGateway, m.Name(), host)
	m.awaitProxy(func(p proxy) error {
		if c, ok := p.chainFor(&url.URL{Scheme: "https", Host: host}); !ok || !strings.HasSuffix(c.secretNames()[0], "theirs") {
			return fmt.Errorf("%s does not get the other Gateway's certificate", host)
		}
		return nil
	})
	m.fire("update-status")
	assert.Regexp(t, `^blocked: Gateway \S+/later serves shop\.example on the same pods too`, m.gateway.Leader().Info().Status.String())
}
