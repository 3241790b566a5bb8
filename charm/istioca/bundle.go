package istioca

import (
	"slices"
	"time"
)

// reloadDelay is how long istiod gets to publish new roots. A kubelet takes up
// to two minutes to update a mounted Secret.
const reloadDelay = 5 * time.Minute

// bundle is what cacerts holds. The zero value is no Secret.
type bundle struct {
	signer signer
	roots  roots
	progress
}

// progress is how far istiod has followed the last change of roots.
type progress struct {
	// Expected is when istiod should have published the roots.
	Expected time.Time `json:"expected,omitzero"`
	// Since is when the present step began: from then on istiod has published
	// these roots, and the signer has been under the same one. It is zero while
	// istiod publishes others.
	Since time.Time `json:"since,omitzero"`
}

// facts is all that decides the next bundle.
type facts struct {
	now     time.Time
	overlap *time.Duration
	// offers holds the sound signer of each relation that has one, oldest first.
	offers []signer
	// ended and revoked are about the signer that is in cacerts.
	ended, revoked bool
	// published is the root-cert.pem that istiod gives to workloads.
	published string
}

// publishes reports whether istiod has taken these roots. It compares bytes
// because istiod does: the same root with another line ending is new to it.
func (f facts) publishes(r roots) bool { return f.published == r.pem() }

// next returns what cacerts should hold.
//
// A root changes in three steps: both roots, then the new signer, then the new
// root alone. A step begins only when istiod has published the one before for
// the whole overlap, by which time every workload has renewed its certificate
// and learnt the roots with it.
func (b bundle) next(f facts) bundle {
	if !f.publishes(b.roots) {
		b.Since = time.Time{}
	} else if b.Since.IsZero() {
		b.Since = f.now
	}
	end, timed := b.stepEnd(f.overlap)
	settled := timed && !f.now.Before(end)

	next := bundle{signer: b.nextSigner(f, settled), progress: b.progress}
	if !next.signer.exists() {
		return bundle{}
	}
	sameRoot := next.signer.root().Equal(b.signer.root())
	needed := next.neededRoots(f)
	next.roots = b.roots.with(needed...)
	if settled && sameRoot && next.roots.same(b.roots) {
		next.roots = b.roots.among(needed)
	}

	switch {
	case !f.publishes(next.roots):
		next.Since = time.Time{}
	case !sameRoot || next.Since.IsZero():
		next.Since = f.now
	}
	if len(b.roots) > 0 && !next.roots.same(b.roots) {
		next.Expected = f.now.Add(reloadDelay)
	}
	return next
}

// stepEnd returns when the next step may begin, if that is known.
func (b bundle) stepEnd(overlap *time.Duration) (time.Time, bool) {
	if b.Since.IsZero() || overlap == nil {
		return time.Time{}, false
	}
	return b.Since.Add(*overlap), true
}

// neededRoots returns the roots of the signer and of any that may replace it.
func (b bundle) neededRoots(f facts) roots {
	needed := roots{b.signer.root()}
	for _, offer := range f.offers {
		needed = needed.with(offer.root())
	}
	return needed
}

// nextSigner stays with one provider for as long as its signer works, since a
// move to another is a change of root.
func (b bundle) nextSigner(f facts, settled bool) signer {
	current := b.signer
	if f.ended {
		current = signer{}
	}
	fresh := func(s signer) bool { return s.exists() && f.now.Before(s.lastUse()) }
	works := fresh(current) && !f.revoked
	if i := slices.IndexFunc(f.offers, func(s signer) bool { return s.relation == current.relation }); i >= 0 {
		renewal := f.offers[i]
		trusted := renewal.root().Equal(current.root()) || settled && b.roots.has(renewal.root())
		if fresh(renewal) && (trusted || !works) {
			return renewal
		}
	}
	switch i := slices.IndexFunc(f.offers, fresh); {
	case works:
		return current
	case i >= 0:
		return f.offers[i]
	case len(f.offers) > 0 && !current.exists():
		return f.offers[0]
	}
	return current
}
