package localca

import (
	"context"
	"crypto"
	"crypto/x509"

	"github.com/gateway-tls/gateway-tls/charm/internal/monitoring"
	"github.com/gateway-tls/gateway-tls/charm/internal/option"
	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/backend"
	"github.com/gateway-tls/gateway-tls/internal/validity"
	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// Imported signs with the CA in a user secret.
type Imported struct {
	signer
	secret juju.SecretID
	key    crypto.Signer
}

// NewImported returns the back end for the CA in secret.
func NewImported(env backend.Env, terms Terms, secret juju.SecretID) *Imported {
	return &Imported{signer: signer{Env: env, terms: terms}, secret: secret}
}

// Open reads and checks the CA.
func (b *Imported) Open(ctx context.Context) (backend.Info, error) {
	ca, err := b.read(ctx)
	if err != nil {
		return backend.Info{}, err
	}
	notBefore, notAfter := ca.Chain.Validity()
	switch {
	case b.Now.Before(notBefore):
		b.Hook.WakeAt(notBefore)
		return backend.Info{}, juju.Blocked("the CA in ca-secret-id is not valid before %s; check the clock, or update the secret", words.Time(notBefore))
	case !b.Now.Before(notAfter):
		return backend.Info{}, juju.Blocked("the CA in ca-secret-id expired at %s; put its successor in the secret", words.Time(notAfter))
	}
	b.chain, b.key = ca.Chain, ca.Key
	b.Hook.WakeAt(notAfter)
	b.Hook.Report(juju.Active("signing with the imported CA %q%s", ca.Chain.Leaf().Subject.CommonName, words.Notes(ca.Notes)))
	if notAfter.Sub(b.Now) < validity.Warning(notBefore, notAfter) {
		b.Hook.Report(juju.Active("it expires at %s, so put its successor in the secret", words.Time(notAfter)))
	}
	return backend.Info{
		Service: "the imported CA",
		Roots:   append([]*x509.Certificate{ca.Chain.Top()}, ca.OtherRoots...),
		Monitored: []monitoring.Certificate{{
			Name: "ca", Source: "ca-secret-id", CA: true, NotBefore: notBefore, NotAfter: notAfter,
			Remedy: "Put its successor in the secret with `juju update-secret`.",
		}},
	}, nil
}

// Advance signs the requests that are due.
func (b *Imported) Advance(_ context.Context, requests []*backend.Request) error {
	return b.sign(b.key, requests)
}

func (b *Imported) read(ctx context.Context) (pki.Pair, error) {
	content, err := option.Secret(ctx, b.Hook, "ca-secret-id", b.secret)
	if err != nil {
		return pki.Pair{}, err
	}
	ca, err := pki.Criteria{Purpose: pki.ForSigning, Now: b.Now}.ParseSecret(content)
	if err != nil {
		return pki.Pair{}, juju.Blocked("ca-secret-id: %v", err)
	}
	return ca, nil
}
