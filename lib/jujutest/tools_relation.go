package jujutest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest/internal/toolio"
)

// relationView is one relation as one hook sees it.
type relationView struct {
	*membership
	units  []string
	listed bool
	read   map[string]juju.Databag // by unit or application, for this hook only

	unitChanges, appChanges juju.Databag // nil until written
}

func (v *relationView) name() string { return v.side.endpoint.Name + ":" + strconv.Itoa(v.side.rel.id) }

func (h *hookContext) viewRelations() {
	e := h.op.event
	_, family, kind := e.split()
	for _, ms := range h.unit.memberships {
		v, rel := &relationView{membership: ms, units: sortedKeys(ms.members), read: map[string]juju.Databag{}}, ms.side.rel
		if family == relationHook && rel.id == e.Relation {
			h.relation = v
			delete(ms.cache, e.RemoteUnit)
			switch kind {
			case "joined":
				v.units = append(without(v.units, e.RemoteUnit), e.RemoteUnit)
				slices.Sort(v.units)
			case "departed":
				v.units = without(v.units, e.RemoteUnit)
			case "broken":
				v.units = nil
			}
		}
		ended := !rel.peer() && !rel.live() && !rel.stranded && len(v.units) == 0
		v.listed = !ended || h.unit.app.model.config.ListBroken
		h.relations = append(h.relations, v)
	}
}

// chosenRelation returns the relation that -r names, or else the hook's own.
func (in *invocation) chosenRelation() (*relationView, error) {
	if !in.Has("r") {
		if in.relation == nil {
			return nil, toolio.Usagef("no relation id specified")
		}
		return in.relation, nil
	}
	text := in.Flag("r")
	id, err := strconv.Atoi(text[strings.LastIndex(text, ":")+1:])
	if err != nil {
		return nil, toolio.Usagef("invalid value %q for option -r: invalid relation id", text)
	}
	for _, v := range in.relations {
		if v.side.rel.id == id {
			return v, nil
		}
	}
	return nil, toolio.Usagef("invalid value %q for option -r: relation not found", text)
}

func relationIDs(in *invocation) (any, error) {
	endpoint := cmp.Or(in.Word(0), in.env["JUJU_RELATION"])
	if endpoint == "" {
		return nil, toolio.Usagef("no endpoint name specified")
	}
	ids := []string{}
	for _, v := range in.relations {
		if v.listed && v.side.endpoint.Name == endpoint {
			ids = append(ids, v.name())
		}
	}
	slices.Sort(ids)
	return ids, nil
}

func relationList(in *invocation) (any, error) {
	v, err := in.chosenRelation()
	switch {
	case err != nil:
		return nil, err
	case in.On("app"):
		return v.side.other().alias, nil
	}
	return append([]string{}, v.units...), nil
}

func relationModelGet(in *invocation) (any, error) {
	v, err := in.chosenRelation()
	switch {
	case err != nil:
		return nil, err
	case v.side.rel.gone:
		return nil, errDenied
	}
	return object{"uuid": v.side.other().app.model.uuid}, nil
}

func relationGet(in *invocation) (any, error) {
	v, err := in.chosenRelation()
	if err != nil {
		return nil, err
	}
	target, wantApp := cmp.Or(in.Word(1), in.env["JUJU_REMOTE_UNIT"]), in.On("app")
	if target == "" {
		target, wantApp = in.env["JUJU_REMOTE_APP"], true
	}
	app, number, isUnit := splitUnit(target)
	var data juju.Databag
	switch {
	case target == "":
		return nil, toolio.Usagef("no unit or application specified")
	case !isUnit && !applicationName.MatchString(target):
		return nil, toolio.Usagef("invalid unit name %q", target)
	case wantApp:
		data, err = v.appData(app, app == in.unit.app.name && in.leads())
	case !isUnit:
		return nil, toolio.Usagef("expected unit name, got application name %q", target)
	default:
		data, err = v.unitData(app, number)
	}
	if err != nil {
		return nil, err
	}
	return pick(data, in.Word(0)), nil
}

// fetch reads a databag from the controller, once in a hook.
func (v *relationView) fetch(name string, b *bag) (juju.Databag, error) {
	if data, ok := v.read[name]; ok {
		return data, nil
	}
	if app, _, _ := splitUnit(name); v.side.rel.gone && v.unit.c.version.isJuju4() && app != v.unit.app.name {
		return nil, errors.New("relation not found")
	}
	if v.side.rel.gone {
		return nil, errDenied
	}
	if b == nil {
		return nil, fmt.Errorf("cannot read settings for unit %q in relation %q: unit %q: settings not found", name, v.side.rel.key(), name)
	}
	v.read[name] = b.data
	return b.data, nil
}

func (v *relationView) appData(app string, asLeader bool) (juju.Databag, error) {
	if asLeader {
		data, err := v.fetch(app, &v.side.appBag)
		return merged(data, v.appChanges), err
	}
	if remote := v.side.other(); app == remote.alias {
		return v.fetch(app, &remote.appBag)
	}
	return nil, errDenied
}

func (v *relationView) unitData(app string, number int) (juju.Databag, error) {
	if u := v.unit; app == u.app.name && number == u.number {
		data, err := v.fetch(u.name, v.side.unitBags[number])
		return merged(data, v.unitChanges), err
	}
	remote := v.side.other()
	if app != remote.alias {
		return nil, errDenied
	}
	name := remote.unitName(number)
	if data, ok := v.cache[name]; ok {
		return data, nil
	}
	data, err := v.fetch(name, remote.unitBags[number])
	if err == nil && slices.Contains(v.units, name) {
		put(&v.cache, name, data)
	}
	return data, err
}

func relationSet(in *invocation) error {
	v, err := in.chosenRelation()
	if err != nil {
		return err
	}
	settings, err := in.settings()
	if err != nil {
		return err
	}
	u, changes := in.unit, &v.unitChanges
	switch {
	case !in.On("app"):
		if _, err := v.unitData(u.app.name, u.number); err != nil {
			return fmt.Errorf("cannot read relation settings: %w", err)
		}
	case !in.leads():
		return errors.New("cannot write relation settings")
	default:
		if _, err := v.appData(u.app.name, true); err != nil {
			return fmt.Errorf("cannot read relation application settings: %w", err)
		}
		changes = &v.appChanges
	}
	*changes = copyOf(*changes)
	maps.Copy(*changes, settings)
	return nil
}
