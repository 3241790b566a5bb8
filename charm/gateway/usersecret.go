package gateway

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/internal/validity"
	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// readUserSecret reads the secret that an option names. One that the operator
// has yet to grant gives a blocked status.
func (r *run) readUserSecret(ctx context.Context, option string, id juju.SecretID) (juju.SecretContent, error) {
	content, err := r.hook.Secret(ctx, id)
	if errors.Is(err, errors.Forbidden) || errors.Is(err, errors.NotFound) || errors.Is(err, errors.NotValid) {
		return nil, juju.Blocked("%s: the secret is not granted or does not exist; run: juju grant-secret %s %s", option, id, r.hook.Unit.App())
	}
	return content, err
}

// observeUserSecret returns a source without a pair when the input is bad.
func (r *run) observeUserSecret(ctx context.Context) (source, error) {
	user := source{origin: userOrigin}
	content, err := r.readUserSecret(ctx, "tls-secret-id", r.config.userSecret)
	if status, ok := errors.AsType[juju.Status](err); ok {
		user.status = status
		return user, nil
	}
	if err != nil {
		return user, err
	}

	now := r.hook.Now()
	pair, err := pki.ParsePair(content["tls-crt"], content["tls-key"], content["ca-crt"])
	if err != nil {
		user.status = juju.Blocked("tls-secret-id: %v", err)
		if content["tls-crt"] == "" && content["tls-key"] == "" {
			user.status = juju.Blocked("tls-secret-id: the secret has the keys %s; it needs tls-crt and tls-key", strings.Join(slices.Sorted(maps.Keys(content)), ", "))
		}
		return user, nil
	}
	notBefore, notAfter := pair.Chain.Validity()
	warning := notAfter.Add(-validity.Warning(notBefore, notAfter))
	for _, moment := range []time.Time{notBefore.Add(-validity.ClockSkew), warning, notAfter} {
		if moment.After(now) {
			r.hook.WakeLeaderAt(moment)
		}
	}
	if reason := unfit(pair, r.config.request.Names, now); reason != "" {
		user.status = juju.Blocked("tls-secret-id: tls-crt %s", reason)
		return user, nil
	}

	user.pair, user.good = pair, true
	user.status = juju.Active("certificate for %s from tls-secret-id, valid until %s", words.Names(pki.CertificateNames(pair.Chain.Leaf())), words.Time(notAfter))
	if !now.Before(warning) {
		user.status.Message += " (expires soon; replace it with juju update-secret)"
	}
	return user, nil
}

// unfit says why a pair should not be served now, and what to do, or gives "".
func unfit(pair pki.Pair, names pki.Names, now time.Time) string {
	leaf := pair.Chain.Leaf()
	notBefore, notAfter := pair.Chain.Validity()
	has := pki.CertificateNames(leaf)
	switch missing := has.Uncovered(names); {
	case !leaf.NotAfter.After(now):
		return fmt.Sprintf("expired at %s; supply a current certificate with juju update-secret", words.Time(leaf.NotAfter))
	case !notAfter.After(now):
		return fmt.Sprintf("has an issuer that expired at %s; supply the CA's current chain with juju update-secret", words.Time(notAfter))
	case notBefore.After(now.Add(validity.ClockSkew)):
		return fmt.Sprintf("is not valid until %s; it will be served from then", words.Time(notBefore))
	case has.IsEmpty():
		return "has no subject alternative names, so clients would refuse it; supply a certificate that lists its hosts"
	case !missing.IsEmpty():
		return fmt.Sprintf("does not cover %s; supply one that does, or change csr-domain-name", words.Names(missing))
	}
	return ""
}
