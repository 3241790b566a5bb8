package jujutest

import (
	"maps"
	"slices"
)

// state reads the world back after the hook in record.
func (w *world) state(record Record) State {
	defer w.c.lock()()
	u, out := w.unit, w.in
	out.Now, out.Leaving = w.c.now(), u.dying
	out.Config, out.Resources, out.Env = maps.Clone(out.Config), maps.Clone(out.Resources), maps.Clone(out.Env)
	out.UnitState, out.Ports = cloneOrNil(u.state), nil
	if maps.Equal(u.state, map[string]string{"juju.v1.commit": "0"}) {
		out.UnitState = nil // package juju's way to spell an empty state
	}
	if len(u.ports) > 0 {
		out.Ports = u.ports.list()
	}
	if u.statusSet {
		out.Status = u.status.Status
	}
	out.AppStatus, out.WorkloadVersion = u.app.status.Status, u.app.version

	out.Containers, out.Storage, out.Networks = w.containerStates(), w.storageStates(record), cloneNetworks(out.Networks)

	out.Relations = nil
	for _, r := range w.in.Relations {
		if r, stays := w.relationState(r, record); stays {
			out.Relations = append(out.Relations, r)
		}
	}
	out.Secrets = nil
	for _, s := range w.c.secrets {
		out.Secrets = append(out.Secrets, w.secretState(s, out.Relations))
	}
	return out
}

func (w *world) relationState(r RelationState, record Record) (_ RelationState, stays bool) {
	local := w.unit.membership(r.ID).side
	r.AppData, r.UnitData = cloneOrNil(local.appBag.data), cloneOrNil(local.unitBags[w.unit.number].data)
	r.RemoteAppData, r.RemoteUnits = maps.Clone(r.RemoteAppData), maps.Clone(r.RemoteUnits)
	for n, data := range r.RemoteUnits {
		r.RemoteUnits[n] = maps.Clone(data)
	}
	_, family, kind := record.Event.split()
	if record.Err != nil || family != relationHook || record.Event.Relation != r.ID {
		return r, true
	}
	if _, n, _ := splitUnit(record.Event.RemoteUnit); kind == "departed" {
		delete(r.RemoteUnits, n)
	}
	return r, kind != "broken"
}

func (w *world) secretState(s *secret, relations []RelationState) SecretState {
	u, latest := w.unit, s.latest()
	out := SecretState{
		URI: "secret:" + s.id, Label: s.labelFor(u), Content: maps.Clone(latest.content), Revision: latest.number,
		Description: s.description, Rotate: s.rotate, Expires: latest.expires,
	}
	if reader := s.readers[u]; reader != nil && reader.pinned != latest.number && s.revision(reader.pinned) != nil {
		out.Tracked = maps.Clone(s.revision(reader.pinned).content)
	}
	if s.unit != nil {
		out.Owner = UnitOwned
	} else if s.app != nil {
		out.Owner = AppOwned
	}
	for _, r := range relations {
		if slices.ContainsFunc(s.grants, func(g grant) bool { return g.rel != nil && g.rel.id == r.ID }) {
			out.Grants = append(out.Grants, r.ID)
		}
	}
	return out
}
