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

// AddSecret creates a secret. Only the leader may create an [AppOwned] one. A
// label in use makes the hook fail when Juju commits it, so look for the secret
// first.
//
// Juju would likewise fail the hook, and every retry, for an owner that is being
// removed: this unit, or for the application all of its units. The error then
// matches Forbidden and wraps a [Status], so a charm can simply return it.
func (h *Hook) AddSecret(ctx context.Context, owner Owner, metadata SecretMetadata, content SecretContent) (SecretID, error) {
	if len(content) == 0 {
		return "", errors.NotValidf("empty content for a new secret")
	}
	ownerName := "unit"
	if owner == AppOwned {
		ownerName = "application"
		if err := h.requireLeader(ctx, "add an application secret"); err != nil {
			return "", err
		}
	}
	if err := h.requireAlive(ctx, owner); err != nil {
		return "", err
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

// requireAlive asks the controller even in update-status, where [Hook.Leaving]
// does not: a failed one is retried on a unit that has since begun to leave.
func (h *Hook) requireAlive(ctx context.Context, owner Owner) error {
	goal, err := h.GoalState(ctx)
	if err != nil {
		return err
	}
	if owner == UnitOwned && goal.leaving(h.Unit) || goal.PlannedUnits() == 0 {
		return errors.WithType(Maintenance("leaving"), errors.Forbidden)
	}
	return nil
}

// SetSecret replaces the whole content of a secret that this unit manages; one
// that it can only read gives Forbidden. Unchanged content makes no new revision,
// and lost content is replaced like any other.
//
// A superseded revision is removed once nobody tracks it, and this unit does
// until a later hook calls [Hook.Secret].
//
// A new revision has no expiry unless [Hook.SetSecretMetadata] gives it one in
// the same hook, before or after.
func (h *Hook) SetSecret(ctx context.Context, ref SecretRef, content SecretContent) error {
	if len(content) == 0 {
		return errors.NotValidf("empty content for secret %s", ref)
	}
	current, err := h.Secret(ctx, ref)
	if err != nil && !errors.Is(err, ErrSecretLost) || maps.Equal(current, content) {
		return err
	}
	info, err := h.managedSecret(ctx, ref)
	if errors.Is(err, errors.NotFound) {
		// It has just been read, so it is not absent. Juju lists an application's
		// secrets only to a unit that led when the hook began.
		return &readError{errors.WithType(fmt.Errorf("cannot change secret %s: this unit does not manage it", ref), errors.Forbidden)}
	}
	if err != nil {
		return err
	}
	update := h.secrets.updates[info.ID.key()]
	update.content, info.Expiry = maps.Clone(content), update.metadata.Expiry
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
	update.metadata = metadata.over(update.metadata)
	old := info.SecretMetadata
	info.SecretMetadata = metadata.over(old)
	if info.equal(old) {
		h.secrets.updates[info.ID.key()] = update // for new content later in the hook
		return nil
	}
	if err := h.updateSecret(ctx, info, update); err != nil {
		return err
	}
	if info.Label != old.Label {
		h.secrets.relabel(old.Label, info)
		h.forget("secret-get")
		h.forget("secret-info-get")
	}
	return nil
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
	h.secrets.updates[info.ID.key()], h.secrets.pending[info.ID.key()] = update, true
	h.secrets.remember(info)
	return nil
}

// writeSecret passes the content in a file, because other processes can read a
// tool's arguments and these tools do not read standard input.
func (h *Hook) writeSecret(ctx context.Context, what, tool string, update secretUpdate, last ...string) ([]byte, error) {
	args := update.metadata.flags()
	if update.content != nil {
		if err := checkText(update.content); err != nil {
			return nil, fmt.Errorf("cannot %s: %w", what, err)
		}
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
