package juju

import (
	"encoding/json"
	"fmt"
	"maps"

	"github.com/juju/errors"
)

// Databag is one side's data on a relation. Juju stores no empty values:
// writing one deletes the key.
type Databag map[string]string

// EncodeDatabag makes a databag from a struct in the usual form of a relation
// interface: one key for each field, named by its json tag and holding its JSON.
// A field that encodes as null deletes its key.
func EncodeDatabag(value any) (Databag, error) {
	encoded, err := plainJSON(value)
	if err != nil {
		return nil, fmt.Errorf("cannot encode a databag: %w", err)
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(encoded, &fields) != nil {
		return nil, errors.NotValidf("databag of type %T", value)
	}
	data := Databag{}
	for key, field := range fields {
		if data[key] = string(field); data[key] == "null" {
			data[key] = ""
		}
	}
	return data, nil
}

// Decode undoes [EncodeDatabag], filling the struct that into points to. Keys
// without a field, such as Juju's own addresses, are ignored. If a field refuses
// its value the others are still filled, and the error matches NotValid.
func (d Databag) Decode(into any) error {
	fields := map[string]json.RawMessage{}
	for key, value := range d {
		if fields[key] = json.RawMessage(value); !json.Valid(fields[key]) {
			fields[key], _ = json.Marshal(value) // plain text; cannot fail
		}
	}
	key, err := fill(into, fields)
	if err != nil && key != "" {
		return errors.WithType(fmt.Errorf("cannot decode key %q: %w", key, err), errors.NotValid)
	}
	return err
}

// ownBag is a databag that this unit may write: what Juju holds, and what the
// hook has made of it.
type ownBag struct{ stored, wanted Databag }

func newOwnBag(stored Databag) *ownBag {
	bag := &ownBag{stored: stored, wanted: Databag{}}
	maps.Copy(bag.wanted, stored)
	return bag
}

func (b *ownBag) merge(data Databag) {
	maps.Copy(b.wanted, data)
	maps.DeleteFunc(b.wanted, func(_, value string) bool { return value == "" })
}

// changes returns what relation-set must be given.
func (b *ownBag) changes() Databag {
	if b == nil {
		return nil
	}
	changes := Databag{}
	for key := range b.stored {
		if b.wanted[key] == "" {
			changes[key] = ""
		}
	}
	for key, value := range b.wanted {
		if b.stored[key] != value {
			changes[key] = value
		}
	}
	return changes
}
