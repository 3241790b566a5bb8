package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// trustKey is Juju's own option of every application.
const trustKey = "trust"

func configCommands() []command {
	return []command{
		{name: "config", args: "APP [KEY | KEY=VALUE... | KEY=@FILE...]", purpose: "Get, set or reset an application's options.", define: config},
		{name: "trust", args: "APP", purpose: "Give an application full access to the cluster.", define: trust},
	}
}

// configRequest is what config or model-config was asked to do.
type configRequest struct {
	get, file string
	set       map[string]string
	reset     []string
}

func configOptions(f *pflag.FlagSet) *configRequest {
	r := new(configRequest)
	f.StringVar(&r.file, "file", "", "A YAML `FILE` of values to set, or - for standard input")
	f.StringArrayVar(&r.reset, "reset", nil, "The `KEYS` to reset, separated by commas")
	return r
}

func (r *configRequest) changes() bool { return r.file != "" || len(r.set) > 0 || len(r.reset) > 0 }

func (r *configRequest) parse(args []string) (err error) {
	keys, pairs := separateFiles(args)
	if r.set, err = parsePairs(pairs); err != nil {
		return err
	}
	r.reset = splitList(r.reset...)
	for _, key := range r.reset {
		if strings.Contains(key, "=") {
			return usagef(`--reset accepts a comma delimited set of keys "a,b,c", received: %q`, key)
		}
		if _, ok := r.set[key]; ok {
			return usagef("cannot set and reset key %q simultaneously", key)
		}
	}
	switch {
	case len(keys) > 0 && r.changes():
		return usagef("cannot get value %q and change others simultaneously (put quotes around a value that has spaces)", keys[0])
	case len(keys) > 1:
		return usagef("cannot specify multiple keys to get")
	case len(keys) == 1:
		r.get = keys[0]
	}
	return nil
}

func config(f *pflag.FlagSet) runFunc {
	out := formatOption(f, "yaml", "json")
	request := configOptions(f)
	return inModel(func(s *session, m *model, args []string) error {
		if len(args) == 0 || strings.Contains(args[0], "=") {
			return usagef("no application name specified")
		}
		if err := request.parse(args[1:]); err != nil {
			return err
		}
		app, err := m.Application(args[0])
		if err != nil {
			return err
		}
		if request.changes() {
			return s.reconfigure(m, app, request)
		}
		shown := describeConfig(app.Info())
		if request.get == "" {
			return out.write(s.Stdout, shown, nil)
		}
		setting := cmp.Or(shown.Settings[request.get], shown.ApplicationConfig[request.get])
		if setting == nil {
			return fmt.Errorf("key %q not found in %q application config or charm settings", request.get, app.Name())
		}
		_, err = fmt.Fprintln(s.Stdout, cmp.Or[any](setting.Value, ""))
		return err
	})
}

func (s *session) reconfigure(m *model, app *jujutest.Application, request *configRequest) error {
	changes, err := s.charmConfig(app.Name(), request.file, request.set)
	if err != nil {
		return err
	}
	for _, key := range request.reset {
		changes[key] = nil
	}
	was := app.Info().Trust
	trusted, err := takeTrust(changes, was)
	if err != nil {
		return err
	}
	if err := app.Configure(changes); err != nil || trusted == was {
		return err
	}
	return m.setTrust(s.ctx, app, trusted)
}

// charmConfig merges the application's part of a file, if any, with typed values.
func (s *session) charmConfig(application, file string, typed map[string]string) (jujutest.Config, error) {
	changes := jujutest.Config{}
	if file != "" {
		var sections map[string]any
		if err := s.readYAML(file, &sections); err != nil {
			return nil, err
		}
		var err error
		if changes, err = sectionOf(sections, application); err != nil {
			return nil, fmt.Errorf("cannot use %s: %w", file, err)
		}
	}
	for key, value := range typed {
		if path, ok := strings.CutPrefix(value, "@"); ok {
			content, err := s.ReadFile(path)
			if err != nil {
				return nil, fmt.Errorf("cannot read option from file %q: %w", path, err)
			}
			value = string(content)
		}
		if !utf8.ValidString(value) {
			return nil, fmt.Errorf("value for option %q contains non-UTF-8 sequences", key)
		}
		changes[key] = value
	}
	return changes, nil
}

// sectionOf picks the options below the application's name. Like Juju it also
// takes the output of the config command.
func sectionOf(sections map[string]any, application string) (jujutest.Config, error) {
	if len(sections) == 0 {
		return nil, fmt.Errorf("no settings found for %q: the file is empty", application)
	}
	section, ok := sections[application]
	printed := !ok
	if printed {
		section, ok = sections["settings"]
		if !ok {
			return nil, fmt.Errorf("no settings found for %q: indent the options below a line %q (the file's top-level keys are %q)",
				application, application+":", slices.Sorted(maps.Keys(sections)))
		}
	}
	options, ok := section.(map[any]any)
	if !ok && section != nil {
		return nil, fmt.Errorf(`expected lines of "option: value" for %q, got %+q`, application, fmt.Sprint(section))
	}
	if section == nil && len(sections) > 1 {
		return nil, fmt.Errorf("no settings found for %q: indent its options further than its name", application)
	}
	changes := jujutest.Config{}
	for key, value := range options {
		if printed {
			setting, ok := value.(map[any]any)
			if !ok {
				return nil, fmt.Errorf("no settings found for %q, and setting %v is not as the config command prints it", application, key)
			}
			value, ok = setting["value"]
			if !ok {
				continue
			}
		}
		changes[fmt.Sprint(key)] = value
	}
	return changes, nil
}

// takeTrust removes Juju's own option from changes, and returns its new value.
func takeTrust(changes jujutest.Config, was bool) (bool, error) {
	value, ok := changes[trustKey]
	if !ok {
		return was, nil
	}
	delete(changes, trustKey)
	trusted, err := strconv.ParseBool(fmt.Sprint(cmp.Or[any](value, false)))
	if err != nil {
		return false, fmt.Errorf("option %q expected true or false, got %q", trustKey, fmt.Sprint(value))
	}
	return trusted, nil
}

type applicationConfig struct {
	Application       string              `json:"application" yaml:"application"`
	ApplicationConfig map[string]*setting `json:"application-config" yaml:"application-config"`
	Charm             string              `json:"charm" yaml:"charm"`
	Settings          map[string]*setting `json:"settings" yaml:"settings"`
}

type setting struct {
	Default     any    `json:"default,omitempty" yaml:"default,omitempty"`
	Description string `json:"description" yaml:"description"`
	Source      string `json:"source" yaml:"source"`
	Type        string `json:"type" yaml:"type"`
	Value       any    `json:"value,omitempty" yaml:"value,omitempty"`
}

func describeConfig(app jujutest.ApplicationInfo) applicationConfig {
	describe := func(o jujutest.OptionInfo) *setting {
		source := "user"
		switch o.Value {
		case nil:
			source = "unset"
		case o.Default:
			source = "default"
		}
		return &setting{Default: o.Default, Description: o.Description, Source: source, Type: o.Type, Value: o.Value}
	}
	shown := applicationConfig{
		Application: app.Name, Charm: app.Charm, Settings: map[string]*setting{},
		ApplicationConfig: map[string]*setting{trustKey: describe(jujutest.OptionInfo{
			Type: "bool", Description: "Whether the application has full access to the cluster", Default: false, Value: app.Trust,
		})},
	}
	for _, option := range app.Options {
		shown.Settings[option.Name] = describe(option)
	}
	return shown
}

func trust(f *pflag.FlagSet) runFunc {
	scope := f.String("scope", "", "Must be `cluster`, to confirm")
	remove := f.Bool("remove", false, "Take the access away")
	return inModel(func(s *session, m *model, args []string) error {
		if err := expectArgs(args, "application name"); err != nil {
			return err
		}
		switch {
		case *remove:
		case *scope == "":
			return errors.New("trust grants full access to the cluster itself: confirm this with --scope=cluster")
		case *scope != "cluster":
			return fmt.Errorf("scope %q not valid", *scope)
		}
		app, err := m.Application(args[0])
		if err != nil {
			return err
		}
		return m.setTrust(s.ctx, app, !*remove)
	})
}
