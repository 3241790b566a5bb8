package jujutest

import (
	"maps"
	"slices"

	"github.com/juju/errors"
)

// RemoveOffer withdraws an offer. It refuses one that has relations, unless
// force is set, which removes them. Models that consumed the offer lose it.
func (m *Model) RemoveOffer(name string, force bool) error {
	defer m.c.change()()
	o := m.offers[name]
	if o == nil {
		return errors.NotFoundf("offer %q", name)
	}
	relations := o.relations()
	if len(relations) > 0 && !force {
		return invalidf("cannot delete application offer %q: it has relations; remove them first, or force its removal", name)
	}
	for _, r := range relations {
		r.dying = true
	}
	delete(m.offers, name)
	for _, consumer := range m.c.models {
		maps.DeleteFunc(consumer.consumed, func(_ string, consumed *offer) bool { return consumed == o })
	}
	return nil
}

// RemoveConsumed undoes [Model.Consume], as "juju remove-saas" does, and starts
// the removal of the relations made under that name.
func (m *Model) RemoveConsumed(name string) error {
	defer m.c.change()()
	if m.consumed[name] == nil {
		return errors.NotFoundf("SAAS application %q", name)
	}
	for _, r := range m.relations {
		if slices.ContainsFunc(r.sides, func(s *side) bool { return s.app.model != m && s.alias == name }) {
			r.dying = true
		}
	}
	delete(m.consumed, name)
	return nil
}

func (o *offer) relations() []*Relation {
	var relations []*Relation
	for _, s := range o.app.sides() {
		if s.offer == o {
			relations = append(relations, s.rel)
		}
	}
	return relations
}

func (s *side) offerURL() string {
	if s.offer == nil {
		return ""
	}
	return s.offer.url()
}
