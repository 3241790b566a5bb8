package juju

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/juju/errors"
)

// form is how a field of a struct is spelled in a databag.
type form int

const (
	guessedForm form = iota // no databag tag
	jsonForm
	plainText
	plainScalar // a boolean or a number
)

// fieldForms returns the form of each tagged field of a struct, by databag key.
func fieldForms(t reflect.Type) (map[string]form, error) {
	forms := map[string]form{}
	fields, _ := structFields(t)
	for _, field := range fields {
		key, tag, plain := cmp.Or(jsonName(field), field.Name), field.Tag.Get("databag"), plainForm(field.Type)
		switch {
		case tag == "":
		case tag == "json":
			forms[key] = jsonForm
		case tag != "plain":
			return nil, errors.WithType(fmt.Errorf("field %s has the databag tag %q; use plain or json", field.Name, tag), errors.NotValid)
		case plain == jsonForm:
			return nil, errors.WithType(fmt.Errorf("field %s is a %s, which has no plain form; tag it json", field.Name, field.Type), errors.NotValid)
		default:
			forms[key] = plain
		}
	}
	return forms, nil
}

// plainForm returns jsonForm for a type that cannot be plain.
func plainForm(t reflect.Type) form {
	t = pointee(t)
	zero := reflect.Zero(t)
	switch {
	case t.Kind() == reflect.String || reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return plainText
	case t.Kind() == reflect.Bool || zero.CanInt() || zero.CanUint() || zero.CanFloat():
		return plainScalar
	}
	return jsonForm
}

// structFields returns the fields of a struct, or of one that t points to.
func structFields(t reflect.Type) (fields []reflect.StructField, isStruct bool) {
	t = pointee(t)
	if t == nil || t.Kind() != reflect.Struct {
		return nil, false
	}
	return reflect.VisibleFields(t), true
}

// jsonName returns the name in a field's json tag, or "".
func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

func pointee(t reflect.Type) reflect.Type {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// encode turns a field's JSON into a databag's value.
func (f form) encode(field json.RawMessage) string {
	var text string
	if string(field) == "null" || f == plainText && json.Unmarshal(field, &text) == nil {
		return text
	}
	return string(field)
}

// decode turns a databag's value into JSON for a field.
func (f form) decode(value string) json.RawMessage {
	if f == plainScalar {
		value = strings.ToLower(value) // Python writes True and False
	}
	if f == jsonForm || f != plainText && json.Valid([]byte(value)) {
		return json.RawMessage(value)
	}
	quoted, _ := json.Marshal(value) // cannot fail for a string
	return quoted
}
