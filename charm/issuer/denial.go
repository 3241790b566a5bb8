package issuer

import "github.com/gateway-tls/gateway-tls/lib/tlscerts"

// refuse denies an order for good. One that keeps a certificate is noted for the
// status instead, since the relation cannot carry both.
func (i *issuer) refuse(order *tlscerts.Order, denial *tlscerts.Denial) {
	if i.works(order) {
		i.unrenewable[order] = denial
	}
	i.explain(order, denial)
}

// explain tells a requirer why it has no certificate, unless that would withdraw
// one that works.
func (i *issuer) explain(order *tlscerts.Order, denial *tlscerts.Denial) {
	if !i.works(order) {
		order.Deny(*denial)
	}
}

// works reports whether an order has the kind of certificate that it asks for,
// and clients still accept it.
func (i *issuer) works(order *tlscerts.Order) bool {
	chain := order.Chain
	if _, notAfter := chain.Validity(); !i.Now.Before(notAfter) {
		return false
	}
	return chain.Leaf().IsCA == order.CA && (len(chain) == 1 || i.state.Roots.Find(chain.Top()) != nil)
}
