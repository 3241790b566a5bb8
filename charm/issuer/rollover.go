package issuer

import (
	"crypto/x509"
	"time"

	"github.com/gateway-tls/gateway-tls/internal/duration"
)

// maxNotice is the longest that a scheduled successor waits before it signs.
const maxNotice = 30 * duration.Day

// ownCA is the charm's own CA, and its successor during a roll-over.
type ownCA struct {
	Current *generation `json:"current,omitempty"`
	Next    *generation `json:"next,omitempty"`
	// Made counts the generations so far.
	Made int `json:"made"`
	// Discarded lists generations whose keys are still to be removed.
	Discarded []int `json:"discarded,omitempty"`
}

// A generation is one key and root of the charm's own CA.
type generation struct {
	// Number names the secret that holds the key.
	Number int               `json:"number"`
	Root   storedCertificate `json:"root"`
	// Validity is the root-ca-validity it was made for, in seconds.
	Validity int64 `json:"validity"`
	// From is when a successor takes over.
	From time.Time `json:"from,omitzero"`
}

// A rotation is the operator's call for a new CA.
type rotation struct {
	delay       time.Duration
	distrustOld bool
}

// A rollOver is what must happen to the CA in this hook, in this order.
type rollOver struct {
	dropNext bool
	makeNext bool
	// from is when the successor, new or not, is to take over.
	from time.Time
}

// planRollOver decides on a successor. handover is the least notice that
// clients need of one.
func (ca ownCA) planRollOver(c config, asked *rotation, handover time.Duration, now time.Time) rollOver {
	var plan rollOver
	next := ca.Next
	if next != nil && (!next.matches(c) || next.expired(now) || asked != nil && asked.distrustOld) {
		plan.dropNext, next = true, nil
	}
	switch current := ca.Current; {
	case current == nil || current.expired(now) || asked != nil && asked.distrustOld:
		plan.from = now
	case asked != nil:
		plan.from = now.Add(asked.delay)
	case !current.matches(c):
		plan.from = now.Add(handover)
	case next != nil:
		plan.from = next.From
	case !now.Before(current.successorDue()):
		plan.from = now.Add(min(maxNotice, current.lifetime()/10))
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

func (g *generation) matches(c config) bool {
	return g.Root.Subject.CommonName == c.CommonName && g.Validity == int64(c.RootValidity.Seconds())
}

// expired counts the last second too, in which nothing can be issued.
func (g *generation) expired(now time.Time) bool {
	return !now.Before(g.Root.NotAfter.Add(-time.Second))
}

func (g *generation) lifetime() time.Duration { return g.Root.NotAfter.Sub(g.Root.NotBefore) }

func (g *generation) successorDue() time.Time { return g.Root.NotAfter.Add(-g.lifetime() / 3) }

func (ca *ownCA) discard(g *generation) {
	if g != nil {
		ca.Discarded = append(ca.Discarded, g.Number)
	}
}

// promote makes the successor current once its time has come.
func (ca *ownCA) promote(now time.Time) {
	if ca.Next != nil && !now.Before(ca.Next.From) {
		ca.discard(ca.Current)
		ca.Current, ca.Next = ca.Next, nil
		ca.Current.From = time.Time{}
	}
}

// nextStep is when the roll-over starts or goes on.
func (ca ownCA) nextStep() time.Time {
	if ca.Next != nil {
		return ca.Next.From
	}
	return ca.Current.successorDue()
}

func (ca ownCA) roots() []*x509.Certificate {
	certs := []*x509.Certificate{ca.Current.Root.Certificate}
	if ca.Next != nil {
		certs = append(certs, ca.Next.Root.Certificate)
	}
	return certs
}
