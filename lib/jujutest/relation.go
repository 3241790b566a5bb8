package jujutest

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// bag is a databag and the version that agents compare.
type bag struct {
	data    juju.Databag // replaced, never edited
	version int
}

// write applies changes, and reports whether the data now differs.
func (b *bag) write(c *Controller, changes juju.Databag) (changed bool) {
	if len(changes) == 0 {
		return false
	}
	data := merged(b.data, changes)
	if maps.Equal(b.data, data) {
		return false
	}
	b.data, b.version = data, c.next()
	return true
}

// merged returns a databag with changes applied. An empty value deletes.
func merged(data, changes juju.Databag) juju.Databag {
	result := copyOf(data)
	for key, value := range changes {
		result[key] = value
		if value == "" {
			delete(result, key)
		}
	}
	return result
}

// Relation joins two applications, or the units of one.
type Relation struct {
	c     *Controller
	id    int
	sides []*side // the requirer, then the provider; or the one peer
	since time.Time

	dying, suspended bool
	gone             bool // from the controller; agents may still list it
	stranded         bool // gone, and the agents have not noticed
}

// side is one application's end of a relation.
type side struct {
	rel      *Relation
	app      *Application
	endpoint charmfile.Endpoint
	alias    string // the application's name as the other side knows it
	offer    *offer // through which the other side reached this one
	appBag   bag
	unitBags map[int]*bag  // by unit number; they outlive their units
	scope    map[int]*Unit // the units that have entered and not yet left
}

func (c *Controller) addRelation(sides ...*side) *Relation {
	r := &Relation{c: c, id: c.nextRelation, sides: sides, since: c.now()}
	c.nextRelation++
	for _, s := range sides {
		s.rel, s.unitBags, s.scope = r, map[int]*bag{}, map[int]*Unit{}
		if m := s.app.model; !slices.Contains(m.relations, r) {
			m.relations = append(m.relations, r)
		}
	}
	return r
}

// ID returns the relation's number, which is the same on both sides.
func (r *Relation) ID() int { return r.id }

// Remove starts the relation's removal. It is deleted when the last unit has run
// relation-broken.
func (r *Relation) Remove() error {
	return r.end(func() { r.dying = true })
}

// ForceRemove deletes the relation at once. Units still run departed and broken,
// and until then list it, but reading its data gives "permission denied".
func (r *Relation) ForceRemove() error {
	return r.end(func() {
		r.stranded = false
		r.drop()
	})
}

// Strand deletes the relation without the agents noticing, as a forced removal
// across models can. Units go on listing it, reading its data gives "permission
// denied", and no hook runs. A restart makes a unit forget it, and
// [Relation.ForceRemove] delivers the missing hooks.
func (r *Relation) Strand() error {
	return r.end(func() {
		r.stranded = true
		r.drop()
	})
}

func (r *Relation) end(how func()) error {
	defer r.c.change()()
	if r.peer() {
		return invalidf("cannot remove peer relation %q", r.key())
	}
	how()
	return nil
}

// Suspend makes the units on both sides of a cross-model relation leave it.
func (r *Relation) Suspend() error { return r.setSuspended(true) }

// Resume makes them join again, with the same id. Application databags keep
// their content and unit databags start afresh.
func (r *Relation) Resume() error { return r.setSuspended(false) }

func (r *Relation) setSuspended(suspended bool) error {
	defer r.c.change()()
	switch {
	case r.gone:
		return errors.NotFoundf("relation %d", r.id)
	case !r.crossModel():
		return invalidf("cannot set suspend status for %q which is not associated with an offer", r.key())
	}
	r.suspended, r.since = suspended, r.c.now()
	return nil
}

// SetAppData changes an application's databag as if its leader had. An empty
// value deletes a key.
func (r *Relation) SetAppData(app *Application, changes juju.Databag) error {
	defer r.c.change()()
	s, err := r.sideOf(app)
	if err != nil {
		return err
	}
	s.appBag.write(r.c, changes)
	return nil
}

// SetUnitData changes a unit's databag as if the unit had. An empty value
// deletes a key. The unit must have entered the relation: settle first.
func (r *Relation) SetUnitData(u *Unit, changes juju.Databag) error {
	defer r.c.change()()
	s, err := r.sideOf(u.app)
	if err != nil {
		return err
	}
	if s.scope[u.number] != u {
		return errors.NotFoundf("unit %q in relation %q", u.name, r.key())
	}
	s.unitBags[u.number].write(r.c, changes)
	return nil
}

// AppData returns a copy of an application's databag, or nil if it has none here.
func (r *Relation) AppData(app *Application) juju.Databag {
	defer r.c.lock()()
	if s, err := r.sideOf(app); err == nil {
		return copyOf(s.appBag.data)
	}
	return nil
}

// UnitData returns a copy of a unit's databag, or nil if it has none here.
func (r *Relation) UnitData(u *Unit) juju.Databag {
	defer r.c.lock()()
	if s, err := r.sideOf(u.app); err == nil && s.unitBags[u.number] != nil {
		return copyOf(s.unitBags[u.number].data)
	}
	return nil
}

func (r *Relation) sideOf(app *Application) (*side, error) {
	for _, s := range r.sides {
		if s.app == app && !r.gone {
			return s, nil
		}
	}
	return nil, errors.NotFoundf("relation %d of application %q", r.id, app.name)
}

func (r *Relation) peer() bool { return len(r.sides) == 1 }

func (r *Relation) crossModel() bool { return r.sides[0].app.model != r.sides[0].other().app.model }

// live reports whether units may enter the relation and stay in it.
func (r *Relation) live() bool { return !r.dying && !r.suspended && !r.gone }

func (r *Relation) inUse() bool {
	return slices.ContainsFunc(r.sides, func(s *side) bool { return len(s.scope) > 0 })
}

func (r *Relation) key() string {
	var names []string
	for _, s := range r.sides {
		names = append(names, s.app.name+":"+s.endpoint.Name)
	}
	return strings.Join(names, " ")
}

func (r *Relation) status() string {
	switch {
	case r.gone:
		return "broken"
	case r.suspended:
		return "suspended"
	case len(r.sides[0].unitBags)+len(r.sides[0].other().unitBags) == 0:
		return "joining"
	}
	return "joined"
}

func (r *Relation) drop() {
	r.gone = true
	for _, s := range r.sides {
		s.app.model.relations = without(s.app.model.relations, r)
	}
}

// other returns the far side, which for peers is this one.
func (s *side) other() *side {
	if s == s.rel.sides[0] {
		return s.rel.sides[len(s.rel.sides)-1]
	}
	return s.rel.sides[0]
}

func (s *side) matches(e charmfile.Endpoint) bool {
	return e.Name == s.endpoint.Name && e.Role == s.endpoint.Role && e.Interface == s.endpoint.Interface
}

// unitName is a unit's name as the other side knows it.
func (s *side) unitName(number int) string { return s.alias + "/" + strconv.Itoa(number) }

// present reports whether the other side should count that unit as a member.
// Juju announces a unit's departure as soon as it is dying.
func (s *side) present(number int) bool {
	u := s.scope[number]
	return u != nil && !u.dying
}

func splitUnit(name string) (app string, number int, ok bool) {
	app, digits, _ := strings.Cut(name, "/")
	number, err := strconv.Atoi(digits)
	return app, number, err == nil && number >= 0
}
