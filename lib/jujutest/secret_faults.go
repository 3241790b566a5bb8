package jujutest

import (
	"maps"
	"slices"
	"time"

	"github.com/juju/errors"
)

// LoseSecretContent makes the secret's latest revision unreadable, while the
// secret and its label remain. Juju 3 does this to a secret that a hook was
// removing when its commit failed. An unknown URI gives NotFound.
func (m *Model) LoseSecretContent(uri string) error {
	defer m.c.change()()
	s := m.c.secret(uri)
	if s == nil || s.model != m {
		return errors.NotFoundf("secret %q", uri)
	}
	s.latest().lost = true
	return nil
}

// deleteContent is what Juju 3's agent does in the back end for each removal,
// before it asks the controller to commit any.
func (h *hookContext) deleteContent() {
	for _, e := range h.secrets.removals {
		s, err := h.managed(e.id)
		if err != nil {
			continue
		}
		for _, r := range s.revisions {
			r.lost = r.lost || e.revision == 0 || e.revision == r.number
		}
	}
}

// saveSecrets returns a function that undoes all later changes to secrets.
func (c *Controller) saveSecrets() (restore func()) {
	all := slices.Clone(c.secrets)
	secrets, revisions, readers := map[*secret]secret{}, map[*revision]revision{}, map[*reader]reader{}
	for _, s := range all {
		saved := *s
		saved.revisions, saved.grants, saved.readers = slices.Clone(s.revisions), slices.Clone(s.grants), maps.Clone(s.readers)
		secrets[s] = saved
		for _, r := range s.revisions {
			revisions[r] = *r
		}
		for _, r := range s.readers {
			readers[r] = *r
		}
	}
	return func() {
		c.secrets = all
		putBack(secrets)
		putBack(revisions)
		putBack(readers)
	}
}

func putBack[T any](saved map[*T]T) {
	for at, value := range saved {
		*at = value
	}
}

// dropOwnSecrets is what Juju 3 does as it marks a unit dying. A running hook
// still has them in the list that its agent read when it began.
func (u *Unit) dropOwnSecrets() {
	own := func(s *secret) bool { return s.unit == u }
	if h := u.running; h != nil {
		h.vanished = slices.DeleteFunc(slices.Clone(u.c.secrets), func(s *secret) bool { return !own(s) })
	}
	u.c.dropSecrets(own)
}

// nextExpiry is what the agent's timer for secret-expired is set to, or zero.
func (u *Unit) nextExpiry() (at time.Time) {
	for _, s := range u.c.secrets {
		if !s.managedBy(u) {
			continue
		}
		for _, r := range s.revisions {
			if !r.fireAt.IsZero() && (at.IsZero() || r.fireAt.Before(at)) {
				at = r.fireAt
			}
		}
	}
	return at
}

// resetExpiryTimer imitates an agent that drops its timer when no expiry is left
// but remembers its time, and so starts none for a later expiry at that instant.
func (u *Unit) resetExpiryTimer(before time.Time) {
	switch after := u.nextExpiry(); {
	case after.IsZero() && !before.IsZero():
		u.droppedTimer = before
	case !after.IsZero() && !after.Equal(u.droppedTimer):
		u.droppedTimer = time.Time{}
	}
}
