package jujutest

import (
	"fmt"
	"slices"
	"strings"
)

// Event is why a charm runs: a hook, or an action. Fields that do not concern
// the hook are ignored.
type Event struct {
	// Name is the hook's whole name, as "install" or "db-relation-changed".
	// It is empty for an action or a command.
	Name string

	// Relation is the id of a relation hook's relation.
	Relation int
	// RemoteUnit is empty in created, broken, and changed for application data.
	RemoteUnit string
	// DepartingUnit, in departed, is the remote unit or the local one.
	DepartingUnit string

	// Secret is the id or URI of a secret hook's secret.
	Secret string
	// Revision belongs to secret-expired and secret-remove.
	Revision int

	// Storage is a storage hook's instance, as "data/0".
	Storage string
	// Notice is the key of a pebble-custom-notice.
	Notice string
	// Check names the check of pebble-check-failed and pebble-check-recovered.
	Check string

	// Action is the name of an action.
	Action string
	// Params are its parameters, as JSON would hold them.
	Params map[string]any
}

// Hook returns the event of a hook that needs no details, such as "install",
// "config-changed" or "web-pebble-ready".
func Hook(name string) Event { return Event{Name: name} }

// Action returns the event of an action.
func Action(name string, params map[string]any) Event { return Event{Action: name, Params: params} }

// String returns the hook's name, or "action NAME", or "exec".
func (e Event) String() string {
	switch {
	case e.Action != "":
		return "action " + e.Action
	case e.Name == "":
		return "exec"
	}
	return e.Name
}

// The families of hooks whose names start with an endpoint, store or container.
const (
	relationHook = "relation"
	storageHook  = "storage"
	pebbleHook   = "pebble"
	secretHook   = "secret"
)

// split takes "db-relation-joined" apart into db, relation and joined. The
// family is empty for a plain hook such as "install".
func (e Event) split() (subject, family, kind string) {
	for _, f := range []struct {
		family string
		kinds  []string
	}{
		{relationHook, []string{"created", "joined", "changed", "departed", "broken"}},
		{storageHook, []string{"attached", "detaching"}},
		{pebbleHook, []string{"ready", "custom-notice", "check-failed", "check-recovered"}},
	} {
		infix := "-" + f.family + "-"
		if i := strings.LastIndex(e.Name, infix); i > 0 && slices.Contains(f.kinds, e.Name[i+len(infix):]) {
			return e.Name[:i], f.family, e.Name[i+len(infix):]
		}
	}
	if kind, ok := strings.CutPrefix(e.Name, "secret-"); ok && slices.Contains([]string{"changed", "expired", "remove", "rotate"}, kind) {
		return "", secretHook, kind
	}
	return "", "", e.Name
}

// check refuses a hook that Juju could not send to this unit now.
func (u *Unit) check(e Event) error {
	subject, family, kind := e.split()
	var problem string
	switch family {
	case relationHook:
		problem = u.relationProblem(e, subject, kind)
	case secretHook:
		problem = u.secretProblem(e, kind)
	case pebbleHook:
		if !slices.Contains(u.charm.containers(), subject) {
			problem = fmt.Sprintf("the charm has no container %q", subject)
		}
	case storageHook:
		if s := u.store(e.Storage); s == nil || s.name != subject {
			problem = fmt.Sprintf("the unit has no instance %q of storage %q", e.Storage, subject)
		}
	default:
		plain := []string{
			"install", "start", "stop", "remove", "config-changed", "upgrade-charm", "update-status",
			"leader-elected", "leader-settings-changed", "pre-series-upgrade", "post-series-upgrade",
		}
		if !slices.Contains(plain, kind) {
			problem = "Juju has no such hook"
		} else if kind == "leader-elected" && (!u.leads() || u.dying) {
			problem = "only a leader that is not leaving gets it"
		}
	}
	if problem != "" {
		return invalidf("%s cannot run %q: %s", u.name, e.Name, problem)
	}
	return nil
}

func (u *Unit) relationProblem(e Event, endpoint, kind string) string {
	ms := u.membership(e.Relation)
	if ms == nil || ms.side.endpoint.Name != endpoint {
		return fmt.Sprintf("the unit is in no relation %s:%d", endpoint, e.Relation)
	}
	_, known := ms.members[e.RemoteUnit]
	switch {
	case (kind == "created" || kind == "broken") && e.RemoteUnit != "":
		return "it has no remote unit"
	case (kind == "joined" || kind == "departed" || e.RemoteUnit != "") && !known:
		return fmt.Sprintf("remote unit %q is not in the relation", e.RemoteUnit)
	case e.DepartingUnit != "" && e.DepartingUnit != e.RemoteUnit && e.DepartingUnit != u.name:
		return "the departing unit is either the remote unit or this one"
	}
	return ""
}

func (u *Unit) secretProblem(e Event, kind string) string {
	s := u.c.secret(e.Secret)
	switch {
	case s == nil:
		return fmt.Sprintf("there is no secret %q", e.Secret)
	case kind == "changed" && !s.readableBy(u):
		return "the unit cannot read the secret"
	case kind != "changed" && !s.managedBy(u):
		return "it goes only to the secret's owner, or the owning application's leader"
	case (kind == "expired" || kind == "remove") && e.Revision < 1:
		return "it needs a revision"
	}
	return ""
}
