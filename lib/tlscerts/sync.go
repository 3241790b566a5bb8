package tlscerts

import (
	"context"
	stderrors "errors"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// syncer carries out one call of Sync. Leadership is asked for only when
// something must be written, which saves a settled hook the call.
type syncer struct {
	Requirer
	hook     *juju.Hook
	requests []Request
	renewal  *Renewal // nil for Sync
	store    *store
	// full is set if more is wanted than [MaxCertificates]. What is held is then
	// still renewed, and nothing is added.
	full *juju.Status
	// troubles holds the errors that concern only some requests.
	troubles []error
}

// exchange is one relation's part of a Sync.
type exchange struct {
	relation *juju.Relation
	answers  answers
	requests []Request
	slots    []*slot // in the order of the requests
	// unread is why the relation's data is not known. It then stays as it is.
	unread error
}

func (s *syncer) run(ctx context.Context) (Certificates, error) {
	if err := validateRequests(s.requests); err != nil {
		return Certificates{}, err
	}
	exchanges, err := s.observe(ctx)
	if err != nil {
		return Certificates{}, err
	}
	if err := s.relist(ctx, exchanges); err != nil {
		return Certificates{}, err
	}
	if err := s.forgetEnded(ctx, exchanges); err != nil {
		return Certificates{}, err
	}
	result := Certificates{endpoint: s.hook.Unit.App() + ":" + s.Endpoint}
	for _, e := range exchanges {
		for i, sl := range e.slots {
			state, err := s.advance(ctx, e, sl, e.requests[i])
			if err != nil {
				return Certificates{}, err
			}
			result.States = append(result.States, state)
		}
	}
	result.unplaced = slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool {
		return slices.ContainsFunc(result.of(r.ID), func(state State) bool { return r.mayGoTo(state.Relation) })
	})
	if err := s.save(ctx); err != nil {
		return Certificates{}, err
	}
	for _, e := range exchanges {
		if err := s.publish(ctx, e); err != nil {
			return Certificates{}, err
		}
	}
	return result, stderrors.Join(s.troubles...)
}

func (s *syncer) observe(ctx context.Context) ([]exchange, error) {
	relations, err := s.hook.Relations(ctx, s.Endpoint)
	if err != nil {
		return nil, err
	}
	if s.store, err = openStore(ctx, s.hook, s.Requirer); err != nil {
		return nil, err
	}
	var outgoing []*slot
	for _, request := range s.requests {
		outgoing = append(outgoing, s.store.outgoing(ctx, request, relations)...)
	}
	placement := newPlacement(s.Requirer, s.requests, s.store.slots, outgoing)
	exchanges, count := make([]exchange, len(relations)), 0
	for i, relation := range relations {
		bag, unread := relation.RemoteAppData(ctx)
		if unread == nil {
			_, unread = relation.UnitData(ctx)
		}
		e := exchange{relation: relation, answers: readAnswers(bag), requests: placement.on(relation), unread: unread}
		for _, request := range e.requests {
			e.slots = append(e.slots, s.store.open(ctx, relation.ID, request.ID))
		}
		exchanges[i], count = e, count+len(e.slots)
	}
	if count > MaxCertificates {
		s.full = new(juju.Blocked("%d certificates on %s are over the limit of %d; remove a relation", count, s.Endpoint, MaxCertificates))
		s.troubles = append(s.troubles, *s.full)
	}
	return exchanges, nil
}

// forgetEnded empties the slots of withdrawn requests and ended relations.
func (s *syncer) forgetEnded(ctx context.Context, exchanges []exchange) error {
	for _, sl := range s.store.slots {
		i := slices.IndexFunc(exchanges, func(e exchange) bool { return e.relation.ID == sl.Relation })
		over := i >= 0 && !slices.Contains(exchanges[i].slots, sl)
		if i < 0 {
			var err error
			if over, err = s.hook.RelationEnded(ctx, s.Endpoint, sl.Relation); err != nil {
				return err
			}
		}
		if over {
			sl.empty()
		}
	}
	return nil
}

// advance moves one slot on, as far as what could be read allows.
func (s *syncer) advance(ctx context.Context, e exchange, sl *slot, request Request) (State, error) {
	now := s.hook.Now()
	state := sl.state(e.relation, request.RenewAt, attempt{}, now)
	switch {
	case sl.unread != nil:
		s.troubles = append(s.troubles, sl.unread)
		status, isStatus := errors.AsType[juju.Status](sl.unread)
		if !isStatus {
			status = juju.Waiting("%v; will try again", sl.unread)
		}
		state.Reason, state.Status = Unknown, status
	case e.unread != nil:
		if sl.current() == nil || state.Good {
			state.Reason, state.Status = Unknown, juju.Waiting("%v; will try again", e.unread)
		}
		s.hook.WakeAt(now.Add(renewalGap))
	case s.full != nil && len(sl.Keys) == 0:
		state.Reason, state.Status = OverLimit, *s.full
	default:
		var err error
		if state, err = s.exchangeWithProvider(ctx, e, sl, request); err != nil {
			return State{}, err
		}
	}
	if len(sl.lost) > 0 && sl.unread == nil {
		state.Reason = Unknown
		state.Status = juju.Blocked("Juju has lost the key in the secret %s, so a new certificate is needed from %s; check the provider",
			s.store.keyLabel(sl.lost[0]), e.relation.RemoteApp)
		s.troubles = append(s.troubles, state.Status)
	}
	return state, nil
}

// exchangeWithProvider takes in the answers for one slot, and makes a request if one is due.
func (s *syncer) exchangeWithProvider(ctx context.Context, e exchange, sl *slot, request Request) (State, error) {
	now := s.hook.Now()
	want, err := request.spec(s.hook.Unit.App())
	if err != nil {
		return State{}, err
	}
	standing := request.standing(want, sl.credentials)
	var tooLarge error
	if want != nil {
		sl.Directed = request.Provider != ""
		if !slices.ContainsFunc(sl.credentials, func(c *credential) bool { return standing.equal(c.spec()) }) {
			tooLarge = want.checkSize()
		}
	}
	if tooLarge != nil {
		want, standing = nil, nil
	}

	sl.review(standing, e.answers, pki.Criteria{Purpose: s.Purpose, Now: now})
	alreadyPending := s.renewal.includes(sl.Request) && !s.renewal.Force && sl.awaitsSigner()
	if s.renewal.includes(sl.Request) && !alreadyPending {
		sl.Renew = true
	}
	next := sl.nextAttempt(standing, request.RenewAt, now)
	if next.due(now) {
		if next, err = s.request(ctx, sl, want, next); err != nil {
			return State{}, err
		}
	}
	e.explainSilence(ctx, sl)

	state := sl.state(e.relation, request.RenewAt, next, now)
	state.AlreadyPending = alreadyPending
	if tooLarge != nil {
		state.Reason, state.Status = OverLimit, juju.Blocked("cannot request a certificate: %v; shorten them", tooLarge)
	}
	s.wake(next.at)
	if current := sl.current(); current != nil {
		s.wake(state.OverdueAt)
		s.wake(current.expiry())
	}
	if sl.fault != nil {
		s.wake(sl.fault.clears)
	}
	return state, nil
}

// request gives sl a new key, if this unit may write. If not, it returns next, which is still due.
func (s *syncer) request(ctx context.Context, sl *slot, want *spec, next attempt) (attempt, error) {
	if may, err := s.mayWrite(ctx); err != nil || !may {
		return next, err
	}
	if want == nil {
		want = new(sl.newest().spec())
	}
	c, err := want.newCredential()
	if err == nil {
		sl.file(c, next, s.hook.Now())
	}
	return attempt{}, err
}

func (s *syncer) wake(at time.Time) {
	switch {
	case !at.After(s.hook.Now()):
	case s.Scope == juju.UnitOwned:
		s.hook.WakeAt(at)
	default:
		s.hook.WakeLeaderAt(at)
	}
}

func (s *syncer) save(ctx context.Context) error {
	if !s.store.unsaved() {
		return nil
	}
	if may, err := s.mayWrite(ctx); err != nil || !may {
		return err
	}
	return s.store.save(ctx)
}

// owns reports whether this unit is the one that makes keys.
func (s *syncer) owns(ctx context.Context) (bool, error) {
	if s.Scope == juju.UnitOwned {
		return true, nil
	}
	return s.hook.IsLeader(ctx)
}

func (s *syncer) mayWrite(ctx context.Context) (bool, error) {
	if owns, err := s.owns(ctx); err != nil || !owns {
		return false, err
	}
	if started, err := s.hook.Started(ctx); err != nil || !started {
		return false, err
	}
	leaving, err := s.hook.Leaving(ctx)
	return err == nil && !leaving, err
}
