package kube_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

func fromEnvironment(t *testing.T, env map[string]string) jujutest.Status {
	t.Helper()
	charm := hook{cluster: kube.FromEnvironment, options: kube.Options{Timeout: time.Minute}}.charm(func(ctx context.Context, c *kube.Client) error {
		return juju.Active("%s", must(c.Get(ctx, secrets, c.Namespace, "tls")))
	})
	out, err := charm.Run(t.Context(), jujutest.State{Model: "prod", Env: env}, jujutest.Hook("start"))
	require.NoError(t, err)
	return out.Status
}

func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestKubeconfigLeadsToItsServerAndTheModelsNamespace(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer letmein", r.Header.Get("Authorization"))
		assert.Equal(t, "/api/v1/namespaces/prod/secrets/tls", r.URL.Path)
		_, _ = io.WriteString(w, `{"metadata": {"name": "tls", "namespace": "prod"}}`)
	}))
	defer server.Close()
	dir := t.TempDir()
	writeFile(t, dir, "ca.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	paths := []string{
		filepath.Join(dir, "absent"),
		writeFile(t, dir, "cluster", fmt.Sprintf("clusters: [{name: c, cluster: {server: %q, certificate-authority: ca.crt}}]", server.URL)),
		writeFile(t, dir, "user", "current-context: x\ncontexts: [{name: x, context: {cluster: c, user: u, namespace: other}}]\n"+
			"users: [{name: u, user: {token: letmein}}]"),
	}
	status := fromEnvironment(t, map[string]string{"KUBECONFIG": strings.Join(paths, string(filepath.ListSeparator))})
	assert.Equal(t, "active: Secret prod/tls", status.String())
}

func TestWithoutAClusterTheCharmBlocksAndSaysWhy(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	absent, garbled := filepath.Join(dir, "absent"), writeFile(t, dir, "garbled", "{")
	for kubeconfig, cause := range map[string]string{
		"":      "neither KUBERNETES_SERVICE_HOST nor KUBECONFIG is set",
		absent:  "KUBECONFIG=" + absent + ": no such file",
		garbled: "KUBECONFIG=" + garbled + ": error loading",
	} {
		status := fromEnvironment(t, map[string]string{"KUBECONFIG": kubeconfig})
		assert.Contains(t, status.String(), "blocked: cannot find the Kubernetes API server ("+cause)
	}
}
