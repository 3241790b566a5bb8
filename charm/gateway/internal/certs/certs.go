// Package certs decides which pair serves which host, and from which source: the
// operator's own secret, or a relation.
package certs

import (
	"crypto/x509"
	"slices"
	"strings"
	"time"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/internal/failover"
	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// Source is one place that a certificate comes from.
type Source struct {
	Origin model.Origin
	// Pair is the last good one, or the zero Pair.
	Pair pki.Pair
	// Good is whether the pair is fit to serve now.
	Good   bool
	Status juju.Status
	// State is set for a relation that the requirer reported on.
	State tlscerts.State
	// expiresSoon is whether the operator must replace a good pair of their own.
	expiresSoon bool
	// remarkable is whether an active Status says more than that the pair is valid.
	remarkable bool
}

func (s Source) reason() model.Reason {
	switch {
	case s.expiresSoon:
		return model.ExpiresSoon
	case s.State.Relation != nil && s.State.Reason != tlscerts.Unknown:
		return model.ProviderState
	}
	return model.CertificateState
}

func (s Source) hasPair() bool { return s.Pair.Key != nil }

// Certificate is one that the gateway wants, with all its sources.
type Certificate struct {
	// Host is empty for the default certificate.
	Host string
	// Sources lists those that exist, in order of precedence.
	Sources []Source
	// names are the names that the certificate must cover.
	names pki.Names
	// unread is whether a source exists that Juju failed to give.
	unread bool
	// uncertain is whether a source may have a pair that is not known here.
	uncertain bool
	// usesDefault is whether the default certificate makes this one needless.
	usesDefault bool
	// providerUnrelated is whether the one provider that it names is not related.
	providerUnrelated bool
	// kept is whether it is here only because it may still be wanted.
	kept bool
}

func (c Certificate) candidates() []failover.Source {
	all := make([]failover.Source, len(c.Sources))
	for i, s := range c.Sources {
		all[i] = failover.Source{HasPair: s.hasPair(), Good: s.Good, Primary: !s.Origin.IsRelation(), Status: s.Status}
	}
	return all
}

// Serving returns the source whose pair is to be served, if any has one.
func (c Certificate) Serving() (Source, bool) {
	if i := failover.Choose(c.candidates()); i >= 0 {
		return c.Sources[i], true
	}
	return Source{}, false
}

// Has reports whether the certificate has a source.
func (c Certificate) Has(origin model.Origin) bool {
	return slices.ContainsFunc(c.Sources, func(s Source) bool { return s.Origin == origin })
}

// Related reports whether any source is a relation.
func (c Certificate) Related() bool {
	return slices.ContainsFunc(c.Sources, func(s Source) bool { return s.Origin.IsRelation() })
}

// Conditions says how each source stands, the standby ones last.
func (c Certificate) Conditions() []model.Condition {
	var inUse, standby []model.Condition
	candidates := c.candidates()
	for i, source := range c.Sources {
		status, standsBy := failover.StatusOf(candidates, i)
		if status == (juju.Status{}) {
			continue
		}
		if !strings.Contains(status.Message, c.Host) {
			status.Message = c.Host + ": " + status.Message
		}
		if standsBy {
			standby = append(standby, source.reason().With(status))
		} else {
			inUse = append(inUse, source.reason().With(status))
		}
	}
	return append(inUse, standby...)
}

// Set is every certificate that the gateway wants, the default one first.
type Set []Certificate

// Of returns a host's certificate, or one without sources.
func (set Set) Of(host string) Certificate {
	for _, c := range set {
		if c.Host == host {
			return c
		}
	}
	return Certificate{Host: host}
}

// For returns the certificate that serves a name, or is meant to.
func (set Set) For(name string) (Certificate, bool) {
	var best Certificate
	for _, c := range set {
		if c.Host != "" && model.Matches(c.Host, name) && (best.Host == "" || model.Matches(best.Host, c.Host)) {
			best = c
		}
	}
	if best.Host != "" && !best.usesDefault {
		return best, true
	}
	standard := set.Of("")
	served, _ := standard.Serving()
	return standard, best.usesDefault || config.Covers(standard.names, name) || config.Covers(config.SitesOf(served.Pair.Chain).Names, name)
}

// Conditions says how each certificate stands. So that a status has room for the
// hosts that need it, more than a few that are simply valid are counted instead.
func (set Set) Conditions() (conditions []model.Condition) {
	const shown = 3
	var routine []model.Condition
	var expiries []time.Time
	for _, c := range set {
		all := c.Conditions()
		served, _ := c.Serving()
		troubled := slices.ContainsFunc(all, func(c model.Condition) bool { return c.Level != juju.LevelActive })
		if c.Host == "" || !served.Good || troubled || slices.ContainsFunc(c.Sources, func(s Source) bool { return s.remarkable }) {
			conditions = append(conditions, all...)
			continue
		}
		_, notAfter := served.Pair.Chain.Validity()
		routine, expiries = append(routine, all...), append(expiries, notAfter)
	}
	if len(expiries) > shown {
		first := slices.MinFunc(expiries, time.Time.Compare)
		return append(conditions, model.CertificateState.Active("certificates for %d hosts, valid until %s or later", len(expiries), words.Time(first)))
	}
	return append(conditions, routine...)
}

// Authorities returns what clients should trust for every source, so that they
// already trust a standby certificate when it takes over. It gives false if the
// list may lack one.
func (set Set) Authorities() (authorities []*x509.Certificate, complete bool) {
	for _, c := range set {
		if c.uncertain {
			return nil, false
		}
		for _, source := range c.Sources {
			for _, ca := range source.Pair.Authorities() {
				if !slices.ContainsFunc(authorities, ca.Equal) {
					authorities = append(authorities, ca)
				}
			}
		}
	}
	return authorities, true
}
