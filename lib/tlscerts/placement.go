package tlscerts

import (
	"context"
	"slices"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// placement decides which requests belong on which relations.
type placement struct {
	// listed holds the charm's requests, and kept those it has left out but
	// wants kept.
	listed, kept []Request
	stored       []*slot
	// outgoing holds the stored slots that stay although their request now names another provider.
	outgoing []*slot
}

func newPlacement(r Requirer, listed []Request, stored, outgoing []*slot) placement {
	p := placement{listed: listed, stored: slices.Clone(stored), outgoing: outgoing}
	if !r.KeepUnlisted {
		return p
	}
	var renewAt float64
	if len(listed) > 0 {
		renewAt = listed[0].RenewAt
	}
	for _, sl := range stored {
		if _, known := p.request(sl.Request); !known {
			p.kept = append(p.kept, Request{ID: sl.Request, RenewAt: renewAt})
		}
	}
	return p
}

func (p placement) request(id string) (Request, bool) {
	for _, requests := range [][]Request{p.listed, p.kept} {
		if i := slices.IndexFunc(requests, func(r Request) bool { return r.ID == id }); i >= 0 {
			return requests[i], true
		}
	}
	return Request{}, false
}

// on returns the requests that belong on a relation.
func (p placement) on(relation *juju.Relation) []Request {
	reserved := p.reserved(relation)
	var requests []Request
	for _, r := range p.listed {
		var belongs bool
		switch stays := r.asBefore() || relation.RemoteApp == ""; {
		case stays && p.filed(r, relation):
			belongs = true
		case slices.ContainsFunc(p.outgoing, isSlot(relation.ID, r.ID)):
			belongs, r = true, Request{ID: r.ID, RenewAt: r.RenewAt}
		case r.Provider != "":
			belongs = r.Provider == relation.RemoteApp
		default:
			belongs = !reserved && !p.wasDirected(r)
		}
		if belongs {
			requests = append(requests, r)
		}
	}
	for _, r := range p.kept {
		if p.filed(r, relation) {
			requests = append(requests, r)
		}
	}
	return requests
}

func (p placement) filed(r Request, relation *juju.Relation) bool {
	return slices.ContainsFunc(p.stored, isSlot(relation.ID, r.ID))
}

// wasDirected reports whether r means "as before", and before named a provider.
func (p placement) wasDirected(r Request) bool {
	return r.asBefore() && slices.ContainsFunc(p.stored, func(sl *slot) bool { return sl.Request == r.ID && sl.Directed })
}

// reserved reports whether a relation takes only the requests that name its provider.
func (p placement) reserved(relation *juju.Relation) bool {
	if relation.RemoteApp != "" && slices.ContainsFunc(p.listed, func(r Request) bool { return r.Provider == relation.RemoteApp }) {
		return true
	}
	return slices.ContainsFunc(p.stored, func(sl *slot) bool {
		if sl.Relation != relation.ID || !sl.Directed {
			return false
		}
		r, wanted := p.request(sl.Request)
		return wanted && (r.asBefore() || relation.RemoteApp == "" || slices.Contains(p.outgoing, sl))
	})
}

// outgoing finds the slots to keep while a request moves to the provider that it
// names. All stay while that provider is not related, as after a typo. Once it is,
// those with a certificate stay until an earlier hook has stored its successor.
func (s *store) outgoing(ctx context.Context, r Request, relations []*juju.Relation) []*slot {
	var earlier []*slot
	for _, relation := range relations {
		if sl := s.find(relation.ID, r.ID); sl != nil && !r.mayGoTo(relation) {
			s.load(ctx, sl)
			earlier = append(earlier, sl)
		}
	}
	named := slices.IndexFunc(relations, func(relation *juju.Relation) bool { return relation.RemoteApp == r.Provider })
	if len(earlier) == 0 || named < 0 {
		return earlier
	}
	successor := s.open(ctx, relations[named].ID, r.ID)
	return slices.DeleteFunc(earlier, func(sl *slot) bool {
		mayBeServed := sl.current() != nil || sl.unread != nil || len(sl.lost) > 0
		return successor.current() != nil || !mayBeServed
	})
}
