// Package certs decides which pair serves which host, and from which source: the
// operator's own secret, or a relation.
package certs

import (
	"crypto/x509"
	"slices"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/internal/failover"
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
}

func (s Source) hasPair() bool { return s.Pair.Key != nil }

// Certificate is one that the gateway wants, with all its sources.
type Certificate struct {
	// Host is empty for the default certificate.
	Host string
	// Sources lists those that exist, in order of precedence.
	Sources []Source
	// unread is whether a source exists that Juju failed to give.
	unread bool
	// uncertain is whether a source may have a pair that is not known here.
	uncertain bool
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

// Conditions says how each source stands.
func (c Certificate) Conditions() []model.Condition {
	return model.CertificateState.WithEach(slices.Concat(failover.Statuses(c.candidates())))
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

// Conditions says how each certificate stands.
func (set Set) Conditions() (conditions []model.Condition) {
	for _, c := range set {
		conditions = append(conditions, c.Conditions()...)
	}
	return conditions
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
