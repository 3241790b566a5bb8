package backoff_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gateway-tls/gateway-tls/internal/backoff"
)

func schedule(wait func(int) time.Duration, retries int) string {
	var waits []time.Duration
	for retry := range retries {
		waits = append(waits, wait(retry))
	}
	return fmt.Sprint(waits)
}

func TestWaitsDoubleUpToTheirLimit(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "[30s 1m0s 2m0s 4m0s 5m0s 5m0s]", schedule(backoff.Cheap, 6))
	assert.Equal(t, "[5m0s 10m0s 20m0s 40m0s 1h20m0s 2h40m0s 5h20m0s 10h40m0s 21h20m0s 24h0m0s 24h0m0s]", schedule(backoff.Costly, 11))
}

func TestADamagedCountStillGivesAWaitInRange(t *testing.T) {
	t.Parallel()
	assert.Equal(t, 30*time.Second, backoff.Cheap(-1))
	assert.Equal(t, 24*time.Hour, backoff.Costly(1<<30))
}
