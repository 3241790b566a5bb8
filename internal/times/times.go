// Package times compares points in time.
package times

import "time"

// Later returns the later of two times, as max does not take a [time.Time].
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
