package tlscerts

import (
	"cmp"
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// doWithoutIndex lets the hook go on after Juju has lost the index's content, as
// it does when a commit that was to remove that secret fails. That is safe only if
// every relation has ended, or if neither a provider nor a key's secret shows a
// certificate. Pending keys are then left for [syncer.relist].
func (s *store) doWithoutIndex(ctx context.Context) error {
	live, err := s.hook.Relations(ctx, s.endpoint)
	if err != nil {
		return err
	}
	last := juju.RelationID(-1) // stands for any relation that this unit has not seen
	if event := s.hook.Event.Relation; event != nil && event.Endpoint == s.endpoint {
		last = event.ID
	}
	if len(live) == 0 {
		s.lost, err = s.hook.RelationEnded(ctx, s.endpoint, last)
		if err != nil || s.lost {
			return err
		}
	}
	for _, relation := range live {
		if bag, err := relation.RemoteAppData(ctx); err != nil || len(readAnswers(bag).certificates) > 0 {
			return cmp.Or(err, s.indexLost())
		}
	}
	if _, err := s.hook.SecretInfo(ctx, s.label); errors.Is(err, errors.NotFound) {
		return s.indexLost() // only the leader can list the keys
	}
	keys, err := s.managedKeys(ctx)
	if err != nil {
		return err
	}
	for _, key := range keys {
		switch c, err := s.readCredential(ctx, key); {
		case errors.Is(err, juju.ErrSecretLost):
		case err != nil:
			return err
		case c != nil && c.issued():
			return s.indexLost()
		case c != nil:
			s.unlisted, s.listed = append(s.unlisted, c), append(s.listed, key)
		}
	}
	s.lost = true
	return nil
}

func (s *store) indexLost() error {
	return juju.Blocked("Juju has lost the content of the secret %s, so no certificate is renewed; remove it with juju exec and secret-remove", s.label)
}

// relist gives each unlisted key back to the slot whose request this unit filed
// with it. A signer may be working on any of them, so one that fits no slot stops
// the hook before it is swept.
func (s *syncer) relist(ctx context.Context, exchanges []exchange) error {
	unlisted := s.store.unlisted
	if len(unlisted) == 0 {
		return nil
	}
	for _, e := range exchanges {
		bag, err := e.relation.UnitData(ctx)
		if err != nil {
			return err
		}
		filed := filedIn(bag)
		for i, request := range e.requests {
			want, err := request.spec(s.hook.Unit.App())
			if err != nil {
				return err
			}
			found := slices.IndexFunc(unlisted, func(c *credential) bool {
				return want != nil && request.standing(want, []*credential{c}).equal(c.spec()) && slices.Contains(filed, c.entry())
			})
			if found >= 0 {
				e.slots[i].hold([]*credential{unlisted[found]})
				e.slots[i].Filed = s.hook.Now().UTC()
				unlisted = slices.Delete(unlisted, found, found+1)
			}
		}
	}
	if len(unlisted) > 0 {
		return s.store.indexLost()
	}
	return nil
}
