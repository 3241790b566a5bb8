package issuer

import (
	"cmp"
	"context"
	"crypto"
	"crypto/x509/pkix"
	"slices"
	"strconv"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

const keyFormat = 1

func (i *issuer) serveFromOwnCA(ctx context.Context) error {
	ca := &i.state.CA
	rollErr := i.rollOver(ctx, nil)
	if ca.Current == nil || ca.Current.expired(i.now) {
		return rollErr
	}
	current := ca.Current
	err := i.sign(ctx, signer{
		chain: pki.Chain{current.Root.Certificate},
		key:   func() (crypto.Signer, error) { return i.keyOf(ctx, current) },
	})
	i.hook.WakeAt(i.state.Roots.prune(i.now, ca.roots()...))

	i.hook.Report(juju.Active("signing with its own CA %q", current.Root.Subject.CommonName))
	if ca.Next != nil {
		i.hook.Report(juju.Active("a new CA takes over at %s", words.Time(ca.Next.From)))
	}
	if rollErr == nil {
		i.hook.WakeAt(ca.nextStep())
	}
	return i.carryOn(rollErr, err)
}

// rollOver applies the plan. If a successor cannot be made, nothing changes.
func (i *issuer) rollOver(ctx context.Context, asked *rotation) error {
	ca := &i.state.CA
	delay, err := i.handoverDelay(ctx)
	if err != nil {
		return err
	}
	plan := ca.planRollOver(i.config, asked, delay, i.now)
	var made *generation
	if plan.makeNext {
		if made, err = i.newGeneration(ctx, ca.Made+1); err != nil {
			return err
		}
		ca.Made++
	}
	if plan.dropNext {
		ca.discard(ca.Next)
		ca.Next = nil
	}
	if asked != nil && asked.distrustOld {
		i.state.Roots = nil
	}
	if ca.Next = cmp.Or(made, ca.Next); ca.Next == nil {
		return nil
	}
	ca.Next.From = plan.from.UTC()
	// In any other case clients may be trusting only another back end's root,
	// so it is left for admit to give them notice.
	succeeds := made != nil && ca.Current != nil && !ca.Current.expired(i.now)
	if root := ca.Next.Root.Certificate; succeeds || i.state.Roots.find(root) != nil {
		i.state.Roots.announce(root, plan.from).From = ca.Next.From
	}
	ca.promote(i.now)
	return nil
}

// newGeneration makes a root. Its key may exist already, from a hook whose
// secrets were committed but whose state was not; nothing was published then.
func (i *issuer) newGeneration(ctx context.Context, number int) (*generation, error) {
	key, err := i.readKey(ctx, number)
	if errors.Is(err, errors.NotFound) {
		key, err = i.addKey(ctx, number)
	}
	if err != nil {
		return nil, err
	}
	notBefore, notAfter := period(i.now, i.config.RootValidity.Duration)
	// Roots that share a subject confuse clients that look issuers up by it.
	subject := pkix.Name{CommonName: i.config.CommonName, SerialNumber: strconv.Itoa(number)}
	root, err := pki.NewRoot(key, subject, notBefore, notAfter)
	if err != nil {
		return nil, err
	}
	return &generation{Number: number, Root: storedCertificate{root.Chain.Leaf()}, Validity: int64(i.config.RootValidity.Seconds())}, nil
}

func keyLabel(number int) juju.SecretLabel { return juju.SecretLabel("ca-key-" + strconv.Itoa(number)) }

func (i *issuer) addKey(ctx context.Context, number int) (crypto.Signer, error) {
	// Juju fails the commit of a secret for an application that is going.
	if leaving, err := i.hook.Leaving(ctx); err != nil || leaving {
		return nil, cmp.Or[error](err, juju.Waiting("this unit is leaving; the next leader will make the CA"))
	}
	key, err := pki.ECDSAP256.Generate()
	if err != nil {
		return nil, err
	}
	text, err := pki.EncodeKey(key)
	if err != nil {
		return nil, err
	}
	metadata := juju.SecretMetadata{Label: keyLabel(number), Description: "Private key of the charm's own CA."}
	_, err = i.hook.AddSecret(ctx, juju.AppOwned, metadata, juju.SecretContent{"format": strconv.Itoa(keyFormat), "key": text})
	return key, err
}

func (i *issuer) readKey(ctx context.Context, number int) (crypto.Signer, error) {
	content, err := i.hook.PeekSecret(ctx, keyLabel(number))
	if err != nil {
		return nil, err
	}
	if format, _ := strconv.Atoi(content["format"]); format > keyFormat {
		return nil, newerFormat("the secret "+keyLabel(number).String(), format)
	}
	key, err := pki.ParseKey(content["key"])
	if err != nil {
		return nil, keyLost(number)
	}
	return key, nil
}

// keyOf never makes up for a missing key: replacing a CA is for the operator.
func (i *issuer) keyOf(ctx context.Context, g *generation) (crypto.Signer, error) {
	key, err := i.readKey(ctx, g.Number)
	if errors.Is(err, errors.NotFound) || err == nil && !pki.SameKey(key.Public(), g.Root.PublicKey) {
		return nil, keyLost(g.Number)
	}
	return key, err
}

func keyLost(number int) error {
	return juju.Blocked("the CA's key in the secret %s is missing or damaged; restore it, or run the rotate-ca action", keyLabel(number))
}

// removeOldKeys removes the keys that earlier hooks discarded. One discarded in
// this hook must wait until the state that does without it is committed.
func (i *issuer) removeOldKeys(ctx context.Context) error {
	ca := &i.state.CA
	for _, number := range i.removable {
		if err := i.hook.RemoveSecret(ctx, keyLabel(number)); err != nil {
			return err
		}
		ca.Discarded = slices.DeleteFunc(ca.Discarded, func(n int) bool { return n == number })
	}
	return nil
}
