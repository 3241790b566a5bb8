package localca

import (
	"cmp"
	"context"
	"crypto"
	"crypto/x509/pkix"
	stderrors "errors"
	"slices"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/charm/internal/monitoring"
	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/backend"
	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/roots"
	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

const errKeyLost = errors.ConstError("key lost")

// RootOptions is what the options say about the charm's own root.
type RootOptions struct {
	CommonName string
	Validity   time.Duration
}

// Trust is the loop's record of the roots that clients have been given.
type Trust struct {
	Roots *roots.Set
	// Notice returns how long clients need to learn a new root.
	Notice func(context.Context) (time.Duration, error)
}

// Own signs with a CA that the charm makes and replaces by itself.
type Own struct {
	signer
	options RootOptions
	state   *State
	trust   Trust
	// rollErr is why the roll-over could not go on, while the current CA can sign.
	rollErr error
	// key is the current CA's once the back end is open, unless there is a keyErr.
	key    crypto.Signer
	keyErr error
}

// NewOwn returns the back end for the CA in state.
func NewOwn(env backend.Env, terms Terms, options RootOptions, state *State, trust Trust) *Own {
	return &Own{signer: signer{Env: env, terms: terms}, options: options, state: state, trust: trust}
}

// Open makes the CA or moves its roll-over on. It reads the key in every hook, so
// that the operator hears of its loss before a requirer needs it.
func (b *Own) Open(ctx context.Context) (backend.Info, error) {
	b.rollErr = b.RollOver(ctx, nil)
	current := b.state.Current
	if current == nil || current.expired(b.Now) {
		return backend.Info{}, b.rollErr
	}
	b.chain = pki.Chain{current.Root.Certificate}
	b.Hook.Report(juju.Active("signing with its own CA %q", current.Root.Subject.CommonName))
	if next := b.state.Next; next != nil {
		b.Hook.Report(juju.Active("a new CA takes over at %s", words.Time(next.From)))
	}
	if b.rollErr == nil {
		b.Hook.WakeAt(b.state.nextStep())
	}
	var unused string
	b.key, b.keyErr = b.keyOf(ctx, current)
	if errors.Is(b.keyErr, errKeyLost) {
		unused = lostKey(current).Message
	}
	app, unread := b.Hook.Unit.App(), b.keyErr != nil && unused == ""
	return backend.Info{Service: "its own CA", Roots: b.state.roots(), Unsure: unread, Monitored: []monitoring.Certificate{{
		Name: "ca", Source: "its own CA", CA: true, Unused: unused,
		NotBefore: current.Root.NotBefore, NotAfter: current.Root.NotAfter, RenewAt: b.state.successionAt(),
		Remedy: "Check that " + app + " is running, and run `juju run " + app + "/leader rotate-ca`.",
	}}}, nil
}

// Advance signs the requests that are due.
func (b *Own) Advance(_ context.Context, requests []*backend.Request) error {
	err := b.keyErr
	if err == nil {
		err = b.sign(b.key, requests)
	}
	return stderrors.Join(b.rollErr, err)
}

// RollOver makes, replaces or promotes the successor as the options, the time
// and any rotation asked for demand. If no successor can be made, nothing changes.
func (b *Own) RollOver(ctx context.Context, asked *Rotation) error {
	ca := b.state
	if asked == nil && ca.settled(b.options, b.Now) {
		return nil
	}
	notice, err := b.trust.Notice(ctx)
	if err != nil {
		return err
	}
	plan, err := b.plan(ctx, asked, notice)
	if err != nil {
		return err
	}
	var made *Generation
	if plan.makeNext {
		if made, err = b.newGeneration(ctx); err != nil {
			return err
		}
	}
	if plan.dropNext {
		ca.discard(ca.Next)
		ca.Next = nil
	}
	if asked != nil && asked.DistrustOld {
		*b.trust.Roots = nil
	}
	ca.Next = cmp.Or(made, ca.Next)
	if ca.Next == nil {
		return nil
	}
	ca.Next.From = plan.from.UTC()
	// In any other case clients may be trusting only another back end's root,
	// so it is left for the loop to give them notice.
	succeeds := made != nil && ca.Current != nil && !ca.Current.expired(b.Now)
	if root := ca.Next.Root.Certificate; succeeds || b.trust.Roots.Find(root) != nil {
		b.trust.Roots.Announce(root, plan.from).From = ca.Next.From
	}
	ca.promote(b.Now)
	return nil
}

// plan replaces a successor whose key is lost, which has signed nothing yet.
// Promoting it would discard the key that works.
func (b *Own) plan(ctx context.Context, asked *Rotation, notice time.Duration) (rollOver, error) {
	ca, lost := *b.state, false
	if ca.Next != nil {
		_, err := b.keyOf(ctx, ca.Next)
		lost = errors.Is(err, errKeyLost)
		if err != nil && !lost {
			return rollOver{}, err
		}
	}
	if lost {
		b.Hook.Log.WarnContext(ctx, "the key of the next CA is lost, so another is made", "secret", keyLabel(ca.Next.Number))
		asked = cmp.Or(asked, &Rotation{Delay: max(notice, ca.Next.From.Sub(b.Now))})
		ca.Next = nil
	}
	plan := ca.planRollOver(b.options, asked, notice, b.Now)
	plan.dropNext = plan.dropNext || lost
	return plan, nil
}

// newGeneration makes a root. Its key may exist already, from a hook whose
// secrets were committed but whose state was not; nothing was published then.
func (b *Own) newGeneration(ctx context.Context) (*Generation, error) {
	number := b.state.Made + 1
	key, err := b.ReadKey(ctx, keyLabel(number))
	switch {
	case errors.Is(err, backend.ErrKeyDamaged):
		// Its label is taken until the secret has been removed.
		b.state.Made, b.state.Discarded = number, append(b.state.Discarded, number)
		return b.newGeneration(ctx)
	case errors.Is(err, errors.NotFound):
		key, err = b.AddKey(ctx, keyLabel(number), "Private key of the charm's own CA.")
	}
	if err != nil {
		return nil, err
	}
	notBefore, notAfter := period(b.Now, b.options.Validity)
	// Roots that share a subject confuse clients that look issuers up by it.
	subject := pkix.Name{CommonName: b.options.CommonName, SerialNumber: strconv.Itoa(number)}
	root, err := pki.NewRoot(key, subject, notBefore, notAfter)
	if err != nil {
		return nil, err
	}
	b.state.Made = number
	return &Generation{Number: number, Root: roots.Certificate{Certificate: root.Chain.Leaf()}, Validity: int64(b.options.Validity.Seconds())}, nil
}

func keyLabel(number int) juju.SecretLabel { return juju.SecretLabel("ca-key-" + strconv.Itoa(number)) }

// keyOf never makes up for a missing key: replacing a CA is for the operator.
func (b *Own) keyOf(ctx context.Context, g *Generation) (crypto.Signer, error) {
	key, err := b.ReadKey(ctx, keyLabel(g.Number))
	missing := errors.Is(err, errors.NotFound) || errors.Is(err, backend.ErrKeyDamaged)
	if missing || err == nil && !pki.SameKey(key.Public(), g.Root.PublicKey) {
		return nil, errors.WithType(lostKey(g), errKeyLost)
	}
	return key, err
}

func lostKey(g *Generation) juju.Status {
	return juju.Blocked("the CA's key in the secret %s is missing or damaged; import a backup with ca-secret-id, or run the rotate-ca action", keyLabel(g.Number))
}

// RemoveKeys removes the keys of discarded generations. Pass only those that
// earlier hooks discarded: the state that does without a key is committed first.
func (ca *State) RemoveKeys(ctx context.Context, h *juju.Hook, numbers []int) error {
	for _, number := range numbers {
		if err := h.RemoveSecret(ctx, keyLabel(number)); err != nil {
			return err
		}
		ca.Discarded = slices.DeleteFunc(ca.Discarded, func(n int) bool { return n == number })
	}
	return nil
}
