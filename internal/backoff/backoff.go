// Package backoff holds the two schedules on which certificate requests are
// retried. Each takes the number of retries made so far.
package backoff

import "time"

// Cheap is for a retry that costs the CA nothing, as after an approver's
// denial: 30 s, 1, 2, 4, then 5 min each time.
func Cheap(retries int) time.Duration { return doubling(30*time.Second, 5*time.Minute, retries) }

// Costly is for a retry that costs the CA an order: 5 min, doubling to 24 h,
// which stays under ACME rate limits.
func Costly(retries int) time.Duration { return doubling(5*time.Minute, 24*time.Hour, retries) }

func doubling(wait, limit time.Duration, retries int) time.Duration {
	for ; retries > 0 && wait < limit; retries-- {
		wait *= 2
	}
	return min(wait, limit)
}
