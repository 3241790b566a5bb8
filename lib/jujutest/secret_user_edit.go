package jujutest

import (
	"slices"

	"github.com/juju/errors"
)

// RenameSecret gives a user secret another name.
func (m *Model) RenameSecret(name, newName string) error {
	return m.editSecret(name, func(s *secret) error {
		if other, err := m.userSecret(newName); err == nil && other != s {
			return errors.AlreadyExistsf("secret with name %q", newName)
		}
		s.label = newName
		return nil
	})
}

// RemoveSecretRevision deletes one revision of a user secret, and with the last
// one the secret. No hook tells its readers.
func (m *Model) RemoveSecretRevision(name string, number int) error {
	return m.editSecret(name, func(s *secret) error {
		r := s.revision(number)
		if r == nil {
			return errors.NotFoundf("revision %d of secret %q", number, name)
		}
		s.revisions = without(s.revisions, r)
		if len(s.revisions) == 0 {
			m.c.secrets = without(m.c.secrets, s)
		}
		return nil
	})
}

// PruneSecret deletes the old revisions of a user secret that no unit tracks.
func (m *Model) PruneSecret(name string) error {
	return m.editSecret(name, func(s *secret) error {
		latest := s.latest()
		s.revisions = slices.DeleteFunc(slices.Clone(s.revisions), func(r *revision) bool { return r != latest && !s.pinned(r) })
		return nil
	})
}
