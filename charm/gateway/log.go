package gateway

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

const (
	// warnedKey holds, in unit state, a digest of each warning that the status had no room for.
	warnedKey = "warned"
	// maxWarnings keeps those digests well within Juju's limit on a value.
	maxWarnings = 2000
	// statusRoom is how much of a status is sure to be shown.
	statusRoom = 900
)

// log records what is amiss, since the status shows only the most severe level
// and forgets it. What needs the operator is a warning, once for each change.
func (r *run) log(ctx context.Context) error {
	var warnings []model.Condition
	for _, c := range r.conditions {
		switch {
		case c.Level == juju.LevelBlocked, c.Reason == model.ExpiresSoon:
			warnings = append(warnings, c)
		case c.Level == juju.LevelWaiting && c.Recheck.IsZero(): // logging what is starting would cost a call for each route
			r.hook.Log.DebugContext(ctx, c.Message, "reason", c.Reason)
		}
	}
	if leads, err := r.hook.IsLeader(ctx); len(warnings) == 0 || !leads {
		return err
	}
	return r.warnOnce(ctx, warnings[:min(len(warnings), maxWarnings)])
}

// warnOnce takes the earlier status for the record of what has been said, so a
// healthy hook has none to read or clear. Unit state holds what a status leaves out.
func (r *run) warnOnce(ctx context.Context, warnings []model.Condition) error {
	earlier, err := r.hook.CurrentStatus(ctx)
	if err != nil {
		return err
	}
	var warned, unshown []string
	if earlier.Level != juju.LevelActive || len(earlier.Message) > statusRoom {
		_, _ = r.hook.LoadState(ctx, warnedKey, &warned) // at worst a warning is repeated
	}
	for _, c := range warnings {
		sum := sha256.Sum256([]byte(c.Message))
		digest := hex.EncodeToString(sum[:6])
		if !slices.Contains(warned, digest) && !strings.Contains(earlier.Message, c.Message) {
			r.hook.Log.WarnContext(ctx, c.Message, "reason", c.Reason)
		}
		if !r.shows(c) {
			unshown = append(unshown, digest)
		}
	}
	if len(unshown) == 0 {
		return r.hook.DeleteState(ctx, warnedKey)
	}
	return r.hook.SaveState(ctx, warnedKey, unshown)
}

// shows reports whether the status will hold a blocked or active condition word for word.
func (r *run) shows(c model.Condition) bool {
	if c.Level == juju.LevelActive && (r.failure != nil || r.problems() != "") {
		return false
	}
	shown := r.messages(func(other model.Condition) bool { return other.Level == c.Level })
	oddlySpaced := strings.Join(strings.Fields(c.Message), " ") != c.Message
	return strings.Index(shown, c.Message)+len(c.Message) <= statusRoom && !oddlySpaced &&
		!strings.ContainsFunc(c.Message, func(r rune) bool { return !unicode.IsGraphic(r) })
}

// logRestored warns of the objects that someone else has deleted: those that were
// missing in a hook that brought no news, after one that had left nothing to do.
func (r *run) logRestored(ctx context.Context, before, after inventory.Items) error {
	if kind := r.hook.Event.Kind; kind != juju.UpdateStatus && kind != juju.ActionRun {
		return nil
	}
	restored := after.Where(func(item inventory.Item) bool {
		_, existed := before.Find(item.Ref())
		return !existed
	})
	if len(restored) == 0 {
		return nil
	}
	earlier, err := r.hook.CurrentStatus(ctx)
	if err != nil || earlier.Level != juju.LevelActive {
		return err
	}
	for _, item := range restored {
		r.hook.Log.WarnContext(ctx, "restored "+item.String()+", which was missing; to remove it, change the charm's options or relations")
	}
	return nil
}
