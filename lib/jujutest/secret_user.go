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
	s := m.c.findSecret(func(s *secret) bool {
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
