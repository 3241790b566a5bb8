package acme

import (
	"fmt"
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/internal/backoff"
	"github.com/gateway-tls/gateway-tls/internal/duration"
	"github.com/gateway-tls/gateway-tls/internal/times"
)

// Let's Encrypt's published limits. The first two are kept at every server. The
// weekly ones would stop a private CA whose certificates last a day.
const (
	ordersPerPeriod = 300
	orderPeriod     = 3 * time.Hour
	// failuresPerHour is one below the limit, at which a name is refused.
	failuresPerHour = 4

	week                  = 7 * duration.Day
	certificatesPerSet    = 5
	certificatesPerDomain = 50
)

// A hold is why an order may not be placed yet.
type hold struct {
	until time.Time
	why   string
}

// hold returns the longest wait that the account's orders put on a new one. It
// goes by names, so a requirer gains nothing by sending another request.
func (a *Account) hold(wanted *Order, now time.Time) (longest hold) {
	consider := func(until time.Time, format string, args ...any) {
		if until.After(now) && until.After(longest.until) {
			longest = hold{until, fmt.Sprintf(format, args...)}
		}
	}
	// atLimit returns when fewer than limit of the orders that count will be
	// within the period. An open order may cost something at any moment.
	atLimit := func(limit int, period time.Duration, counts func(*Order) bool) time.Time {
		var moments []time.Time
		for _, order := range a.Orders {
			if counts(order) {
				moments = append(moments, order.lastActive(now))
			}
		}
		if len(moments) < limit {
			return time.Time{}
		}
		slices.SortFunc(moments, time.Time.Compare)
		return moments[len(moments)-limit].Add(period)
	}

	for _, order := range a.Orders {
		if slices.Equal(order.Names, wanted.Names) {
			consider(order.RetryAfter, "the CA said: %s", order.Why)
		}
	}
	for _, name := range wanted.Names {
		if count, last := a.failuresInARow(name); last != nil {
			consider(last.At.Add(backoff.Costly(count-1)), "the last order with %s failed: %s", name, last.Why)
		}
		consider(atLimit(failuresPerHour, time.Hour, func(o *Order) bool { return slices.Contains(o.Failed, name) }),
			"%s has failed validation %d times in an hour", name, failuresPerHour)
	}
	consider(atLimit(ordersPerPeriod, orderPeriod, func(*Order) bool { return true }),
		"the account has placed %d orders in 3 hours", ordersPerPeriod)
	if !a.LetsEncrypt || wanted.suggested {
		return longest
	}

	consider(atLimit(certificatesPerSet, week, func(o *Order) bool { return o.mayIssue() && slices.Equal(o.Names, wanted.Names) }),
		"Let's Encrypt allows %d certificates a week for the same names", certificatesPerSet)
	if wanted.Renewal {
		return longest
	}
	for _, domain := range wanted.Names.domains() {
		counts := func(o *Order) bool { return o.mayIssue() && !o.Renewal && slices.Contains(o.Names.domains(), domain) }
		consider(atLimit(certificatesPerDomain, week, counts), "Let's Encrypt allows %d new certificates a week for %s", certificatesPerDomain, domain)
	}
	return longest
}

// failuresInARow counts the failures that are held against a name since it was
// last certified, and returns the latest.
func (a *Account) failuresInARow(name string) (count int, last *Order) {
	for _, order := range a.Orders {
		switch {
		case order.Issued && slices.Contains(order.Names, name):
			count, last = 0, nil
		case order.At.After(a.Forgiven) && slices.Contains(order.Blamed, name):
			count, last = count+1, order
		}
	}
	return count, last
}

// record adds an order, and drops those that nothing counts any more.
func (a *Account) record(order *Order, now time.Time) {
	var kept []*Order
	var blamed names
	for _, old := range a.Orders {
		period := orderPeriod
		// A success is kept for as long as the failures that it makes up for.
		if len(old.Blamed) > 0 || old.Issued && (a.LetsEncrypt || old.Names.overlaps(blamed)) {
			period = week
		}
		if !now.After(times.Later(old.lastActive(now).Add(period), old.RetryAfter)) {
			kept, blamed = append(kept, old), append(blamed, old.Blamed...)
		}
	}
	kept = append(kept, order)
	a.Orders = kept
}
