package juju

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// RelationID identifies a relation in its model. A new relation has a higher
// one; a cross-model relation that is resumed has the one it had.
type RelationID int

// String returns the number alone.
func (id RelationID) String() string { return strconv.Itoa(int(id)) }

// parseRelationID reads "endpoint:7". Anything else gives -1.
func parseRelationID(text string) RelationID {
	id, err := strconv.Atoi(text[strings.LastIndexByte(text, ':')+1:])
	if err != nil || id < 0 {
		return -1
	}
	return RelationID(id)
}

// Relations returns the live relations on an endpoint, oldest first. The one
// being broken is left out, whether or not this Juju still lists it, and so is
// any that the controller has dropped.
//
// A relation whose data cannot be read for another reason is included, and its
// methods return that error, so it holds up no other.
func (h *Hook) Relations(ctx context.Context, endpoint string) ([]*Relation, error) {
	return h.liveRelations(ctx, endpoint, "")
}

// Peers returns the relation on a peers endpoint, or nil while there is none,
// as during install. The methods of that nil return a waiting [Status], so a
// charm can use it unchecked and return their error; relation-created follows.
func (h *Hook) Peers(ctx context.Context, endpoint string) (*Relation, error) {
	live, err := h.liveRelations(ctx, endpoint, h.Unit.App())
	if err != nil || len(live) == 0 {
		return nil, err
	}
	return live[0], nil
}

// liveRelations reads an endpoint's relations. remoteApp saves a call, if known.
func (h *Hook) liveRelations(ctx context.Context, endpoint, remoteApp string) ([]*Relation, error) {
	ids, err := h.relationIDs(ctx, endpoint)
	if err != nil {
		return nil, err
	}
	var live []*Relation
	for _, id := range ids {
		if h.endsRelation(endpoint, id, ids) {
			continue
		}
		if relation := h.probeRelation(ctx, endpoint, id, remoteApp); relation != nil {
			live = append(live, relation)
		}
	}
	return live, nil
}

// findRelation reads one relation and no other. Without a relation, ended says
// whether Juju still names it though it is breaking or gone.
func (h *Hook) findRelation(ctx context.Context, endpoint string, id RelationID) (relation *Relation, ended bool, err error) {
	ids, err := h.relationIDs(ctx, endpoint)
	switch {
	case err != nil:
		return nil, false, err
	case h.endsRelation(endpoint, id, ids):
		return nil, true, nil
	case !slices.Contains(ids, id):
		return nil, false, nil
	}
	relation = h.probeRelation(ctx, endpoint, id, "")
	return relation, relation == nil, nil
}

// relationIDs returns what Juju lists on an endpoint, oldest first.
func (h *Hook) relationIDs(ctx context.Context, endpoint string) ([]RelationID, error) {
	listed, err := decode[[]string](h.askOnce(ctx, "relation-ids", "--", endpoint), "the relations on "+endpoint)
	if err != nil {
		return nil, err
	}
	if len(listed) == 0 {
		h.Expect(ctx, DeclaredEndpoint, endpoint)
	}
	ids := make([]RelationID, len(listed))
	for i, text := range listed {
		ids[i] = parseRelationID(text)
		if ids[i] < 0 {
			return nil, &readError{fmt.Errorf("cannot read the relations on %s: %q is no relation id", endpoint, text)}
		}
	}
	slices.Sort(ids)
	return ids, nil
}

// relationKey identifies a relation among those that the hook has probed.
type relationKey struct {
	endpoint string
	id       RelationID
}

// probeRelation returns the hook's one value for a relation, or nil if the
// controller has dropped it.
func (h *Hook) probeRelation(ctx context.Context, endpoint string, id RelationID, remoteApp string) *Relation {
	key := relationKey{endpoint, id}
	if relation, probed := h.relations[key]; probed {
		return relation
	}
	relation := &Relation{ID: id, Endpoint: endpoint, RemoteApp: remoteApp, hook: h}
	if event := h.Event.Relation; event != nil && event.ID == id {
		relation.RemoteApp = cmp.Or(remoteApp, event.RemoteApp)
	}
	if relation.RemoteApp == "" {
		relation.RemoteApp, relation.unreached = relation.findRemoteApp(ctx)
	}
	// The agent goes on listing a relation that was removed by force; only reading it tells.
	if _, err := relation.RemoteAppData(ctx); relationGone(err) {
		relation = nil
	}
	h.relations[key] = relation
	return relation
}

// endsRelation reports whether id is the event's relation, and over for this unit.
func (h *Hook) endsRelation(endpoint string, id RelationID, listed []RelationID) bool {
	event := h.Event.Relation
	if event == nil || event.Endpoint != endpoint || event.ID != id {
		return false
	}
	// Later releases stop listing a dying relation in its last departed hook.
	hidden := h.Event.Kind == RelationDeparted && !slices.Contains(listed, event.ID)
	return hidden || h.Event.Kind == RelationBroken
}

func (h *Hook) flushRelations(ctx context.Context) error {
	keys := slices.SortedFunc(maps.Keys(h.relations), func(a, b relationKey) int {
		return cmp.Or(cmp.Compare(a.endpoint, b.endpoint), cmp.Compare(a.id, b.id))
	})
	for _, key := range keys {
		if relation := h.relations[key]; relation != nil {
			if err := relation.flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
