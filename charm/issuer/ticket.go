package issuer

import (
	"time"

	"github.com/gateway-tls/gateway-tls/internal/backoff"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// A ticket is what has come of one order's CertificateRequests so far.
//
// An object that was answered is deleted only after a ticket that names it has
// been committed, so no lost hook can lose the back-off.
type ticket struct {
	Relation juju.RelationID `json:"relation"`
	// Spent is the UID of the last object that was answered.
	Spent string `json:"spent,omitempty"`
	// Serial is that of the certificate, once it is published.
	Serial string `json:"serial,omitempty"`

	// Denials and Failures count the attempts on each of the two schedules.
	Denials  int       `json:"denials,omitempty"`
	Failures int       `json:"failures,omitempty"`
	RetryAt  time.Time `json:"retry-at,omitzero"`
	// Invalid means that there will be no retry.
	Invalid bool `json:"invalid,omitempty"`
	// Why is what the requirer is told of the last attempt.
	Why string `json:"why,omitempty"`
}

// A step is what an order needs next.
type step int

const (
	rest    step = iota // nothing: it has its certificate
	backOff             // to be told why it has none
	file                // a new object, in place of the spent one
	follow              // to have its object's status read
)

// next decides the step for an order. uid is its object's, or empty if none.
func (t ticket) next(order *tlscerts.Order, uid string, now time.Time) step {
	switch {
	case t.settles(order):
		return rest
	case uid != "" && uid != t.Spent:
		return follow
	case t.Invalid || now.Before(t.RetryAt):
		return backOff
	}
	return file
}

// settles reports whether the order needs nothing. With a denial in place of
// the certificate the databag was full, and ordering another would not help.
func (t ticket) settles(order *tlscerts.Order) bool {
	if order.Held || order.Revoked {
		return true
	}
	return t.Serial != "" && (order.Denial != nil || order.Chain != nil && t.Serial == serialOf(order.Chain))
}

// after records the final verdict on the object uid.
func (t ticket) after(v verdict, uid string, now time.Time) ticket {
	t.Spent, t.Serial = uid, ""
	switch v.phase {
	case issued:
		return ticket{Relation: t.Relation, Spent: uid, Serial: serialOf(v.chain)}
	case denied:
		t.RetryAt = now.Add(backoff.Cheap(t.Denials)).UTC()
		t.Denials++
		t.Why = "was denied: " + v.reason
	case failed:
		t.RetryAt = now.Add(backoff.Costly(t.Failures)).UTC()
		t.Failures++
		t.Why = "failed: " + v.reason
	default:
		t.Invalid, t.RetryAt = true, time.Time{}
		t.Why = "is invalid: " + v.reason
	}
	return t
}

func serialOf(chain pki.Chain) string { return chain.Leaf().SerialNumber.Text(16) }
