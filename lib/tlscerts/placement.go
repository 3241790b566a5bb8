package tlscerts

import (
	"slices"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// placement decides which requests belong on which relations.
type placement struct {
	// listed holds the charm's requests, and kept those it has left out but
	// wants kept.
	listed, kept []Request
	stored       []*slot
}

func newPlacement(r Requirer, listed []Request, stored []*slot) placement {
	p := placement{listed: listed, stored: slices.Clone(stored)}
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
	return slices.ContainsFunc(p.stored, func(sl *slot) bool { return sl.Relation == relation.ID && sl.Request == r.ID })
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
		return wanted && (r.asBefore() || relation.RemoteApp == "")
	})
}
