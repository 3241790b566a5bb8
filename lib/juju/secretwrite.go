package juju

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/juju/errors"
)

// secretUpdate is all that the hook has changed in one secret. Before Juju 3.6
// a second secret-set replaces the first, so each call repeats the rest.
type secretUpdate struct {
	metadata SecretMetadata
	content  SecretContent
}

// AddSecret creates a secret. Only the leader may create an [AppOwned] one,
// and a unit that is leaving none. A label in use makes the hook fail when Juju
// commits it, so look for the secret first.
func (h *Hook) AddSecret(ctx context.Context, owner Owner, metadata SecretMetadata, content SecretContent) (SecretID, error) {
	ownerName := "unit"
	if owner == AppOwned {
		ownerName = "application"
		if err := h.requireLeader(ctx, "add an application secret"); err != nil {
			return "", err
		}
	}
	output, err := h.writeSecret(ctx, "add a secret", "secret-add", secretUpdate{metadata, content}, "--owner", ownerName)
	if err != nil {
		return "", err
	}
	info := SecretInfo{ID: SecretID(strings.TrimSpace(string(output))), Owner: owner, Revision: 1, SecretMetadata: metadata}
	h.secrets.remember(info)
	h.secrets.rememberContent(info, content)
	return info.ID, nil
}

// SetSecret replaces the whole content of a secret that this unit manages.
// Unchanged content makes no new revision. Superseded revisions are removed
// once nobody tracks them.
func (h *Hook) SetSecret(ctx context.Context, ref SecretRef, content SecretContent) error {
	if len(content) == 0 {
		return errors.NotValidf("empty content for secret %s", ref)
	}
	current, err := h.Secret(ctx, ref)
	if err != nil || maps.Equal(current, content) {
		return err
	}
	info, err := h.managedSecret(ctx, ref)
	if err != nil {
		return err
	}
	update := h.secrets.updates[info.ID.key()]
	update.content = maps.Clone(content)
	if err := h.updateSecret(ctx, info, update); err != nil {
		return err
	}
	h.secrets.rememberContent(info, content)
	return nil
}

// SetSecretMetadata changes the non-zero fields of metadata in a secret that
// this unit manages. It makes no new revision.
func (h *Hook) SetSecretMetadata(ctx context.Context, ref SecretRef, metadata SecretMetadata) error {
	info, err := h.managedSecret(ctx, ref)
	if err != nil {
		return err
	}
	update := h.secrets.updates[info.ID.key()]
	merged := metadata.over(info.SecretMetadata)
	// New content starts without an expiry, so even the old one is a change.
	if update.content == nil && merged.equal(info.SecretMetadata) {
		return nil
	}
	update.metadata, info.SecretMetadata = metadata.over(update.metadata), merged
	return h.updateSecret(ctx, info, update)
}

// RemoveSecret removes a secret that this unit manages, with all its revisions.
// Removing one that is not there does nothing.
func (h *Hook) RemoveSecret(ctx context.Context, ref SecretRef) error {
	info, err := h.managedSecret(ctx, ref)
	if errors.Is(err, errors.NotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if _, err := h.write(ctx, "remove secret "+ref.String(), Call{Tool: "secret-remove", Args: info.ID.args()}); err != nil {
		return err
	}
	h.secrets.rememberContent(info, nil)
	return nil
}

// GrantSecret lets the remote application read a secret that this unit manages,
// for as long as the relation lasts. Given units, only they may.
func (r *Relation) GrantSecret(ctx context.Context, ref SecretRef, units ...Unit) error {
	return r.changeAccess(ctx, "grant", ref, units)
}

// RevokeSecret undoes [Relation.GrantSecret].
func (r *Relation) RevokeSecret(ctx context.Context, ref SecretRef, units ...Unit) error {
	return r.changeAccess(ctx, "revoke", ref, units)
}

func (r *Relation) changeAccess(ctx context.Context, verb string, ref SecretRef, units []Unit) error {
	info, err := r.hook.managedSecret(ctx, ref)
	if err != nil {
		return err
	}
	if len(units) == 0 {
		units = []Unit{""}
	}
	for _, unit := range units {
		args := []string{"-r", r.String()}
		if unit != "" {
			args = append(args, "--unit="+string(unit))
		}
		call := Call{Tool: "secret-" + verb, Args: append(args, info.ID.args()...)}
		if _, err := r.hook.write(ctx, verb+" secret "+ref.String(), call); err != nil {
			return err
		}
	}
	return nil
}

// managedSecret checks a write before it is made. Juju would accept one to a
// secret that the unit does not manage, and fail the hook at commit.
func (h *Hook) managedSecret(ctx context.Context, ref SecretRef) (SecretInfo, error) {
	info, err := h.SecretInfo(ctx, ref)
	if err == nil && info.Owner == AppOwned {
		err = h.requireLeader(ctx, "change secret "+ref.String())
	}
	return info, err
}

func (h *Hook) updateSecret(ctx context.Context, info SecretInfo, update secretUpdate) error {
	if _, err := h.writeSecret(ctx, "update secret "+info.ID.String(), "secret-set", update, info.ID.args()...); err != nil {
		return err
	}
	h.secrets.updates[info.ID.key()] = update
	h.secrets.remember(info)
	return nil
}

// writeSecret passes the content in a file, because other processes can read a
// tool's arguments and these tools do not read standard input.
func (h *Hook) writeSecret(ctx context.Context, what, tool string, update secretUpdate, last ...string) ([]byte, error) {
	args := update.metadata.flags()
	if update.content != nil {
		file, err := os.CreateTemp("", "juju-secret-")
		if err != nil {
			return nil, fmt.Errorf("cannot %s: %w", what, err)
		}
		defer func() { _ = os.Remove(file.Name()) }()
		_, err = file.Write(toolFile(update.content))
		if err = cmp.Or(err, file.Close()); err != nil {
			return nil, fmt.Errorf("cannot %s: %w", what, err)
		}
		args = append(args, "--file", file.Name())
	}
	return h.write(ctx, what, Call{Tool: tool, Args: append(args, last...)})
}

func (m SecretMetadata) flags() []string {
	var flags []string
	add := func(name, value string) {
		if value != "" {
			flags = append(flags, "--"+name+"="+value)
		}
	}
	add("label", string(m.Label))
	add("description", m.Description)
	add("rotate", string(m.Rotate))
	if !m.Expiry.IsZero() {
		add("expire", m.Expiry.UTC().Format(time.RFC3339))
	}
	return flags
}

// over fills the zero fields of m from base.
func (m SecretMetadata) over(base SecretMetadata) SecretMetadata {
	return SecretMetadata{
		Label:       cmp.Or(m.Label, base.Label),
		Description: cmp.Or(m.Description, base.Description),
		Expiry:      cmp.Or(m.Expiry, base.Expiry),
		Rotate:      cmp.Or(m.Rotate, base.Rotate),
	}
}

func (m SecretMetadata) equal(other SecretMetadata) bool {
	return m.Label == other.Label && m.Description == other.Description && m.Rotate == other.Rotate &&
		m.Expiry.Unix() == other.Expiry.Unix()
}
