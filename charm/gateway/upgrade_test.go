package gateway

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/certs"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

// deployment is all that a release has stored, in Juju and in Kubernetes.
type deployment struct {
	Juju    jujutest.State
	Objects []storedObject
}

type storedObject struct {
	Ref     kube.Ref
	Content json.RawMessage
}

// restore loads the deployment that format 1 wrote: a certificate being served
// with its keystores, a renewal in back-off, a route and a filter. The file
// stands for every user's state, so it must never be regenerated.
func restore(t *testing.T) (jujutest.State, *kubetest.Server) {
	t.Helper()
	data, err := os.ReadFile("testdata/format-1.json")
	require.NoError(t, err)
	var stored deployment
	require.NoError(t, json.Unmarshal(data, &stored))
	cluster := kubetest.New(allKinds()...)
	for _, object := range stored.Objects {
		cluster.Put(object.Ref, object.Content)
	}
	return stored.Juju, cluster
}

// writtenIn returns the objects that have been written, once for each write.
func writtenIn(cluster *kubetest.Server) (refs []kube.Ref) {
	for _, request := range cluster.Requests() {
		if request.IsWrite() {
			refs = append(refs, request.Ref)
		}
	}
	return refs
}

func TestARefreshPicksUpFormatOneAndOnlyAnnotatesTheFilter(t *testing.T) {
	t.Parallel()
	state, cluster := restore(t)
	w := &world{T: t, cluster: cluster}
	objects := w.objects()
	for _, hook := range []string{"upgrade-charm", "config-changed", "start", "update-status"} {
		out, err := loadCharm(t, cluster).Run(t.Context(), state, jujutest.Hook(hook))
		require.NoError(t, err)
		assert.Empty(t, out.Record.Writes, hook)
		assert.Equal(t, "blocked: ca gave a certificate that expired at 2029-12-31T00:00:00Z; asking again at 2030-03-03T00:15:00Z; check the provider and its CA", out.Status.String())
		state = out.State
	}
	assert.Equal(t, []kube.Ref{filterRef}, writtenIn(cluster))
	assert.Equal(t, objects, w.objects())

	before := providertest.RequestsIn(t, state.Relation(certs.Endpoint).UnitData)
	state.Now = state.Now.Add(10 * time.Minute)
	out, err := loadCharm(t, cluster).Run(t.Context(), state, jujutest.Hook("update-status"))
	require.NoError(t, err)
	after := providertest.RequestsIn(t, out.Relation(certs.Endpoint).UnitData)
	assert.Equal(t, before[0], after[0], "the key being served stays")
	assert.NotEqual(t, before[1], after[1], "the back-off ends when it was to")
}

func TestSecretsFromANewerReleaseBlockAndAreLeftAlone(t *testing.T) {
	t.Parallel()
	stored, _ := restore(t)
	for i, secret := range stored.Secrets {
		if !strings.HasPrefix(secret.Label, "tls-") {
			continue
		}
		state, cluster := restore(t)
		state.Secrets[i].Content["version"] = "2"
		out, err := loadCharm(t, cluster).Run(t.Context(), state, jujutest.Hook("upgrade-charm"))
		require.NoError(t, err)
		assert.Contains(t, out.Status.String(), "blocked: the Juju secret "+secret.Label+` was written in format "2" by a newer release`)
		for _, write := range out.Record.Writes {
			assert.Equal(t, "alarm-0", write.Target)
		}
		assert.Equal(t, []kube.Ref{filterRef}, writtenIn(cluster), "only to annotate it")
	}
}
