package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"gopkg.in/yaml.v2"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// actionWord matches an action's name, and each part of a parameter's.
var actionWord = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)

func taskCommands() []command {
	return []command{
		{name: "run", args: "UNIT... ACTION [KEY=VALUE...]", purpose: "Run an action. A unit may be APP/leader.", define: runAction},
		{name: "exec", args: "[--] COMMAND...", purpose: "Run a command in a hook context.", define: execCommand},
		{name: "ssh", args: "UNIT [COMMAND...]", purpose: "Run a command or a shell in a unit's pod, outside any hook.", define: ssh},
	}
}

func runAction(f *pflag.FlagSet) runFunc {
	out := formatOption(f, "plain", "json", "yaml")
	file := f.String("params", "", "A YAML `FILE` of parameters")
	asStrings := f.Bool("string-args", false, "Take values as strings, not as YAML")
	wait := f.Duration("wait", time.Minute, "How long to wait for results")
	return inModel(func(s *session, m *model, args []string) error {
		count := slices.IndexFunc(args, func(arg string) bool { return !isUnitName(arg) })
		switch {
		case len(args) == 0 || count == 0:
			return usagef("no unit specified: write it as APP/NUMBER or APP/leader")
		case count < 0:
			return usagef("no action specified")
		case !actionWord.MatchString(args[count]):
			return usagef("invalid unit or action name %q", args[count])
		}
		units, action := args[:count], args[count]
		if slices.ContainsFunc(units, func(name string) bool { return applicationOf(name) != applicationOf(units[0]) }) {
			return usagef("all units must be of the same application")
		}
		params, err := s.actionParams(*file, args[count+1:], *asStrings)
		if err != nil {
			return err
		}
		op, err := s.operate(m, units, *wait, func(ctx context.Context, u *jujutest.Unit) (jujutest.Record, error) {
			return u.Fire(ctx, jujutest.Action(action, params))
		})
		if err != nil {
			return err
		}
		op.narrate(s)
		return op.report(s, out, op.writeResults)
	})
}

func (s *session) actionParams(file string, args []string, asStrings bool) (map[string]any, error) {
	var params map[any]any
	if file != "" {
		if err := s.readYAML(file, &params); err != nil {
			return nil, err
		}
	}
	for _, arg := range args {
		path, text, ok := strings.Cut(arg, "=")
		if !ok {
			return nil, usagef("argument %q must be of the form key.key.key...=value", arg)
		}
		keys := strings.Split(path, ".")
		if i := slices.IndexFunc(keys, func(key string) bool { return !actionWord.MatchString(key) }); i >= 0 {
			return nil, usagef("key %q must start and end with lowercase alphanumeric, and contain only lowercase alphanumeric and hyphens", keys[i])
		}
		var value any = text
		if !asStrings {
			if err := yaml.Unmarshal([]byte(text), &value); err != nil {
				return nil, fmt.Errorf("the value of %s is not YAML (use --string-args): %w", path, err)
			}
		}
		params = withParam(params, keys, value)
	}
	converted, err := stringKeys(params)
	if err != nil {
		return nil, err
	}
	return converted.(map[string]any), nil
}

func withParam(params map[any]any, keys []string, value any) map[any]any {
	if params == nil {
		params = map[any]any{}
	}
	if len(keys) > 1 {
		nested, _ := params[keys[0]].(map[any]any)
		value = withParam(nested, keys[1:], value)
	}
	params[keys[0]] = value
	return params
}

func execCommand(f *pflag.FlagSet) runFunc {
	out := formatOption(f, "plain", "json", "yaml")
	units := f.StringP("unit", "u", "", "The `UNITS` to run on, separated by commas")
	applications := f.StringP("application", "a", "", "The `APPS` on whose units to run")
	f.StringVar(applications, "app", "", "The same as --application `APPS`")
	wait := f.Duration("wait", 5*time.Minute, "How long the command may take")
	return inModel(func(s *session, m *model, args []string) error {
		if len(args) == 0 {
			return usagef("no commands specified")
		}
		if *units == "" && *applications == "" {
			return usagef("you must specify a target, either through --application or --unit")
		}
		targets := splitList(*units)
		if i := slices.IndexFunc(targets, func(name string) bool { return !isUnitName(name) }); i >= 0 {
			return usagef("%q is not a valid unit name", targets[i])
		}
		for _, name := range splitList(*applications) {
			app, err := m.Application(name)
			if err != nil {
				return err
			}
			for _, u := range app.Units() {
				targets = append(targets, u.Name())
			}
		}
		op, err := s.operate(m, targets, *wait, func(ctx context.Context, u *jujutest.Unit) (jujutest.Record, error) {
			if *wait > 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, *wait+time.Second)
				defer cancel()
			}
			return u.Exec(ctx, shellCommand(args))
		})
		if err != nil {
			return err
		}
		return op.report(s, out, op.writeOutput)
	})
}

// shellCommand takes one argument as a script, and several as words.
func shellCommand(args []string) string {
	if len(args) == 1 {
		return args[0]
	}
	words := slices.Clone(args)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n\"$\\") {
			words[i] = `"` + strings.NewReplacer(`"`, `\"`, `$`, `\$`, `\`, `\\`).Replace(word) + `"`
		}
	}
	return strings.Join(words, " ")
}

// operation is one action or command on some units.
type operation struct {
	id      int64
	tasks   []jujutest.Record
	refused []error
}

type taskFunc func(context.Context, *jujutest.Unit) (jujutest.Record, error)

// operate runs a task on each unit at once. As on Juju they carry on when the
// caller stops waiting.
func (s *session) operate(m *model, names []string, wait time.Duration, task taskFunc) (*operation, error) {
	type outcome struct {
		unit   string
		record jujutest.Record
		err    error
	}
	c := s.controller
	op := &operation{id: c.operations.Add(1)}
	outcomes, pending := make(chan outcome, len(names)), map[string]bool{}
	for _, name := range names {
		u, err := m.Unit(name)
		if err != nil {
			op.refused = append(op.refused, err)
		} else if !pending[u.Name()] {
			pending[u.Name()] = true
			c.background.Go(func() {
				record, err := task(c.ctx, u)
				outcomes <- outcome{u.Name(), record, err}
			})
		}
	}
	var timeout <-chan time.Time
	if wait > 0 {
		timeout = time.After(wait)
	}
	for len(pending) > 0 {
		select {
		case o := <-outcomes:
			delete(pending, o.unit)
			if o.err == nil || errors.Is(o.err, jujutest.ErrFailed) {
				op.tasks = append(op.tasks, o.record)
			} else {
				op.refused = append(op.refused, o.err)
			}
		case <-timeout:
			return nil, fmt.Errorf("timed out waiting for results from: unit %s", strings.Join(slices.Sorted(maps.Keys(pending)), ", unit "))
		case <-s.ctx.Done():
			return nil, s.ctx.Err()
		}
	}
	slices.SortFunc(op.tasks, func(a, b jujutest.Record) int { return compareUnits(a.Unit, b.Unit) })
	return op, nil
}

// report prints the outcome. Like juju it fails only for a non-zero exit status:
// not for action-fail, nor for a task that could not be scheduled.
func (op *operation) report(s *session, out *output, forPeople func(io.Writer) error) error {
	if len(op.tasks) == 0 {
		s.infof("Operation %d failed to schedule any tasks:\n%v", op.id, errors.Join(op.refused...))
		return nil
	}
	if len(op.refused) > 0 {
		s.infof("Some actions could not be scheduled:\n%v", errors.Join(op.refused...))
	}
	shown, failed := map[string]taskResult{}, []string{}
	for _, task := range op.tasks {
		shown[task.Unit] = describeTask(task)
		if task.ExitCode != 0 {
			failed = append(failed, fmt.Sprintf(" - id %q with return code %d", task.Task, task.ExitCode))
		}
	}
	if err := out.write(s.Stdout, shown, forPeople); err != nil || len(failed) == 0 {
		return err
	}
	return fmt.Errorf("the following task%s failed:\n%s", plural(len(failed)), strings.Join(failed, "\n"))
}
