package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// A real API server fills in defaults, which must not look like drift.
func TestASettledHookWritesNothing(t *testing.T) {
	t.Parallel()
	for kind, objects := range map[string][]string{
		"istio":       {"/secrets/", "/gateways/", "/virtualservices/", "/envoyfilters/"},
		"gateway-api": {"/secrets/", "/gateways/", "/httproutes/"},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			m := newInProcess(t, jujutest.Config{"gateway-kind": kind})
			const ingress = "requires: {ingress: ingress}"
			m.relate("dashboard", ingress, juju.Databag{
				"_supported_versions": "[v1]", "data": "{service: dashboard, port: 80, prefix: /dashboard/, rewrite: /}",
			})
			m.relate("shop", ingress, juju.Databag{"model": `"` + m.Name() + `"`, "name": `"shop"`, "port": "80", "strip-prefix": "true"})
			m.relate("faraway", ingress, juju.Databag{"model": `"default"`, "name": `"` + m.Name() + `"`, "port": "80"})
			for service, namespace := range map[string]string{"dashboard": m.Name(), "shop": m.Name(), m.Name(): "default"} {
				require.NoError(t, shared.StartBackend(t.Context(), namespace, service, 80))
			}
			if kind == "istio" {
				m.relateAuth("{service: login, port: 4180, allowed-request-headers: [cookie]}")
			}
			provider := m.relateProvider()

			expectSettled := func() {
				m.settleActive()
				m.api.take()
				for _, hook := range []string{"update-status", "config-changed", "leader-elected", "start", "upgrade-charm"} {
					record, err := m.gateway.Leader().Fire(t.Context(), jujutest.Hook(hook))
					require.NoError(t, err)
					reads, writes := m.api.take()
					assert.Positive(t, reads, hook)
					assert.Empty(t, writes, "%s wrote to Kubernetes", hook)
					assert.Empty(t, record.Writes, "%s wrote to Juju", hook)
				}
			}

			provider.answerFor(time.Minute, pkitest.From(m.controller.Now().Add(-time.Minute), 90*24*time.Hour))
			_, writes := m.api.take()
			for _, object := range objects {
				require.Contains(t, strings.Join(writes, " "), object)
			}
			expectSettled()

			require.NoError(t, provider.relation.Remove())
			expectSettled()
		})
	}
}
