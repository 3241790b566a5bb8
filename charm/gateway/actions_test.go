package gateway

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func (w *world) run(unit *jujutest.Unit, action string) jujutest.Record {
	w.Helper()
	record, _ := unit.Fire(w.Context(), jujutest.Action(action, nil)) // the caller checks Failure
	require.Zero(w, record.ExitCode)
	w.settle()
	return record
}

func TestShowCertificate(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 2, nil)
	assert.Contains(t, w.run(w.app.Leader(), showAction).Failure, "there is no certificate")

	provider := w.provider("ca")
	chain := provider.sign()
	want := map[string]any{
		"source": fmt.Sprintf("ca (certificates:%d)", provider.ID()), "names": "shop.example", "issuer": "CN=root",
		"serial":     fmt.Sprintf("%x", chain.Leaf().SerialNumber),
		"not-before": "2030-01-01T00:00:00Z", "not-after": "2030-04-01T00:00:00Z", "next-renewal": "2030-03-02T07:12:00Z", "chain": chain.PEM(),
	}
	for _, unit := range w.app.Units() {
		assert.Equal(t, want, w.run(unit, showAction).Results)
	}

	w.jump(61 * day)
	provider.send(providertest.Denial(provider.newest(), "no"))
	w.failAPI(kubetest.Timeout)
	record := w.run(w.app.Leader(), showAction)
	assert.Empty(t, record.Failure)
	assert.Equal(t, pki.EncodeRequest(provider.newest()), record.Results["pending-request"])
	assert.Regexp(t, "ca denied the request: no.*Kubernetes did not answer", record.Results["last-error"])
	assert.Equal(t, chain.PEM(), record.Results["chain"])
}

func TestRenewCertificate(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 2, nil)
	require.NoError(t, w.app.SetLeader(w.app.Units()[0]))
	assert.Contains(t, w.run(w.app.Leader(), renewAction).Failure, "there is no provider to ask")
	provider := w.secure()
	assert.Equal(t, "only the leader can renew; run: juju run gateway-tls/leader renew-certificate", w.run(w.app.Units()[1], renewAction).Failure)

	old := w.secret().Data
	assert.Equal(t, "will ask ca at 2030-01-01T00:00:30Z, 30 s after the last request", w.run(w.app.Leader(), renewAction).Results["result"])
	assert.Len(t, provider.requests(), 1)
	w.jump(31 * time.Second)
	assert.Len(t, provider.requests(), 2)
	assert.Equal(t, old, w.secret().Data)

	w.jump(time.Minute)
	provider.sign()
	assert.NotEqual(t, old["tls.key"], w.secret().Data["tls.key"])
	assert.Equal(t, "requested a new certificate from ca", w.run(w.app.Leader(), renewAction).Results["result"])
}
