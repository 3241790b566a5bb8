package tlscerts

import (
	"context"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// maxSlots bounds requests times relations, so that the index fits in one
// secret of older Juju.
const maxSlots = 200

// Requirer obtains certificates on one endpoint.
type Requirer struct {
	// Endpoint is the name under "requires" in the charm's metadata.
	Endpoint string
	// Scope says whose certificate it is. With [juju.AppOwned], the default,
	// the leader makes one key and every unit gets the same pair. With
	// [juju.UnitOwned] each unit has its own.
	Scope juju.Owner
}

// Sync brings every relation on the endpoint in line with requests, and returns
// how they stand. Call it once in every hook, on every unit, with all of the
// endpoint's requests: one that is left out is withdrawn and its key deleted.
// It sets the charm's alarm for the next renewal.
//
// What a provider says or fails to say is never an error, only a [State]. An
// error is one that the charm should return as it is.
func (r Requirer) Sync(ctx context.Context, h *juju.Hook, requests ...Request) (Certificates, error) {
	return (&syncer{Requirer: r, hook: h, requests: requests}).run(ctx)
}

// Renew is [Requirer.Sync], and also replaces every request with a new one, as
// soon as 30 s have passed since the relation's last. For an application's
// certificates it needs the leader, and gives Forbidden elsewhere.
func (r Requirer) Renew(ctx context.Context, h *juju.Hook, requests ...Request) (Certificates, error) {
	s := &syncer{Requirer: r, hook: h, requests: requests, renew: true}
	switch may, err := s.mayWrite(ctx); {
	case err != nil:
		return Certificates{}, err
	case !may:
		return Certificates{}, errors.NewForbidden(nil, "only the leader can renew, once it has started and unless it is leaving")
	}
	return s.run(ctx)
}

// syncer carries out one call of Sync. Leadership is asked for only when
// something must be written, which saves a settled hook the call.
type syncer struct {
	Requirer
	hook     *juju.Hook
	requests []Request
	renew    bool
	store    *store
}

// exchange is one relation's part of a Sync.
type exchange struct {
	relation *juju.Relation
	answers  answers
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
	if err := s.forgetEnded(ctx, exchanges); err != nil {
		return Certificates{}, err
	}
	result := Certificates{endpoint: s.hook.Unit.App() + ":" + s.Endpoint}
	for _, e := range exchanges {
		states, err := s.advance(ctx, e)
		if err != nil {
			return Certificates{}, err
		}
		result.States = append(result.States, states...)
	}
	if err := s.save(ctx); err != nil {
		return Certificates{}, err
	}
	for _, e := range exchanges {
		if err := s.publish(ctx, e); err != nil {
			return Certificates{}, err
		}
	}
	return result, nil
}

func (s *syncer) observe(ctx context.Context) ([]exchange, error) {
	relations, err := s.hook.Relations(ctx, s.Endpoint)
	if err != nil {
		return nil, err
	}
	if count := len(relations) * len(s.requests); count > maxSlots {
		return nil, juju.Blocked("%d certificates on %s are over the limit of %d; remove a relation", count, s.Endpoint, maxSlots)
	}
	if s.store, err = openStore(ctx, s.hook, s.Requirer); err != nil {
		return nil, err
	}
	exchanges := make([]exchange, len(relations))
	for i, relation := range relations {
		bag, unread := relation.RemoteAppData(ctx)
		if unread == nil {
			_, unread = relation.UnitData(ctx)
		}
		exchanges[i] = exchange{relation: relation, answers: readAnswers(bag), unread: unread}
		for _, request := range s.requests {
			sl, err := s.store.open(ctx, relation.ID, request.ID)
			if err != nil {
				return nil, err
			}
			exchanges[i].slots = append(exchanges[i].slots, sl)
		}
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
			sl.hold(nil)
		}
	}
	return nil
}

// advance takes in one relation's answers and makes the requests that are due.
func (s *syncer) advance(ctx context.Context, e exchange) ([]State, error) {
	var lastFiled time.Time
	for _, sl := range e.slots {
		lastFiled = later(lastFiled, sl.Filed)
	}
	now := s.hook.Now()
	states := make([]State, len(e.slots))
	for i, sl := range e.slots {
		if e.unread != nil {
			states[i] = sl.state(e.relation, turn{}, now)
			if sl.current() == nil || states[i].Good {
				states[i].Status = juju.Waiting("%v; will try again", e.unread)
			}
			s.hook.WakeAt(now.Add(renewalGap))
			continue
		}
		want, err := s.requests[i].spec(s.hook.Unit.App())
		if err != nil {
			return nil, err
		}
		sl.Renew = sl.Renew || s.renew
		sl.review(want, e.answers, now)
		next := sl.nextTurn(want, s.requests[i].RenewAt, lastFiled, now)
		if next.due(now) {
			if next, err = s.request(ctx, sl, want, next); err != nil {
				return nil, err
			}
		}
		e.explainSilence(ctx, sl)
		s.wake(next.at)
		if current := sl.current(); current != nil {
			s.wake(current.expiry())
		}
		if sl.fault != nil {
			s.wake(sl.fault.clears)
		}
		states[i] = sl.state(e.relation, next, now)
	}
	return states, nil
}

// request gives sl a new key if this unit may, and returns the turn still to come.
func (s *syncer) request(ctx context.Context, sl *slot, want *spec, next turn) (turn, error) {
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
	return turn{}, err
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
