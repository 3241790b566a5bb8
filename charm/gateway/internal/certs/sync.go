package certs

import (
	"context"
	"errors"
	"slices"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// Endpoint is where providers are related.
const Endpoint = "certificates"

// Syncer finds the certificates of one hook.
type Syncer struct {
	Hook   *juju.Hook
	Config config.Config
	// Hosts lists the hosts that may need a certificate. HostsUndecided is whether a
	// relation that cannot be read might add one.
	Hosts          []model.Host
	HostsUndecided bool
	// Addresses are certified if no name is configured.
	Addresses pki.Names
	// Live is nil where the cluster is not known.
	Live *model.Live
	// Renewal is nil unless the operator has asked for one.
	Renewal *Renewal
}

// Renewal is the operator's demand for new certificates.
type Renewal struct {
	// Host picks the one certificate that serves a name. Without it all are renewed.
	Host  string
	Force bool
}

// Sync reads the operator's secrets and brings the relations up to date. The set
// is of use even with an error, which concerns only some of its sources.
func (s Syncer) Sync(ctx context.Context) (Set, error) {
	wants := []want{s.defaultWant()}
	first, failure := s.start(ctx, wants[0])
	set := Set{first}
	own, _ := first.Serving()
	for _, w := range s.hostWants(config.SitesOf(own.Pair.Chain).Names) {
		c, err := s.start(ctx, w)
		// A provider's certificate stays until the operator's own can take its place.
		if _, usable := c.Serving(); w.secret != "" && !usable && slices.ContainsFunc(s.servedFrom(w.host), model.Origin.IsRelation) {
			w.related, w.asBefore = true, true
		}
		wants, set, failure = append(wants, w), append(set, c), errors.Join(failure, err)
	}

	states, syncErr := s.syncRelations(ctx, wants, set)
	for _, w := range s.keptWants(wants, states) {
		wants, set = append(wants, w), append(set, Certificate{Host: w.host, kept: true})
	}
	for i, w := range wants {
		failure = errors.Join(failure, s.addRelations(ctx, &set[i], w, states, syncErr != nil))
	}
	return set, errors.Join(failure, syncErr)
}

// start returns a certificate with the operator's own source, if it has one.
func (s Syncer) start(ctx context.Context, w want) (Certificate, error) {
	c := Certificate{Host: w.host, names: w.names, usesDefault: w.usesDefault}
	if w.secret == "" {
		return c, nil
	}
	own, err := s.readOwn(ctx, w)
	c.Sources, c.unread, c.uncertain = []Source{s.inherit(own, w)}, err != nil, !own.hasPair() && s.Live == nil
	return c, err
}

func (s Syncer) syncRelations(ctx context.Context, wants []want, set Set) ([]tlscerts.State, error) {
	requirer := tlscerts.Requirer{Endpoint: Endpoint, Purpose: pki.ForServer, KeepUnlisted: s.unsure()}
	if s.Renewal == nil {
		certificates, err := requirer.Sync(ctx, s.Hook, s.requests(wants)...)
		return certificates.States, err
	}
	renewal := tlscerts.Renewal{Force: s.Renewal.Force}
	if host := s.Renewal.Host; host != "" {
		if c, ok := set.For(host); ok {
			host = c.Host
		}
		renewal.IDs = []string{requestID(host)}
	}
	certificates, err := requirer.RenewSome(ctx, s.Hook, renewal, s.requests(wants)...)
	return certificates.States, err
}

// addRelations gives a certificate the sources that are relations. What is being
// served stays for as long as its relation may exist, and while a successor might
// but cannot be read.
func (s Syncer) addRelations(ctx context.Context, c *Certificate, w want, states []tlscerts.State, syncFailed bool) (failure error) {
	relations, listErr := s.Hook.Relations(ctx, Endpoint) // the requirer has reported any error
	unread := w.related && syncFailed && len(states) == 0 && (listErr != nil || len(relations) > 0)
	id := requestID(w.host)
	for _, state := range states {
		if state.RequestID == id && (w.related || state.Pair.Key != nil && !w.usesDefault && w.secret == "") {
			c.Sources = append(c.Sources, s.inherit(sourceOf(ctx, state), w))
			unread = unread || syncFailed && state.Reason == tlscerts.Unknown
		}
	}
	c.unread, c.uncertain = c.unread || unread, c.uncertain || unread
	c.providerUnrelated = w.provider != "" && listErr == nil && !slices.ContainsFunc(relations, func(relation *juju.Relation) bool {
		return relation.RemoteApp == w.provider || relation.RemoteApp == ""
	})
	s.keepOwn(c, w)

	for _, origin := range s.servedFrom(w.host) {
		listed := slices.ContainsFunc(relations, func(relation *juju.Relation) bool { return model.OriginOf(relation) == origin })
		keep := unread || c.kept && !origin.IsRelation()
		if !keep && !listed && w.related && !c.Has(origin) {
			mayExist, err := origin.MayExist(ctx, s.Hook)
			keep, failure = mayExist, errors.Join(failure, err)
		}
		if keep && !c.Has(origin) {
			waiting := juju.Waiting("keeping the certificate from %s until Juju says what became of it", origin)
			c.Sources = append(c.Sources, s.inherit(Source{Origin: origin, Status: waiting}, w))
		}
	}
	return failure
}

// keepOwn goes on serving the operator's certificate for a host that now names a
// provider instead, until that provider has signed.
func (s Syncer) keepOwn(c *Certificate, w want) {
	if _, served := c.Serving(); served || w.provider == "" {
		return
	}
	waiting := juju.Waiting("keeping the certificate from its earlier secret until %s has signed", w.provider)
	if own := s.inherit(Source{Origin: w.ownOrigin(), Status: waiting}, w); own.hasPair() {
		c.Sources = append(c.Sources, own)
	}
}

func sourceOf(ctx context.Context, state tlscerts.State) Source {
	source := Source{
		Origin: model.OriginOf(state.Relation), Pair: state.Pair, Good: state.Good, Status: state.Status, State: state,
		remarkable: state.Reason == tlscerts.Renewing || state.DueOnArrival || len(state.Pair.Notes) > 0,
	}
	if state.Good && state.Status.Level == juju.LevelActive {
		if units, err := state.Relation.RemoteUnits(ctx); err == nil && len(units) == 0 {
			source.Status.Message += " (the provider has no units)"
			source.remarkable = true
		}
	}
	return source
}

// servedFrom returns the sources that the cluster's objects record for a host.
func (s Syncer) servedFrom(host string) (origins []model.Origin) {
	if s.Live == nil {
		return nil
	}
	for _, secret := range s.Live.Secrets {
		if secret.Host == host {
			origins = append(origins, secret.Source)
		}
	}
	for _, site := range s.Live.Sites {
		if site.Host == host {
			origins = append(origins, site.Source)
		}
	}
	return slices.DeleteFunc(origins, func(origin model.Origin) bool { return origin == "" })
}

// inherit gives a source without a pair the one that it last put in the
// cluster. That covers bad input, failed reads and failed commits alike.
func (s Syncer) inherit(source Source, w want) Source {
	if !source.hasPair() {
		source.Pair = s.stored(w.host, source.Origin)
		source.Good = source.hasPair() && unfit(source.Pair, w, s.Hook.Now()) == ""
	}
	return source
}

// stored returns the pair that a source last put in the cluster, or the zero Pair.
func (s Syncer) stored(host string, origin model.Origin) pki.Pair {
	if s.Live == nil {
		return pki.Pair{}
	}
	for _, secret := range s.Live.Secrets {
		if secret.Host != host || secret.Source != origin {
			continue
		}
		if pair := secret.Pair(); pair.Key != nil {
			return pair
		}
	}
	return pki.Pair{}
}
