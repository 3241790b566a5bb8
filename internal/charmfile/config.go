package charmfile

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

type configFile struct {
	Options map[string]Option `yaml:"options"`
}

// OptionType is the type of a configuration option.
type OptionType string

// The option types that Juju knows.
const (
	String  OptionType = "string"
	Int     OptionType = "int"
	Float   OptionType = "float"
	Boolean OptionType = "boolean"
	Secret  OptionType = "secret"
)

// Option is one entry of config.yaml.
type Option struct {
	Name        string     `yaml:"-"`
	Type        OptionType `yaml:"type"`
	Description string     `yaml:"description"`
	// Default is a string, int64, float64 or bool, or nil when there is none.
	Default any `yaml:"default"`
}

// Parse converts a value as typed after "juju config" to the option's type:
// string, int64, float64 or bool. The error is worded as Juju's is.
func (o Option) Parse(text string) (any, error) {
	var (
		value any = text
		err   error
	)
	switch o.Type {
	case Int:
		value, err = strconv.ParseInt(text, 10, 64)
	case Float:
		value, err = strconv.ParseFloat(text, 64)
	case Boolean:
		value, err = strconv.ParseBool(text)
	case String, Secret:
	}
	if err != nil {
		return nil, o.mismatch(text)
	}
	return o.Coerce(value)
}

// Coerce checks a value decoded from YAML against the option's type and returns
// it as a string, int64, float64 or bool. A nil value stays nil.
func (o Option) Coerce(value any) (any, error) {
	if n, ok := value.(int); ok {
		value = int64(n)
	}
	switch v := value.(type) {
	case nil:
		return value, nil
	case string:
		if o.Type == String || o.Type == Secret && (v == "" || strings.HasPrefix(strings.ToLower(v), "secret:")) {
			return v, nil
		}
		if n, err := strconv.ParseInt(v, 0, 64); o.Type == Int && err == nil {
			return n, nil
		}
		if b, err := strconv.ParseBool(v); o.Type == Boolean && err == nil {
			return b, nil
		}
	case int64:
		if o.Type == Int {
			return v, nil
		}
		if o.Type == Float {
			return float64(v), nil
		}
	case float64:
		if o.Type == Float {
			return v, nil
		}
	case bool:
		if o.Type == Boolean {
			return v, nil
		}
	}
	return nil, o.mismatch(value)
}

func (o Option) mismatch(value any) error {
	got := fmt.Sprintf("%#v", value)
	switch value.(type) {
	case []any:
		got = "a list: write it as one value, in quotes"
	case map[any]any, map[string]any:
		got = "a mapping: write it as one value, in quotes"
	case string:
		if o.Type == Secret {
			got += `: give the secret's URI, which is "secret:" and the ID that juju secrets shows`
		}
	}
	return fmt.Errorf("option %q expected %s, got %s", o.Name, o.Type, got)
}

// completeOptions fills in names and types, and gives defaults their Go types.
func completeOptions(options map[string]Option) error {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		option := options[name]
		option.Name = name
		switch option.Type {
		case "":
			option.Type = String
		case String, Int, Float, Boolean, Secret:
		default:
			return fmt.Errorf("invalid config: option %q has unknown type %q", name, option.Type)
		}
		var err error
		if option.Default, err = option.Coerce(option.Default); err != nil {
			return fmt.Errorf("invalid config default: %w", err)
		}
		options[name] = option
	}
	return nil
}
