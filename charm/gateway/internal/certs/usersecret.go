package certs

import (
	"context"
	"fmt"
	"time"

	"github.com/gateway-tls/gateway-tls/charm/internal/option"
	"github.com/gateway-tls/gateway-tls/internal/validity"
	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// readOwn reads the operator's own certificate. Bad input gives a source without
// a pair, and only a failed read an error.
func (s Syncer) readOwn(ctx context.Context, w want) (Source, error) {
	own := Source{Origin: w.ownOrigin()}
	content, err := option.Secret(ctx, s.Hook, w.label(), w.secret)
	if statuses, failure := juju.SplitStatuses(err); err != nil {
		if len(statuses) > 0 {
			own.Status = statuses[0]
		}
		return own, failure
	}

	now := s.Hook.Now()
	pair, err := pki.Criteria{Purpose: pki.ForServer, Now: now, Working: s.stored(w.host, own.Origin).Chain}.ParseSecret(content)
	if err != nil {
		own.Status = juju.Blocked("%s: %v", w.label(), err)
		return own, nil
	}
	notBefore, notAfter := pair.Chain.Validity()
	warning := notAfter.Add(-validity.Warning(notBefore, notAfter))
	for _, moment := range []time.Time{notBefore.Add(-validity.ClockSkew), warning, notAfter} {
		if moment.After(now) {
			s.Hook.WakeLeaderAt(moment)
		}
	}
	if reason := unfit(pair, w, now); reason != "" {
		own.Status = juju.Blocked("%s: tls-crt %s", w.label(), reason)
		return own, nil
	}

	own.Pair, own.Good, own.expiresSoon = pair, true, !now.Before(warning)
	own.remarkable = own.expiresSoon || len(pair.Notes) > 0
	own.Status = juju.Active("certificate for %s from %s, valid until %s", words.Names(pki.CertificateNames(pair.Chain.Leaf())), own.Origin, words.Time(notAfter))
	own.Status.Message += words.Notes(pair.Notes)
	if own.expiresSoon {
		own.Status.Message += " (expires soon; replace it with juju update-secret)"
	}
	return own, nil
}

// unfit says why a pair should not be served now, and what to do, or gives "".
func unfit(pair pki.Pair, w want, now time.Time) string {
	leaf := pair.Chain.Leaf()
	notBefore, notAfter := pair.Chain.Validity()
	has := pki.CertificateNames(leaf)
	switch missing := has.Uncovered(w.names); {
	case !leaf.NotAfter.After(now):
		return fmt.Sprintf("expired at %s; supply a current certificate with juju update-secret", words.Time(leaf.NotAfter))
	case !notAfter.After(now):
		return fmt.Sprintf("has an issuer that expired at %s; supply the CA's current chain with juju update-secret", words.Time(notAfter))
	case notBefore.After(now.Add(validity.ClockSkew)):
		return fmt.Sprintf("is not valid until %s; it will be served from then", words.Time(notBefore))
	case has.IsEmpty():
		return "has no subject alternative names, so clients would refuse it; supply a certificate that lists its hosts"
	case !missing.IsEmpty() && w.host != "":
		return fmt.Sprintf("is for %s; supply one that covers the host", words.Names(has))
	case !missing.IsEmpty():
		return fmt.Sprintf("does not cover %s; supply one that does, or change csr-domain-name", words.Names(missing))
	}
	return ""
}
