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
	// Addresses are certified if no name is configured.
	Addresses pki.Names
	// Live is nil where the cluster is not known.
	Live *model.Live
	// Renewal is nil unless the operator has asked for one.
	Renewal *tlscerts.Renewal
}

// want is a certificate to obtain.
type want struct {
	host string
	// names are those that the operator's own certificate must cover.
	names pki.Names
	// secret holds the operator's own certificate, which has the origin own.
	secret juju.SecretID
	own    model.Origin
	// request is nil if no provider is asked.
	request *tlscerts.Request
}

func (s Syncer) wants() []want {
	c := s.Config
	request := c.Request
	if request.Names = c.Sites.Names; request.Names.IsEmpty() {
		request.Names = s.Addresses // still "as before" if there are none
	}
	if c.AsBefore {
		request = tlscerts.Request{RenewAt: c.Request.RenewAt}
	}
	return []want{{names: c.Sites.Names, secret: c.UserSecret, own: model.UserSecret, request: &request}}
}

// Sync reads the operator's secrets and brings the relations up to date. The set
// is of use even with an error, which concerns only some of its sources.
func (s Syncer) Sync(ctx context.Context) (Set, error) {
	wants := s.wants()
	states, failure := s.syncRelations(ctx, wants)
	relationsUnread := failure != nil && s.mayBeRelated(ctx)
	set := make(Set, len(wants))
	for i, w := range wants {
		c := Certificate{Host: w.host}
		if w.secret != "" {
			own, err := s.readOwn(ctx, w)
			c.Sources, c.unread, c.uncertain = []Source{own}, err != nil, !own.hasPair() && s.Live == nil
			failure = errors.Join(failure, err)
		}
		if w.request != nil {
			c.Sources = append(c.Sources, sourcesIn(ctx, states, w.request.ID)...)
			c.unread, c.uncertain = c.unread || relationsUnread, c.uncertain || relationsUnread
		}
		if s.Live != nil {
			failure = errors.Join(failure, s.keepUndecided(ctx, &c, relationsUnread))
			s.inherit(&c, w.names)
		}
		set[i] = c
	}
	return set, failure
}

func (s Syncer) syncRelations(ctx context.Context, wants []want) ([]tlscerts.State, error) {
	var requests []tlscerts.Request
	for _, w := range wants {
		if w.request != nil {
			requests = append(requests, *w.request)
		}
	}
	requirer := tlscerts.Requirer{Endpoint: Endpoint, Purpose: pki.ForServer, KeepUnlisted: s.Config.AsBefore}
	if s.Renewal != nil {
		certificates, err := requirer.RenewSome(ctx, s.Hook, *s.Renewal, requests...)
		return certificates.States, err
	}
	certificates, err := requirer.Sync(ctx, s.Hook, requests...)
	return certificates.States, err
}

func sourcesIn(ctx context.Context, states []tlscerts.State, requestID string) (sources []Source) {
	for _, state := range states {
		if state.RequestID != requestID {
			continue
		}
		status := state.Status
		if state.Good && status.Level == juju.LevelActive {
			if units, err := state.Relation.RemoteUnits(ctx); err == nil && len(units) == 0 {
				status.Message += " (the provider has no units)"
			}
		}
		sources = append(sources, Source{model.OriginOf(state.Relation), state.Pair, state.Good, status, state})
	}
	return sources
}

func (s Syncer) mayBeRelated(ctx context.Context) bool {
	relations, err := s.Hook.Relations(ctx, Endpoint)
	return err != nil || len(relations) > 0
}

// keepUndecided keeps what is being served for as long as its relation may
// exist, and while a successor might but cannot be read.
func (s Syncer) keepUndecided(ctx context.Context, c *Certificate, relationsUnread bool) (failure error) {
	served := slices.Clone(s.Live.Certified)
	for _, secret := range slices.Backward(s.Live.Secrets) {
		served = slices.Insert(served, 0, secret.Certified)
	}
	for _, was := range served {
		if was.Host != c.Host || was.Source == "" || c.Has(was.Source) {
			continue
		}
		mayExist, err := was.Source.MayExist(ctx, s.Hook)
		failure = errors.Join(failure, err)
		if mayExist || relationsUnread {
			waiting := juju.Waiting("keeping the certificate from %s until Juju says what became of it", was.Source)
			c.Sources = append(c.Sources, Source{Origin: was.Source, Status: waiting})
		}
	}
	return failure
}

// inherit gives a source without a pair the one that it last put in the
// cluster. That covers bad input, failed reads and failed commits alike.
func (s Syncer) inherit(c *Certificate, names pki.Names) {
	for i := range c.Sources {
		if source := &c.Sources[i]; !source.hasPair() {
			source.Pair = s.stored(c.Host, source.Origin)
			source.Good = source.hasPair() && unfit(source.Pair, names, s.Hook.Now()) == ""
		}
	}
}

// stored returns the pair that a source last put in the cluster, or the zero Pair.
func (s Syncer) stored(host string, origin model.Origin) pki.Pair {
	if s.Live == nil {
		return pki.Pair{}
	}
	for _, secret := range s.Live.Secrets {
		if secret.Certified != (model.Certified{Host: host, Source: origin}) {
			continue
		}
		if pair := secret.Pair(); pair.Key != nil {
			return pair
		}
	}
	return pki.Pair{}
}
