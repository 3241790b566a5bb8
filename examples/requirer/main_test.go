package main

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func TestItObtainsACertificateAndSurvivesRemoval(t *testing.T) {
	t.Parallel()
	charm, err := jujutest.NewCharm(os.DirFS("."), reconcile)
	require.NoError(t, err)
	relation := jujutest.RelationState{Endpoint: "certificates"}
	out, err := charm.Run(t.Context(), jujutest.State{Leader: true, Relations: []jujutest.RelationState{relation}}, relation.Created())
	require.NoError(t, err)
	requests := providertest.RequestsIn(t, out.Relations[0].UnitData)
	require.Len(t, requests, 1)

	chain := pkitest.Root(t, "root", pkitest.Validity{}).Sign(t, requests[0], pkitest.From(out.Now, 90*24*time.Hour))
	out.Relations[0].RemoteAppData = providertest.Bag(providertest.Answer(requests[0], chain))
	delete(out.Relations[0].RemoteAppData, "request_errors")
	out, err = charm.Run(t.Context(), out.State, relation.Changed())
	require.NoError(t, err)
	assert.Contains(t, out.Status.String(), "active: serial "+chain.Leaf().SerialNumber.Text(16)+"; certificate for shop.example")
	assert.NoError(t, charm.Check(t.Context(), out.State))
}
