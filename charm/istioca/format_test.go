package istioca_test

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// deployment is what a release stored, halfway through a change of root. Never
// write testdata/format-1.json anew: every later release must open it as it is.
type deployment struct {
	Juju    jujutest.State
	Cacerts json.RawMessage
}

func restore(t *testing.T) (*world, jujutest.State) {
	data, err := os.ReadFile("testdata/format-1.json")
	require.NoError(t, err)
	var stored deployment
	require.NoError(t, json.Unmarshal(data, &stored))
	w := &world{T: t, cluster: newCluster()}
	w.cluster.Put(cacerts, stored.Cacerts)
	w.reload()
	return w, stored.Juju
}

func TestARefreshPicksUpFormatOneWithoutAWrite(t *testing.T) {
	t.Parallel()
	w, state := restore(t)
	charm, old := loadCharm(t, w.cluster), w.signer()
	for _, hook := range []string{"upgrade-charm", "config-changed", "start", "update-status"} {
		out, err := charm.Run(t.Context(), state, jujutest.Hook(hook))
		require.NoError(t, err)
		assert.Empty(t, out.Record.Writes, hook)
		assert.Contains(t, out.Status.String(), "workloads are learning a new root until 2030-01-02T01:00:00Z")
		state = out.State
	}
	assert.Empty(t, w.writes())

	state.Now = epoch.Add(25 * time.Hour)
	_, err := charm.Run(t.Context(), state, jujutest.Hook("update-status"))
	require.NoError(t, err)
	assert.False(t, old.Top().Equal(w.signer().Top()), "the next step comes when it was to")
}

func TestEveryHookIsIdempotentAndSurvivesTheRelationsRemoval(t *testing.T) {
	t.Parallel()
	w, state := restore(t)
	require.NoError(t, loadCharm(t, w.cluster).Check(t.Context(), state))
}
