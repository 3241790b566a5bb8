package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// simCommands do what juju has no command for.
func simCommands() []command {
	return []command{
		{name: "sim settle", purpose: "Wait until no hook is left to run.", define: settle},
		{name: "sim elect", args: "UNIT", purpose: "Make a unit the leader, once the leader's running hook has ended.", define: plain(onUnit(elect))},
		{name: "sim replace-pod", args: "UNIT", purpose: "Delete a unit's pod, as Kubernetes may at any time.", define: plain(onUnit(replacePod))},
		{name: "sim fire", args: "UNIT HOOK", purpose: "Run one hook out of turn and wait for it.", define: fire},
		{name: "sim broken-relations", args: "listed|hidden", purpose: "Choose whether relation-ids lists a relation that is breaking.", define: plain(inModel(brokenRelations))},
		{name: "sim hooks", args: "[APP|UNIT]", purpose: "Print the hooks that ran, with their cost.", define: listHooks},
		{name: "sim stop", purpose: "Stop the controller and all that it started.", define: plain(stop), modelless: true},
	}
}

func settle(f *pflag.FlagSet) runFunc {
	timeout := f.Duration("timeout", 5*time.Minute, "How long to wait")
	return func(s *session, args []string) error {
		if err := expectArgs(args); err != nil {
			return err
		}
		// Every model settles. A unit in error counts in the selected one, or with none in all.
		selected, err := s.model(s.modelName)
		judged := []*model{selected}
		if errors.Is(err, errNoModel) {
			judged = s.controller.allModels()
		} else if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(s.ctx, *timeout)
		defer cancel()
		err = s.controller.settle(ctx)
		if errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("hooks are still running after %v: %s", *timeout, strings.Join(s.controller.busyUnits(), ", "))
		}
		if err != nil {
			return err
		}
		for _, m := range judged {
			if failed := m.failures(); failed != nil {
				err = errors.Join(err, fmt.Errorf(`%w (see "minijuju debug-log -m %s")`, failed, m.Name()))
			}
		}
		return err
	}
}

func onUnit(do func(context.Context, *jujutest.Unit) error) runFunc {
	return inModel(func(s *session, m *model, args []string) error {
		if err := expectArgs(args, "unit"); err != nil {
			return err
		}
		u, err := m.Unit(args[0])
		if err != nil {
			return err
		}
		return do(s.ctx, u)
	})
}

func elect(ctx context.Context, u *jujutest.Unit) error { return u.Application().Elect(ctx, u) }

func replacePod(_ context.Context, u *jujutest.Unit) error {
	u.ReplacePod()
	return nil
}

func fire(f *pflag.FlagSet) runFunc {
	out := formatOption(f, "plain", "json", "yaml")
	var event jujutest.Event
	f.IntVar(&event.Relation, "relation", 0, "The relation's `ID`, for a relation hook")
	f.StringVar(&event.RemoteUnit, "remote-unit", "", "The other `UNIT`, for a relation hook")
	f.StringVar(&event.Secret, "secret", "", "The secret's `URI`, for a secret hook")
	f.IntVar(&event.Revision, "revision", 0, "The secret's revision, for secret-expired and secret-remove")
	f.StringVar(&event.Notice, "notice", "", "The `KEY`, for pebble-custom-notice")
	f.StringVar(&event.Check, "check", "", "The check's `NAME`, for pebble-check hooks")
	return inModel(func(s *session, m *model, args []string) error {
		if err := expectArgs(args, "unit", "hook"); err != nil {
			return err
		}
		u, err := m.Unit(args[0])
		if err != nil {
			return err
		}
		event.Name = args[1]
		record, err := u.Fire(s.ctx, event)
		if err != nil && !errors.Is(err, jujutest.ErrFailed) {
			return err
		}
		return errors.Join(err, out.write(s.Stdout, newHookRecord(record), func(io.Writer) error { return nil }))
	})
}

func brokenRelations(_ *session, m *model, args []string) error {
	if len(args) != 1 || args[0] != "listed" && args[0] != "hidden" {
		return usagef("specify either listed or hidden")
	}
	config := m.Config()
	config.ListBroken = args[0] == "listed"
	m.Configure(config)
	return nil
}

func listHooks(f *pflag.FlagSet) runFunc {
	out := formatOption(f, "json", "yaml")
	last := f.Uint("last", 0, "Print only this many of the latest")
	return inModel(func(s *session, m *model, args []string) error {
		if err := expectArgs(args[min(1, len(args)):]); err != nil {
			return err
		}
		records := s.controller.history.of(m.Name(), cmp.Or(args...))
		if *last > 0 {
			records = latest(records, *last)
		}
		return out.write(s.Stdout, records, nil)
	})
}

func stop(s *session, args []string) error {
	err := expectArgs(args)
	if err == nil {
		s.controller.stop()
	}
	return err
}
