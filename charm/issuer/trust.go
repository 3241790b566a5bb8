package issuer

import (
	"context"
	"crypto/x509"
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/certtransfer"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// notice is how long a new root must wait before it is used: not at all if no
// client can be trusting another.
func (i *issuer) notice(ctx context.Context) (time.Duration, error) {
	clients, err := i.Hook.Relations(ctx, sendCAEndpoint)
	if err != nil || len(clients) == 0 || !i.state.Roots.AnyValid(i.Now) {
		return 0, err
	}
	return rootNotice, nil
}

// admitRoots announces roots, of which the first is to sign. It returns a waiting
// status until clients have had their time to learn that one.
func (i *issuer) admitRoots(ctx context.Context, certs ...*x509.Certificate) error {
	if len(certs) == 0 {
		return nil
	}
	if slices.ContainsFunc(certs, func(cert *x509.Certificate) bool { return i.state.Roots.Find(cert) == nil }) {
		delay, err := i.notice(ctx)
		if err != nil {
			return err
		}
		for _, cert := range certs {
			i.state.Roots.Announce(cert, i.Now.Add(delay))
		}
	}
	if from := i.state.Roots.Find(certs[0]).From; i.Now.Before(from) {
		i.Hook.WakeAt(from)
		return juju.Waiting("sent a new root to the clients on send-ca-cert; signing resumes at %s", words.Time(from))
	}
	i.state.Roots.MarkIssuing(certs[0])
	return nil
}

func (i *issuer) sendRoots(ctx context.Context) error {
	return certtransfer.Provider{Endpoint: sendCAEndpoint}.Publish(ctx, i.Hook, i.state.Roots.Certificates())
}
