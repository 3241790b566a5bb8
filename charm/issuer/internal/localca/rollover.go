package localca

import (
	"crypto/x509"
	"time"

	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/roots"
	"github.com/gateway-tls/gateway-tls/internal/duration"
)

// maxNotice is the longest that a scheduled successor waits before it signs.
const maxNotice = 30 * duration.Day

// State is the charm's own CA, and its successor during a roll-over.
type State struct {
	Current *Generation `json:"current,omitempty"`
	Next    *Generation `json:"next,omitempty"`
	// Made counts the generations so far.
	Made int `json:"made"`
	// Discarded lists generations whose keys are still to be removed.
	Discarded []int `json:"discarded,omitempty"`
}

// A Generation is one key and root of the charm's own CA.
type Generation struct {
	// Number names the secret that holds the key.
	Number int               `json:"number"`
	Root   roots.Certificate `json:"root"`
	// Validity is the root-ca-validity it was made for, in seconds.
	Validity int64 `json:"validity"`
	// From is when a successor takes over.
	From time.Time `json:"from,omitzero"`
}

// A Rotation is the operator's call for a new CA.
type Rotation struct {
	// Delay is how long clients get to learn the new root.
	Delay time.Duration
	// DistrustOld switches at once and withdraws every earlier root.
	DistrustOld bool
}

// A rollOver is what must happen to the CA in this hook, in this order.
type rollOver struct {
	dropNext bool
	makeNext bool
	// from is when the successor, new or not, is to take over.
	from time.Time
}

// planRollOver decides on a successor. notice is the least time that
// clients need to learn of one.
func (ca State) planRollOver(c RootOptions, asked *Rotation, notice time.Duration, now time.Time) rollOver {
	var plan rollOver
	next := ca.Next
	if next != nil && (!next.matches(c) || next.expired(now) || asked != nil && asked.DistrustOld) {
		plan.dropNext, next = true, nil
	}
	switch current := ca.Current; {
	case current == nil || current.expired(now) || asked != nil && asked.DistrustOld:
		plan.from = now
	case asked != nil:
		plan.from = now.Add(asked.Delay)
	case !current.matches(c):
		plan.from = now.Add(notice)
	case next != nil:
		plan.from = next.From
	case !now.Before(current.successorDue()):
		plan.from = now.Add(current.notice())
	default:
		return plan
	}
	plan.makeNext = next == nil
	if next != nil && next.From.Before(plan.from) {
		plan.from = next.From
	}
	// Every certificate ends with the root, and requirers need time to take up
	// the next.
	if current := ca.Current; current != nil && plan.from.After(now) {
		plan.from = now.Add(min(plan.from.Sub(now), current.Root.NotAfter.Sub(now)/2))
	}
	return plan
}

func (g *Generation) matches(c RootOptions) bool {
	return g.Root.Subject.CommonName == c.CommonName && g.Validity == int64(c.Validity.Seconds())
}

// expired counts the last second too, in which nothing can be issued.
func (g *Generation) expired(now time.Time) bool {
	return !now.Before(g.Root.NotAfter.Add(-time.Second))
}

func (g *Generation) lifetime() time.Duration { return g.Root.NotAfter.Sub(g.Root.NotBefore) }

func (g *Generation) successorDue() time.Time { return g.Root.NotAfter.Add(-g.lifetime() / 3) }

// notice is how long a scheduled successor waits before it signs.
func (g *Generation) notice() time.Duration { return min(maxNotice, g.lifetime()/10) }

// settled reports whether no roll-over is under way or due.
func (ca State) settled(c RootOptions, now time.Time) bool {
	return ca.Next == nil && ca.Current != nil && ca.Current.matches(c) && now.Before(ca.Current.successorDue())
}

// successionAt is when a successor should take over from the current CA.
func (ca State) successionAt() time.Time {
	if ca.Next != nil {
		return ca.Next.From
	}
	return ca.Current.successorDue().Add(ca.Current.notice())
}

func (ca *State) discard(g *Generation) {
	if g != nil {
		ca.Discarded = append(ca.Discarded, g.Number)
	}
}

// promote makes the successor current once its time has come.
func (ca *State) promote(now time.Time) {
	if ca.Next != nil && !now.Before(ca.Next.From) {
		ca.discard(ca.Current)
		ca.Current, ca.Next = ca.Next, nil
		ca.Current.From = time.Time{}
	}
}

// nextStep is when the roll-over starts or goes on.
func (ca State) nextStep() time.Time {
	if ca.Next != nil {
		return ca.Next.From
	}
	return ca.Current.successorDue()
}

func (ca State) roots() []*x509.Certificate {
	certs := []*x509.Certificate{ca.Current.Root.Certificate}
	if ca.Next != nil {
		certs = append(certs, ca.Next.Root.Certificate)
	}
	return certs
}
