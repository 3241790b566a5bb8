package issuer

import (
	"context"
	"crypto"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// A signer is a CA whose key the charm can reach. A settled hook never asks
// for the key.
type signer struct {
	chain pki.Chain
	key   func() (crypto.Signer, error)
}

// needsSigning reports whether an order lacks a usable certificate from ca.
// Renewal is the requirer's job, so one that has not expired stands.
func needsSigning(order *tlscerts.Order, ca pki.Chain, now time.Time) bool {
	if order.Held || order.Revoked {
		return false
	}
	leaf := order.Chain.Leaf()
	return leaf == nil || !order.Chain[1:].Equal(ca) || leaf.IsCA != order.CA || now.After(leaf.NotAfter)
}

// period starts a little early, for clients whose clocks are behind, but never
// so early that a short-lived certificate is due for renewal on arrival.
func period(now time.Time, validity time.Duration) (notBefore, notAfter time.Time) {
	return now.Add(-min(validity/10, time.Minute)), now.Add(validity)
}

// sign answers every order that needs it from ca.
func (i *issuer) sign(ctx context.Context, ca signer) error {
	root, ready, err := i.admit(ctx, ca.chain.Top())
	if err != nil {
		return err
	}
	if !ready {
		return handingOver(root)
	}
	pair := pki.Pair{Chain: ca.chain}
	terms := pki.Terms{Permitted: i.config.Domains.Names}
	terms.NotBefore, terms.NotAfter = period(i.now, i.config.Validity.Duration)
	for _, order := range i.inbox.Orders {
		if !needsSigning(order, ca.chain, i.now) {
			continue
		}
		if denial := i.config.check(order); denial != nil {
			i.refuse(order, denial)
			continue
		}
		if pair.Key == nil {
			if pair.Key, err = ca.key(); err != nil {
				return err
			}
		}
		terms.CA = order.CA
		switch chain, err := pair.Sign(order.CSR, terms); {
		case errors.Is(err, errors.NotValid):
			i.refuse(order, deny(tlscerts.OtherDenial, "%v", err))
		case err != nil:
			return err
		default:
			order.Grant(chain)
		}
	}
	return nil
}

// A refusal is an order that the back end will not sign, and why.
type refusal struct {
	order  *tlscerts.Order
	denial *tlscerts.Denial
}

func (r refusal) String() string { return r.order.Relation.RemoteApp + ": " + r.denial.Error() }

// refuse denies an order, unless that would withdraw a certificate that works.
func (i *issuer) refuse(order *tlscerts.Order, denial *tlscerts.Denial) {
	if i.stands(order) {
		i.stranded = append(i.stranded, refusal{order, denial})
		return
	}
	order.Deny(*denial)
}

// stands reports whether an order has the kind of certificate that it asks for,
// and clients still accept it.
func (i *issuer) stands(order *tlscerts.Order) bool {
	chain := order.Chain
	if _, notAfter := chain.Validity(); !i.now.Before(notAfter) {
		return false
	}
	return chain.Leaf().IsCA == order.CA && (len(chain) == 1 || i.state.Roots.find(chain.Top()) != nil)
}

func handingOver(r *root) juju.Status {
	return juju.Waiting("sent a new root to the clients on send-ca-cert; signing resumes at %s", words.Time(r.From))
}
