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
	t = pointee(t)
	if t == nil || t.Kind() != reflect.Struct {
		return true
	}
	return slices.ContainsFunc(reflect.VisibleFields(t), func(field reflect.StructField) bool {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		return strings.EqualFold(cmp.Or(name, field.Name), key)
	})
}
