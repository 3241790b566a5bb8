package juju

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
)

// SecretRef names a secret: it is a [SecretID] or a [SecretLabel].
type SecretRef interface {
	fmt.Stringer
	// args names the secret to a hook tool.
	args() []string
	// key is the same for all spellings of one reference.
	key() string
}

// SecretID is a secret's URI, as a secret option or [Hook.AddSecret] gives it.
// Juju spells one secret in several ways, so compare with [SecretID.Is].
type SecretID string

// String returns the URI.
func (id SecretID) String() string { return string(id) }
func (id SecretID) args() []string { return []string{"--", string(id)} }
func (id SecretID) key() string    { return string(id[strings.LastIndexAny(string(id), ":/")+1:]) }

// Is reports whether two ids name the same secret.
func (id SecretID) Is(other SecretID) bool { return id.key() == other.key() }

// SecretLabel is a name that the charm gave a secret. An application and each
// of its units share one namespace of labels.
type SecretLabel string

// String returns the label.
func (l SecretLabel) String() string { return string(l) }
func (l SecretLabel) args() []string { return []string{"--label=" + string(l)} }
func (l SecretLabel) key() string    { return "label " + string(l) }

// SecretContent is a secret's text values. A key has three or more lower-case
// letters, digits and single hyphens. Juju 3.4.0 allows a value only 3,840 bytes,
// and releases before 3.6.9 allow it 6 KiB and all of them 48 KiB.
// Printing or logging it shows the keys alone.
type SecretContent map[string]string

// String lists the keys and leaves out the values.
func (c SecretContent) String() string {
	return "secret content " + fmt.Sprint(slices.Sorted(maps.Keys(c)))
}

// GoString keeps the values out of %#v.
func (c SecretContent) GoString() string { return c.String() }

// LogValue keeps the values out of logs.
func (c SecretContent) LogValue() slog.Value { return slog.StringValue(c.String()) }

// Owner says whom something belongs to.
type Owner int

const (
	// AppOwned things are written by the leader, read by every unit and last
	// as long as the application.
	AppOwned Owner = iota
	// UnitOwned things are one unit's own and go with it.
	UnitOwned
)

// RotatePolicy says how often Juju sends secret-rotate.
type RotatePolicy string

// The rotation policies.
const (
	RotateNever     RotatePolicy = "never"
	RotateHourly    RotatePolicy = "hourly"
	RotateDaily     RotatePolicy = "daily"
	RotateWeekly    RotatePolicy = "weekly"
	RotateMonthly   RotatePolicy = "monthly"
	RotateQuarterly RotatePolicy = "quarterly"
	RotateYearly    RotatePolicy = "yearly"
)

// SecretMetadata is what an owner may say about a secret. Zero fields are not
// written.
type SecretMetadata struct {
	Label       SecretLabel `json:"label"`
	Description string      `json:"description"`
	// Expiry is when Juju sends secret-expired. It belongs to the latest
	// revision, and deletes nothing.
	Expiry time.Time    `json:"expiry"`
	Rotate RotatePolicy `json:"rotation"`
}

// SecretInfo describes a secret that this unit manages.
type SecretInfo struct {
	ID    SecretID
	Owner Owner
	// Revision is the latest one that has been committed.
	Revision int
	// NextRotation is when Juju will next send secret-rotate, or zero.
	NextRotation time.Time
	SecretMetadata
}

// secretCache holds what the hook has read and written, by [SecretRef] key.
type secretCache struct {
	// written is this hook's new content; nil for a secret that it removed.
	written map[string]SecretContent
	info    map[string]SecretInfo

	// The rest is by id alone.

	access  map[string][]access
	updates map[string]secretUpdate
	// pending marks the secrets with an update, grant or revocation to commit.
	pending map[string]bool
}

func newSecretCache() secretCache {
	return secretCache{
		written: map[string]SecretContent{}, info: map[string]SecretInfo{},
		access: map[string][]access{}, updates: map[string]secretUpdate{}, pending: map[string]bool{},
	}
}

// Secret returns a secret's latest content, with this hook's changes, and
// tracks that revision from now on. The error matches NotFound if there is no
// such secret, Forbidden if it has not been granted, and [ErrSecretLost] if it
// exists without content; any other error says nothing about whether it exists.
// A binary value arrives whole if ref is an id.
func (h *Hook) Secret(ctx context.Context, ref SecretRef) (SecretContent, error) {
	return h.secret(ctx, ref, "--refresh")
}

// PeekSecret is [Hook.Secret] without the move to the latest revision.
func (h *Hook) PeekSecret(ctx context.Context, ref SecretRef) (SecretContent, error) {
	return h.secret(ctx, ref, "--peek")
}

// TrackedSecret returns the revision that this unit last took with
// [Hook.Secret], or the latest if it has taken none.
func (h *Hook) TrackedSecret(ctx context.Context, ref SecretRef) (SecretContent, error) {
	if h.secrets.removed(ref) {
		return nil, removedError(ref)
	}
	return h.readSecret(ctx, h.ask, ref)
}

// LabelSecret gives another's secret a label, by which this unit can read it and
// know it in [SecretEvent]. It takes effect at once. An owner uses
// [Hook.SetSecretMetadata] instead.
func (h *Hook) LabelSecret(ctx context.Context, id SecretID, label SecretLabel) error {
	h.forget("secret-get")
	_, err := decode[SecretContent](h.ask(ctx, "secret-get", slices.Concat(label.args(), id.args())...), "secret "+id.String())
	return err
}

func (h *Hook) secret(ctx context.Context, ref SecretRef, mode string) (SecretContent, error) {
	if content, ok := h.secrets.written[ref.key()]; ok {
		if content == nil {
			return nil, removedError(ref)
		}
		return maps.Clone(content), nil
	}
	return h.readSecret(ctx, h.askOnce, ref, mode)
}

func removedError(ref SecretRef) error {
	return &readError{errors.NotFoundf("secret %s", ref)}
}

// SecretInfo describes a secret that this unit manages: its own, or on the
// leader the application's. For any other the error matches NotFound.
func (h *Hook) SecretInfo(ctx context.Context, ref SecretRef) (SecretInfo, error) {
	if h.secrets.removed(ref) {
		return SecretInfo{}, removedError(ref)
	}
	if info, ok := h.secrets.info[ref.key()]; ok {
		return info, nil
	}
	found, err := decode[map[SecretID]struct {
		Owner    string    `json:"owner"`
		Revision int       `json:"revision"`
		Rotates  time.Time `json:"rotates"`
		Access   []access  `json:"access"`
		SecretMetadata
	}](h.askOnce(ctx, "secret-info-get", ref.args()...), "secret "+ref.String())
	if err != nil {
		return SecretInfo{}, err
	}
	for id, entry := range found {
		info := SecretInfo{ID: h.secretURI(id), Revision: entry.Revision, NextRotation: entry.Rotates, SecretMetadata: entry.SecretMetadata}
		if entry.Owner == "unit" {
			info.Owner = UnitOwned
		}
		h.secrets.remember(info)
		h.secrets.access[id.key()] = entry.Access
		return info, nil
	}
	return SecretInfo{}, &readError{fmt.Errorf("cannot read secret %s: Juju's answer is empty", ref)}
}

// ManagedSecrets lists the secrets that this unit manages. That of [Hook.WakeAt]
// is among them.
func (h *Hook) ManagedSecrets(ctx context.Context) ([]SecretID, error) {
	ids, err := decode[[]SecretID](h.ask(ctx, "secret-ids"), "the list of secrets")
	for i, id := range ids {
		ids[i] = h.secretURI(id)
	}
	slices.Sort(ids)
	return ids, err
}

// secretURI spells an id of this model in full, which is the one form that
// also works across models.
func (h *Hook) secretURI(id SecretID) SecretID {
	return SecretID("secret://" + h.Model.UUID + "/" + id.key())
}

func (c secretCache) removed(ref SecretRef) bool {
	content, ok := c.written[ref.key()]
	return ok && content == nil
}

// relabel moves what is known of a secret from its old label to the one in info.
func (c secretCache) relabel(old SecretLabel, info SecretInfo) {
	delete(c.info, old.key())
	delete(c.written, old.key())
	delete(c.written, info.Label.key())
	if content, ok := c.written[info.ID.key()]; ok {
		c.rememberContent(info, content)
	}
}

func (c secretCache) remember(info SecretInfo) {
	for _, key := range info.keys() {
		c.info[key] = info
	}
}

func (c secretCache) rememberContent(info SecretInfo, content SecretContent) {
	for _, key := range info.keys() {
		c.written[key] = maps.Clone(content)
	}
}

func (info SecretInfo) keys() []string {
	if info.Label == "" {
		return []string{info.ID.key()}
	}
	return []string{info.ID.key(), info.Label.key()}
}
