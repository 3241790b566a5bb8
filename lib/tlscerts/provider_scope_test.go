package tlscerts_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

func TestAScopedProviderReadsOnlyTheRelationThatChanged(t *testing.T) {
	t.Parallel()
	r := &providerRig{T: t}
	ca := pkitest.Root(t, "root", pkitest.Validity{})
	var calls int
	var first juju.RelationID
	var firstComplete bool
	charm, err := jujutest.NewCharm(jujutest.Inline("name: provider\nprovides: {certificates: tls-certificates}"),
		func(ctx context.Context, h *juju.Hook) error {
			scope := h.Scope(ctx, "certificates")
			inbox, err := tlscerts.Provider{Endpoint: "certificates"}.ReadIn(ctx, scope)
			if err != nil || scope.Idle() {
				scope.Skip()
				return err
			}
			for _, order := range inbox.Orders {
				if order.Chain == nil {
					order.Grant(ca.Sign(t, order.CSR, pkitest.Validity{}))
				}
			}
			if firstComplete, err = inbox.Complete(ctx, first); err != nil {
				return err
			}
			h.Report(inbox.Problems...)
			scope.Done()
			return inbox.Publish(ctx)
		})
	require.NoError(t, err)
	r.deploy(charm, 1, jujutest.Options{OnHook: func(record jujutest.Record) { calls += len(record.Calls) }})

	garbled := r.relate("garbled", 1)
	first = juju.RelationID(garbled.ID())
	r.write(garbled, 0, requestsOf("not a request"))
	var costs []int
	for i := range 29 {
		calls = 0
		app, csr := r.relate(fmt.Sprintf("app%d", i), 1), r.csr("shop.example")
		r.write(app, 0, requestsOf(csr))
		require.Contains(t, r.published(app), csr)
		costs = append(costs, calls)
	}
	t.Logf("calls for the second relation: %d; for the 30th: %d", costs[0], costs[28])
	assert.Equal(t, costs[0], costs[28])
	assert.LessOrEqual(t, costs[28], 40)
	assert.Equal(t, "active: ignoring a malformed request from garbled", r.status())
	assert.False(t, firstComplete, "nothing of a relation that was not read may be deleted")

	assert.Empty(t, r.updateStatus().Writes)
	assert.True(t, firstComplete)
}
