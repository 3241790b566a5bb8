package acme

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-acme/lego/v5/acme"

	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/backend"
	"github.com/gateway-tls/gateway-tls/internal/backoff"
	"github.com/gateway-tls/gateway-tls/internal/duration"
	"github.com/gateway-tls/gateway-tls/internal/times"
)

const (
	// The hook looks at its orders after pauses that double from firstPause.
	firstPause = 250 * time.Millisecond
	lastPause  = 4 * time.Second
	// signingPatience is how long a hook waits for a CA that is signing. While it
	// validates, the hook stays for all of its budget.
	signingPatience = 10 * time.Second
	// orphanGrace is how long an order waits for its request to come back, as it
	// does after a change of the requirer's leader.
	orphanGrace = time.Hour
	// orderPatience is how long an order may stay open.
	orderPatience = duration.Day
)

// progress is what a look at an order leaves the hook to do.
type progress int

const (
	nothing    progress = iota
	signing             // look again
	validating          // look again, and keep answering challenges
)

// followAll takes the orders that earlier hooks committed as far as they go.
func (b *Backend) followAll(ctx context.Context, jobs []*job) error {
	active := slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return !b.needsFollowing(j, jobs) })
	for pause := firstPause; len(active) > 0; pause = min(2*pause, lastPause) {
		var unfinished []*job
		for _, j := range active {
			left, err := b.follow(ctx, j)
			if err != nil {
				return err
			}
			if left == validating || left == signing && times.Later(b.Hook.Now(), j.order.RetryAfter).Sub(b.started) < signingPatience {
				unfinished = append(unfinished, j)
			}
		}
		active = unfinished
		// What is left of the budget is for placing other names' orders.
		if len(active) == 0 || b.spent()+pause > hookBudget-signingPatience {
			break
		}
		if err := b.Hook.Sleep(ctx, pause); err != nil {
			return err
		}
	}
	return nil
}

// needsFollowing leaves an order without a request alone for a while, unless it
// stands in the way of another.
func (b *Backend) needsFollowing(j *job, jobs []*job) bool {
	switch order := j.order; {
	case order == nil:
		return false
	case !order.Open:
		return true
	case len(j.requests) == 0:
		inTheWay := slices.ContainsFunc(jobs, func(other *job) bool { return other != j && other.names.overlaps(j.names) })
		if !inTheWay && b.Now.Before(order.At.Add(orphanGrace)) {
			return false
		}
	}
	return !b.Now.Before(j.order.PollAt)
}

// follow looks at an order once, and takes its next step.
func (b *Backend) follow(ctx context.Context, j *job) (progress, error) {
	order := j.order
	if order.Open && b.Hook.Now().Before(order.RetryAfter) {
		return cmp.Or(j.left, signing), nil
	}
	if err := b.ready(ctx); err != nil {
		return nothing, err
	}
	left, err := b.step(ctx, j)
	now := b.Hook.Now().UTC()
	if err != nil {
		return nothing, b.stepFailed(j, err)
	}
	b.account.Pause, j.left = Pause{}, left
	// An order that waits for the responder is looked at by every hook.
	if order.Open && j.wait.Level == "" {
		order.Errors, order.RetryAfter = 0, b.client.retryAfter()
		order.PollAt = times.Later(order.RetryAfter, now.Add(min(now.Sub(order.At)/4, 5*time.Minute)))
		b.giveUpIfOverdue(j, "the CA has not finished it in a day")
	}
	return left, nil
}

func (b *Backend) giveUpIfOverdue(j *job, why string) {
	if b.Hook.Now().Sub(j.order.At) > orderPatience {
		j.order.Issued, j.order.Failed = true, j.names // the CA may yet issue it or fail it, so the limits count both
		b.end(j, j.first(), backend.Outcome{Result: backend.Failed, Reason: why})
	}
}

// stepFailed keeps the order unless the CA has refused it for good. It returns an
// error only if the hook must stop calling.
func (b *Backend) stepFailed(j *job, err error) error {
	order := j.order
	f, stop := b.failed(err)
	switch {
	case stop != nil && !order.Open:
	case order.Open && (f.temporary() || f.problem == acme.OrderNotReadyErrorType):
		order.PollAt = times.Later(f.retryAfter, b.Hook.Now().Add(2*backoff.Cheap(order.Errors))).UTC()
		order.Errors, order.Why = order.Errors+1, f.words
		b.giveUpIfOverdue(j, f.words)
	default:
		outcome := backend.Outcome{Result: backend.Failed, Reason: f.words, RetryAfter: f.retryAfter}
		if f.problem == acme.BadCSRErrorType || f.problem == acme.BadPublicKeyErrorType {
			outcome.Result = backend.Invalid
		}
		order.Failed = j.names // a validation may be under way
		b.end(j, j.first(), outcome)
	}
	return stop
}

func (b *Backend) step(ctx context.Context, j *job) (progress, error) {
	found, err := b.client.Orders.Get(ctx, j.order.URL)
	if err != nil {
		return nothing, err
	}
	wanted := len(j.requests) > 0 && j.order.Profile == b.options.Profile
	if found.Status == acme.StatusReady && wanted {
		if found, err = b.client.Orders.UpdateForCSR(ctx, found.Finalize, j.first().CSR.Raw); err != nil {
			return nothing, err
		}
	}
	switch {
	case found.Status == acme.StatusInvalid:
		return b.findFault(ctx, j, found.Order)
	case !wanted:
		j.order.Issued = found.Status == acme.StatusValid || found.Status == acme.StatusProcessing
		if found.Status == acme.StatusPending {
			j.order.Failed = j.names // a validation may be under way
		}
		b.end(j, nil, backend.Outcome{})
		return nothing, nil
	case found.Status == acme.StatusPending:
		return b.authorize(ctx, j, found.Order)
	case found.Status == acme.StatusValid:
		return nothing, b.download(ctx, j, found.Certificate)
	}
	return signing, nil
}

// authorize has the CA try each challenge that it has not been asked to.
func (b *Backend) authorize(ctx context.Context, j *job, order acme.Order) (progress, error) {
	j.wait = b.startResponder(ctx)
	if j.wait.Level != "" {
		return nothing, nil
	}
	for _, url := range order.Authorizations {
		if j.accepted[url] {
			continue
		}
		if b.spent() > hookBudget/3 {
			break // the CA needs time to try those that it has; the rest are for the next hook
		}
		authorization, err := b.client.Authorizations.Get(ctx, url)
		if err != nil {
			return nothing, err
		}
		j.accepted[url] = true
		challenge, offered := httpChallenge(authorization)
		switch {
		case authorization.Status != acme.StatusPending:
		case !offered:
			return nothing, errors.New("the CA offers no HTTP-01 challenge for " + authorization.Identifier.Value)
		case challenge.Status == acme.StatusPending:
			if _, err := b.client.Challenges.New(ctx, challenge.URL); err != nil {
				return nothing, err
			}
		}
	}
	return validating, nil
}

func httpChallenge(authorization acme.Authorization) (acme.Challenge, bool) {
	for _, challenge := range authorization.Challenges {
		if challenge.Type == "http-01" {
			return challenge, true
		}
	}
	return acme.Challenge{}, false
}

// findFault ends an invalid order, and blames only the names that failed. It
// first lets the others finish, or they would fail for want of an answer.
func (b *Backend) findFault(ctx context.Context, j *job, order acme.Order) (progress, error) {
	var failed names
	var why string
	for _, url := range order.Authorizations {
		authorization, err := b.client.Authorizations.Get(ctx, url)
		if err != nil && b.client.classify(err).temporary() {
			return nothing, err
		}
		challenge, _ := httpChallenge(authorization)
		underWay := challenge.Status == acme.StatusProcessing || j.accepted[url]
		if authorization.Status == acme.StatusPending && underWay {
			if wait := b.startResponder(ctx); wait.Level == "" {
				return validating, nil
			}
		}
		if authorization.Status == acme.StatusInvalid {
			failed = append(failed, authorization.Identifier.Value)
		}
		if challenge.Error != nil && why == "" {
			why = authorization.Identifier.Value + ": " + wordsOf(challenge.Error)
		}
	}
	if order.Error != nil {
		why = cmp.Or(why, wordsOf(order.Error))
	}
	j.order.Failed = newNames(failed)
	j.order.Blamed = j.order.Failed
	b.end(j, j.first(), backend.Outcome{Result: backend.Failed, Reason: backend.Quote(cmp.Or(why, "the order expired"))})
	return nothing, nil
}

// download gives the certificate to the request that it is for. That one may have
// been withdrawn since a hook that was killed finalized the order.
func (b *Backend) download(ctx context.Context, j *job, url string) error {
	j.order.Issued = true
	certificate, err := b.client.Certificates.Get(ctx, url, true)
	if err != nil {
		return err
	}
	for _, r := range j.requests {
		chain, err := backend.ParseChain(string(certificate.Cert), r.CSR, b.Now)
		switch {
		case errors.Is(err, backend.ErrOtherKey):
			continue
		case err != nil:
			b.end(j, r, backend.Outcome{Result: backend.Failed, Reason: "its certificate is unusable: " + err.Error()})
		default:
			b.end(j, r, backend.Outcome{Result: backend.Issued, Chain: chain})
			b.noteReceipt(r, chain)
		}
		return nil
	}
	b.end(j, j.first(), backend.Outcome{Result: backend.Failed, Reason: "its certificate is for an earlier request's key"})
	return nil
}
