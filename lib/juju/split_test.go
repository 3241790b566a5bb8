package juju_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

func TestAStatusNeverHidesTheFailureThatIsJoinedToIt(t *testing.T) {
	t.Parallel()
	blocked, waiting, failure := juju.Blocked("b"), juju.Waiting("w"), errors.New("bug")
	statuses, rest := juju.SplitStatuses(nil, errors.Join(blocked, failure), fmt.Errorf("step: %w", waiting))
	assert.Equal(t, []juju.Status{blocked, waiting}, statuses)
	require.EqualError(t, rest, "bug")

	_, rest = juju.SplitStatuses(fmt.Errorf("step: %w", errors.Join(failure)))
	require.EqualError(t, rest, "step: bug")

	_, rest = juju.SplitStatuses(blocked, nil)
	assert.NoError(t, rest)
}
