package e2e

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/jujucli"
	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// kubectlAs runs kubectl in a hook of the application, and returns what it printed.
func (m model) kubectlAs(app, args string) string {
	m.t.Helper()
	kubectl, err := rig.Program("kubectl")
	require.NoError(m.t, err)
	// auth can-i exits 1 when its answer is no.
	return m.juju("exec", "--unit", app+"/0", "--", fmt.Sprintf("%q %s 2>/dev/null || true", kubectl, args))
}

// awaitRight waits until the API server's cache of roles gives an answer to auth can-i.
func (m model) awaitRight(app, request, want string) {
	m.t.Helper()
	require.NoError(m.t, rig.Eventually(m.t.Context(), func(context.Context) error {
		if got := m.kubectlAs(app, "auth can-i "+request); got != want {
			return fmt.Errorf("can %s %s? The answer is %q, want %q", app, request, got, want)
		}
		return nil
	}))
}

func TestAnApplicationHasJujusRolesUntilItIsRemoved(t *testing.T) {
	t.Parallel()
	m := newModel(t)
	path, err := rig.Charm("hello")
	require.NoError(t, err)
	m.juju("deploy", path, "plain")
	m.deploy("hello", "trusted")
	m.awaitAll()
	assert.Equal(t, "system:serviceaccount:"+m.Name+":plain", m.kubectlAs("plain", "auth whoami -o jsonpath={.status.userInfo.username}"))

	// These two show that both roles are in force, so a refusal after them is the roles' own.
	for _, request := range []string{"patch services", "list namespaces"} {
		m.awaitRight("plain", request, "yes")
		assert.Equal(t, "yes", m.kubectlAs("trusted", "auth can-i "+request), request)
	}
	for _, request := range []string{"create services", "get secrets", "patch services -n default", "create clusterrolebindings"} {
		assert.Equal(t, "no", m.kubectlAs("plain", "auth can-i "+request), request)
		assert.Equal(t, "yes", m.kubectlAs("trusted", "auth can-i "+request), request)
	}

	m.juju("trust", "plain", "--scope=cluster")
	m.juju("trust", "trusted", "--remove")
	assert.Equal(t, "yes", m.kubectlAs("plain", "auth can-i get secrets"))
	m.awaitRight("trusted", "get secrets", "no") // minijuju waits only 5 s for a loss of trust to show

	const rbac = "/apis/rbac.authorization.k8s.io/v1"
	objects := []string{
		"/api/v1/namespaces/" + m.Name + "/serviceaccounts/plain",
		rbac + "/namespaces/" + m.Name + "/roles/plain",
		rbac + "/namespaces/" + m.Name + "/rolebindings/plain",
		rbac + "/clusterroles/" + m.Name + "-plain",
		rbac + "/clusterrolebindings/" + m.Name + "-plain",
	}
	for _, object := range objects {
		require.NoError(t, m.cluster.Get(t.Context(), object, nil))
	}
	m.juju("remove-application", "plain", "--no-prompt")
	m.awaitAll(jujucli.Gone("plain"))
	for _, object := range objects {
		require.NoError(t, rig.Eventually(t.Context(), func(ctx context.Context) error {
			if err := m.cluster.Get(ctx, object, nil); !errors.Is(err, cluster.ErrNotFound) {
				return errors.Join(fmt.Errorf("%s is not gone", object), err)
			}
			return nil
		}))
	}
}
