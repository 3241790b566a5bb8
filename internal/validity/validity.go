// Package validity holds the margins around a certificate's validity that the
// library and the charms share.
package validity

import "time"

// ClockSkew is how far ahead of ours a CA's clock may be.
const ClockSkew = 5 * time.Minute

// Warning returns how long before its expiry a certificate that the operator
// must replace is mentioned in the status: 30 days, or a third of a shorter life.
func Warning(notBefore, notAfter time.Time) time.Duration {
	return min(30*24*time.Hour, notAfter.Sub(notBefore)/3)
}
