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

// endpoint is what the hook has learned of one endpoint's relations.
type endpoint struct {
	live []*Relation
	// ended holds the relations that Juju still names but that are breaking
	// or gone.
	ended []RelationID
}

// Relations returns the live relations on an endpoint, oldest first. The one
// being broken is left out, whether or not this Juju still lists it, and so is
// any that the controller has dropped.
//
// A relation whose data cannot be read for another reason is included, and its
// methods return that error, so it holds up no other.
func (h *Hook) Relations(ctx context.Context, endpoint string) ([]*Relation, error) {
	known, err := h.endpoint(ctx, endpoint, "")
	if err != nil {
		return nil, err
	}
	return slices.Clone(known.live), nil
}

// Peers returns the relation on a peers endpoint, or nil while there is none,
// as during install.
func (h *Hook) Peers(ctx context.Context, endpoint string) (*Relation, error) {
	known, err := h.endpoint(ctx, endpoint, h.Unit.App())
	if err != nil || len(known.live) == 0 {
		return nil, err
	}
	return known.live[0], nil
}

// endpoint reads an endpoint's relations. remoteApp saves a call, if known.
func (h *Hook) endpoint(ctx context.Context, name, remoteApp string) (*endpoint, error) {
	if known, ok := h.endpoints[name]; ok {
		return known, nil
	}
	listed, err := decode[[]string](h.askOnce(ctx, "relation-ids", "--", name), "the relations on "+name)
	if err != nil {
		return nil, err
	}
	ids := make([]RelationID, len(listed))
	for i, text := range listed {
		if ids[i] = parseRelationID(text); ids[i] < 0 {
			return nil, &readError{fmt.Errorf("cannot read the relations on %s: %q is no relation id", name, text)}
		}
	}
	slices.Sort(ids)

	known := &endpoint{}
	event := h.Event.Relation
	if h.endsRelation(name, ids) {
		known.ended = append(known.ended, event.ID)
	}
	for _, id := range ids {
		if slices.Contains(known.ended, id) {
			continue
		}
		relation := &Relation{ID: id, Endpoint: name, RemoteApp: remoteApp, hook: h}
		if event != nil && event.ID == id {
			relation.RemoteApp = cmp.Or(remoteApp, event.RemoteApp)
		}
		if relation.probe(ctx) {
			known.live = append(known.live, relation)
		} else {
			known.ended = append(known.ended, id)
		}
	}
	h.endpoints[name] = known
	return known, nil
}

// endsRelation reports whether the event's relation is on this endpoint and over
// for this unit.
func (h *Hook) endsRelation(endpoint string, listed []RelationID) bool {
	event := h.Event.Relation
	if event == nil || event.Endpoint != endpoint {
		return false
	}
	// Later releases stop listing a dying relation in its last departed hook.
	hidden := h.Event.Kind == RelationDeparted && !slices.Contains(listed, event.ID)
	return hidden || h.Event.Kind == RelationBroken
}

func (h *Hook) flushRelations(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(h.endpoints)) {
		for _, relation := range h.endpoints[name].live {
			if err := relation.flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
