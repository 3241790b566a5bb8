package acme

import (
	"context"
	"slices"
	"time"

	"github.com/go-acme/lego/v5/acme"
	"github.com/go-acme/lego/v5/acme/api"

	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/backend"
	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

const (
	// maxPlaced keeps one hook short. The rest are placed by the next.
	maxPlaced = 20
	// maxListPages bounds the search for orders that no hook committed.
	maxListPages = 30
)

// placeAll places an order for each job that has none and that no limit holds.
// A name is in one open order at a time, so its failures are counted one by one.
func (b *Backend) placeAll(ctx context.Context, jobs []*job) error {
	placed := 0
	for _, j := range jobs {
		if j.order != nil || placed == maxPlaced {
			continue
		}
		// An account that is bound may be authorized for its names already.
		if b.routeWait.Level != "" && b.account.Binding == "" {
			j.wait = b.routeWait
			continue
		}
		if slices.ContainsFunc(b.account.Orders, func(o *Order) bool { return o.Open && o.Names.overlaps(j.names) }) {
			j.wait = juju.Waiting("the order for %s waits for another with one of its names", j.names.short())
			b.Hook.WakeAt(b.Hook.Now().Add(time.Minute))
			continue
		}
		now := b.Hook.Now()
		order := &Order{Names: j.names, Profile: b.options.Profile, Renewal: j.predecessor != nil, suggested: isSuggested(j.predecessor, now)}
		if hold := b.account.hold(order, now); !hold.until.IsZero() {
			j.wait = juju.Blocked("the order for %s must wait until %s: %s", j.names.short(), words.Time(hold.until), hold.why)
			b.Hook.WakeAt(hold.until)
			continue
		}
		if err := b.place(ctx, j, order); err != nil {
			return err
		}
		placed++
	}
	return nil
}

// place records the order even if the call fails, since the CA may have counted it.
func (b *Backend) place(ctx context.Context, j *job, order *Order) error {
	if err := b.ready(ctx); err != nil {
		return err
	}
	if err := b.findUnrecorded(ctx); err != nil {
		return err
	}
	var err error
	order.URL = b.unrecorded[j.names.key()]
	if order.URL == "" {
		order.URL, err = b.newOrder(ctx, j)
	}
	now := b.Hook.Now().UTC()
	order.At, j.order = now, order
	b.account.record(order, now)
	if err == nil {
		// The gateway may have learned of these names only a moment ago.
		order.Open, order.PollAt, b.account.Pause = true, now.Add(routeDelay), Pause{}
		return nil
	}
	f, stop := b.failed(err)
	if stop != nil {
		// The other names get their turn before these are tried again.
		order.Why, order.RetryAfter = f.words, b.account.Pause.end().Add(time.Second)
		return stop
	}
	b.end(j, j.first(), backend.Outcome{Result: backend.Failed, Reason: f.words, RetryAfter: f.retryAfter})
	return nil
}

// newOrder names the certificate that is replaced. A CA may refuse that, as when
// the account is new, so the order is then placed without.
func (b *Backend) newOrder(ctx context.Context, j *job) (url string, err error) {
	options := api.OrderOptions{Profile: b.options.Profile}
	if j.predecessor != nil {
		options.ReplacesCertID, _ = api.MakeARICertID(j.predecessor.Chain.Leaf()) // it fails only without a leaf
	}
	order, err := b.client.Orders.New(ctx, j.names, &options)
	if err != nil && options.ReplacesCertID != "" && !b.client.classify(err).temporary() {
		options.ReplacesCertID = ""
		order, err = b.client.Orders.New(ctx, j.names, &options)
	}
	return order.Location, err
}

// findUnrecorded looks once for orders that a hook placed and did not live to
// commit. Let's Encrypt keeps no list, but answers with the same order again.
func (b *Backend) findUnrecorded(ctx context.Context) error {
	if b.unrecorded != nil {
		return nil
	}
	b.unrecorded = map[string]string{}
	urls, err := b.listOrders(ctx)
	urls = slices.DeleteFunc(urls, func(url string) bool {
		return slices.ContainsFunc(b.account.Orders, func(o *Order) bool { return o.URL == url })
	})
	for _, url := range urls[max(0, len(urls)-maxPlaced):] {
		if err != nil {
			break
		}
		var found acme.ExtendedOrder
		found, err = b.client.Orders.Get(ctx, url)
		unused := found.Status == acme.StatusPending || found.Status == acme.StatusReady
		if unused && (b.options.Profile == "" || found.Profile == b.options.Profile) {
			b.unrecorded[namesIn(found.Order).key()] = url
		}
	}
	if err != nil {
		_, err = b.failed(err) // short of an outage, the order is simply placed
	}
	return err
}

func (b *Backend) listOrders(ctx context.Context) (all []string, err error) {
	page := b.account.OrderList
	for n := 0; page != "" && n < maxListPages && b.spent() < hookBudget/2; n++ {
		var urls []string
		if urls, page, err = b.client.orderList(ctx, page); err != nil {
			return nil, err
		}
		all = append(all, urls...)
	}
	return all, nil
}
