package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

const (
	apiGateway   = "gateways.gateway.networking.k8s.io/istio-gateway"
	istioGateway = "gateways.networking.istio.io/istio-gateway"
)

func (m inProcess) kubectl(args ...string) string {
	m.t.Helper()
	out, err := shared.Kubectl(m.t.Context(), append([]string{"--namespace", m.Name()}, args...)...)
	require.NoError(m.t, err)
	return out
}

func (m inProcess) field(object, path string) string {
	m.t.Helper()
	return m.kubectl("get", object, "--output", "jsonpath={"+path+"}")
}

// restore deletes an object and creates it again, as a backup tool does. All its
// fields then have another manager.
func (m inProcess) restore(object string) {
	m.t.Helper()
	var saved unstructured.Unstructured
	require.NoError(m.t, json.Unmarshal([]byte(m.kubectl("get", object, "--output", "json")), &saved))
	saved.SetResourceVersion("")
	manifest, err := json.Marshal(saved.Object)
	require.NoError(m.t, err)
	path := filepath.Join(m.t.TempDir(), "backup.json")
	require.NoError(m.t, os.WriteFile(path, manifest, 0o600))
	m.kubectl("delete", object)
	m.kubectl("create", "--filename", path)
}

func (m inProcess) secure() *jujutest.Relation {
	m.t.Helper()
	provider := m.relateProvider()
	provider.answerFor(time.Minute, pkitest.From(m.controller.Now().Add(-time.Minute), 90*24*time.Hour))
	m.settleActive()
	return provider.relation
}

// status runs hooks until none is left, and returns the leader's status.
func (m inProcess) status() string {
	m.t.Helper()
	_, err := m.controller.Settle(m.t.Context())
	require.NoError(m.t, err)
	return m.gateway.Leader().Info().Status.String()
}

func (m inProcess) configure(config jujutest.Config) {
	m.t.Helper()
	require.NoError(m.t, m.gateway.Configure(config))
	m.settleActive()
}

func TestARestoredGatewayLosesTheListenerThatMustGo(t *testing.T) {
	t.Parallel()
	m := newInProcess(t, jujutest.Config{"gateway-kind": "gateway-api", "redirect-http": false})
	m.secure()
	m.restore(apiGateway)
	m.configure(jujutest.Config{"require-tls": true})
	assert.Equal(t, "https", m.field(apiGateway, ".spec.listeners[*].name"))
}

// The charm then owns the listener's port alone, and the backup tool the rest of it.
func TestARestoredListenerWithANewPortGoesWithItsCertificate(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]jujutest.Config{
		"beside HTTP": {"gateway-kind": "gateway-api"},
		"alone":       {"gateway-kind": "gateway-api", "require-tls": true, "redirect-http": false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newInProcess(t, config)
			relation := m.secure()
			m.restore(apiGateway)
			m.configure(jujutest.Config{"https-port": 8443})
			require.NoError(t, relation.Remove())
			assert.NotContains(t, m.status(), "refused")
			assert.Equal(t, "http", m.field(apiGateway, ".spec.listeners[*].name"))
		})
	}
}

func TestARestoredSecretAndSelectorKeepNothingOld(t *testing.T) {
	t.Parallel()
	m := newInProcess(t, nil)
	password, err := m.AddSecret("password", jujutest.SecretContent{"password": "changeit"})
	require.NoError(t, err)
	require.NoError(t, m.GrantSecret("password", m.gateway))
	m.configure(jujutest.Config{"keystore-formats": "jks", "keystore-password-secret-id": password})
	m.secure()
	require.Contains(t, m.field("secret/"+secretName, ".data"), "keystore.jks")

	m.restore("secret/" + secretName)
	m.kubectl("patch", istioGateway, "--type=merge", "--patch", `{"spec": {"selector": {"zone": "b"}}}`)
	m.configure(jujutest.Config{"keystore-formats": ""})
	assert.NotContains(t, m.field("secret/"+secretName, ".data"), ".jks")
	assert.JSONEq(t, `{"test": "`+m.Name()+`"}`, m.field(istioGateway, ".spec.selector"))
}

func TestObjectsThatAFinalizerKeepsAreDisabled(t *testing.T) {
	t.Parallel()
	for kind, test := range map[string]struct{ gateway, redirect, attachment, detached, disabledAt, disabled string }{
		"istio": {
			istioGateway, "virtualservice/istio-gateway-redirect", ".spec.gateways[*]", "gateway-tls-disabled",
			".spec.selector", `{"gateway-tls.github.io/disabled":"true"}`,
		},
		"gateway-api": {
			apiGateway, "httproute/istio-gateway-redirect", ".spec.parentRefs[*]", "",
			".spec.listeners[*].allowedRoutes.namespaces.selector.matchExpressions[*].operator", "DoesNotExist",
		},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			m := newInProcess(t, jujutest.Config{"gateway-kind": kind})
			relation := m.secure()
			m.restore("secret/" + secretName)
			for _, object := range []string{"secret/" + secretName, test.gateway, test.redirect} {
				m.kubectl("patch", object, "--type=merge", "--patch", `{"metadata": {"finalizers": ["example.com/hold"]}}`)
			}
			require.NoError(t, relation.Remove())
			assert.Contains(t, m.status(), "finalizer example.com/hold")
			assert.JSONEq(t, `{"tls.crt": "", "tls.key": ""}`, m.field("secret/"+secretName, ".data"))
			assert.Equal(t, test.detached, m.field(test.redirect, test.attachment))

			require.NoError(t, m.gateway.Configure(jujutest.Config{"default-gateway": "front"}))
			assert.Contains(t, m.status(), "Gateway "+m.Name()+"/istio-gateway")
			assert.Equal(t, test.disabled, m.field(test.gateway, test.disabledAt))
		})
	}
}
