package juju

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// maxElements bounds the keys of another unit's databag, and the elements in one
// of its values. Juju allows a databag 16 MiB, and that much of [{},{},…] would
// take gigabytes once decoded.
const maxElements = 50_000

// tooManyElements reports whether the lists and objects of a JSON text hold more
// than [maxElements] in all. It decodes nothing.
func tooManyElements(text []byte) bool {
	count, quoted := 0, false
	for i := 0; i < len(text) && count <= maxElements; i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ',' || c == '[' || c == '{'):
			count++
		}
	}
	return count > maxElements
}

// takesKey reports whether decoding into t would use a key.
func takesKey(t reflect.Type, key string) bool {
	fields, isStruct := structFields(t)
	return !isStruct || slices.ContainsFunc(fields, func(field reflect.StructField) bool {
		return strings.EqualFold(cmp.Or(jsonName(field), field.Name), key)
	})
}
