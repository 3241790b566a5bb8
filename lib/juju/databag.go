package juju

import (
	"encoding/json"
	"fmt"
	"maps"
)

// Databag is one side's data on a relation. Juju stores no empty values:
// writing one deletes the key.
type Databag map[string]string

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

// toolFile encodes values for a hook tool's --file. Juju reads that as YAML,
// which takes JSON except for a few raw characters that it rejects or alters.
func toolFile(values map[string]string) []byte {
	encoded, _ := json.Marshal(values) // cannot fail for strings
	file := make([]byte, 0, len(encoded))
	for _, r := range string(encoded) {
		if r >= 0x7f && r <= 0x9f || r == 0xfeff || r == 0xfffe || r == 0xffff {
			file = fmt.Appendf(file, `\u%04x`, r)
		} else {
			file = append(file, string(r)...)
		}
	}
	return file
}
