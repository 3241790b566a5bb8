package issuer

import (
	"context"
	"crypto/x509"
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/pki"
)

const (
	// handover is how long clients on send-ca-cert get to learn a new root.
	handover = time.Minute
	maxRoots = 50
)

// A root is a certificate on send-ca-cert. It goes there before anything is
// issued under it, and stays until the last such certificate has expired.
type root struct {
	Certificate storedCertificate `json:"certificate"`
	// From is when certificates under it may first be published.
	From time.Time `json:"from"`
	// Until is when the last certificate issued under it expires.
	Until time.Time `json:"until,omitzero"`
	// Issuing marks the root that was used last.
	Issuing bool `json:"issuing,omitempty"`
}

// roots are oldest first.
type roots []root

func (rs roots) find(cert *x509.Certificate) *root {
	for i := range rs {
		if rs[i].Certificate.Equal(cert) {
			return &rs[i]
		}
	}
	return nil
}

// announce adds cert unless it is there, and returns its entry.
func (rs *roots) announce(cert *x509.Certificate, from time.Time) *root {
	if rs.find(cert) == nil {
		*rs = append(*rs, root{Certificate: storedCertificate{cert}, From: from.UTC()})
	}
	return rs.find(cert)
}

func (rs roots) markIssuing(cert *x509.Certificate) {
	for i := range rs {
		rs[i].Issuing = rs[i].Certificate.Equal(cert)
	}
}

// cover keeps the root of chain for as long as the chain can be in use.
func (rs roots) cover(chain pki.Chain) {
	r := rs.find(chain.Top())
	if _, notAfter := chain.Validity(); r != nil && notAfter.After(r.Until) {
		r.Until = notAfter
	}
}

// prune drops the roots that no certificate needs any more, except those that
// are to sign, and returns when the next one is due to go.
func (rs *roots) prune(now time.Time, signing ...*x509.Certificate) (next time.Time) {
	excess := len(*rs) - maxRoots
	*rs = slices.DeleteFunc(*rs, func(r root) bool {
		switch {
		case slices.ContainsFunc(signing, r.Certificate.Equal):
		case !now.Before(r.Until) || excess > 0:
			excess--
			return true
		case next.IsZero() || r.Until.Before(next):
			next = r.Until
		}
		return false
	})
	return next
}

func (rs roots) certificates() []*x509.Certificate {
	certs := make([]*x509.Certificate, len(rs))
	for i, r := range rs {
		certs[i] = r.Certificate.Certificate
	}
	return certs
}

// handoverDelay is how long a new root must wait before it is used: not at
// all if no client can be trusting another.
func (i *issuer) handoverDelay(ctx context.Context) (time.Duration, error) {
	clients, err := i.hook.Relations(ctx, sendCAEndpoint)
	valid := func(r root) bool { return i.now.Before(r.Certificate.NotAfter) }
	if err != nil || len(clients) == 0 || !slices.ContainsFunc(i.state.Roots, valid) {
		return 0, err
	}
	return handover, nil
}

// admit announces a root that the charm did not make, and reports whether
// clients have had their time to learn it.
func (i *issuer) admit(ctx context.Context, cert *x509.Certificate) (entry *root, ready bool, err error) {
	delay, err := i.handoverDelay(ctx)
	if err != nil {
		return nil, false, err
	}
	entry = i.state.Roots.announce(cert, i.now.Add(delay))
	if i.now.Before(entry.From) {
		i.hook.WakeAt(entry.From)
		return entry, false, nil
	}
	i.state.Roots.markIssuing(cert)
	return entry, true, nil
}
