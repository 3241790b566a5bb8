package jujutest

import "time"

// secretChange returns the unit's next secret hook, in Juju's order.
func (u *Unit) secretChange() *operation {
	for _, resolve := range []func(*secret) *operation{u.secretExpired, u.secretRotate, u.secretChanged, u.secretObsolete} {
		for _, s := range u.c.secrets {
			if op := resolve(s); op != nil {
				return op
			}
		}
	}
	return nil
}

func (s *secret) hook(kind string, revision int, done func()) *operation {
	return &operation{event: Event{Name: "secret-" + kind, Secret: s.id, Revision: revision}, done: done}
}

func due(at, now time.Time) bool { return !at.IsZero() && !at.After(now) }

func (u *Unit) secretExpired(s *secret) *operation {
	if !s.managedBy(u) || u.app.model.config.LoseExpiry {
		return nil
	}
	for _, r := range s.revisions {
		if !due(r.fireAt, u.c.now()) || r.fireAt.Equal(u.droppedTimer) {
			continue
		}
		expires := r.expires
		op := s.hook("expired", r.number, func() {
			if r.expires.Equal(expires) {
				r.fireAt = u.c.now().Add(repeatAfter)
			}
		})
		op.begin = u.expireEarly
		return op
	}
	return nil
}

// expireEarly imitates a timer that, once awake, compares whole minutes.
func (u *Unit) expireEarly() {
	now := u.c.now()
	for _, s := range u.c.secrets {
		for _, r := range s.revisions {
			if s.managedBy(u) && r.fireAt.After(now) && due(r.fireAt.Truncate(time.Minute), now) {
				r.fireAt = now
			}
		}
	}
}

func (u *Unit) secretRotate(s *secret) *operation {
	if !s.managedBy(u) || !due(s.rotateAt, u.c.now()) {
		return nil
	}
	before := s.lastNumber
	return s.hook("rotate", 0, func() {
		s.rotateAt = nextRotation(s.rotate, u.c.now())
		if s.lastNumber == before && !s.rotateAt.IsZero() {
			s.rotateAt = u.c.now().Add(repeatAfter)
		}
	})
}

func (u *Unit) secretChanged(s *secret) *operation {
	r, latest := s.readers[u], s.latest().number
	if r == nil || max(r.told, r.pinned) >= latest || !s.readableBy(u) {
		return nil
	}
	return s.hook("changed", 0, func() { r.told = latest })
}

func (u *Unit) secretObsolete(s *secret) *operation {
	if !s.managedBy(u) {
		return nil
	}
	for _, r := range s.revisions {
		if r != s.latest() && !r.reported && !s.pinned(r) {
			return s.hook("remove", r.number, func() { r.reported = true })
		}
	}
	return nil
}
