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
	// RenewAt is set if an issuer expires before that certificate does.
	RenewAt time.Time `json:"renew-at,omitzero"`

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
	case t.settles(order, now):
		return rest
	case uid != "" && uid != t.Spent:
		return follow
	case uid != "" && t.Serial != "" && !t.delivered(order):
		// The relation had no room for it, so ordering another would not help.
		return follow
	case t.Invalid || now.Before(t.RetryAt):
		return backOff
	}
	return file
}

// settles reports whether the order needs nothing.
func (t ticket) settles(order *tlscerts.Order, now time.Time) bool {
	return order.Held || order.Revoked || t.delivered(order) && (t.RenewAt.IsZero() || now.Before(t.RenewAt))
}

func (t ticket) delivered(order *tlscerts.Order) bool {
	return order.Chain != nil && t.Serial == serialOf(order.Chain)
}

// after records the final verdict on the object uid.
func (t ticket) after(v verdict, uid string, now time.Time) ticket {
	if v.phase == issued && uid == t.Spent {
		return t
	}
	t.Spent, t.Serial, t.RenewAt = uid, "", time.Time{}
	switch v.phase {
	case issued:
		return ticket{Relation: t.Relation, Spent: uid, Serial: serialOf(v.chain), RenewAt: renewalTime(v.chain, now)}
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

// renewalTime is when to replace a certificate that outlives one of its issuers,
// as those of cert-manager's CA issuer can. Python requirers go by the leaf alone
// and would renew too late. It leaves the first turn to those that know better,
// and to cert-manager, which both renew after two thirds.
func renewalTime(chain pki.Chain, now time.Time) time.Time {
	_, notAfter := chain.Validity()
	if !notAfter.Before(chain.Leaf().NotAfter) {
		return time.Time{}
	}
	return now.Add(max(notAfter.Sub(now)/4*3, backoff.Costly(0))).UTC()
}

// forgetCertificate has the order with this certificate get a new one.
func (s state) forgetCertificate(serial string) {
	for name, t := range s.Tickets {
		if t.Serial == serial {
			s.Tickets[name] = ticket{Relation: t.Relation, Spent: t.Spent}
		}
	}
}

func serialOf(chain pki.Chain) string { return chain.Leaf().SerialNumber.Text(16) }
