package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func applicationCommands() []command {
	return []command{
		{name: "deploy", args: "./CHARM|CHARM [NAME]", purpose: "Deploy a charm directory, a .charm file or a name in " + charmsVariable + ".", define: deploy},
		{name: "refresh", args: "APP [--path ./CHARM]", purpose: "Replace an application's charm.", define: refresh},
		{name: "scale-application", args: "APP UNITS", purpose: "Set the number of an application's units.", define: plain(inModel(scale))},
		{name: "add-unit", args: "APP", purpose: "Add units to an application.", define: addUnit},
		{name: "remove-unit", args: "APP --num-units N", purpose: "Remove units from an application.", define: removeUnit},
		{name: "remove-application", args: "APP...", purpose: "Remove applications.", define: removeApplication},
		{name: "resolved", aliases: []string{"resolve"}, args: "UNIT...", purpose: "Retry or skip a unit's failed hook.", define: resolved},
	}
}

// maxUnits guards this machine against a slip of the finger: each unit has its
// own copy of the charm, and runs hooks beside all the others.
const maxUnits = 1000

func scale(s *session, m *model, args []string) error {
	if err := expectArgs(args, "application", "scale"); err != nil {
		return err
	}
	units, err := strconv.Atoi(args[1])
	if err != nil || units < 0 || units > maxUnits {
		return usagef("invalid scale %q: give a number of units from 0 to %d", args[1], maxUnits)
	}
	app, err := m.Application(args[0])
	if err != nil {
		return err
	}
	if err := app.Scale(units); err != nil {
		return err
	}
	s.infof("%s scaled to %d units", app.Name(), units)
	return nil
}

func removeApplication(f *pflag.FlagSet) runFunc {
	noPrompt := f.Bool("no-prompt", false, "Do not ask for confirmation")
	force := f.Bool("force", false, "Remove at once, running no more hooks")
	noWait := f.Bool("no-wait", false, "Accepted with --force, which never waits here")
	f.Bool("destroy-storage", false, "Destroy the units' storage, as minijuju always does")
	return inModel(func(s *session, m *model, args []string) error {
		if len(args) == 0 {
			return usagef("no application specified")
		}
		if *noWait && !*force {
			return usagef("--no-wait without --force not valid")
		}
		var apps []*jujutest.Application
		for _, name := range args {
			app, err := m.Application(name)
			if err != nil {
				return fmt.Errorf("removing application %s failed: %w", name, err)
			}
			apps = append(apps, app)
			fmt.Fprintf(s.Stdout, "will remove application %s\n", name)
		}
		if !*noPrompt {
			if err := s.confirm("\nContinue [y/N]? ", "y", "yes"); err != nil {
				return fmt.Errorf("application removal: %w", err)
			}
		}
		for _, app := range apps {
			if *force {
				app.ForceRemove()
			} else {
				app.Remove()
			}
			s.controller.background.Go(func() { s.controller.retireAccount(m, app) })
		}
		return nil
	})
}

func resolved(f *pflag.FlagSet) runFunc {
	all := f.Bool("all", false, "Resolve every unit that is in error")
	noRetry := f.Bool("no-retry", false, "Skip the hook as if it had succeeded")
	return inModel(func(_ *session, m *model, args []string) error {
		switch {
		case *all && len(args) > 0:
			return usagef("specify unit or --all option, not both")
		case !*all && len(args) == 0:
			return usagef("no unit specified")
		}
		units, err := m.units(args)
		if err != nil {
			return err
		}
		if *all {
			for _, app := range m.Applications() {
				units = append(units, app.Units()...)
			}
			units = slices.DeleteFunc(units, func(u *jujutest.Unit) bool { return u.Info().Failure == nil })
		}
		for _, u := range units {
			err = errors.Join(err, u.Resolve(!*noRetry))
		}
		return err
	})
}
