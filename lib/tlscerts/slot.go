package tlscerts

import (
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/internal/backoff"
	"github.com/gateway-tls/gateway-tls/internal/times"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// renewalGap is the least time between one request's renewals.
const renewalGap = 30 * time.Second

// slot is the life of one request on one relation. Its methods are pure
// functions of the provider's answers and the time. The exported fields are the
// stored index.
type slot struct {
	Relation juju.RelationID `json:"relation"`
	Request  string          `json:"request,omitempty"`
	// Keys lists the credentials, oldest first.
	Keys []string `json:"keys"`
	// Filed is when the newest request was made.
	Filed time.Time `json:"filed"`
	// Failures counts the requests in a row that replaced an answer which was
	// expired, revoked, or due for renewal on arrival.
	Failures int `json:"failures,omitempty"`
	// Renew is set while a renewal asked for by hand has yet to be filed.
	Renew bool `json:"renew,omitempty"`
	// Directed is whether the request named this relation's provider.
	Directed bool `json:"directed,omitempty"`

	// loaded is whether the store has tried to read the credentials.
	loaded      bool
	credentials []*credential
	// lost lists the keys whose secrets exist without content. They stay listed
	// until another key has a certificate.
	lost []string
	// unread is why the credentials are not known. The slot then stays as it is.
	unread error
	// fault is what is wrong with the provider's answer to the newest request.
	fault *fault
}

func isSlot(relation juju.RelationID, request string) func(*slot) bool {
	return func(s *slot) bool { return s.Relation == relation && s.Request == request }
}

// hold sets the slot's credentials, and lists their keys.
func (s *slot) hold(credentials []*credential) {
	s.credentials = credentials
	if s.current() != nil {
		s.lost = nil
	}
	s.Keys = slices.Clone(s.lost)
	for _, c := range credentials {
		s.Keys = append(s.Keys, c.id())
	}
}

// empty gives up every key.
func (s *slot) empty() { s.credentials, s.lost, s.Keys = nil, nil, nil }

// current returns the newest credential that has a certificate, or nil.
func (s *slot) current() *credential {
	for _, c := range slices.Backward(s.credentials) {
		if c.issued() {
			return c
		}
	}
	return nil
}

func (s *slot) newest() *credential {
	if len(s.credentials) == 0 {
		return nil
	}
	return s.credentials[len(s.credentials)-1]
}

// pending returns the credential that awaits its first certificate, or nil.
func (s *slot) pending() *credential {
	if c := s.newest(); c != nil && !c.issued() {
		return c
	}
	return nil
}

// live returns the credentials whose requests should be on the relation. The
// current one's stays, or the provider would forget its certificate.
func (s *slot) live() []*credential {
	return slices.DeleteFunc([]*credential{s.current(), s.pending()}, func(c *credential) bool { return c == nil })
}

// review drops what is no longer needed and takes in the provider's answers.
// want is nil for "as before".
func (s *slot) review(want *spec, given answers, criteria pki.Criteria) {
	// Pruning comes first, so that a key goes only in a later hook than the one
	// that stored its successor's certificate.
	s.hold(s.live())
	if pending := s.pending(); pending != nil && want != nil && !want.equal(pending.spec()) {
		s.hold(s.credentials[:len(s.credentials)-1])
	}
	if current := s.current(); current != nil && !current.revoked {
		criteria.Working = current.Chain
	}
	for _, c := range s.credentials {
		s.fault = given.apply(c, criteria)
	}
}

// attempt is a slot's next request, with the time at which it is due.
type attempt struct {
	at time.Time
	// retry is whether that request counts among the slot's Failures.
	retry bool
}

// nextAttempt says when to file a new request, or gives the zero attempt if none
// is planned.
func (s *slot) nextAttempt(want *spec, share float64, now time.Time) attempt {
	newest := s.newest()
	retry := attempt{at: s.Filed.Add(backoff.Costly(s.Failures)), retry: true}
	switch {
	case want != nil && (newest == nil || !want.equal(newest.spec())):
		return attempt{at: now}
	case newest == nil:
		return attempt{}
	case s.Renew:
		return attempt{at: s.Filed.Add(renewalGap)}
	case !newest.issued() && s.fault != nil && s.fault.final:
		return retry
	case !newest.issued():
		// Denied or wrongly answered, it stays filed: providers retry, and an
		// operator can correct an upload.
		return attempt{}
	case newest.revoked, !newest.renewalTime(share).After(newest.received):
		return retry
	}
	return attempt{at: times.Later(newest.renewalTime(share), s.Filed.Add(renewalGap))}
}

func (a attempt) due(now time.Time) bool { return !a.at.IsZero() && !a.at.After(now) }

// file makes c the pending request, in place of any other.
func (s *slot) file(c *credential, a attempt, now time.Time) {
	kept := slices.DeleteFunc(s.credentials, func(c *credential) bool { return !c.issued() })
	c.unsaved = true
	s.hold(append(kept, c))
	s.Filed, s.Renew, s.fault = now.UTC(), false, nil
	if a.retry {
		s.Failures++
	} else {
		s.Failures = 0
	}
}

// awaitsSigner reports whether a request is pending that may yet be signed.
func (s *slot) awaitsSigner() bool {
	return s.pending() != nil && (s.fault == nil || s.fault.reason != Denied && !s.fault.final)
}
