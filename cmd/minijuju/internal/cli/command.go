package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gateway-tls/gateway-tls/cmd/minijuju/internal/daemon"
)

// command is one subcommand. Its name may be two words, as in "sim stop".
type command struct {
	name    string
	aliases []string
	args    string
	purpose string
	// define declares the command's options and returns what to run once they
	// have been parsed.
	define func(f *pflag.FlagSet) runFunc
	// modelless commands take no --model.
	modelless bool
}

type runFunc func(s *session, args []string) error

// plain defines a command that has no options.
func plain(run runFunc) func(*pflag.FlagSet) runFunc {
	return func(*pflag.FlagSet) runFunc { return run }
}

// inModel adapts a command that works on the selected model.
func inModel(run func(s *session, m *model, args []string) error) runFunc {
	return func(s *session, args []string) error {
		m, err := s.model(s.modelName)
		if err != nil {
			return err
		}
		return run(s, m, args)
	}
}

func commands() []command {
	return slices.Concat(
		modelCommands(), applicationCommands(), configCommands(), relationCommands(), taskCommands(),
		secretCommands(), statusCommands(), waitCommands(), simCommands(),
		[]command{
			{name: "version", purpose: "Print the version of Juju that is imitated.", define: version, modelless: true},
			{name: "help", args: "[COMMAND]", purpose: "List the commands, or describe one.", define: plain(help), modelless: true},
		},
	)
}

// session is one run of a command.
type session struct {
	*daemon.Call
	ctx        context.Context
	controller *controller
	modelName  string
	quiet      bool
}

// infof reports progress. As in juju that goes to standard error.
func (s *session) infof(format string, args ...any) {
	if !s.quiet {
		fmt.Fprintf(s.Stderr, format+"\n", args...)
	}
}

// confirm asks the question and fails unless the user types one of the answers.
func (s *session) confirm(question string, answers ...string) error {
	fmt.Fprint(s.Stderr, question)
	answer, err := s.ReadLine()
	if err == nil && !slices.Contains(answers, strings.ToLower(answer)) {
		err = errors.New("aborted (use --no-prompt in a script)")
	}
	return err
}

// usageError is a mistake on the command line, for which juju exits with 2.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// expectArgs checks that there is one argument for each of the named things.
func expectArgs(args []string, things ...string) error {
	switch {
	case len(args) < len(things):
		return usagef("no %s specified", things[len(args)])
	case len(args) > len(things):
		return usagef("unrecognized args: %q", args[len(things):])
	}
	return nil
}

// execute runs the session's command line and returns its exit status.
func (s *session) execute() int {
	err := s.dispatch(s.Args)
	if err == nil {
		return 0
	}
	fmt.Fprintf(s.Stderr, "ERROR %v\n", err)
	if errors.As(err, new(usageError)) {
		return 2
	}
	return 1
}

func (s *session) dispatch(args []string) error {
	c, args, err := findCommand(args)
	if err != nil {
		return err
	}
	f, run := s.flags(c)
	switch err := f.Parse(args); {
	case errors.Is(err, pflag.ErrHelp):
		return s.describe(c)
	case err != nil:
		reason := strings.NewReplacer("unknown flag", "option provided but not defined", "unknown shorthand flag", "option provided but not defined")
		return usagef("%s\nSee \"minijuju help %s\" for the options that minijuju has.", reason.Replace(err.Error()), c.name)
	}
	return run(s, f.Args())
}

func (s *session) flags(c command) (*pflag.FlagSet, runFunc) {
	f := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
	f.SetOutput(io.Discard)
	f.BoolVar(&s.quiet, "quiet", false, "Show no informational output")
	if !c.modelless {
		f.StringVarP(&s.modelName, "model", "m", "", "The `MODEL` to operate in")
	}
	return f, c.define(f)
}

// findCommand returns the command that args begin with, and the rest of args.
func findCommand(args []string) (command, []string, error) {
	switch {
	case len(args) == 0 || args[0] == "-h" || args[0] == "--help":
		args = []string{"help"}
	case args[0] == "--version":
		args = []string{"version"}
	case strings.HasPrefix(args[0], "-"):
		return command{}, nil, usagef("option provided but not defined: %s (options go after the command)", args[0])
	}
	var related []string
	for _, c := range commands() {
		words := strings.Fields(c.name)
		if len(args) >= len(words) && slices.Equal(args[:len(words)], words) || slices.Contains(c.aliases, args[0]) {
			return c, args[len(words):], nil
		}
		if words[0] == args[0] {
			related = append(related, words[1])
		}
	}
	if len(related) > 0 {
		return command{}, nil, usagef("%s must be followed by one of: %s", args[0], strings.Join(related, ", "))
	}
	return command{}, nil, usagef("%q is not a minijuju command: it has only part of juju's. See \"minijuju help\".", args[0])
}
