// Package acme is the back end that gets certificates from an ACME server
// (RFC 8555), and answers its HTTP-01 challenges from inside the hook.
//
// The CA acts at once, while Juju commits only after the hook. So each step
// that counts against the CA's limits relies on what an earlier hook committed:
// one hook makes the account's key, the next places an order, and only a later
// one has it validated and signed. A hook that is killed can then be repeated
// any number of times, and meets the same account and the same order.
package acme

import (
	"context"
	"crypto"
	"errors"
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/backend"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// State is what the back end stores. It is kept while another back end signs,
// since the CA goes on counting.
type State struct {
	// Key numbers the secret that holds the account key, from 0.
	Key int `json:"key,omitempty"`
	// Accounts are by the URL of their directory.
	Accounts map[string]*Account `json:"accounts,omitempty"`
	Route    Route               `json:"route,omitzero"`
}

// Backend works with one ACME server for one hook.
type Backend struct {
	backend.Env
	options Options
	state   *State
	account *Account

	binding binding
	terms   string
	// routeWait is why the CA cannot reach the responder yet, or zero.
	routeWait juju.Status

	// started is when the hook turned to the CA, after it had read its relations.
	started   time.Time
	key       crypto.Signer
	client    *client
	responder *responder
	// unrecorded is what [Backend.findUnrecorded] found, once it has looked.
	unrecorded map[string]string
}

// New returns the back end. The caller stores state, and calls [Leave] in the
// hooks in which another back end signs.
func New(env backend.Env, options Options, state *State) *Backend {
	if state.Accounts == nil {
		state.Accounts = map[string]*Account{}
	}
	if state.Accounts[options.Directory] == nil {
		state.Accounts[options.Directory] = &Account{}
	}
	return &Backend{Env: env, options: options, state: state, account: state.Accounts[options.Directory]}
}

// Open asks for the challenges' route. It does not contact the CA.
func (b *Backend) Open(ctx context.Context) (_ backend.Info, err error) {
	b.started = b.Hook.Now()
	b.Hook.Report(juju.Active("signing through the ACME server %s", b.options.host()))
	if b.binding, err = readBinding(ctx, b.Hook, b.options.BindingSecret); err != nil {
		return backend.Info{}, err
	}
	if err := b.askForRoute(ctx); err != nil {
		return backend.Info{}, err
	}
	if b.binding.kid == "" && b.routeWait.Level != "" {
		b.Hook.Report(b.routeWait) // before a renewal needs the route
	}
	b.terms = digest(b.options, b.binding, b.state.Route.Relation)
	b.account.setTerms(b.terms, b.Now)
	return backend.Info{Service: b.options.host(), Terms: b.terms}, nil
}

// Identify names a request at this server. A new profile makes it another
// request, so that the profile takes effect at once.
func (b *Backend) Identify(order *tlscerts.Order) (name, title string) {
	name = backend.Name(b.Hook.Unit.App(), b.options.Directory+" "+b.options.Profile, order)
	return name, "the order for " + namesOf(order.CSR).short()
}

// Settled goes by the history, so a published certificate needs no order.
func (b *Backend) Settled(r *backend.Request) bool { return r.Current(b.Now) }

// Check refuses what HTTP-01 cannot prove.
func (b *Backend) Check(order *tlscerts.Order) *tlscerts.Denial {
	wanted := namesOf(order.CSR)
	switch wildcard := slices.IndexFunc(wanted, isWildcard); {
	case order.CA:
		return backend.Deny(tlscerts.OtherDenial, "an ACME server issues no CA certificates; use another issuer")
	case wildcard >= 0:
		return backend.Deny(tlscerts.WildcardNotAllowed, "%s needs a DNS-01 challenge, and acme-server answers only HTTP-01; "+
			"list the hosts, or set the issuer's cert-manager-issuer to one with a DNS-01 solver", wanted[wildcard])
	case len(wanted) == 0 || pki.HasOtherNames(order.CSR):
		return backend.Deny(tlscerts.OtherDenial, "an ACME server certifies DNS names and IP addresses, and nothing else; change the request")
	}
	return nil
}

// Advance follows the orders that earlier hooks placed, places those that are
// missing, and asks the CA when to renew. With nothing due it makes no call.
func (b *Backend) Advance(ctx context.Context, requests []*backend.Request) error {
	defer b.close()
	err := b.signIn(ctx) // first, since a lost account takes its orders with it
	jobs := b.plan(requests)
	if err == nil {
		err = b.followAll(ctx, jobs)
	}
	if err == nil {
		err = b.placeAll(ctx, jobs)
	}
	if err == nil {
		err = b.checkRenewals(ctx, requests)
	}
	if errors.Is(err, errOutOfTime) {
		b.Hook.WakeAt(b.Now)
		err = nil
	}
	b.explain(jobs, err)
	return err
}

// spent is how much of its budget the hook has used.
func (b *Backend) spent() time.Duration { return b.Hook.Now().Sub(b.started) }

func (b *Backend) close() {
	if b.responder != nil {
		b.responder.close()
	}
	if b.client != nil {
		b.client.close()
	}
}

// Retry ends the back-off that the charm chose for itself. The CA's limits, and
// the times that it named, still hold.
func (s *State) Retry(now time.Time) {
	for _, account := range s.Accounts {
		account.forgive(now)
	}
}

// IsWhole reports whether a state that was decoded lacks none of its parts.
func (s State) IsWhole() bool {
	for _, account := range s.Accounts {
		if account == nil || slices.Contains(account.Orders, nil) {
			return false
		}
	}
	return true
}
