package tlscerts

import (
	"context"
	"slices"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// publish puts the requests in this unit's databag, the one place that every
// provider reads.
//
// A follower repeats a request once it is answered, so that the provider keeps
// the certificate when the leader leaves. Any sooner, and a provider could sign
// it twice.
func (s *syncer) publish(ctx context.Context, e exchange) error {
	// If a key is wanted and there is none at all, either the first is yet to be
	// made or the leader has already seen the relation end.
	wanted := slices.ContainsFunc(e.requests, func(r Request) bool { return !r.asBefore() })
	held := slices.ContainsFunc(e.slots, func(sl *slot) bool { return len(sl.Keys) > 0 })
	if e.unread != nil || wanted && !held {
		return nil
	}
	bag, err := e.relation.UnitData(ctx)
	if err != nil {
		return err
	}
	filed := filedIn(bag)
	var entries []wireRequest
	for _, sl := range e.slots {
		entries = append(entries, sl.unreadRequests(filed)...)
		for _, c := range sl.live() {
			entry := c.entry()
			include := e.answers.hasEntry(c) || slices.Contains(filed, entry)
			if !include {
				if include, err = s.owns(ctx); err != nil {
					return err
				}
			}
			if include {
				entries = append(entries, entry)
			}
		}
	}
	// A unit with nothing to say stays silent: "[]" would tell the provider to
	// forget what a unit before it had asked for.
	value := encodeList(entries)
	if value == bag[requestsKey] || len(entries) == 0 && bag[requestsKey] == "" {
		return nil
	}
	if leaving, err := s.hook.Leaving(ctx); err != nil || leaving {
		return err
	}
	return e.relation.SetUnitData(ctx, juju.Databag{requestsKey: value})
}

// filedIn returns the requests in this unit's databag, and ignores anything else there.
func filedIn(bag juju.Databag) []wireRequest {
	filed, _, _ := decodeList[wireRequest](bag, requestsKey)
	return filed
}

func (c *credential) entry() wireRequest { return wireRequest{CSR: requestPEM(c.csr), CA: c.ca} }

// unreadRequests picks from filed the requests for the keys that could not be read.
func (s *slot) unreadRequests(filed []wireRequest) []wireRequest {
	keys := s.lost
	if s.unread != nil {
		keys = s.Keys
	}
	if len(keys) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(filed), func(entry wireRequest) bool {
		csr, err := pki.ParseRequest(entry.CSR)
		return err != nil || !slices.Contains(keys, keyID(csr))
	})
}

// explainSilence recognises a provider of the legacy protocol, which will never
// answer. It writes its CA in its units' databags.
func (e exchange) explainSilence(ctx context.Context, sl *slot) {
	if sl.fault != nil || sl.pending() == nil || sl.current() != nil || len(e.answers.certificates) > 0 {
		return
	}
	// What cannot be read is no evidence either way.
	units, _ := e.relation.RemoteUnits(ctx)
	for _, unit := range units {
		if bag, _ := e.relation.RemoteUnitData(ctx, unit); bag["ca"] != "" {
			sl.fault = legacyFault()
			return
		}
	}
}
