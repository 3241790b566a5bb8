package jujutest

import (
	"cmp"
	"slices"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// membership is what one unit's agent knows of one relation.
type membership struct {
	unit *Unit
	side *side

	created     bool
	members     map[string]int // the remote units seen to join, and the databag version last told
	changedOwed string         // the unit whose joined has just run
	appVersion  int
	// cache keeps members' databags across hooks, until their next changed.
	cache map[string]juju.Databag
	// forgetful is set by a restart, which loses the remote application's name
	// and the fact that a relation is between peers.
	forgetful bool
}

func (u *Unit) membership(id int) *membership {
	return find(u.memberships, func(ms *membership) bool { return ms.side.rel.id == id })
}

// entering reports whether the agent is free to notice a new relation, and has
// one to notice. A unit in error is not.
func (u *Unit) entering() bool {
	if !u.installed || u.dying || u.failed != nil || u.replacing || u.upgradeOwed || u.restarted {
		return false
	}
	for _, r := range u.app.model.relations {
		for _, s := range r.sides {
			if s.app == u.app && r.live() && s.scope[u.number] == nil {
				return true
			}
		}
	}
	return false
}

func (u *Unit) enterRelations() {
	for _, s := range u.app.sides() {
		if s.rel.live() && s.scope[u.number] == nil {
			addresses := juju.Databag{"ingress-address": address, "egress-subnets": address + "/32"}
			if !u.c.version.isJuju4() {
				addresses["private-address"] = address
			}
			u.enter(s, addresses)
		}
	}
}

func (u *Unit) enter(s *side, data juju.Databag) *membership {
	s.scope[u.number] = u
	s.unitBags[u.number] = &bag{data: data, version: u.c.next()}
	ms := &membership{unit: u, side: s, members: map[string]int{}}
	u.memberships = append(slices.Clone(u.memberships), ms)
	slices.SortFunc(u.memberships, func(a, b *membership) int { return cmp.Compare(a.side.rel.id, b.side.rel.id) })
	return ms
}

func (ms *membership) leave() {
	if u := ms.unit; slices.Contains(u.memberships, ms) {
		delete(ms.side.scope, u.number)
		u.memberships = without(u.memberships, ms)
	}
}

func (u *Unit) relationCreated() *operation {
	for _, ms := range u.memberships {
		if !ms.created && ms.side.rel.live() {
			return ms.hook("created", "", func() { ms.created = true })
		}
	}
	return nil
}

func (u *Unit) relationChange(choose func(n int) int) *operation {
	var ops []*operation
	for _, ms := range u.memberships {
		if op := ms.next(); op != nil {
			ops = append(ops, op)
		}
	}
	if len(ops) == 0 {
		return nil
	}
	return ops[choose(len(ops))]
}

// next follows Juju's order within a relation: the changed that a joined owes,
// departed, broken, changed for the application, joined, changed for a unit.
func (ms *membership) next() *operation {
	u, rel, remote := ms.unit, ms.side.rel, ms.side.other()
	if rel.stranded {
		return nil
	}
	if ms.changedOwed != "" {
		return ms.changed(ms.changedOwed)
	}
	ending := u.dying || !rel.live()
	var left, joined, changed string
	for name := range ms.members {
		if _, n, _ := splitUnit(name); ending || !remote.present(n) {
			left = earlier(left, name)
		}
	}
	switch {
	case left != "":
		return ms.departed(left)
	case ending && rel.peer() && rel.live() && !ms.forgetful:
		return nil
	case ending:
		return ms.hook("broken", "", ms.leave)
	}
	if version := remote.appBag.version; version != ms.appVersion {
		return ms.hook("changed", "", func() { ms.appVersion = version })
	}
	for n, other := range remote.scope {
		if other == u || other.dying {
			continue
		}
		name := remote.unitName(n)
		if version, known := ms.members[name]; !known {
			joined = earlier(joined, name)
		} else if version != remote.unitBags[n].version {
			changed = earlier(changed, name)
		}
	}
	switch {
	case joined != "":
		return ms.hook("joined", joined, func() { ms.members[joined], ms.changedOwed = 0, joined })
	case changed != "":
		return ms.changed(changed)
	}
	return nil
}

// earlier returns the name that sorts first, where "" stands for none.
func earlier(best, name string) string {
	if best == "" {
		return name
	}
	return min(best, name)
}

func (ms *membership) changed(name string) *operation {
	_, n, _ := splitUnit(name)
	version := ms.side.other().unitBags[n].version
	return ms.hook("changed", name, func() { ms.members[name], ms.changedOwed = version, "" })
}

func (ms *membership) departed(name string) *operation {
	op := ms.hook("departed", name, func() { delete(ms.members, name) })
	op.event.DepartingUnit = name
	if u := ms.unit; u.dying || u.app.dying {
		op.event.DepartingUnit = u.name
	}
	return op
}

func (ms *membership) hook(kind, remoteUnit string, done func()) *operation {
	name := ms.side.endpoint.Name + "-relation-" + kind
	return &operation{event: Event{Name: name, Relation: ms.side.rel.id, RemoteUnit: remoteUnit}, done: done}
}
