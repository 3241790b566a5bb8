package jujutest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Life is how far something is on its way out.
type Life string

// The stages of life.
const (
	Alive Life = "alive"
	Dying Life = "dying"
	Gone  Life = "gone"
)

func lifeOf(dying, gone bool) Life {
	switch {
	case gone:
		return Gone
	case dying:
		return Dying
	}
	return Alive
}

// ModelInfo is a snapshot of a model. Like every Info value it is the caller's
// own copy.
type ModelInfo struct {
	Name, UUID, JujuVersion string
	Applications            []ApplicationInfo
	Relations               []RelationInfo
	// Offers are those made here, and Consumed those of other models in use here.
	Offers, Consumed []OfferInfo
}

// OfferInfo describes an offer.
type OfferInfo struct {
	// Name is the offer's, or the one under which it was consumed.
	Name, URL, Application string
	Endpoints              []string
}

// ApplicationInfo is a snapshot of an application.
type ApplicationInfo struct {
	Name, Charm string
	Revision    int
	Life        Life
	Scale       int
	Trust       bool
	// Status is the one that a leader set, or else the worst among the units.
	Status          Status
	Since           time.Time
	WorkloadVersion string
	// Options are the charm's options, by name.
	Options []OptionInfo
	// Endpoints are the names of the charm's endpoints.
	Endpoints []string
	Units     []UnitInfo
}

// OptionInfo describes an option and its value.
type OptionInfo struct {
	Name, Type, Description string
	// Default and Value are string, int64, float64, bool, or nil for none.
	Default, Value any
	// Set is whether the operator chose the value.
	Set bool
}

// UnitInfo is a snapshot of a unit.
type UnitInfo struct {
	Name    string
	Life    Life
	Leader  bool
	Address string
	// Started is whether the first start hook has passed.
	Started bool
	// Status is the workload's, as last set, even while the agent is in error.
	Status Status
	Since  time.Time
	// Agent is allocating, executing (also while a hook is ready), idle or error.
	Agent      Status
	AgentSince time.Time
	// Failure is the [Record.Err] of the hook that holds the unit in error.
	Failure error
	// Relations are the ids of the relations that the unit's agent is in.
	Relations []int
	Ports     []string
	// State is what state-set stored.
	State map[string]string
}

// RelationInfo is a snapshot of a relation.
type RelationInfo struct {
	ID        int
	Interface string
	Life      Life
	// Status is joining, joined, suspended or broken.
	Status     string
	CrossModel bool
	// Sides are the requirer and then the provider, or the one side of peers.
	Sides []SideInfo
}

// SideInfo is one application's end of a relation.
type SideInfo struct {
	Model, Application, Endpoint string
	// Role is requirer, provider or peer.
	Role string
	// Alias is the application's name as the other side knows it.
	Alias string
	// Offer is the URL through which the other side reached this one, if any.
	Offer   string
	AppData juju.Databag
	// UnitData holds the databags of the units now in the relation, by their own
	// names.
	UnitData map[string]juju.Databag
}

// SecretInfo is a snapshot of a secret, content included.
type SecretInfo struct {
	ID, URI string
	// Owner names an application or a unit. It is empty for a user secret.
	Owner string
	// Label is the owner's, or the name of a user secret.
	Label, Description string
	Rotate             juju.RotatePolicy
	Created, Updated   time.Time
	// Revisions are those not yet removed, oldest first.
	Revisions []RevisionInfo
	// Grants names the applications and units that were given access.
	Grants []string
}

// RevisionInfo is one revision of a secret.
type RevisionInfo struct {
	Number           int
	Content          SecretContent
	Created, Expires time.Time
}

// Info returns a snapshot of the whole model.
func (m *Model) Info() ModelInfo {
	defer m.c.lock()()
	info := ModelInfo{Name: m.name, UUID: m.uuid, JujuVersion: m.c.options.JujuVersion, Offers: offerInfos(m.offers), Consumed: offerInfos(m.consumed)}
	for _, app := range m.apps {
		info.Applications = append(info.Applications, app.info())
	}
	for _, r := range m.relations {
		info.Relations = append(info.Relations, r.info())
	}
	return info
}

func offerInfos(offers map[string]*offer) []OfferInfo {
	var infos []OfferInfo
	for _, name := range sortedKeys(offers) {
		o := offers[name]
		infos = append(infos, OfferInfo{Name: name, URL: o.url(), Application: o.app.name, Endpoints: slices.Clone(o.endpoints)})
	}
	return infos
}

// Info returns a snapshot of the application and its units.
func (a *Application) Info() ApplicationInfo {
	defer a.c.lock()()
	return a.info()
}

func (a *Application) info() ApplicationInfo {
	status, files := a.shownStatus(), a.charm.files
	info := ApplicationInfo{
		Name: a.name, Charm: a.charm.Name(), Revision: files.Revision, Life: lifeOf(a.dying, a.gone),
		Scale: a.scale, Trust: a.trust, Status: status.Status, Since: status.since, WorkloadVersion: a.version,
	}
	for _, name := range sortedKeys(files.Options) {
		o := files.Options[name]
		info.Options = append(info.Options, OptionInfo{
			Name: name, Type: string(o.Type), Description: o.Description,
			Default: o.Default, Value: a.config[name], Set: a.settings[name] != nil,
		})
	}
	for _, e := range files.Meta.Endpoints() {
		info.Endpoints = append(info.Endpoints, e.Name)
	}
	for _, u := range a.units {
		info.Units = append(info.Units, u.info())
	}
	return info
}

func (a *Application) shownStatus() timedStatus {
	if a.status.Name != "" {
		return a.status
	}
	severity := []string{"unknown", "terminated", "active", "maintenance", "waiting", "blocked"}
	worst := timedStatus{Status: Status{Name: "unknown"}, since: a.c.now()}
	for i, u := range a.units {
		if i == 0 || slices.Index(severity, u.status.Name) > slices.Index(severity, worst.Name) {
			worst = u.status
		}
	}
	return worst
}

// Info returns a snapshot of the unit.
func (u *Unit) Info() UnitInfo {
	defer u.c.lock()()
	return u.info()
}

func (u *Unit) info() UnitInfo {
	info := UnitInfo{
		Name: u.name, Life: lifeOf(u.dying, u.gone), Leader: u.leads(), Address: address, Started: u.started,
		Status: u.status.Status, Since: u.status.since, Agent: u.agentStatus(), AgentSince: u.agentSince,
		Ports: u.ports.list(), State: copyOf(u.state),
	}
	if u.failed != nil {
		info.Failure = u.failed.err
	}
	for _, ms := range u.memberships {
		info.Relations = append(info.Relations, ms.side.rel.id)
	}
	return info
}

func (u *Unit) agentStatus() Status {
	switch {
	case u.running != nil && u.running.op.isHook():
		return Status{"executing", "running " + u.running.op.event.Name + " hook"}
	case u.failed != nil && !u.failed.forced:
		return Status{"error", fmt.Sprintf("hook failed: %q", u.failed.op.event.Name)}
	case u.running != nil:
		return Status{"executing", "running action " + cmp.Or(u.running.op.event.Action, "juju-exec")}
	case !u.installed:
		return Status{Name: "allocating"}
	case u.hasWork():
		return Status{Name: "executing"}
	}
	return Status{Name: "idle"}
}

// Info returns a snapshot of the relation and its databags.
func (r *Relation) Info() RelationInfo {
	defer r.c.lock()()
	return r.info()
}

func (r *Relation) info() RelationInfo {
	info := RelationInfo{
		ID: r.id, Interface: r.sides[0].endpoint.Interface, Life: lifeOf(r.dying, r.gone),
		Status: r.status(), CrossModel: r.crossModel(),
	}
	for _, s := range r.sides {
		units := map[string]juju.Databag{}
		for n, u := range s.scope {
			units[u.name] = copyOf(s.unitBags[n].data)
		}
		info.Sides = append(info.Sides, SideInfo{
			Model: s.app.model.name, Application: s.app.name, Endpoint: s.endpoint.Name, Role: string(s.endpoint.Role),
			Alias: s.alias, Offer: s.offerURL(), AppData: copyOf(s.appBag.data), UnitData: units,
		})
	}
	return info
}

// Secrets returns all of the model's secrets, whoever owns them, oldest first.
func (m *Model) Secrets() []SecretInfo {
	defer m.c.lock()()
	var infos []SecretInfo
	for _, s := range m.c.secrets {
		if s.model == m {
			infos = append(infos, s.info())
		}
	}
	return infos
}

func (s *secret) info() SecretInfo {
	info := SecretInfo{
		ID: s.id, URI: s.uri(), Label: s.label, Description: s.description, Rotate: s.rotate,
		Created: s.created, Updated: s.updated,
	}
	if s.unit != nil {
		info.Owner = s.unit.name
	} else if s.app != nil {
		info.Owner = s.app.name
	}
	for _, r := range s.revisions {
		info.Revisions = append(info.Revisions, RevisionInfo{r.number, maps.Clone(r.content), r.created, r.expires})
	}
	for _, g := range s.grants {
		if g.stands() {
			info.Grants = append(info.Grants, s.granteeName(g))
		}
	}
	return info
}
