package juju

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/juju/errors"
)

// Databag is one side's data on a relation. Juju stores no empty values:
// writing one deletes the key.
type Databag map[string]string

// EncodeDatabag makes a databag from a struct in the usual form of a relation
// interface: one key for each field, named by its json tag and holding its JSON.
// A field that encodes as null deletes its key.
//
// Many interfaces hold bare text instead. A databag tag says which a field is:
//
//	Password string   `json:"password" databag:"plain"` // hunter2
//	Host     string   `json:"host" databag:"json"`      // "db.example"
//	Paths    []string `json:"paths"`                    // ["/"]
//
// A plain field is a string, a boolean, a number, or a type that marshals as text.
func EncodeDatabag(value any) (Databag, error) {
	encoded, err := plainJSON(value)
	if err != nil {
		return nil, fmt.Errorf("cannot encode a databag: %w", err)
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(encoded, &fields) != nil {
		return nil, errors.NotValidf("databag of type %T", value)
	}
	forms, err := fieldForms(reflect.TypeOf(value))
	if err != nil {
		return nil, err
	}
	data := Databag{}
	for key, field := range fields {
		data[key] = forms[key].encode(field)
	}
	return data, nil
}

// Decode undoes [EncodeDatabag], filling the struct that into points to. Keys
// without a field, such as Juju's own addresses, are ignored. If a field refuses
// its value the others are still filled, and the error matches NotValid. So it
// does for a value with more than 50,000 elements, which is not decoded.
//
// A plain string gets its key's text, whatever that is, and a json field refuses
// what is not JSON. A field without the tag takes JSON if the text is JSON and
// the text otherwise, which misreads a password such as 12345678 or null.
func (d Databag) Decode(into any) error {
	forms, err := fieldForms(reflect.TypeOf(into))
	if err != nil {
		return err
	}
	fields := map[string]json.RawMessage{}
	var flooded []string
	for key, value := range d {
		if field := forms[key].decode(value); !tooManyElements(field) {
			fields[key] = field
		} else if takesKey(reflect.TypeOf(into), key) {
			flooded = append(flooded, key)
		}
	}
	key, err := fill(into, fields)
	if err == nil && len(flooded) > 0 {
		key, err = slices.Min(flooded), fmt.Errorf("it has more than %d elements", maxElements)
	}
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
