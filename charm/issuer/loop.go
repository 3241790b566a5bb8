package issuer

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/backend"
	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

const (
	// rootNotice is how long clients on send-ca-cert get to learn a new root.
	rootNotice = time.Minute
	// backOffGrace is how long after its next attempt was due a withdrawn request's
	// back-off is remembered. A pending request goes with the requirer's leader, and
	// the next leader brings it back.
	backOffGrace = 10 * time.Minute
)

// answer is the loop that every back end runs in. It applies the policy and the
// back-off, lets the back end work, and turns what came of it into answers.
func (i *issuer) answer(ctx context.Context, b backend.Backend) error {
	info, err := b.Open(ctx)
	if err != nil {
		return err
	}
	i.info = &info
	i.requests, i.unrenewable = map[*tlscerts.Order]*backend.Request{}, map[*tlscerts.Order]*tlscerts.Denial{}
	defer func() { i.Hook.WakeAt(i.state.Roots.Prune(i.Now, info.Roots...)) }()
	if err := i.admitRoots(ctx, info.Roots...); err != nil {
		return errors.Join(err, b.Advance(ctx, nil))
	}

	requests := i.review(b, info)
	err = b.Advance(ctx, requests)
	for _, r := range requests {
		i.requests[r.Order] = r
		err = errors.Join(err, i.conclude(ctx, r, info))
	}
	i.reportWaits(requests)
	return errors.Join(err, i.storeHistories(ctx, requests))
}

// review refuses the orders that must not reach the back end, and returns the
// rest as requests. A tighter policy leaves a settled request alone.
func (i *issuer) review(b backend.Backend, info backend.Info) (requests []*backend.Request) {
	for _, order := range i.inbox.Orders {
		r := &backend.Request{Order: order}
		r.Name, r.Title = b.Identify(order)
		r.History = i.state.Histories[r.Name].Under(info.Terms)
		if order.Held || order.Revoked || b.Settled(r) {
			requests = append(requests, r)
			continue
		}
		denial := i.config.check(order)
		if denial == nil {
			denial = b.Check(order)
		}
		if denial != nil {
			i.refuse(order, denial)
			continue
		}
		r.Due = !r.History.BackingOff(i.Now)
		requests = append(requests, r)
	}
	return requests
}

// conclude records a request's outcome, and tells the requirer.
func (i *issuer) conclude(ctx context.Context, r *backend.Request, info backend.Info) error {
	switch r.Outcome.Result {
	case backend.Issued:
		return i.deliver(ctx, r, info)
	case backend.Refused:
		i.refuse(r.Order, backend.Deny(tlscerts.OtherDenial, "%s", r.Outcome.Reason))
		return nil
	case backend.Denied, backend.Failed, backend.Invalid:
		r.History = r.History.After(r.Outcome, i.Hook.Now())
	case backend.Pending:
	}
	switch {
	case r.Held || r.Revoked:
	case r.History.BackingOff(i.Now):
		i.explain(r.Order, backend.Deny(tlscerts.OtherDenial, "the request to %s %s", info.Service, r.History.Why))
		r.Outcome.Status = backOffStatus(r)
	case r.Outcome.Reason != "":
		i.explain(r.Order, backend.Deny(tlscerts.ServerNotAvailable, "%s", r.Outcome.Reason))
	case r.Due && r.History.Why == "":
		r.Denial = nil // whatever stood in its way has gone
	}
	return nil
}

func backOffStatus(r *backend.Request) juju.Status {
	if r.History.Invalid {
		return juju.Blocked("%s %s; correct the option at fault, or %s must send another request", r.Title, r.History.Why, r.Relation.RemoteApp)
	}
	return juju.Blocked("%s %s; trying again at %s", r.Title, r.History.Why, words.Time(r.History.RetryAt))
}

// deliver publishes a certificate once clients have had time to learn its root.
func (i *issuer) deliver(ctx context.Context, r *backend.Request, info backend.Info) error {
	chain := r.Outcome.Chain
	if len(info.Roots) == 0 && len(chain) > 1 {
		err := i.admitRoots(ctx, chain.Top())
		i.state.Roots.Cover(chain)
		if err != nil {
			return err
		}
	}
	r.Grant(chain)
	r.History = r.History.After(r.Outcome, i.Hook.Now())
	return nil
}

// storeHistories keeps the histories of requests, sets the alarm by them, and
// drops those of requests that are known to be gone. A history stays for as long as
// its certificate is published, so a mistyped issuer, once corrected, costs no order.
func (i *issuer) storeHistories(ctx context.Context, requests []*backend.Request) error {
	absent, published := maps.Clone(i.state.Histories), map[string]bool{}
	for _, order := range i.inbox.Orders {
		if order.Chain != nil {
			published[backend.Serial(order.Chain)] = true
		}
	}
	maps.DeleteFunc(absent, func(_ string, history backend.History) bool {
		return published[history.Serial] || published[history.RenewalInfo.Serial]
	})
	for _, r := range requests {
		delete(absent, r.Name)
		if r.Name == "" || r.History == (backend.History{}) {
			continue
		}
		r.History.Relation = r.Relation.ID
		i.state.Histories[r.Name] = r.History
		for _, moment := range []time.Time{r.History.RenewAt, r.History.RetryAt} {
			if moment.After(i.Now) {
				i.Hook.WakeAt(moment)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(absent)) {
		history := absent[name]
		gone, err := i.inbox.Complete(ctx, history.Relation)
		if gone && i.Now.Before(history.RetryAt.Add(backOffGrace)) {
			gone, err = i.Hook.RelationEnded(ctx, certificatesEndpoint, history.Relation)
		}
		if err != nil {
			return err
		}
		if gone {
			delete(i.state.Histories, name)
		}
	}
	return nil
}
