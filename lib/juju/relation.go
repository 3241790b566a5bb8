package juju

import (
	"context"
	"fmt"
	"maps"

	"github.com/juju/errors"
)

// Relation is a live relation, as [Hook.Relations] returns it. The databags
// that its methods return are the caller's own copies.
type Relation struct {
	ID       RelationID
	Endpoint string
	// RemoteApp is the application on the other side. On a peer relation it is
	// this one; on the offering side of a cross-model relation, "remote-<hex>".
	RemoteApp string

	hook      *Hook
	unreached error // why RemoteApp could not be learned
	unit, app *ownBag
}

// String returns the form that Juju uses, such as "db:7".
func (r *Relation) String() string {
	if r == nil {
		return "no relation"
	}
	return r.Endpoint + ":" + r.ID.String()
}

// noPeers is the answer of the nil that [Hook.Peers] returns too early.
func noPeers() error { return Waiting("waiting for the peer relation") }

// findRemoteApp tries the list of units first, which most charms go on to need.
func (r *Relation) findRemoteApp(ctx context.Context) (string, error) {
	units, err := r.RemoteUnits(ctx)
	if err != nil {
		return "", err
	}
	if len(units) > 0 {
		return units[0].App(), nil
	}
	return decode[string](r.hook.askOnce(ctx, "relation-list", "-r", r.String(), "--app"), "the remote application of "+r.String())
}

// relationGone recognises what the tools say of a relation that was dropped.
func relationGone(err error) bool {
	refusal, ok := errors.AsType[*ToolError](err)
	return ok && (refusal.says("permission denied") || refusal.says("relation not found"))
}

// RemoteAppData returns the remote application's databag.
func (r *Relation) RemoteAppData(ctx context.Context) (Databag, error) {
	if r == nil {
		return nil, noPeers()
	}
	if r.unreached != nil {
		return nil, r.unreached
	}
	if r.isPeer() && r.app != nil {
		return maps.Clone(r.app.wanted), nil
	}
	return r.get(ctx, r.RemoteApp, "--app")
}

// RemoteUnits returns the remote units, or the other peers, that this unit has
// seen join and not depart.
func (r *Relation) RemoteUnits(ctx context.Context) ([]Unit, error) {
	if r == nil {
		return nil, noPeers()
	}
	return decode[[]Unit](r.hook.askOnce(ctx, "relation-list", "-r", r.String()), "the units of "+r.String())
}

// RemoteUnitData returns the databag of one of [Relation.RemoteUnits]. Juju
// keeps its own address keys there too.
func (r *Relation) RemoteUnitData(ctx context.Context, unit Unit) (Databag, error) {
	if r == nil {
		return nil, noPeers()
	}
	return r.get(ctx, string(unit))
}

// UnitData returns this unit's databag, with this hook's changes.
func (r *Relation) UnitData(ctx context.Context) (Databag, error) {
	if err := r.loadUnit(ctx); err != nil {
		return nil, err
	}
	return maps.Clone(r.unit.wanted), nil
}

// SetUnitData merges data into this unit's databag. An empty value deletes its
// key. Whatever differs at the end of the hook is written, in one call. Text
// that is not UTF-8 gives NotValid.
func (r *Relation) SetUnitData(ctx context.Context, data Databag) error {
	if err := r.loadUnit(ctx); err != nil {
		return err
	}
	return r.merge(r.unit, data)
}

// AppData returns this application's databag, with this hook's changes. Except
// on a peer relation only the leader may read it; others get Forbidden.
func (r *Relation) AppData(ctx context.Context) (Databag, error) {
	if r == nil {
		return nil, noPeers()
	}
	if !r.isPeer() {
		if err := r.hook.requireLeader(ctx, "read the application's data on "+r.String()); err != nil {
			return nil, err
		}
	}
	if err := r.loadApp(ctx); err != nil {
		return nil, err
	}
	return maps.Clone(r.app.wanted), nil
}

// SetAppData is [Relation.SetUnitData] for this application's databag. Only the
// leader may call it; others get Forbidden.
func (r *Relation) SetAppData(ctx context.Context, data Databag) error {
	if r == nil {
		return noPeers()
	}
	if err := r.hook.requireLeader(ctx, "write the application's data on "+r.String()); err != nil {
		return err
	}
	if err := r.loadApp(ctx); err != nil {
		return err
	}
	return r.merge(r.app, data)
}

func (r *Relation) merge(bag *ownBag, data Databag) error {
	if err := checkText(data); err != nil {
		return fmt.Errorf("cannot write to %s: %w", r, err)
	}
	bag.merge(data)
	return nil
}

// RemoteModelUUID returns the UUID of the remote application's model. It needs
// Juju 3.6.2 or later.
func (r *Relation) RemoteModelUUID(ctx context.Context) (string, error) {
	if r == nil {
		return "", noPeers()
	}
	model, err := decode[struct {
		UUID string `json:"uuid"`
	}](r.hook.askOnce(ctx, "relation-model-get", "-r", r.String()), "the remote model of "+r.String())
	return model.UUID, err
}

func (r *Relation) isPeer() bool { return r.RemoteApp == r.hook.Unit.App() }

func (r *Relation) get(ctx context.Context, owner string, flags ...string) (Databag, error) {
	args := append(append([]string{"-r", r.String()}, flags...), "-", owner)
	a := r.hook.askOnce(ctx, "relation-get", args...)
	if tooManyElements(a.output) {
		a.err = fmt.Errorf("it has more than %d keys; correct that charm, or remove the relation", maxElements)
	}
	return decode[Databag](a, fmt.Sprintf("the data of %s on %s", owner, r))
}

func (r *Relation) loadUnit(ctx context.Context) error {
	if r == nil {
		return noPeers()
	}
	return r.load(ctx, &r.unit, string(r.hook.Unit))
}

func (r *Relation) loadApp(ctx context.Context) error {
	return r.load(ctx, &r.app, r.hook.Unit.App(), "--app")
}

func (r *Relation) load(ctx context.Context, bag **ownBag, owner string, flags ...string) error {
	if *bag != nil {
		return nil
	}
	stored, err := r.get(ctx, owner, flags...)
	if err == nil {
		*bag = newOwnBag(stored)
	}
	return err
}

func (r *Relation) flush(ctx context.Context) error {
	if err := r.set(ctx, r.unit.changes()); err != nil {
		return err
	}
	return r.set(ctx, r.app.changes(), "--app")
}

func (r *Relation) set(ctx context.Context, changes Databag, flags ...string) error {
	if len(changes) == 0 {
		return nil
	}
	args := append([]string{"-r", r.String(), "--file", "-"}, flags...)
	_, err := r.hook.write(ctx, "write to "+r.String(), Call{Tool: "relation-set", Args: args, Stdin: toolFile(changes)})
	if relationGone(err) {
		return nil // it went during the hook, and nobody is left to read this
	}
	return err
}
