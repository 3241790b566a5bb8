package juju

import (
	"context"
	"slices"
	"strconv"

	"github.com/juju/errors"
)

// revision is one revision of a secret.
type revision struct {
	Secret SecretID `json:"secret"`
	Number int      `json:"number"`
}

// revisionLog works around two traits of Juju. Removing a revision cancels the
// hook's other changes to that secret, so it may have to wait. And removing a
// revision twice fails the hook for good, yet secret-remove can come twice and
// no tool says whether a revision exists.
//
// It is a [hint] because it must outlive a failed commit. Losing it costs one
// unpruned revision or one retry.
type revisionLog struct {
	Owed  []revision `json:"owed"`
	Tried []revision `json:"tried"`
}

const maxTried = 64

// pruneRevisions removes the revisions that Juju has said nobody tracks.
func (h *Hook) pruneRevisions(ctx context.Context) error {
	log, _ := readHint[revisionLog](h, revisionsHint)
	// To secret-remove, revision 0 is the whole secret.
	log.Owed = slices.DeleteFunc(log.Owed, func(r revision) bool { return r.Number < 1 })
	if event := h.Event.Secret; h.Event.Kind == SecretRemove && event.Revision > 0 {
		obsolete := revision{h.secretURI(event.ID), event.Revision}
		if !slices.Contains(log.Tried, obsolete) && !slices.Contains(log.Owed, obsolete) {
			log.Owed = append(log.Owed, obsolete)
		}
	}
	if len(log.Owed) == 0 {
		return nil
	}

	var later, now []revision
	for _, owed := range log.Owed {
		busy := h.secrets.pending[owed.Secret.key()] || slices.ContainsFunc(now, func(r revision) bool { return r.Secret == owed.Secret })
		switch info, err := h.managedSecret(ctx, owed.Secret); {
		case errors.Is(err, errors.NotFound): // gone, or now another leader's
		case err != nil || busy:
			later = append(later, owed)
		case info.Revision >= 10*owed.Number && !h.JujuAtLeast(3, 6, 11):
			// It stays: that Juju would remove 10 to 19 together with 1.
		default:
			now = append(now, owed)
		}
	}
	for _, obsolete := range now {
		args := append([]string{"--revision", strconv.Itoa(obsolete.Number)}, obsolete.Secret.args()...)
		if _, err := h.write(ctx, "remove an old revision of a secret", Call{Tool: "secret-remove", Args: args}); err != nil {
			return err
		}
	}
	tried := slices.Concat(log.Tried, now)
	if err := h.writeHint(revisionsHint, revisionLog{Owed: later, Tried: tried[max(0, len(tried)-maxTried):]}); err != nil {
		h.Log.WarnContext(ctx, "cannot record pruned secret revisions", "error", err)
	}
	return nil
}
