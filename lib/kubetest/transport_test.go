package kubetest_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

func TestARequestThatIsNotImitatedIsRefusedAndChangesNothing(t *testing.T) {
	t.Parallel()
	const secrets, merge, removals = "/api/v1/namespaces/test/secrets", "application/merge-patch+json", "application/json-patch+json"
	server, ref := kubetest.New(), kube.Ref{Kind: "Secret", Namespace: "test", Name: "key"}
	server.Put(ref, map[string]string{"type": "before"})
	config, _, err := server.Cluster(&juju.Hook{Unit: "shop/0"})
	require.NoError(t, err)
	send := func(method, path, contentType string) int {
		request, err := http.NewRequestWithContext(t.Context(), method, config.Host+path, strings.NewReader(`{"type": "after"}`))
		require.NoError(t, err)
		request.Header.Set("Content-Type", contentType)
		response, err := config.Transport.RoundTrip(request)
		require.NoError(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}

	for _, c := range []struct{ method, path, contentType string }{
		{http.MethodPost, secrets, "application/json"},
		{http.MethodPut, secrets + "/key", "application/json"},
		{http.MethodPatch, secrets + "/key", "application/strategic-merge-patch+json"},
		{http.MethodPatch, secrets + "/key/status", merge},
		{http.MethodPatch, secrets + "/key?dryRun=All", merge},
		{http.MethodDelete, secrets + "/key?dryRun=All", ""},
		{http.MethodDelete, secrets, ""},
		{http.MethodGet, secrets + "?watch=true", ""},
		{http.MethodGet, secrets + "?fieldSelector=type%3Dother", ""},
		{http.MethodGet, "/version", ""},
		{http.MethodGet, "/apis/apps/v1", ""},
	} {
		assert.Equal(t, http.StatusBadRequest, send(c.method, c.path, c.contentType), c)
	}
	assert.Equal(t, http.StatusNotFound, send(http.MethodPatch, secrets+"/other", removals), "only an apply creates an object")
	assert.Equal(t, []kube.Ref{ref}, server.Refs())
	var stored struct{ Type string }
	server.Get(ref, &stored)
	assert.Equal(t, "before", stored.Type)
}
