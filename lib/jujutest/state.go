package jujutest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// State is all that Juju holds for one unit, before or after a hook. The zero
// value is a started follower with default config and nothing else.
//
// [Charm.Run] and [Charm.Check] never change a State or keep any part of it, so
// parallel tests can share one.
type State struct {
	// App defaults to the charm's name, and Model to "test".
	App, Model string
	// Unit is the unit's number.
	Unit int
	// Now defaults to the present second.
	Now time.Time
	// JujuVersion is as in [Options].
	JujuVersion string

	Leader bool
	// Leaving marks the unit as being removed.
	Leaving bool
	Trust   bool
	// ListBroken is as in [ModelConfig].
	ListBroken bool

	// Config holds the options that differ from their defaults.
	Config Config
	// Resources and Env are as in [DeployOptions].
	Resources, Env map[string]string

	Relations []RelationState
	Secrets   []SecretState
	// Containers are those whose Pebble is up.
	Containers []ContainerState
	// Storage lists attached instances. Storage that is not named here has the
	// fewest that the metadata allows.
	Storage []StorageState
	// Networks are by endpoint or extra binding. The default has the one address
	// 127.0.0.1.
	Networks map[string]juju.Network
	// UnitState is what state-set stored.
	UnitState map[string]string
	// Ports are those open, as "80/tcp".
	Ports             []string
	Status, AppStatus Status
	WorkloadVersion   string
}

// RelationState is one relation in a [State].
type RelationState struct {
	// ID must differ from that of every other relation in the state.
	ID       int
	Endpoint string
	// RemoteApp defaults to "remote". Leave it empty for peers.
	RemoteApp string
	// AppData and UnitData are the local databags.
	AppData, UnitData juju.Databag
	// RemoteAppData does not exist for peers, who share AppData.
	RemoteAppData juju.Databag
	// RemoteUnits holds each remote unit or peer by number, with its databag.
	RemoteUnits map[int]juju.Databag
	// Stranded is as after [Relation.Strand]: listed, but unreadable.
	Stranded bool
}

// SecretOwner says whose a secret in a [State] is.
type SecretOwner int

const (
	// OtherOwned is a secret that a user or another application has granted to
	// this one. To test a missing grant, leave the secret out of the state.
	OtherOwned SecretOwner = iota
	// AppOwned is a secret of the unit's application.
	AppOwned
	// UnitOwned is a secret of the unit.
	UnitOwned
)

// SecretState is one secret in a [State].
type SecretState struct {
	// URI defaults to the [SecretURI] of the label.
	URI   string
	Owner SecretOwner
	// Label is the name by which this unit knows the secret.
	Label string
	// Content is that of the latest revision.
	Content SecretContent
	// Tracked, if not nil, is the older content to which this unit is pinned.
	Tracked SecretContent
	// Revision is the latest revision's number. It defaults to the lowest possible.
	Revision int

	// The rest is for secrets of the unit or its application.
	Description string
	Rotate      juju.RotatePolicy
	Expires     time.Time
	// Grants are the ids of the relations over which access is granted.
	Grants []int
}

// SecretURI returns a well-formed secret URI, always the same for one name.
func SecretURI(name string) string {
	sum := sha256.Sum256([]byte(name))
	return "secret:" + hex.EncodeToString(sum[:10])
}

// Outcome is the result of [Charm.Run].
type Outcome struct {
	// State is what the hook left, ready to be given to the next.
	State
	Record Record
}

// Run runs one hook or action in a model made from in, and returns the state that
// results. A relation is gone from it after its broken hook, and so is a remote
// unit after its departed, and storage after its detaching.
//
// The error matches NotValid for a state or event that Juju could not produce.
// It matches [ErrFailed] if the charm ran and failed; the outcome then holds
// whatever Juju keeps of a failed hook.
func (ch *Charm) Run(ctx context.Context, in State, event Event, faults ...Fault) (Outcome, error) {
	w, err := ch.load(in)
	if err != nil {
		return Outcome{}, err
	}
	record, err := w.unit.Fire(ctx, w.stage(event), faults...)
	if err != nil && !errors.Is(err, ErrFailed) {
		return Outcome{}, cmp.Or(err, w.c.Close())
	}
	return Outcome{State: w.state(record), Record: record}, cmp.Or(err, w.c.Close())
}

// Relation returns the first relation on an endpoint, or the zero value.
func (s State) Relation(endpoint string) RelationState {
	for _, r := range s.Relations {
		if r.Endpoint == endpoint {
			return r
		}
	}
	return RelationState{}
}

// Secret returns the secret with a label, or the zero value.
func (s State) Secret(label string) SecretState {
	for _, secret := range s.Secrets {
		if secret.Label == label {
			return secret
		}
	}
	return SecretState{}
}

// Created returns the relation's created event.
func (r RelationState) Created() Event { return r.event("created", "") }

// Joined returns the event for a unit of RemoteUnits that joins.
func (r RelationState) Joined(unit int) Event { return r.event("joined", "/"+strconv.Itoa(unit)) }

// Changed returns the event for a change of application data.
func (r RelationState) Changed() Event { return r.event("changed", "") }

// UnitChanged returns the event for a change of a remote unit's data.
func (r RelationState) UnitChanged(unit int) Event { return r.event("changed", "/"+strconv.Itoa(unit)) }

// Departed returns the event for a unit of RemoteUnits that departs, or that a
// leaving unit takes leave of.
func (r RelationState) Departed(unit int) Event { return r.event("departed", "/"+strconv.Itoa(unit)) }

// Broken returns the relation's broken event.
func (r RelationState) Broken() Event { return r.event("broken", "") }

// event leaves the remote unit as "/N" where the application's name is a default
// that only the whole state can give.
func (r RelationState) event(kind, unit string) Event {
	e := Event{Name: r.Endpoint + "-relation-" + kind, Relation: r.ID}
	if unit != "" {
		e.RemoteUnit = r.RemoteApp + unit
	}
	return e
}

// Changed returns the event that tells a reader of a new revision.
func (s SecretState) Changed() Event { return Event{Name: "secret-changed", Secret: s.uri()} }

// Expired returns the event for the expiry of the latest revision.
func (s SecretState) Expired() Event {
	return Event{Name: "secret-expired", Secret: s.uri(), Revision: s.revision()}
}

// RotationDue returns the secret's rotate event.
func (s SecretState) RotationDue() Event { return Event{Name: "secret-rotate", Secret: s.uri()} }

// Obsolete returns the secret-remove event for an earlier revision.
func (s SecretState) Obsolete(revision int) Event {
	return Event{Name: "secret-remove", Secret: s.uri(), Revision: revision}
}

func (s SecretState) uri() string { return cmp.Or(s.URI, SecretURI(s.Label)) }

func (s SecretState) revision() int {
	if s.Tracked != nil {
		return max(s.Revision, 2)
	}
	return max(s.Revision, 1)
}
