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
}

// Certificates is the outcome of [Requirer.Sync].
type Certificates struct {
	// States has an entry for each request on each relation, oldest relation
	// first. It is empty without a relation.
	States []State

	// endpoint is "application:endpoint".
	endpoint string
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

// Statuses returns what to give [juju.Hook.Report]. Without a relation that is
// blocked. A relation that is not the one being served is marked "standby", and
// waiting for it does not make the charm wait.
func (c Certificates) Statuses() []juju.Status {
	if len(c.States) == 0 {
		return []juju.Status{juju.Blocked("no certificate provider; run: juju integrate %s <provider>", c.endpoint)}
	}
	seen := map[string]bool{}
	var first, standby []juju.Status
	for _, state := range c.States {
		if !seen[state.RequestID] {
			seen[state.RequestID] = true
			inUse, others := failover.Statuses(sources(c.of(state.RequestID)))
			first, standby = append(first, inUse...), append(standby, others...)
		}
	}
	return append(first, standby...)
}

func (s *slot) state(relation *juju.Relation, next turn, now time.Time) State {
	state := State{RequestID: s.Request, Relation: relation, NextRequest: next.at}
	if current := s.current(); current != nil {
		state.Pair, state.Good = current.Pair, !current.revoked && current.expiry().After(now)
	}
	if pending := s.pending(); pending != nil {
		state.Pending = pending.csr
	}
	state.Status = s.status(relation.RemoteApp, next, now)
	return state
}

func (s *slot) status(provider string, next turn, now time.Time) juju.Status {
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
		return juju.Blocked("%s %s; %s", provider, s.fault.what, outlook(s.fault.remedy))
	case current == nil && pending == nil:
		return juju.Waiting("waiting to request a certificate from %s", provider)
	case current == nil:
		return juju.Waiting("waiting for %s to sign the request for %s", provider, pending.names())
	case current.revoked:
		return juju.Blocked("%s revoked the certificate; %s", provider, outlook("check the provider"))
	case !current.expiry().After(now):
		return juju.Blocked("the certificate from %s expired at %s; %s", provider, words.Time(current.expiry()), outlook("check the provider"))
	}

	note := ""
	switch {
	case pending != nil && pending.spec().names.Equal(current.spec().names):
		note = " (renewal pending)"
	case pending != nil:
		note = " (request for " + pending.names() + " pending)"
	case next.retry:
		note = " (due on arrival; renewing at " + words.Time(next.at) + ")"
	}
	return juju.Active("certificate for %s from %s, valid until %s%s", current.names(), provider, words.Time(current.expiry()), note)
}

func (c *credential) names() string {
	return cmp.Or(words.Names(pki.RequestNames(c.csr)), c.csr.Subject.CommonName)
}
