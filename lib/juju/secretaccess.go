package juju

import (
	"context"
	"slices"
	"strings"
)

// access is one grant of a secret, as secret-info-get lists it.
type access struct {
	// Target is as "application-db" or "unit-db-0".
	Target string `json:"target"`
	// Scope is as "relation-blog.db#db.server".
	Scope string `json:"scope"`
	// pending marks a grant of this hook.
	pending bool
}

// GrantSecret lets the remote application read a secret that this unit manages,
// for as long as the relation lasts. Given units, only they may. Access that is
// already granted costs no write.
//
// Juju keeps only one new grant of a secret on a relation in each hook, so a
// second gives a waiting [Status] and wakes the charm again. A charm that returns
// it, and asks for the same grants in every hook, soon has them all.
//
// Juju fails the hook for a new grant on a relation that is being removed.
func (r *Relation) GrantSecret(ctx context.Context, ref SecretRef, units ...Unit) error {
	if r == nil {
		return noPeers()
	}
	info, err := r.hook.managedSecret(ctx, ref)
	if err != nil {
		return err
	}
	granted := r.hook.secrets.access
	for _, unit := range orApplication(units) {
		known := granted[info.ID.key()]
		enough := []string{r.target(unit), r.target("")}
		if slices.ContainsFunc(known, func(a access) bool { return r.carries(a) && slices.Contains(enough, a.Target) }) {
			continue
		}
		if slices.ContainsFunc(known, func(a access) bool { return r.carries(a) && a.pending && r.reaches(a) }) {
			r.hook.WakeAt(r.hook.Now())
			return Waiting("granting secret %s on %s, one grant in each hook", ref, r)
		}
		if err := r.changeAccess(ctx, "grant", info.ID, unit); err != nil {
			return err
		}
		granted[info.ID.key()] = append(known, access{Target: r.target(unit), Scope: "relation-" + r.localEnd(), pending: true})
	}
	return nil
}

// RevokeSecret undoes [Relation.GrantSecret]. Juju commits revocations after
// grants, whichever came first in the hook.
func (r *Relation) RevokeSecret(ctx context.Context, ref SecretRef, units ...Unit) error {
	if r == nil {
		return noPeers()
	}
	info, err := r.hook.managedSecret(ctx, ref)
	if err != nil {
		return err
	}
	for _, unit := range orApplication(units) {
		if err := r.changeAccess(ctx, "revoke", info.ID, unit); err != nil {
			return err
		}
	}
	return nil
}

// orApplication stands the empty unit for the whole application.
func orApplication(units []Unit) []Unit {
	if len(units) == 0 {
		return []Unit{""}
	}
	return units
}

func (r *Relation) changeAccess(ctx context.Context, verb string, id SecretID, unit Unit) error {
	args := []string{"-r", r.String()}
	if unit != "" {
		args = append(args, "--unit="+string(unit))
	}
	r.hook.secrets.pending[id.key()] = true
	_, err := r.hook.write(ctx, verb+" secret "+id.String(), Call{Tool: "secret-" + verb, Args: append(args, id.args()...)})
	return err
}

func (r *Relation) target(unit Unit) string {
	if unit == "" {
		return "application-" + r.RemoteApp
	}
	return "unit-" + strings.Replace(string(unit), "/", "-", 1)
}

func (r *Relation) localEnd() string { return r.hook.Unit.App() + "." + r.Endpoint }

// carries reports whether a grant was made over this relation's endpoint.
func (r *Relation) carries(a access) bool {
	return slices.Contains(strings.Split(strings.TrimPrefix(a.Scope, "relation-"), "#"), r.localEnd())
}

// reaches reports whether a grant is to the remote application or one of its units.
func (r *Relation) reaches(a access) bool {
	return a.Target == r.target("") || strings.TrimRight(a.Target, "0123456789") == "unit-"+r.RemoteApp+"-"
}
