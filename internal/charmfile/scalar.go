package charmfile

import "strconv"

// Flag is a boolean of metadata.yaml.
type Flag bool

// UnmarshalYAML also accepts a quoted value, as Juju does.
func (f *Flag) UnmarshalYAML(unmarshal func(any) error) error {
	return unmarshalQuotable(unmarshal, (*bool)(f), strconv.ParseBool)
}

// number is an integer of metadata.yaml.
type number int64

// UnmarshalYAML also accepts a quoted value, as Juju does.
func (n *number) UnmarshalYAML(unmarshal func(any) error) error {
	return unmarshalQuotable(unmarshal, (*int64)(n), func(text string) (int64, error) { return strconv.ParseInt(text, 0, 64) })
}

// unmarshalQuotable reads a value of its own type, or else text that parse takes.
func unmarshalQuotable[T any](unmarshal func(any) error, into *T, parse func(string) (T, error)) error {
	var text string
	if unmarshal(&text) == nil {
		if value, err := parse(text); err == nil {
			*into = value
			return nil
		}
	}
	return unmarshal(into)
}
