package jujutest

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
)

// stateModelUUID is the same in every run, as it would be in one model.
const stateModelUUID = "57a7e000-0000-4000-8000-000000000000"

// world is a model made from a [State]. One unit runs the charm; the others, and
// the remote applications, have no code.
type world struct {
	c    *Controller
	unit *Unit
	in   State
	// pebbles are the containers that are up.
	pebbles fakePebbles
}

func (ch *Charm) load(in State) (*world, error) {
	// A seed from the state keeps new secret ids apart from run to run.
	seed := fnv.New64a()
	_, _ = fmt.Fprint(seed, in.Secrets, in.Relations, in.UnitState)
	w := &world{in: in}
	c, err := NewController(Options{JujuVersion: in.JujuVersion, Start: in.Now, Seed: seed.Sum64(), StartPod: w.startPod})
	if err != nil {
		return nil, err
	}
	w.c = c
	if err := w.build(ch); err != nil {
		return nil, cmp.Or(errors.WithType(fmt.Errorf("impossible state: %w", err), errors.NotValid), c.Close())
	}
	return w, nil
}

func (w *world) build(ch *Charm) error {
	in, name := w.in, cmp.Or(w.in.App, ch.Name())
	if !applicationName.MatchString(name) || in.Unit < 0 {
		return fmt.Errorf("invalid unit name \"%s/%d\"", name, in.Unit)
	}
	settings, err := ch.merge(nil, in.Config)
	if err != nil {
		return err
	}
	if ch, err = w.c.admit(ch); err != nil {
		return err
	}
	m, err := w.c.AddModel(cmp.Or(in.Model, "test"), ModelConfig{ListBroken: in.ListBroken})
	if err != nil {
		return err
	}
	defer w.c.lock()()
	m.uuid = stateModelUUID
	app := m.addApplication(name, ch, settings)
	app.fixed, app.leaderless, app.trust, app.version = true, true, in.Trust, in.WorkloadVersion
	app.env, app.resources = in.Env, in.Resources
	app.status.set(in.AppStatus, w.c.now())

	u := app.startedUnit(in.Unit)
	w.unit, u.charm, u.dying, u.state, u.ports = u, ch, in.Leaving, maps.Clone(in.UnitState), ports{}
	u.status.set(cmp.Or(in.Status, u.status.Status), w.c.now())
	if in.Leader {
		app.leader, u.toldLeader = u, true
	}
	for _, status := range []Status{in.Status, in.AppStatus} {
		if status != (Status{}) && status.Name != "unknown" && !slices.Contains(settableStatuses(), status.Name) {
			return fmt.Errorf("invalid status %q, expected one of %v", status.Name, settableStatuses())
		}
	}
	for _, text := range in.Ports {
		port, err := parsePort(text)
		if err != nil {
			return err
		}
		u.ports[opening{port, "*"}] = true
	}
	for _, r := range in.Relations {
		if err := w.addRelation(r); err != nil {
			return fmt.Errorf("relation %s:%d: %w", r.Endpoint, r.ID, err)
		}
	}
	for _, s := range in.Secrets {
		if err := w.addSecret(s); err != nil {
			return fmt.Errorf("secret %q: %w", cmp.Or(s.Label, s.URI), err)
		}
	}
	return w.furnishPod()
}

// startedUnit returns the unit of that number. A new one has no code, and has
// been told everything.
func (a *Application) startedUnit(number int) *Unit {
	if u := find(a.units, func(u *Unit) bool { return u.number == number }); u != nil {
		return u
	}
	u := a.addUnit(number)
	u.charm = &Charm{files: a.charm.files}
	u.installed, u.started, u.startOwed, u.containersOwed = true, true, false, nil
	u.toldConfig, u.toldTrust, u.toldSettings = a.config, a.trust, 0
	u.updateAt = a.model.nextUpdate()
	u.status.set(Status{Name: "unknown"}, a.c.now())
	for _, s := range u.stores {
		s.attached = true
	}
	return u
}

func (w *world) addRelation(r RelationState) error {
	u := w.unit
	sides, err := w.sidesFor(r)
	if err != nil {
		return err
	}
	w.c.nextRelation = r.ID
	rel, local := w.c.addRelation(sides...), sides[0]
	remote := local.other()
	if local.endpoint.Role == charmfile.Provider {
		slices.Reverse(rel.sides)
	}
	remote.appBag.data = merged(nil, r.RemoteAppData)
	local.appBag.data = merged(nil, r.AppData)
	ms := u.enter(local, merged(nil, r.UnitData))
	ms.created = true
	for _, n := range slices.Sorted(maps.Keys(r.RemoteUnits)) {
		if n < 0 || rel.peer() && n == u.number {
			return fmt.Errorf("%s cannot be a remote unit", remote.unitName(n))
		}
		remote.app.startedUnit(n).enter(remote, merged(nil, r.RemoteUnits[n])).created = true
		ms.members[remote.unitName(n)] = remote.unitBags[n].version
	}
	if r.Stranded {
		rel.stranded = true
		rel.drop()
	}
	return nil
}

// sidesFor returns the local side, and then the remote one if there is one.
func (w *world) sidesFor(r RelationState) ([]*side, error) {
	app := w.unit.app
	i := slices.IndexFunc(app.charm.endpoints(), func(e charmfile.Endpoint) bool { return e.Name == r.Endpoint })
	switch {
	case i < 0:
		return nil, errors.New("the charm has no such endpoint")
	case r.ID < 0 || w.unit.membership(r.ID) != nil:
		return nil, errors.New("give each relation an ID of its own, from 0 up")
	}
	local := &side{app: app, endpoint: app.charm.endpoints()[i], alias: app.name}
	if local.endpoint.Role == charmfile.Peer {
		switch {
		case r.RemoteApp != "" && r.RemoteApp != app.name || len(r.RemoteAppData) > 0 || r.Stranded:
			return nil, errors.New("peers have no remote application: use AppData and RemoteUnits")
		case slices.ContainsFunc(app.sides(), func(s *side) bool { return s.matches(local.endpoint) }):
			return nil, errors.New("a peer endpoint has one relation")
		}
		return []*side{local}, nil
	}
	name := cmp.Or(r.RemoteApp, "remote")
	if name == app.name || !applicationName.MatchString(name) {
		return nil, fmt.Errorf("%q cannot be the remote application", name)
	}
	other, err := app.model.application(name)
	if err != nil {
		other = app.model.addApplication(name, &Charm{files: &charmfile.Charm{}}, nil)
		other.fixed, other.leaderless = true, true
	}
	remote := &side{app: other, endpoint: charmfile.Endpoint{Name: r.Endpoint, Interface: local.endpoint.Interface}, alias: name}
	pair := [2]*side{local, remote}
	if local.endpoint.Role == charmfile.Provider {
		pair = [2]*side{remote, local}
	}
	if r.Stranded {
		return []*side{local, remote}, nil
	}
	return []*side{local, remote}, app.model.checkNew(pair)
}

func (w *world) addSecret(in SecretState) error {
	u, c := w.unit, w.c
	s := c.newSecret(u.app.model)
	id, ok := parseSecretURI(in.uri())
	switch {
	case !ok:
		return errors.New("the URI is not valid: make one with SecretURI")
	case c.secret(id) != nil:
		return errors.New("another secret has the same URI or label")
	case in.Owner == OtherOwned && (in.Description != "" || in.Rotate != "" || !in.Expires.IsZero() || len(in.Grants) > 0):
		return errors.New("only an owner sees its description, rotation, expiry and grants: set Owner")
	case !validRotation(in.Rotate):
		return errors.NotValidf("rotate policy %q", in.Rotate)
	}
	if err := cmp.Or(c.checkUserContent(in.Content), c.checkContent(in.Tracked), s.checkLabel(in.Label, []*Unit{u})); err != nil {
		return err
	}
	s.id, s.lastNumber = id, in.revision()
	if in.Tracked != nil {
		s.revisions = []*revision{{number: s.lastNumber - 1, content: in.Tracked}}
	}
	s.revisions = append(s.revisions, &revision{number: s.lastNumber, content: in.Content, expires: in.Expires, fireAt: in.Expires})
	s.readers[u] = &reader{label: in.Label, pinned: s.revisions[0].number, told: s.lastNumber}
	c.secrets = append(c.secrets, s)
	if in.Owner == OtherOwned {
		s.grants = []grant{{app: u.app, unit: wholeApplication}}
		return nil
	}
	s.app, s.label, s.description = u.app, in.Label, in.Description
	s.rotate, s.rotateAt = in.Rotate, nextRotation(in.Rotate, c.now())
	if in.Owner == UnitOwned {
		s.unit = u
	}
	for _, id := range in.Grants {
		ms := u.membership(id)
		if ms == nil {
			return fmt.Errorf("it is granted over relation %d, which is not in the state", id)
		}
		s.grants = append(s.grants, grant{rel: ms.side.rel, app: ms.side.other().app, unit: wholeApplication})
	}
	return nil
}

// stage makes true what the event implies, and completes the event.
func (w *world) stage(e Event) Event {
	defer w.c.lock()()
	u := w.unit
	_, family, kind := e.split()
	if ms := u.membership(e.Relation); family == relationHook && ms != nil {
		remote := ms.side.other()
		if strings.HasPrefix(e.RemoteUnit, "/") {
			e.RemoteUnit = remote.alias + e.RemoteUnit
		}
		_, number, _ := splitUnit(e.RemoteUnit)
		switch {
		case kind == "broken" && !u.dying:
			ms.side.rel.dying = true
		case kind == "departed" && (u.dying || e.DepartingUnit == u.name):
			e.DepartingUnit, u.dying = u.name, true
		case kind == "departed" && remote.scope[number] != nil:
			remote.scope[number].dying = true
		}
	}
	if s := w.c.secret(e.Secret); family == secretHook && s != nil && 0 < e.Revision && e.Revision < s.revisions[0].number {
		s.revisions = slices.Insert(s.revisions, 0, &revision{number: e.Revision, content: s.revisions[0].content, reported: true})
	}
	u.dying = u.dying || kind == "remove" && family == ""
	return e
}
