package istioca

import (
	"context"

	"github.com/gateway-tls/gateway-tls/charm/internal/monitoring"
	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// gather collects the facts for the next bundle. It reports the signers that
// would break the mesh, and leaves them out.
func (r *run) gather(ctx context.Context, m *mesh, c config) (f facts, err error) {
	f = facts{now: r.hook.Now(), overlap: c.overlap, published: m.published}
	current := m.bundle.signer
	for _, state := range r.certs.States {
		offer := signer{state.Pair, state.Relation.ID}
		if state.Pending != nil {
			r.watchRequest(state)
		}
		if !state.Good {
			f.revoked = f.revoked || offer.exists() && offer.Chain.Equal(current.Chain)
			continue
		}
		// istiod would refuse a signer that is not valid yet, and not look again.
		if notBefore, _ := offer.Chain.Validity(); notBefore.After(f.now) {
			r.hook.WakeAt(notBefore)
			r.report(juju.Waiting("the CA from %s is not valid until %s", state.Relation.RemoteApp, words.Time(notBefore)))
			continue
		}
		if err := offer.check(m.namespace, m.trustDomain, f.now); err != nil {
			r.watched.Requests = append(r.watched.Requests, monitoring.Request{Name: secretName, Source: state.Relation.RemoteApp, Denied: err.Error()})
			r.report(juju.Blocked("the CA from %s would break the mesh and is not used: %v; correct the provider, then run the action renew-certificate",
				state.Relation.RemoteApp, err))
			continue
		}
		f.offers = append(f.offers, offer)
	}
	if current.exists() {
		f.ended, err = r.hook.RelationEnded(ctx, requirer.Endpoint, current.relation)
	}
	return f, err
}

func (r *run) watchRequest(state tlscerts.State) {
	request := monitoring.Request{Name: secretName, Source: state.Relation.RemoteApp, Since: state.Requested}
	if state.Reason == tlscerts.Denied || state.Reason == tlscerts.Unusable {
		request.Denied = state.Status.Message
	}
	r.watched.Requests = append(r.watched.Requests, request)
}

// source returns the state of the relation that a signer came from.
func (r *run) source(s signer) (tlscerts.State, bool) {
	for _, state := range r.certs.States {
		if s.exists() && state.Relation.ID == s.relation {
			return state, true
		}
	}
	return tlscerts.State{}, false
}

// reportProviders reports how the relations stand. That of the signer in
// cacerts is mentioned only if it is in trouble.
func (r *run) reportProviders(b bundle) {
	if !b.signer.exists() {
		r.report(r.certs.Statuses()...)
		return
	}
	for _, state := range r.certs.States {
		switch {
		case state.Relation.ID != b.signer.relation:
			r.report(words.Standby(state.Status))
		case state.Status.Level != juju.LevelActive:
			r.report(state.Status)
		}
	}
}
