package acme

import (
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/backend"
	"github.com/gateway-tls/gateway-tls/internal/times"
	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// An Order is one attempt at a certificate, from when it is placed until no limit
// counts it any more. It is for a set of names; only finalizing ties it to a request.
type Order struct {
	Names   names  `json:"names"`
	Profile string `json:"profile,omitempty"`
	// URL is empty if the CA refused to place it.
	URL string `json:"url,omitempty"`
	// Renewal is whether this account has a certificate for the same names.
	Renewal bool `json:"renewal,omitempty"`
	// At is when it was placed while it is open, and then when it ended.
	At   time.Time `json:"at"`
	Open bool      `json:"open,omitempty"`
	// PollAt is when to look at an open order again, and Errors counts the looks
	// that have gone wrong.
	PollAt time.Time `json:"poll-at,omitzero"`
	Errors int       `json:"errors,omitempty"`

	// For names the request that it ended for.
	For    string `json:"for,omitempty"`
	Issued bool   `json:"issued,omitempty"`
	// Failed lists the names whose validation failed or may have, and Blamed those
	// that the next order must back off for.
	Failed names `json:"failed,omitempty"`
	Blamed names `json:"blamed,omitempty"`
	// Why is the CA's word on what went wrong, and RetryAfter the time it named.
	Why        string    `json:"why,omitempty"`
	RetryAfter time.Time `json:"retry-after,omitzero"`

	// suggested is whether the CA has asked for this renewal, which then counts
	// against no limit.
	suggested bool
}

func (o *Order) mayIssue() bool { return o.Open || o.Issued }

func (o *Order) lastActive(now time.Time) time.Time {
	if o.Open {
		return now
	}
	return o.At
}

// A job is one set of names, with its order and the requests that are due for it.
// It has no requests if they were withdrawn while the order was open.
type job struct {
	names    names
	requests []*backend.Request
	order    *Order
	// predecessor is the request whose certificate the order is to replace, or nil.
	predecessor *backend.Request
	// accepted holds the URLs of the authorizations that this hook has dealt with.
	accepted map[string]bool
	// left is what the last look in this hook left to do.
	left progress
	// wait is what it waits for, if that is not the CA at work.
	wait juju.Status
}

// plan groups the due requests by their names, and gives each group its order.
func (b *Backend) plan(requests []*backend.Request) (jobs []*job) {
	byNames := map[string]*job{}
	jobFor := func(wanted names) *job {
		if byNames[wanted.key()] == nil {
			byNames[wanted.key()] = &job{names: wanted, accepted: map[string]bool{}}
			jobs = append(jobs, byNames[wanted.key()])
		}
		return byNames[wanted.key()]
	}
	// Requests without a certificate come first.
	for _, served := range []bool{false, true} {
		for _, r := range requests {
			if r.Due && served == (r.Chain != nil) {
				j := jobFor(namesOf(r.CSR))
				j.requests = append(j.requests, r)
			}
		}
	}
	// The predecessor is on the first request's relation, and is that request itself if it can be.
	for _, r := range requests {
		if j := byNames[namesOf(r.CSR).key()]; j != nil && isOurs(r) && r.Relation == j.requests[0].Relation && j.predecessor != j.requests[0] {
			j.predecessor = r
		}
	}
	latest := map[string]*Order{}
	for _, order := range b.account.Orders {
		latest[order.For] = order
		if order.Open {
			jobFor(order.Names).order = order
		}
	}
	// A certificate that was issued but not published is fetched again.
	for _, j := range jobs {
		for _, r := range j.requests {
			if order := latest[r.Name]; j.order == nil && order != nil && order.Issued && order.URL != "" && r.Awaits(order.URL) {
				j.order = order
			}
		}
	}
	return jobs
}

// end closes a job's order with the outcome for one request, which may be nil.
func (b *Backend) end(j *job, r *backend.Request, outcome backend.Outcome) {
	order := j.order
	if order.Open {
		order.Open, order.At, order.PollAt, order.Errors = false, b.Hook.Now().UTC(), time.Time{}, 0
	}
	order.Why, order.RetryAfter = outcome.Reason, outcome.RetryAfter
	b.account.Pause = Pause{}
	if r != nil {
		outcome.Attempt, outcome.Terms = order.URL, b.terms
		order.For, r.Outcome = r.Name, outcome
	}
}

// first returns the request that the job works for, or nil.
func (j *job) first() *backend.Request {
	if len(j.requests) == 0 {
		return nil
	}
	return j.requests[0]
}

// explain says what each request that is left waits for, and sets the alarm.
// stopped is the error that ended the hook's calls early, or nil.
func (b *Backend) explain(jobs []*job, stopped error) {
	for _, j := range jobs {
		outcome := backend.Outcome{Status: j.wait}
		switch open := j.order != nil && j.order.Open; {
		case stopped != nil:
			outcome = backend.Outcome{}
			if p := b.account.Pause; b.Now.Before(p.end()) {
				outcome.Reason = "the issuer cannot use its ACME server: " + p.Why
			}
		case j.wait.Level == juju.LevelBlocked:
			outcome.Reason = j.wait.Message
		case j.wait.Level != "":
		case open && len(j.requests) == 0:
			b.Hook.WakeAt(times.Later(j.order.PollAt, j.order.At.Add(orphanGrace)))
		case open && j.order.Errors > 0:
			outcome.Reason = "the order at " + b.options.host() + " is held up: " + j.order.Why
			outcome.Status = juju.Waiting("the order for %s is held up: %s; trying again at %s", j.names.short(), j.order.Why, words.Time(j.order.PollAt))
			b.Hook.WakeAt(j.order.PollAt)
		case open:
			outcome.Status = juju.Waiting("waiting for %s to issue the certificate for %s", b.options.host(), j.names.short())
			b.Hook.WakeAt(times.Later(j.order.PollAt, b.Now))
		case slices.ContainsFunc(j.requests, isPending):
			outcome.Status = juju.Waiting("waiting to place the order for %s", j.names.short())
			b.Hook.WakeAt(b.Hook.Now().Add(routeDelay))
		}
		for _, r := range j.requests {
			if isPending(r) {
				r.Outcome = outcome
			}
		}
	}
}

func isPending(r *backend.Request) bool { return r.Outcome.Result == backend.Pending }
