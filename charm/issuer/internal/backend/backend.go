// Package backend is the contract between tls-issuer's loop and the things that
// sign. The loop applies the policy, keeps the back-off, gives clients notice of
// new roots and publishes the answers. A back end only gets certificates.
package backend

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gateway-tls/gateway-tls/charm/internal/monitoring"
	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// A Backend serves one hook. The loop calls Open first and Advance last.
type Backend interface {
	// Open reports what is signing. An error means that nothing can be signed.
	Open(ctx context.Context) (Info, error)
	// Identify returns the name under which an order's history is stored, and a
	// title for messages. A back end that answers at once returns neither.
	Identify(order *tlscerts.Order) (name, title string)
	// Settled reports whether a request has the certificate that it should have.
	Settled(request *Request) bool
	// Check returns why this back end cannot take an order, or nil.
	Check(order *tlscerts.Order) *tlscerts.Denial
	// Advance takes each request that is due as far as it can go in this hook,
	// and sets its outcome. Outcomes count even if there is an error.
	Advance(ctx context.Context, requests []*Request) error
}

// Env is what every back end works with.
type Env struct {
	Hook *juju.Hook
	// Now is when the hook began.
	Now     time.Time
	Cluster kube.Cluster
	Kube    kube.Options
}

// Connect returns a Kubernetes client.
func (e Env) Connect() (*kube.Client, error) { return kube.Connect(e.Hook, e.Cluster, e.Kube) }

// Info describes an open back end.
type Info struct {
	// Service names whoever signs, in messages to requirers and in alerts.
	Service string
	// Monitored lists the back end's own certificates.
	Monitored []monitoring.Certificate
	// Unsure is whether a failed read may have left something out of Monitored.
	Unsure bool
	// Roots lists the root that signs and then any successor, if they are known
	// before a certificate has been issued.
	Roots []*x509.Certificate
	// Terms stands for the options that go into every attempt. When they change,
	// a request that failed under the earlier ones is tried again at once.
	Terms string
}

// A Request is an order that the policy allows, or that has its certificate.
type Request struct {
	*tlscerts.Order
	Name, Title string
	History     History
	// Due is whether it needs a certificate and is not backing off.
	Due     bool
	Outcome Outcome
}

// A Result is how an attempt stands.
type Result int

// The results. Denied, Failed and Invalid go into the request's history.
const (
	Pending Result = iota // it has not ended
	Issued
	Refused // the CA does not allow it; asking again costs nothing
	Denied  // it was stopped before it reached the CA
	Failed  // the CA could not issue it
	Invalid // it can never succeed on these terms
)

// An Outcome is what came of a request in one hook.
type Outcome struct {
	Result Result
	// Chain is set if the result is Issued.
	Chain pki.Chain
	// Reason says why there is no certificate. While the attempt is pending, it is
	// set only if the requirer should hear it.
	Reason string
	// Status is what a pending attempt waits for.
	Status juju.Status
	// Attempt identifies the object or order that has ended, if one was made.
	Attempt string
	// Terms is the [Info.Terms] that the attempt was made on.
	Terms string
	// RetryAfter is the earliest time that the CA allows for another attempt.
	RetryAfter time.Time
}

// Name returns a request's name at one issuer. It is the same in every hook and
// on every leader, and it fits a Kubernetes label.
func Name(app, issuer string, order *tlscerts.Order) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %t %x", app, issuer, order.CA, order.CSR.Raw))
	return fmt.Sprintf("%s-%d-%x", strings.TrimRight(app[:min(len(app), 24)], "-"), order.Relation.ID, sum[:10])
}

// Deny returns a denial with a formatted message.
func Deny(code tlscerts.DenialCode, format string, args ...any) *tlscerts.Denial {
	return &tlscerts.Denial{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Deposed is the status of a hook that has lost its leadership.
func Deposed() juju.Status {
	return juju.Waiting("this unit is no longer the leader; the new leader will finish")
}

// Quote bounds a CA's own words, which are stored and published.
func Quote(text string) string { return fmt.Sprintf("%.300s", text) }

// ErrOtherKey is the error of [ParseChain] for the answer to another request.
var ErrOtherKey = errors.New("it is for another key")

// ParseChain reads a CA's answer to csr, in any order and with or without a root.
func ParseChain(text string, csr *x509.CertificateRequest, now time.Time) (pki.Chain, error) {
	certs, err := pki.ParseCertificates(text)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(certs, func(cert *x509.Certificate) bool { return pki.SameKey(csr.PublicKey, cert.PublicKey) }) {
		return nil, ErrOtherKey
	}
	pair, err := pki.Criteria{Now: now}.Assemble(csr.PublicKey, certs, nil)
	if _, notAfter := pair.Chain.Validity(); err == nil && !now.Before(notAfter) {
		return nil, fmt.Errorf("it expired at %s", words.Time(notAfter))
	}
	return pair.Chain, err
}
