package jujutest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
)

// offer opens some endpoints of an application to other models.
type offer struct {
	name      string
	app       *Application
	endpoints []string
}

func (o *offer) url() string { return "admin/" + o.app.model.name + "." + o.name }

// Offer opens endpoints to the controller's other models and returns the
// offer's URL. The name defaults to the application's.
func (a *Application) Offer(name string, endpoints ...string) (url string, err error) {
	defer a.c.change()()
	if err := a.alive(); err != nil {
		return "", err
	}
	o := &offer{name: cmp.Or(name, a.name), app: a, endpoints: slices.Clone(endpoints)}
	if !applicationName.MatchString(o.name) {
		return "", invalidf("invalid offer name %q", o.name)
	}
	if len(endpoints) == 0 {
		return "", invalidf("specify endpoints for %s", a.name)
	}
	for _, name := range endpoints {
		if e, ok := a.charm.files.Meta.Endpoint(name); !ok || e.Role == charmfile.Peer {
			return "", errors.NotFoundf("endpoint %q of application %q", name, a.name)
		}
	}
	if old := a.model.offers[o.name]; old != nil {
		if old.app != a {
			return "", errors.AlreadyExistsf("offer %q", o.name)
		}
		old.endpoints = o.endpoints
		return old.url(), nil
	}
	a.model.offers[o.name] = o
	return o.url(), nil
}

// Consume gives another model's offer a name in this one, by default the offer's.
func (m *Model) Consume(url, name string) error {
	defer m.c.change()()
	_, err := m.consume(url, name)
	return err
}

func (m *Model) consume(url, name string) (string, error) {
	from, offerName, _ := strings.Cut(strings.TrimPrefix(url, "admin/"), ".")
	source, err := m.c.model(from)
	if err != nil || source.offers[offerName] == nil {
		return "", errors.NotFoundf("application offer %q", url)
	}
	o, name := source.offers[offerName], cmp.Or(name, offerName)
	switch {
	case source == m:
		return "", invalidf("cannot consume an offer from the same model")
	case !applicationName.MatchString(name):
		return "", invalidf("invalid application name %q", name)
	case m.consumed[name] != o && m.nameTaken(name):
		return "", errors.AlreadyExistsf("application %q", name)
	}
	m.consumed[name] = o
	return name, nil
}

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
