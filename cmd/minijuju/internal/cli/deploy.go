package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gateway-tls/gateway-tls/internal/charmcheck"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// charmFlags are the options that deploy and refresh share.
type charmFlags struct {
	trust, force                bool
	configs, resources, storage []string
	base, channel, bind         string
	revision                    int
}

// noRevision is the default of --revision.
const noRevision = -1

func charmOptions(f *pflag.FlagSet) *charmFlags {
	c := new(charmFlags)
	f.BoolVar(&c.trust, "trust", false, "Give the application full access to the cluster")
	f.StringArrayVar(&c.configs, "config", nil, "A `KEY=VALUE`, or a YAML file with options below the application's name")
	f.StringArrayVar(&c.resources, "resource", nil, "A resource, as `NAME=FILE` or NAME=IMAGE")
	f.StringArrayVar(&c.storage, "storage", nil, "A store, as `NAME=POOL,SIZE`; it is a directory whatever these are")
	f.StringVar(&c.base, "base", "", "One of the charm's bases, as `NAME@VERSION`")
	f.BoolVar(&c.force, "force", false, "Allow a base that the charm does not list")
	f.StringVar(&c.channel, "channel", "", "The `CHANNEL` to report for a charm of "+charmsVariable)
	f.IntVar(&c.revision, "revision", noRevision, "The revision to report for a charm of "+charmsVariable)
	f.StringVar(&c.bind, "bind", "", "The `SPACES` of endpoints; Kubernetes has only alpha")
	return c
}

// open returns the named charm, if the options suit it.
func (c *charmFlags) open(s *session, name string) (*localCharm, error) {
	charm, err := s.openCharm(name)
	if err != nil {
		return nil, err
	}
	if c.revision != noRevision {
		if charm.origin.name == "" || c.revision < 0 {
			return nil, usagef("--revision takes a revision of a Charmhub charm: a local charm has its own")
		}
		charm.Revision = c.revision
	}
	if charm.origin.name != "" {
		charm.origin.channel = fullChannel(c.channel)
	}
	return charm, errors.Join(charm.useBase(c.base, c.force), charm.checkStorage(c.storage), charm.checkBindings(c.bind))
}

// config returns the charm's options, and whether the application is to be trusted.
func (c *charmFlags) config(s *session, application string, trusted bool) (jujutest.Config, bool, error) {
	files, pairs := separateFiles(c.configs)
	if len(files) > 1 {
		return nil, false, fmt.Errorf("only a single config YAML file can be specified, got %d", len(files))
	}
	typed, err := parsePairs(pairs)
	if err != nil {
		return nil, false, err
	}
	config, err := s.charmConfig(application, cmp.Or(files...), typed)
	if err != nil {
		return nil, false, err
	}
	trusted, err = takeTrust(config, trusted)
	return config, trusted || c.trust, err
}

func deploy(f *pflag.FlagSet) runFunc {
	flags := charmOptions(f)
	units := f.IntP("num-units", "n", 1, "The number of units")
	limits := f.StringArray("constraints", nil, "Constraints, as `KEY=VALUE`; they are checked and limit nothing")
	return inModel(func(s *session, m *model, args []string) error {
		if len(args) == 1 {
			args = append(args, "")
		}
		if err := expectArgs(args, "charm", "name"); err != nil {
			return err
		}
		if args[1] != "" && !charmcheck.ValidName(args[1]) {
			return usagef("invalid application name %q: use %s", args[1], charmcheck.NameRule)
		}
		if *units < 1 || *units > maxUnits {
			return usagef("--num-units must be a positive integer, at most %d", maxUnits)
		}
		if _, err := parseConstraints(*limits); err != nil {
			return err
		}
		charm, err := flags.open(s, args[0])
		if err != nil {
			return err
		}
		options := jujutest.DeployOptions{Name: cmp.Or(args[1], charm.origin.name, charm.Meta.Name), Units: *units}
		if options.Config, options.Trust, err = flags.config(s, options.Name, false); err != nil {
			return err
		}
		var images map[string]string
		if options.Resources, images, err = s.resources(charm, flags.resources); err != nil {
			return err
		}
		if err := charm.checkImages(images); err != nil {
			return err
		}
		if err := m.deploy(s.ctx, charm.runnable, options, s.newDeployment(charm)); err != nil {
			return err
		}
		s.infof("Deploying %q from local charm %q, revision %d", options.Name, charm.Meta.Name, charm.Revision)
		return nil
	})
}

func refresh(f *pflag.FlagSet) runFunc {
	flags := charmOptions(f)
	path := f.String("path", "", "The new `CHARM`: a directory or a .charm file")
	other := f.String("switch", "", "The new `CHARM`: a path, or a name in "+charmsVariable)
	f.BoolVar(&flags.force, "force-base", false, "The same as --force")
	f.Bool("force-units", false, "Refresh units that are in error too, as minijuju always does")
	return inModel(func(s *session, m *model, args []string) error {
		if err := expectArgs(args, "application"); err != nil {
			return err
		}
		if *path != "" && *other != "" {
			return usagef("--switch and --path are mutually exclusive")
		}
		app, err := m.Application(args[0])
		if err != nil {
			return err
		}
		was, info := m.deployment(app.Name()), app.Info()
		source := cmp.Or(*path, *other, was.origin.name)
		if source == "" {
			return errors.New("refreshing a local charm requires --path")
		}
		flags.channel = cmp.Or(flags.channel, was.origin.channel)
		charm, err := flags.open(s, source)
		if err != nil {
			return err
		}
		if info.Charm != charm.Meta.Name && *other == "" {
			return fmt.Errorf("cannot refresh %q to %q", info.Charm, charm.Meta.Name)
		}
		var options jujutest.RefreshOptions
		var trusted bool
		if options.Config, trusted, err = flags.config(s, app.Name(), info.Trust); err != nil {
			return err
		}
		if f.Changed("trust") {
			trusted = flags.trust
		}
		if options.Resources, _, err = s.resources(charm, flags.resources); err != nil {
			return err
		}
		d := s.newDeployment(charm)
		d.kubeconfig = was.kubeconfig
		sameRevision := flags.revision == noRevision || flags.revision == was.revision
		if flags.revision == noRevision {
			d.revision = max(d.revision, was.revision+1)
		}
		news := fmt.Sprintf("Added local charm %q, revision %d, to the model", charm.Meta.Name, d.revision)
		if d.origin.name != "" && d.origin == was.origin && sameRevision && len(flags.resources) == 0 {
			news, err = fmt.Sprintf("charm %q: already up-to-date", d.origin.name), app.Configure(options.Config)
		} else {
			err = m.refresh(app, charm.runnable, options, d)
		}
		if err != nil {
			return err
		}
		s.infof("%s", news)
		if trusted == info.Trust {
			return nil
		}
		return m.setTrust(s.ctx, app, trusted)
	})
}

// refresh records the deployment first, so that the new pods start from it.
func (m *model) refresh(app *jujutest.Application, charm *jujutest.Charm, options jujutest.RefreshOptions, d deployment) error {
	was := m.deployment(app.Name())
	m.setDeployment(app.Name(), d)
	err := app.RefreshWith(charm, options)
	if err != nil {
		m.setDeployment(app.Name(), was)
	}
	return err
}

// useBase chooses the base of --base. A charm that stands in for one on
// Charmhub does so for all of its bases.
func (c *localCharm) useBase(text string, force bool) error {
	if text == "" {
		return nil
	}
	name, version, _ := strings.Cut(text, "@")
	if name == "" || version == "" {
		return usagef("base %q not valid: write it as in ubuntu@24.04", text)
	}
	var listed []string
	for _, base := range c.Bases {
		listed = append(listed, base.Name+"@"+track(base.Channel))
	}
	if len(listed) > 0 && !slices.Contains(listed, name+"@"+track(version)) && !force && c.origin.name == "" {
		return fmt.Errorf("base %q not supported by the charm, which has %s: choose one of those, or use --force", text, strings.Join(listed, ", "))
	}
	c.base.Name, c.base.Channel = name, version
	return nil
}

func track(channel string) string {
	first, _, _ := strings.Cut(channel, "/")
	return first
}

func (c *localCharm) checkStorage(options []string) error {
	stores, err := parsePairs(options)
	for name, directive := range stores {
		if _, ok := c.Meta.Storage[name]; !ok {
			return fmt.Errorf("charm %q has no store called %q", c.Meta.Name, name)
		}
		for _, part := range splitList(directive) {
			if count, err := strconv.Atoi(part); err == nil && count != 1 {
				return fmt.Errorf("minijuju cannot attach %d of the store %q: leave the count out", count, name)
			}
		}
	}
	return err
}

func (c *localCharm) checkBindings(text string) error {
	for binding := range strings.FieldsSeq(text) {
		endpoint, space, named := strings.Cut(binding, "=")
		if !named {
			endpoint, space = "", binding
		}
		_, isEndpoint := c.Meta.Endpoint(endpoint)
		_, isExtra := c.Meta.ExtraBindings[endpoint]
		switch {
		case named && !isEndpoint && !isExtra:
			return fmt.Errorf("endpoint %q not found", endpoint)
		case space != "alpha":
			return fmt.Errorf("space %q not found: a Kubernetes model has only alpha", space)
		}
	}
	return nil
}
