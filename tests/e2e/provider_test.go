package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/tests/cluster"
)

func TestAProviderOfExpiredCertificatesIsAskedOnceAndTheServedPairStays(t *testing.T) {
	t.Parallel()
	p := newInProcess(t, jujutest.Config{"gateway-kind": "gateway-api"}).relateProvider()
	require.NoError(t, p.gateway.Scale(2))
	served := func() cluster.Secret {
		secret, err := shared.Secret(t.Context(), p.Name(), secretName)
		require.NoError(t, err)
		return secret
	}
	p.answerFor(time.Minute, pkitest.From(p.controller.Now().Add(-time.Minute), 90*24*time.Hour))
	before := served()
	require.Len(t, p.answers, 1)

	expired := pkitest.From(p.controller.Now().Add(-48*time.Hour), 24*time.Hour)
	_, err := p.gateway.Leader().Fire(t.Context(), jujutest.Action("renew-certificate", nil))
	require.NoError(t, err)
	for round := range 4 {
		p.answerFor(time.Minute, expired)
		next := p.gateway.Units()[(round+1)%2]
		next.ReplacePod()
		require.NoError(t, p.gateway.SetLeader(next))
	}
	p.answerFor(30*time.Second, expired)
	assert.Len(t, p.answers, 1+1, "requests within the first back-off")
	status := p.gateway.Leader().Info().Status
	assert.Equal(t, "blocked", status.Name)
	assert.Contains(t, status.Message, "expired")

	// It has not given up: the next try comes after five minutes, and no third yet.
	p.answerFor(5*time.Minute, expired)
	assert.Len(t, p.answers, 1+2)
	assert.Equal(t, before, served())
}

// manualProvider is a test playing the provider.
type manualProvider struct {
	inProcess
	self     *jujutest.Application
	relation *jujutest.Relation
	ca       pkitest.CA
	answers  map[string]providertest.Entry // by request
}

func (m inProcess) relateProvider() *manualProvider {
	p := &manualProvider{inProcess: m, ca: pkitest.Root(m.t, "Manual", pkitest.Validity{}), answers: map[string]providertest.Entry{}}
	p.self, p.relation = m.relate("ca", "provides: {certificates: tls-certificates}", nil)
	return p
}

// answerFor lets time pass, signing each new request within five seconds.
func (p *manualProvider) answerFor(d time.Duration, validity pkitest.Validity) {
	const step = 5 * time.Second
	for range d / step {
		_, err := p.controller.RunFor(p.t.Context(), step)
		require.NoError(p.t, err)
		var published []providertest.Entry
		for _, request := range providertest.Requests(p.t, p.relation) {
			id := string(request.Raw)
			if _, ok := p.answers[id]; !ok {
				p.answers[id] = providertest.Answer(request, p.ca.Sign(p.t, request, validity))
			}
			published = append(published, p.answers[id])
		}
		require.NoError(p.t, p.relation.SetAppData(p.self, providertest.Bag(published...)))
	}
}
