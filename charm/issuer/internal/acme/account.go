package acme

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-acme/lego/v5/acme"
	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/backend"
	"github.com/gateway-tls/gateway-tls/internal/backoff"
	"github.com/gateway-tls/gateway-tls/internal/times"
	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// hookBudget is how long a hook goes on making calls and answering challenges.
const hookBudget = 45 * time.Second

const errOutOfTime = errors.ConstError("the hook has used up its time")

// An Account is all that is stored about one server.
type Account struct {
	// URL is empty until the account is registered.
	URL string `json:"url,omitempty"`
	// OrderList is where the CA lists the account's orders, if it does.
	OrderList string `json:"order-list,omitempty"`
	// KeyDigest and Binding say with which key and eab-kid it was registered.
	KeyDigest string `json:"key-digest,omitempty"`
	Binding   string `json:"binding,omitempty"`
	// LetsEncrypt is whether that CA's weekly limits apply.
	LetsEncrypt bool `json:"lets-encrypt,omitempty"`
	// Terms stands for the present options, and Accepted for the last that the
	// server took.
	Terms    string `json:"terms,omitempty"`
	Accepted string `json:"accepted,omitempty"`
	// Forgiven is when the options last changed or retry-requests ran. Earlier
	// failures put no back-off on their names.
	Forgiven time.Time `json:"forgiven,omitzero"`
	Pause    Pause     `json:"pause,omitzero"`
	// Orders holds the open orders and those that a limit still counts, oldest first.
	Orders []*Order `json:"orders,omitempty"`
}

// A Pause is the back-off for the whole server.
type Pause struct {
	Failures int       `json:"failures,omitempty"`
	Until    time.Time `json:"until,omitzero"`
	// RetryAfter is the time that the server named. Nothing shortens it.
	RetryAfter time.Time `json:"retry-after,omitzero"`
	// Refused is whether the server answered, and the operator has to act.
	Refused bool   `json:"refused,omitempty"`
	Why     string `json:"why"`
}

func (p Pause) end() time.Time { return times.Later(p.Until, p.RetryAfter) }

func (a *Account) setTerms(terms string, now time.Time) {
	if a.Terms != terms {
		a.Terms = terms
		a.forgive(now)
	}
}

func (a *Account) forgive(now time.Time) {
	a.Forgiven, a.Pause.Failures, a.Pause.Until = now.UTC(), 0, time.Time{}
}

// forget drops an account that can no longer be used. What became of its open
// orders cannot be learned, so the worst is counted.
func (a *Account) forget(now time.Time) {
	a.URL, a.Accepted = "", ""
	for _, order := range a.Orders {
		if order.Open {
			order.Open, order.At, order.Issued, order.Failed = false, now.UTC(), true, order.Names
		}
		order.URL = ""
	}
}

// pause stops all calls for a while, and returns the status that says so.
func (b *Backend) pause(f failure) error {
	p, schedule := &b.account.Pause, backoff.Costly
	if f.temporary() {
		schedule = backoff.Cheap
	}
	*p = Pause{
		Failures: p.Failures + 1, Until: b.Hook.Now().Add(schedule(p.Failures)).UTC(),
		RetryAfter: f.retryAfter, Refused: !f.temporary(), Why: f.words,
	}
	return b.paused()
}

func (b *Backend) paused() error {
	p := b.account.Pause
	if !b.Hook.Now().Before(p.end()) {
		return nil
	}
	b.Hook.WakeAt(p.end())
	status := juju.Waiting("cannot use the ACME server %s: %s; trying again at %s", b.options.host(), p.Why, words.Time(p.end()))
	if p.Refused {
		status.Level = juju.LevelBlocked
	}
	return status
}

// ready checks that this hook may still call the CA, and connects to it. It must
// succeed before each step there.
func (b *Backend) ready(ctx context.Context) error {
	if err := b.paused(); err != nil {
		return err
	}
	if b.spent() > hookBudget {
		return errOutOfTime
	}
	if leads, err := b.Hook.IsLeader(ctx); err != nil || !leads {
		return cmp.Or[error](err, backend.Deposed())
	}
	if b.client != nil {
		return nil
	}
	var err error
	if b.client, err = dial(b.Hook, b.options, b.accountURL(), b.key); err != nil {
		f := b.client.classify(err)
		if !f.temporary() {
			f.words += "; check that acme-server is the URL of a directory"
		}
		return b.pause(f)
	}
	return nil
}

// failed explains the error of a step. The second result is set if the fault
// lies with the server or the account, so that the hook must stop calling.
func (b *Backend) failed(err error) (failure, error) {
	f := b.client.classify(err)
	switch {
	case f.problem == acme.AccountDoesNotExistErrorType:
		b.account.forget(b.Hook.Now())
		f.status = 0 // it is registered again after the pause
		return f, b.pause(f)
	case f.outage():
		return f, b.pause(f)
	}
	return f, nil
}

func keyLabel(number int) juju.SecretLabel {
	return juju.SecretLabel("acme-key-" + strconv.Itoa(number+1))
}

// signIn loads the key, and makes sure that the server knows it on these terms.
func (b *Backend) signIn(ctx context.Context) error {
	if err := b.loadKey(ctx); err != nil {
		return err
	}
	if err := b.paused(); err != nil {
		return err
	}
	if b.account.Accepted == b.terms {
		return nil
	}
	if err := b.ready(ctx); err != nil {
		return err
	}
	if err := b.checkDirectory(); err != nil {
		return b.pause(failure{status: b.client.last.status, words: err.Error()})
	}
	if err := b.register(ctx); err != nil {
		f, stop := b.failed(err)
		if stop != nil {
			return stop
		}
		return b.pause(f)
	}
	b.account.Accepted, b.account.Pause = b.terms, Pause{}
	if b.state.Key > 0 {
		return b.Hook.RemoveSecret(ctx, keyLabel(b.state.Key-1))
	}
	return nil
}

// rebinding reports whether eab-kid has changed. A binding cannot be changed, so
// that takes the next key and another account. The present ones are kept until the
// CA has accepted those, since it may not take the earlier binding a second time.
func (b *Backend) rebinding() bool {
	return b.account.URL != "" && b.binding.kid != "" && b.binding.kid != b.account.Binding
}

// accountURL is empty while the key in use has no account.
func (b *Backend) accountURL() string {
	if b.rebinding() {
		return ""
	}
	return b.account.URL
}

// loadKey replaces a key that is lost, since no certificate depends on it.
func (b *Backend) loadKey(ctx context.Context) (err error) {
	label := keyLabel(b.state.Key)
	if b.rebinding() {
		label = keyLabel(b.state.Key + 1)
	}
	b.key, err = b.ReadKey(ctx, label)
	switch {
	case errors.Is(err, backend.ErrKeyDamaged):
		b.Hook.Log.WarnContext(ctx, "the ACME account's key is lost, so another account is made", "secret", label)
		b.state.Key++
		return b.loadKey(ctx)
	case errors.Is(err, errors.NotFound):
		if _, err := b.AddKey(ctx, label, "Private key of the ACME account."); err != nil {
			return err
		}
		b.Hook.WakeAt(b.Now)
		return juju.Waiting("making an account at the ACME server %s", b.options.host())
	case err != nil || b.rebinding():
		return err
	}
	return b.adoptKey()
}

// adoptKey forgets an account that was registered with another key.
func (b *Backend) adoptKey() error {
	public, err := x509.MarshalPKIXPublicKey(b.key.Public())
	if err == nil && b.account.KeyDigest != digest(public) {
		b.account.forget(b.Now)
		b.account.KeyDigest = digest(public)
	}
	return err
}

func (b *Backend) checkDirectory() error {
	meta := b.client.GetDirectory().Meta
	b.account.LetsEncrypt = slices.Contains(meta.CaaIdentities, "letsencrypt.org") && b.options.Directory != letsEncryptStaging
	if _, offered := meta.Profiles[b.options.Profile]; b.options.Profile != "" && !offered {
		names := cmp.Or(strings.Join(slices.Sorted(maps.Keys(meta.Profiles)), ", "), "none")
		return fmt.Errorf("it has no profile %.40q (it has %s); correct acme-profile", b.options.Profile, backend.Quote(names))
	}
	if meta.ExternalAccountRequired && b.account.URL == "" && b.binding.kid == "" {
		return errors.New("it requires an external account; set acme-eab-secret-id")
	}
	return nil
}

// register finds or makes the key's account, and brings its contact up to date.
func (b *Backend) register(ctx context.Context) (err error) {
	a, accounts := b.account, b.client.Accounts
	wanted := acme.Account{Contact: b.options.contact(), TermsOfServiceAgreed: true}
	var found acme.ExtendedAccount
	switch {
	case b.accountURL() != "":
		found.Location = a.URL
		found.Account, err = accounts.Get(ctx, a.URL)
	case b.binding.kid != "":
		found, err = accounts.NewEAB(ctx, wanted, b.binding.kid, b.binding.hmac)
	default:
		found, err = accounts.New(ctx, wanted)
	}
	switch {
	case err != nil:
		return err
	case found.Location == "":
		return errors.New("it gave the account no URL")
	case b.rebinding():
		if err := b.adoptKey(); err != nil {
			return err
		}
		b.state.Key++
	}
	a.URL, a.OrderList, a.Binding = found.Location, found.Orders, cmp.Or(b.binding.kid, a.Binding)
	if len(wanted.Contact) > 0 && !slices.Equal(found.Contact, wanted.Contact) {
		_, err = accounts.Update(ctx, a.URL, acme.Account{Contact: wanted.Contact})
	}
	return err
}
