// Package localca holds the two back ends that sign inside the hook: the charm's
// own CA, which it rolls over, and a CA that the operator imports.
package localca

import (
	"crypto"
	"crypto/x509"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/backend"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// Terms is what the options say about every certificate.
type Terms struct {
	Validity time.Duration
	// Permitted confines the CA certificates that are issued.
	Permitted pki.Names
}

// signer is what the two back ends have in common.
type signer struct {
	backend.Env
	terms Terms
	// chain is the CA's, once the back end is open.
	chain pki.Chain
}

// Identify returns nothing, since there are no attempts to remember.
func (*signer) Identify(*tlscerts.Order) (name, title string) { return "", "" }

// Check leaves it to the CA's own constraints.
func (*signer) Check(*tlscerts.Order) *tlscerts.Denial { return nil }

// Settled reports whether the request has a usable certificate from this CA.
// Renewal is the requirer's job, so one that has not expired stands.
func (s *signer) Settled(r *backend.Request) bool {
	leaf := r.Chain.Leaf()
	return leaf != nil && r.Chain[1:].Equal(s.chain) && leaf.IsCA == r.CA && !s.Now.After(leaf.NotAfter) &&
		(!leaf.IsCA || permitsAll(leaf, s.terms.Permitted))
}

// permitsAll reports whether a CA certificate's name constraints allow all that
// the policy does. Otherwise a wider policy would not reach it until its renewal.
func permitsAll(ca *x509.Certificate, names pki.Names) bool {
	if len(ca.PermittedDNSDomains) == 0 {
		return true
	}
	for _, name := range names.DNS() {
		domain := strings.TrimPrefix(name, "*")
		if !slices.Contains(ca.PermittedDNSDomains, domain) || !slices.Contains(ca.PermittedURIDomains, domain) {
			return false
		}
	}
	for _, ip := range names.IPs() {
		if !slices.ContainsFunc(ca.PermittedIPRanges, func(network *net.IPNet) bool { return network.Contains(ip) }) {
			return false
		}
	}
	return !names.IsEmpty()
}

func (s *signer) sign(key crypto.Signer, requests []*backend.Request) error {
	ca, terms := pki.Pair{Key: key, Chain: s.chain}, pki.Terms{Permitted: s.terms.Permitted}
	terms.NotBefore, terms.NotAfter = period(s.Now, s.terms.Validity)
	for _, r := range requests {
		if !r.Due {
			continue
		}
		terms.CA = r.CA
		switch chain, err := ca.Sign(r.CSR, terms); {
		case errors.Is(err, errors.NotValid):
			r.Outcome = backend.Outcome{Result: backend.Refused, Reason: err.Error()}
		case err != nil:
			return err
		default:
			r.Outcome = backend.Outcome{Result: backend.Issued, Chain: chain}
		}
	}
	return nil
}

// period starts a little early, for clients whose clocks are behind, but never
// so early that a short-lived certificate is due for renewal on arrival.
func period(now time.Time, validity time.Duration) (notBefore, notAfter time.Time) {
	return now.Add(-min(validity/10, time.Minute)), now.Add(validity)
}
