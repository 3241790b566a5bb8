package failover_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gateway-tls/gateway-tls/internal/failover"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

func TestTheFirstGoodPairIsServedOrElseTheFirstOfAny(t *testing.T) {
	t.Parallel()
	none, lapsed, good := failover.Source{}, failover.Source{HasPair: true}, failover.Source{HasPair: true, Good: true}
	assert.Equal(t, 2, failover.Choose([]failover.Source{none, lapsed, good, good}))
	assert.Equal(t, 1, failover.Choose([]failover.Source{none, lapsed, lapsed}))
	assert.Equal(t, -1, failover.Choose([]failover.Source{none}))
}

func TestSourcesThatAreNotServedStandByUnlessPrimary(t *testing.T) {
	t.Parallel()
	sources := []failover.Source{
		{Primary: true, Status: juju.Blocked("bad secret")},
		{Status: juju.Waiting("unsigned")},
		{},
		{HasPair: true, Good: true, Status: juju.Active("valid")},
	}
	inUse, standby := failover.Statuses(sources)
	assert.Equal(t, []juju.Status{juju.Blocked("bad secret"), juju.Active("valid")}, inUse)
	assert.Equal(t, []juju.Status{juju.Active("standby: unsigned")}, standby)

	inUse, standby = failover.Statuses(sources[:2])
	assert.Equal(t, []juju.Status{juju.Blocked("bad secret"), juju.Waiting("unsigned")}, inUse, "nothing is served")
	assert.Empty(t, standby)
}
