package tlscerts

import (
	"cmp"
	"crypto/x509"
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/internal/failover"
	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// State is how one request stands on one relation.
type State struct {
	// RequestID is the [Request]'s ID.
	RequestID string
	Relation  *juju.Relation
	// Pair is the last key and chain that were verified. It is the zero Pair
	// until the first certificate arrives.
	Pair pki.Pair
	// Good is whether there is a pair that is neither expired nor revoked.
	Good bool
	// Pending is the request that awaits a certificate, or nil.
	Pending *x509.CertificateRequest
	// NextRequest is when a renewal or retry is due. It is zero while the next
	// step is the provider's.
	NextRequest time.Time
	// Status says all this to the operator.
	Status juju.Status
	// Reason says it to a program.
	Reason Reason
	// Requested is when the newest request was filed, or zero.
	Requested time.Time
	// RenewAt is when Pair is due for renewal. From OverdueAt, a third of the
	// way from there to its expiry, a renewal still unanswered makes Status
	// blocked. Both are zero without a pair.
	RenewAt, OverdueAt time.Time
	// DueOnArrival is whether a [Valid] pair came so late in its life that its
	// renewal is held back until NextRequest.
	DueOnArrival bool
	// AlreadyPending is set by [Requirer.RenewSome] if it left Pending in place.
	AlreadyPending bool
}

// Certificates is the outcome of [Requirer.Sync].
type Certificates struct {
	// States has an entry for each request on each relation where it belongs,
	// oldest relation first. It is empty without a relation.
	States []State

	// endpoint is "application:endpoint".
	endpoint string
	// unplaced holds the requests that belong on none of the relations.
	unplaced []Request
}

// Best returns the state whose pair should be served for a request: that of the
// oldest relation with a good one. Failing that it is the first with any pair,
// since an expired certificate is safer than plain text. The result is false
// when there is nothing to serve.
func (c Certificates) Best(requestID string) (State, bool) {
	states := c.of(requestID)
	if best := failover.Choose(sources(states)); best >= 0 {
		return states[best], true
	}
	return State{}, false
}

func (c Certificates) of(requestID string) []State {
	return slices.DeleteFunc(slices.Clone(c.States), func(s State) bool { return s.RequestID != requestID })
}

func sources(states []State) []failover.Source {
	all := make([]failover.Source, len(states))
	for i, state := range states {
		all[i] = failover.Source{HasPair: state.Pair.Key != nil, Good: state.Good, Status: state.Status}
	}
	return all
}

// Statuses returns what to give [juju.Hook.Report]. A request without a relation
// is blocked. A relation that is not the one being served is marked "standby", and
// waiting for it does not make the charm wait.
func (c Certificates) Statuses() []juju.Status {
	unrelated := func(provider string) juju.Status {
		return juju.Blocked("no certificate provider; run: juju integrate %s %s", c.endpoint, cmp.Or(provider, "<provider>"))
	}
	if len(c.States) == 0 && len(c.unplaced) == 0 {
		return []juju.Status{unrelated("")}
	}
	seen := map[string]bool{}
	var first, standby []juju.Status
	for _, request := range c.unplaced {
		if status := unrelated(request.Provider); !slices.Contains(first, status) {
			first = append(first, status)
		}
	}
	for _, state := range c.States {
		if !seen[state.RequestID] {
			seen[state.RequestID] = true
			inUse, others := failover.Statuses(sources(c.of(state.RequestID)))
			first, standby = append(first, inUse...), append(standby, others...)
		}
	}
	return append(first, standby...)
}

func (s *slot) state(relation *juju.Relation, share float64, next attempt, now time.Time) State {
	state := State{RequestID: s.Request, Relation: relation, NextRequest: next.at, Requested: s.Filed}
	if current := s.current(); current != nil {
		state.Pair, state.Good = current.Pair, !current.revoked && current.expiry().After(now)
		state.RenewAt, state.OverdueAt = current.renewalTime(share), current.overdueTime(share)
	}
	if pending := s.pending(); pending != nil {
		state.Pending = pending.csr
	}
	state.Reason, state.Status = s.status(relation.RemoteApp, next, state.OverdueAt, now)
	state.DueOnArrival = state.Reason == Valid && next.retry
	return state
}

func (s *slot) status(provider string, next attempt, overdue, now time.Time) (Reason, juju.Status) {
	current, pending := s.current(), s.pending()
	// outlook is what happens next, or else the operator's step.
	outlook := func(remedy string) string {
		switch {
		case next.retry && next.at.After(now):
			return "asking again at " + words.Time(next.at) + "; " + remedy
		case pending != nil && s.fault == nil:
			return "a new one is requested; " + remedy
		}
		return remedy
	}
	switch {
	case s.fault != nil && (pending != nil || current.expiry().After(now)):
		return s.fault.reason, juju.Blocked("%s %s; %s", provider, s.fault.what, outlook(s.fault.remedy))
	case current == nil && pending == nil:
		return Unanswered, juju.Waiting("waiting to request a certificate from %s", provider)
	case current == nil:
		return Unanswered, juju.Waiting("waiting for %s to sign the request for %s", provider, pending.names())
	case current.revoked:
		return Revoked, juju.Blocked("%s revoked the certificate; %s", provider, outlook("check the provider"))
	case !current.expiry().After(now):
		return Expired, juju.Blocked("the certificate from %s expired at %s; %s", provider, words.Time(current.expiry()), outlook("check the provider"))
	case pending != nil && !overdue.After(now):
		return Overdue, juju.Blocked("renewal is overdue: %s has not signed the request of %s, and the certificate for %s expires at %s; check the provider",
			provider, words.Time(s.Filed), current.names(), words.Time(current.expiry()))
	}

	reason, note := Valid, ""
	if pending != nil {
		reason = Renewing
	}
	switch {
	case pending != nil && pending.spec().names.Equal(current.spec().names):
		note = " (renewal pending)"
	case pending != nil:
		note = " (request for " + pending.names() + " pending)"
	case next.retry:
		note = " (due on arrival; renewing at " + words.Time(next.at) + ")"
	}
	return reason, juju.Active("certificate for %s from %s, valid until %s%s", current.names(), provider, words.Time(current.expiry()), note+words.Notes(current.Notes))
}

func (c *credential) names() string {
	return cmp.Or(words.Names(pki.RequestNames(c.csr)), c.csr.Subject.CommonName)
}
