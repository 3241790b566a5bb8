package istioca

import (
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/charm/internal/monitoring"
	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// reportMesh says whether istiod uses what is in cacerts, and what comes next.
func (r *run) reportMesh(f facts) {
	b := r.mesh.bundle
	if !b.signer.exists() {
		return
	}
	watched := monitoring.Certificate{Name: secretName, CA: true}
	watched.NotBefore, watched.NotAfter = b.signer.Chain.Validity()
	if source, ok := r.source(b.signer); ok {
		watched.Source, watched.RenewAt = source.Relation.RemoteApp, renewalDue(b.signer, source, f)
	}
	r.reportSigner(f)
	if f.publishes(b.roots) {
		r.reportStep(f)
	} else if len(r.mesh.istiods) > 0 {
		status := r.whyUnpublished(f)
		r.report(status)
		watched.Unused = status.Message
	}
	r.watched.Certificates = []monitoring.Certificate{watched}
}

// renewalDue returns when the signer in cacerts should have been replaced.
func renewalDue(s signer, source tlscerts.State, f facts) time.Time {
	switch {
	case source.Pair.Chain.Equal(s.Chain):
		return source.RenewAt
	case slices.ContainsFunc(f.offers, func(offer signer) bool { return offer.relation == s.relation }):
		return s.lastUse() // its successor is sound, and waits for workloads to learn a root
	}
	return source.Requested // its successor was refused
}

// whyUnpublished explains why istiod publishes other roots than those in cacerts.
func (r *run) whyUnpublished(f facts) juju.Status {
	b := r.mesh.bundle
	published, _ := pki.ParseCertificates(f.published) // there are none before istiod has run
	restart := "juju run " + r.hook.Unit.App() + "/leader " + restartAction
	switch {
	case len(published) == 0 || f.now.Before(b.Expected):
		r.mesh.client.Poll()
		return juju.Waiting("waiting for istiod to publish the roots in cacerts")
	case len(b.roots.among(published)) == 0:
		return juju.Blocked("istiod still uses another root (%s); run: %s, then restart the mesh's workloads", published[0].Subject, restart)
	}
	return juju.Blocked("istiod has ignored a change of roots, and ignores renewals with it; run: %s", restart)
}

func (r *run) reportSigner(f facts) {
	s := r.mesh.bundle.signer
	_, expiry := s.Chain.Validity()
	if !f.now.Before(s.lastUse()) {
		r.report(juju.Blocked("the CA in cacerts ends at %s and has no successor; check the provider", words.Time(expiry)))
		return
	}
	r.hook.WakeAt(s.lastUse())
	switch source, related := r.source(s); {
	case !related:
		r.report(juju.Waiting("waiting to hear of the relation that the CA in cacerts came from"))
	case f.publishes(r.mesh.bundle.roots):
		r.report(juju.Active("istiod has a CA from %s, valid until %s", source.Relation.RemoteApp, words.Time(expiry)))
	}
}

// reportStep tells of a change of root that is under way, and wakes the charm
// for its next step.
func (r *run) reportStep(f facts) {
	b := r.mesh.bundle
	end, timed := b.stepEnd(f.overlap)
	if len(b.roots) == 1 || !timed {
		return
	}
	switch retiring := !b.roots.same(b.neededRoots(f)); {
	case retiring:
		r.report(juju.Active("the old root is trusted until %s", words.Time(end)))
	case end.After(f.now):
		r.report(juju.Active("workloads are learning a new root until %s", words.Time(end)))
	default:
		return
	}
	r.hook.WakeAt(end)
}
