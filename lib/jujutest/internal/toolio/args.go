// Package toolio parses a hook tool's command line and formats its output, both
// as Juju does.
package toolio

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// UsageError is a bad flag or argument, for which a tool exits 2.
type UsageError struct{ error }

// Usagef returns a [UsageError].
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// Args is a parsed command line.
type Args struct {
	// Words are the arguments that are not flags.
	Words []string
	flags map[string]string
}

// Parse reads flags wherever they stand, up to "--". Each of spec is a flag's
// spellings joined by "|", with a final "=" if it takes a value, as in
// "r|relation=". A flag is then known by its first spelling.
func Parse(args []string, spec ...string) (Args, error) {
	parsed := Args{flags: map[string]string{}}
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		if arg == "--" {
			parsed.Words = append(parsed.Words, args...)
			break
		}
		if len(arg) < 2 || arg[0] != '-' {
			parsed.Words = append(parsed.Words, arg)
			continue
		}
		typed, value, hasValue := splitFlag(arg)
		name, takesValue := lookUp(spec, strings.TrimLeft(typed, "-"))
		switch {
		case name == "":
			return Args{}, Usagef("option provided but not defined: %s", typed)
		case takesValue && !hasValue && len(args) == 0:
			return Args{}, Usagef("option needs an argument: %s", typed)
		case takesValue && !hasValue:
			value, args = args[0], args[1:]
		case !takesValue && !hasValue:
			value = "true"
		case !takesValue:
			on, err := strconv.ParseBool(value)
			if err != nil {
				return Args{}, Usagef("invalid value %q for option %s: %v", value, typed, err)
			}
			value = strconv.FormatBool(on)
		}
		parsed.flags[name] = value
	}
	return parsed, nil
}

// splitFlag parts "--name=value" or "-nvalue".
func splitFlag(arg string) (flag, value string, hasValue bool) {
	if arg[1] == '-' {
		return strings.Cut(arg, "=")
	}
	return arg[:2], strings.TrimPrefix(arg[2:], "="), len(arg) > 2
}

func lookUp(spec []string, typed string) (name string, takesValue bool) {
	for _, flag := range spec {
		spellings, takesValue := strings.CutSuffix(flag, "=")
		if all := strings.Split(spellings, "|"); slices.Contains(all, typed) {
			return all[0], takesValue
		}
	}
	return "", false
}

// Has reports whether the flag was given.
func (a Args) Has(flag string) bool {
	_, ok := a.flags[flag]
	return ok
}

// Flag returns a flag's value, or "".
func (a Args) Flag(flag string) string { return a.flags[flag] }

// On reports whether a boolean flag is true.
func (a Args) On(flag string) bool { return a.flags[flag] == "true" }

// Word returns the argument at index i, or "".
func (a Args) Word(i int) string {
	if i < len(a.Words) {
		return a.Words[i]
	}
	return ""
}

// Pairs reads the arguments as KEY=VALUE.
func (a Args) Pairs() (map[string]string, error) {
	pairs := make(map[string]string, len(a.Words))
	for _, word := range a.Words {
		key, value, ok := strings.Cut(word, "=")
		if !ok || key == "" {
			return nil, Usagef(`expected "key=value", got %q`, word)
		}
		if _, repeated := pairs[key]; repeated {
			return nil, Usagef("key %q specified more than once", key)
		}
		pairs[key] = value
	}
	return pairs, nil
}
