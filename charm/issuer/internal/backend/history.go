package backend

import (
	"time"

	"github.com/gateway-tls/gateway-tls/internal/backoff"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// A History is what has come of one request's attempts so far. It is stored, so
// the back-off holds across hooks, pods and leaders.
//
// A back end forgets an attempt that has ended only after a history that names
// it has been committed, so no lost hook can lose the back-off.
type History struct {
	Relation juju.RelationID `json:"relation"`
	// Ended identifies the last attempt that ended.
	Ended string `json:"spent,omitempty"`
	// Serial is that of the certificate, if that attempt gave one.
	Serial string `json:"serial,omitempty"`
	// RenewAt is when to replace that certificate without being asked, if ever.
	RenewAt time.Time `json:"renew-at,omitzero"`
	// RenewalInfo is kept by a back end whose CA suggests when to renew.
	RenewalInfo RenewalInfo `json:"renewal-info,omitzero"`

	// Denials and Failures count the attempts on each of the two schedules.
	Denials  int       `json:"denials,omitempty"`
	Failures int       `json:"failures,omitempty"`
	RetryAt  time.Time `json:"retry-at,omitzero"`
	// Invalid means that there will be no retry on the same terms.
	Invalid bool `json:"invalid,omitempty"`
	// Terms is the [Info.Terms] of the last attempt that went wrong.
	Terms string `json:"terms,omitempty"`
	// Why is what the requirer is told of that attempt.
	Why string `json:"why,omitempty"`
}

// RenewalInfo is how a CA's suggestions for one certificate stand (RFC 9773).
type RenewalInfo struct {
	Serial   string    `json:"serial"`
	Received time.Time `json:"received"`
	// Hasty counts the predecessors in a row that were replaced within two days.
	Hasty int `json:"hasty,omitempty"`
	// Opens is when the suggested window begins.
	Opens time.Time `json:"opens,omitzero"`
	// CheckAt is when to ask the CA again.
	CheckAt time.Time `json:"check-at,omitzero"`
}

// BackingOff reports whether another attempt must wait.
func (h History) BackingOff(now time.Time) bool { return h.Invalid || now.Before(h.RetryAt) }

// Under returns the history as it stands on these terms. An invalid attempt whose
// terms were not recorded gets one more try.
func (h History) Under(terms string) History {
	if h.Terms != terms && (h.Terms != "" || h.Invalid) {
		return h.WithoutBackOff()
	}
	return h
}

// WithoutBackOff returns the history with the next attempt due at once.
func (h History) WithoutBackOff() History {
	h.Denials, h.Failures, h.RetryAt, h.Invalid, h.Terms = 0, 0, time.Time{}, false, ""
	return h
}

// After returns the history with an attempt that has ended.
func (h History) After(outcome Outcome, now time.Time) History {
	if outcome.Result == Issued {
		if h.Serial == Serial(outcome.Chain) {
			return h
		}
		return History{
			Relation: h.Relation, Ended: outcome.Attempt, Serial: Serial(outcome.Chain),
			RenewAt: renewalTime(outcome.Chain, now), RenewalInfo: h.RenewalInfo,
		}
	}
	h.Ended, h.Serial, h.RenewAt, h.Terms = outcome.Attempt, "", time.Time{}, outcome.Terms
	switch outcome.Result {
	case Denied:
		h.RetryAt, h.Why = now.Add(backoff.Cheap(h.Denials)).UTC(), "was denied: "+outcome.Reason
		h.Denials++
	case Failed:
		h.RetryAt, h.Why = now.Add(backoff.Costly(h.Failures)).UTC(), "failed: "+outcome.Reason
		h.Failures++
	default:
		h.RetryAt, h.Why, h.Invalid = time.Time{}, "is invalid: "+outcome.Reason, true
	}
	if outcome.RetryAfter.After(h.RetryAt) && !h.Invalid {
		h.RetryAt = outcome.RetryAfter.UTC()
	}
	return h
}

// delivered reports whether the request has the last attempt's certificate.
func (r *Request) delivered() bool { return r.Chain != nil && r.History.Serial == Serial(r.Chain) }

// Current reports whether that certificate is delivered and not due for renewal.
func (r *Request) Current(now time.Time) bool {
	return r.delivered() && (r.History.RenewAt.IsZero() || now.Before(r.History.RenewAt))
}

// Awaits reports whether the request has yet to get the result of an attempt. That
// includes a certificate that its relation had no room for, since ordering
// another would not help.
func (r *Request) Awaits(attempt string) bool {
	return attempt != r.History.Ended || r.History.Serial != "" && !r.delivered()
}

// renewalTime is when to replace a certificate that outlives one of its issuers,
// as those of cert-manager's CA issuer can, and otherwise zero. Python requirers
// go by the leaf alone and would renew too late. Requirers that know better, and
// cert-manager, renew after two thirds and so come first.
func renewalTime(chain pki.Chain, received time.Time) time.Time {
	_, notAfter := chain.Validity()
	if !notAfter.Before(chain.Leaf().NotAfter) {
		return time.Time{}
	}
	return received.Add(max(notAfter.Sub(received)/4*3, backoff.Costly(0))).UTC()
}

// Serial returns the leaf's serial number in hexadecimal.
func Serial(chain pki.Chain) string { return chain.Leaf().SerialNumber.Text(16) }
