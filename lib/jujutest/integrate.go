package jujutest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
)

// Integrate relates two applications, each given as "app" or "app:endpoint". One
// may be a consumed offer or an offer's URL; the offering side then knows the
// other as "remote-<hex>".
func (m *Model) Integrate(a, b string) (*Relation, error) {
	defer m.c.change()()
	pairs, err := m.pairs(a, b)
	if err != nil {
		return nil, err
	}
	if len(pairs) > 1 {
		var keys []string
		for _, pair := range pairs {
			keys = append(keys, fmt.Sprintf("%q", pairKey(pair)))
		}
		return nil, invalidf("ambiguous relation: %q could refer to %s", a+" "+b, strings.Join(keys, "; "))
	}
	pair := pairs[0]
	if err := m.checkNew(pair); err != nil {
		return nil, fmt.Errorf("cannot add relation %q: %w", pairKey(pair), err)
	}
	for i, s := range pair {
		if s.offer != nil {
			pair[1-i].alias = "remote-" + m.c.randomHex(32)
		}
	}
	return m.c.addRelation(pair[0], pair[1]), nil
}

// Relations returns the model's relations by id, those of peers included.
func (m *Model) Relations() []*Relation {
	defer m.c.lock()()
	return slices.Clone(m.relations)
}

// Relation finds the relation between two applications, named as for
// [Model.Integrate], or returns an error matching NotFound.
func (m *Model) Relation(a, b string) (*Relation, error) {
	defer m.c.lock()()
	var found []*Relation
	for _, r := range m.relations {
		x, y := r.sides[0], r.sides[0].other()
		if m.names(a, x) && m.names(b, y) || m.names(a, y) && m.names(b, x) {
			found = append(found, r)
		}
	}
	switch len(found) {
	case 0:
		return nil, errors.NotFoundf("relation %q", a+" "+b)
	case 1:
		return found[0], nil
	}
	return nil, invalidf("ambiguous relation: %q could refer to %q or %q", a+" "+b, found[0].key(), found[1].key())
}

func (m *Model) names(text string, s *side) bool {
	name, endpoint, _ := strings.Cut(text, ":")
	byURL := s.offer != nil && s.offer.url() == "admin/"+strings.TrimPrefix(name, "admin/")
	return (byURL || name == m.nameOf(s)) && (endpoint == "" || endpoint == s.endpoint.Name)
}

// nameOf is what a side's application is called in this model.
func (m *Model) nameOf(s *side) string {
	if s.app.model == m {
		return s.app.name
	}
	return s.alias
}

// pairs returns the ways to relate a and b, each with the requirer first.
func (m *Model) pairs(a, b string) ([][2]*side, error) {
	left, err := m.candidates(a)
	if err != nil {
		return nil, err
	}
	right, err := m.candidates(b)
	if err != nil {
		return nil, err
	}
	var pairs [][2]*side
	for _, x := range left {
		for _, y := range right {
			switch {
			case x.app == y.app || x.endpoint.Interface != y.endpoint.Interface:
			case x.endpoint.Role == charmfile.Requirer && y.endpoint.Role == charmfile.Provider:
				pairs = append(pairs, [2]*side{x, y})
			case x.endpoint.Role == charmfile.Provider && y.endpoint.Role == charmfile.Requirer:
				pairs = append(pairs, [2]*side{y, x})
			}
		}
	}
	if len(pairs) == 0 {
		return nil, invalidf("no relations found: %s and %s have no interface that one provides and the other requires", a, b)
	}
	return pairs, nil
}

func (m *Model) candidates(text string) ([]*side, error) {
	name, endpoint, _ := strings.Cut(text, ":")
	if strings.Contains(name, ".") {
		var err error
		if name, err = m.consume(name, ""); err != nil {
			return nil, err
		}
	}
	app, err := m.application(name)
	o := m.consumed[name]
	if o != nil {
		app = o.app
	} else if err != nil {
		return nil, err
	}
	var sides []*side
	var names []string
	for _, e := range app.charm.endpoints() {
		if o != nil && !slices.Contains(o.endpoints, e.Name) {
			continue
		}
		names = append(names, e.Name)
		if endpoint == "" || endpoint == e.Name {
			sides = append(sides, &side{app: app, endpoint: e, alias: name, offer: o})
		}
	}
	if len(sides) == 0 {
		return nil, invalidf("application %q has no %q relation: its endpoints are %v", name, endpoint, names)
	}
	return sides, nil
}

func (m *Model) checkNew(pair [2]*side) error {
	if pair[0].offer != nil && pair[1].offer != nil {
		return invalidf("both endpoints are for remote applications")
	}
	same := func(x, y *side) bool { return x.app == y.app && x.endpoint.Name == y.endpoint.Name }
	for _, r := range m.relations {
		switch {
		case !same(r.sides[0], pair[0]) || !same(r.sides[0].other(), pair[1]):
		case r.dying:
			return errors.WithType(fmt.Errorf("relation %s is dying, but not yet removed", r.key()), errors.AlreadyExists)
		default:
			return errors.AlreadyExistsf("relation %s", r.key())
		}
	}
	for _, s := range pair {
		if err := s.app.alive(); err != nil {
			return err
		}
		count := 0
		for _, old := range s.app.sides() {
			if same(old, s) && !old.rel.suspended {
				count++
			}
		}
		if limit := s.endpoint.Limit; limit > 0 && count >= limit {
			return invalidf("establishing a new relation for %s:%s would exceed its maximum relation limit of %d", s.alias, s.endpoint.Name, limit)
		}
	}
	return nil
}

func pairKey(pair [2]*side) string {
	return pair[0].alias + ":" + pair[0].endpoint.Name + " " + pair[1].alias + ":" + pair[1].endpoint.Name
}
