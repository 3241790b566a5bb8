package issuer

import (
	"context"
	"crypto"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/internal/validity"
	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func (i *issuer) serveFromImportedCA(ctx context.Context) error {
	ca, err := i.readImportedCA(ctx)
	if err != nil {
		return err
	}
	notBefore, notAfter := ca.Chain.Validity()
	switch {
	case i.now.Before(notBefore):
		i.hook.WakeAt(notBefore)
		return juju.Blocked("the CA in ca-secret-id is not valid before %s; check the clock, or update the secret", words.Time(notBefore))
	case !i.now.Before(notAfter):
		return juju.Blocked("the CA in ca-secret-id expired at %s; put its successor in the secret", words.Time(notAfter))
	}

	err = i.sign(ctx, signer{chain: ca.Chain, key: func() (crypto.Signer, error) { return ca.Key, nil }})
	i.hook.WakeAt(i.state.Roots.prune(i.now, ca.Chain.Top()))
	i.hook.WakeAt(notAfter)
	i.hook.Report(juju.Active("signing with the imported CA %q", ca.Chain.Leaf().Subject.CommonName))
	if notAfter.Sub(i.now) < validity.Warning(notBefore, notAfter) {
		i.hook.Report(juju.Active("it expires at %s, so put its successor in the secret", words.Time(notAfter)))
	}
	return err
}

func (i *issuer) readImportedCA(ctx context.Context) (pki.Pair, error) {
	id := i.config.CASecret
	content, err := i.hook.Secret(ctx, id)
	switch {
	case errors.Is(err, errors.NotFound), errors.Is(err, errors.Forbidden):
		return pki.Pair{}, juju.Blocked("cannot read ca-secret-id; check that it exists, and run: juju grant-secret %s %s", id, i.hook.Unit.App())
	case errors.Is(err, errors.NotValid):
		return pki.Pair{}, badOption("ca-secret-id", "it must be the id that juju add-secret printed")
	case err != nil:
		return pki.Pair{}, err
	}
	ca, err := pki.ParsePair(content["tls-crt"], content["tls-key"], content["ca-crt"])
	if err == nil {
		err = ca.CheckCA()
	}
	if err != nil {
		return pki.Pair{}, juju.Blocked("ca-secret-id: %v", err)
	}
	return ca, nil
}
