package jujutest

import (
	"maps"
	"slices"

	"github.com/juju/errors"
)

// AddSecret makes a user secret and returns its URI, for a secret option. No
// charm can read it before [Model.GrantSecret].
func (m *Model) AddSecret(name string, content SecretContent) (uri string, err error) {
	defer m.c.change()()
	if _, err := m.userSecret(name); err == nil {
		return "", errors.AlreadyExistsf("secret with name %q", name)
	}
	if err := m.c.checkUserContent(content); err != nil {
		return "", err
	}
	s := m.c.newSecret(m)
	s.label = name
	s.revise(maps.Clone(content))
	m.c.secrets = append(m.c.secrets, s)
	return "secret:" + s.id, nil
}

// UpdateSecret gives a user secret, named by its name or URI, new content.
func (m *Model) UpdateSecret(name string, content SecretContent) error {
	return m.editSecret(name, func(s *secret) error {
		if err := m.c.checkUserContent(content); err != nil {
			return err
		}
		s.revise(maps.Clone(content))
		return nil
	})
}

// GrantSecret lets an application read a user secret. No hook tells it so.
func (m *Model) GrantSecret(name string, app *Application) error {
	return m.editSecret(name, func(s *secret) error {
		if app.model != m || app.gone {
			return errors.NotFoundf("application %q", app.name)
		}
		g := grant{app: app, unit: wholeApplication}
		s.grants = append(without(s.grants, g), g)
		return nil
	})
}

// RevokeSecret undoes [Model.GrantSecret], again with no hook.
func (m *Model) RevokeSecret(name string, app *Application) error {
	return m.editSecret(name, func(s *secret) error {
		s.grants = slices.DeleteFunc(s.grants, func(g grant) bool { return g.app == app })
		return nil
	})
}

// RemoveSecret deletes a user secret. No hook tells its readers.
func (m *Model) RemoveSecret(name string) error {
	return m.editSecret(name, func(s *secret) error {
		m.c.secrets = without(m.c.secrets, s)
		return nil
	})
}

func (m *Model) editSecret(name string, edit func(*secret) error) error {
	defer m.c.change()()
	s, err := m.userSecret(name)
	if err != nil {
		return err
	}
	return edit(s)
}

func (m *Model) userSecret(name string) (*secret, error) {
	id, _ := parseSecretURI(name)
	s := find(m.c.secrets, func(s *secret) bool {
		return s.model == m && s.app == nil && (s.id == id || name != "" && s.label == name)
	})
	if s == nil {
		return nil, errors.NotFoundf("user secret %q", name)
	}
	return s, nil
}

func (c *Controller) checkUserContent(content SecretContent) error {
	if len(content) == 0 {
		return invalidf("missing secret value or filename")
	}
	return c.checkContent(content)
}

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
