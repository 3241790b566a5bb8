package jujutest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// secretChanges are a hook's pending writes to secrets.
type secretChanges struct {
	removals            []*secretEdit
	creations           []*secretEdit
	updates             []*secretEdit
	grants, revocations []accessEdit
}

// secretEdit is one secret-add, secret-set or secret-remove. Nil or zero fields
// are left as they are.
type secretEdit struct {
	id                 string
	fresh              *secret // the secret to create
	content            SecretContent
	label, description *string
	rotate             juju.RotatePolicy
	expires            time.Time
	follow             bool // the unit has refreshed to this content
	revision           int  // to remove
}

type accessEdit struct {
	id    string
	grant grant
}

func findEdit(edits []*secretEdit, id string) *secretEdit {
	return find(edits, func(e *secretEdit) bool { return e.id == id })
}

// pending returns the creation or update that waits for that secret, or nil.
func (c *secretChanges) pending(id string) *secretEdit {
	return cmp.Or(findEdit(c.creations, id), findEdit(c.updates, id))
}

func (e *secretEdit) merge(later *secretEdit) {
	if later.content != nil {
		e.content = later.content
	}
	e.label, e.description = cmp.Or(later.label, e.label), cmp.Or(later.description, e.description)
	e.rotate, e.expires = cmp.Or(later.rotate, e.rotate), cmp.Or(later.expires, e.expires)
}

// applyTo makes the edit, and reports whether that changed anything.
func (e *secretEdit) applyTo(s *secret) bool {
	changed := false
	if e.content != nil {
		changed = s.revise(e.content)
	}
	if e.label != nil && *e.label != s.label {
		s.label, changed = *e.label, true
	}
	if e.description != nil && *e.description != s.description {
		s.description, changed = *e.description, true
	}
	if e.rotate != "" && e.rotate != s.rotate {
		s.rotate, s.rotateAt, changed = e.rotate, nextRotation(e.rotate, s.model.c.now()), true
	}
	if r := s.latest(); !e.expires.IsZero() && !e.expires.Equal(r.expires) {
		r.expires, r.fireAt, changed = e.expires, e.expires, true
	}
	return changed
}

func (h *hookContext) secretSteps() []func() error {
	return slices.Concat(
		steps("removing secrets", h.secrets.removals, h.removeSecret),
		steps("creating secrets", h.secrets.creations, h.createSecret),
		steps("updating secrets", h.secrets.updates, h.updateSecret),
		steps("granting secrets access", h.secrets.grants, h.grantSecret),
		steps("revoking secrets access", h.secrets.revocations, h.revokeSecret),
	)
}

func steps[E any](doing string, edits []E, apply func(E) error) []func() error {
	var steps []func() error
	for _, e := range edits {
		steps = append(steps, func() error {
			if err := apply(e); err != nil {
				return fmt.Errorf("%s: %w", doing, err)
			}
			return nil
		})
	}
	return steps
}

func (h *hookContext) managed(id string) (*secret, error) {
	s := h.c.secret(id)
	switch {
	case s == nil:
		return nil, errors.NotFoundf("secret %q", id)
	case !s.managedBy(h.unit):
		return nil, h.c.version.secretRefusal(h.unit, "manage")
	}
	return s, nil
}

func (h *hookContext) wroteSecret(kind WriteKind, s *secret) { h.wrote(kind, cmp.Or(s.label, s.id)) }

func (h *hookContext) removeSecret(e *secretEdit) error {
	s, err := h.managed(e.id)
	if err != nil {
		return err
	}
	r := s.revision(e.revision)
	switch {
	case e.revision != 0 && r == nil && h.c.version.removesRevisionsSafely():
		return nil
	case e.revision != 0 && r == nil:
		return errors.NotFoundf("revision %d of secret %q", e.revision, e.id)
	case r != nil && len(s.revisions) > 1:
		s.revisions = without(s.revisions, r)
		if !h.c.version.removesRevisionsSafely() {
			s.removeByPrefix(strconv.Itoa(r.number))
		}
	default:
		h.c.secrets = without(h.c.secrets, s)
	}
	h.wroteSecret(SecretRemoved, s)
	return nil
}

// removeByPrefix removes each revision whose number begins with those digits.
// The secret goes on naming its latest, which then cannot be read.
func (s *secret) removeByPrefix(digits string) {
	matches := func(r *revision) bool { return strings.HasPrefix(strconv.Itoa(r.number), digits) }
	latest := s.latest()
	latest.unlisted = latest.unlisted || matches(latest)
	s.revisions = slices.DeleteFunc(s.revisions, func(r *revision) bool { return r != latest && matches(r) })
}

func (h *hookContext) createSecret(e *secretEdit) error {
	s, u := e.fresh, h.unit
	switch {
	case !s.managedBy(u):
		return h.c.version.secretRefusal(u, "manage")
	case h.c.version.cannotCreateSecrets():
		return fmt.Errorf("secrets %q is forbidden by the cluster's RBAC", s.id+"-1")
	case s.unit != nil && u.dying:
		return fmt.Errorf("cannot create secret for owner %q which is not alive", u.name)
	case s.unit == nil && u.app.dying && (u.dying || !h.c.options.RealTime):
		return fmt.Errorf("cannot create secret for owner %q which is not alive", u.app.name)
	}
	if err := h.edit(s, e, SecretCreated); err != nil {
		return err
	}
	h.c.secrets = append(h.c.secrets, s)
	return nil
}

func (h *hookContext) updateSecret(e *secretEdit) error {
	s, err := h.managed(e.id)
	if err != nil {
		return err
	}
	return h.edit(s, e, SecretUpdated)
}

func (h *hookContext) edit(s *secret, e *secretEdit, kind WriteKind) error {
	if e.label != nil {
		if err := s.checkLabel(*e.label, s.owners()); err != nil {
			return err
		}
	}
	changed := e.applyTo(s)
	if changed {
		h.wroteSecret(kind, s)
	}
	if e.follow {
		s.readerOf(h.unit).pinned = s.latest().number
	}
	return nil
}

// readerOf pins the latest revision for a unit that has not read the secret yet.
func (s *secret) readerOf(u *Unit) *reader {
	if s.readers[u] == nil {
		s.readers[u] = &reader{pinned: s.latest().number}
	}
	return s.readers[u]
}

func (h *hookContext) grantSecret(e accessEdit) error {
	s, err := h.managed(e.id)
	switch {
	case err != nil:
		return err
	case e.grant.rel.gone || e.grant.rel.dying:
		return fmt.Errorf("cannot grant access to secret in scope of %q which is not alive", e.grant.rel.key())
	case !slices.Contains(s.grants, e.grant):
		s.grants = append(s.grants, e.grant)
		h.wroteSecret(SecretGranted, s)
	}
	return nil
}

func (h *hookContext) revokeSecret(e accessEdit) error {
	s, err := h.managed(e.id)
	if err != nil {
		return err
	}
	before := len(s.grants)
	s.grants = slices.DeleteFunc(s.grants, func(g grant) bool { return g.app == e.grant.app && g.unit == e.grant.unit })
	if len(s.grants) != before {
		h.wroteSecret(SecretRevoked, s)
	}
	return nil
}
