package jujutest

import (
	"maps"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/jujutest/internal/toolio"
)

// Config holds values of a charm's options. A value has the option's type, or is
// a string as typed after "juju config". nil restores the default.
type Config map[string]any

// merge checks changes and returns the settings that result.
func (ch *Charm) merge(settings, changes Config) (Config, error) {
	merged := copyOf(settings)
	for _, name := range sortedKeys(changes) {
		option, ok := ch.files.Options[name]
		if !ok {
			return nil, invalidf("unknown option %q: the charm has %v", name, sortedKeys(ch.files.Options))
		}
		value, err := option.Coerce(changes[name])
		if text, ok := changes[name].(string); ok {
			value, err = option.Parse(text)
		}
		if err != nil {
			return nil, errors.WithType(err, errors.NotValid)
		}
		merged[name] = value
		if value == nil {
			delete(merged, name)
		}
	}
	return merged, nil
}

// withDefaults returns the value of every option that has one.
func (ch *Charm) withDefaults(settings Config) Config {
	all := Config{}
	for name, option := range ch.files.Options {
		if option.Default != nil {
			all[name] = option.Default
		}
	}
	maps.Copy(all, settings)
	return all
}

func configGet(in *invocation) (any, error) {
	if in.On("all") && in.Word(0) != "" {
		return nil, toolio.Usagef("cannot use argument --all together with key %q", in.Word(0))
	}
	if in.config == nil {
		in.config = in.unit.app.config
	}
	if !in.On("all") {
		return pick(in.config, in.Word(0)), nil
	}
	all := Config{}
	for name := range in.unit.app.charm.files.Options {
		all[name] = in.config[name]
	}
	return all, nil
}
