// Charmpack starts, checks and packs Juju charms written in Go.
//
//	charmpack init NAME     start a charm in the folder NAME
//	charmpack check [PATH]  find what Juju would refuse in a directory or .charm
//	charmpack pack [DIR]    build the charm and write dist/NAME_ARCH.charm
//
// It needs Go and nothing else: no charmcraft, container or Python.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"
)

const usage = `Charmpack starts, checks and packs Juju charms written in Go.

  charmpack init NAME     start a charm in the folder NAME
  charmpack check [PATH]  find what Juju would refuse in a directory or .charm
  charmpack pack [DIR]    build the charm and write dist/NAME_ARCH.charm

Add --help to a command for its flags.
`

// usageError is a mistake on the command line, for which the exit status is 2.
type usageError struct{ error }

// console is where a command writes: results to out, everything else to log.
type console struct{ out, log io.Writer }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := console{out: os.Stdout, log: os.Stderr}.run(ctx, os.Args[1:])
	stop()
	os.Exit(status)
}

// run carries out one command line and returns the exit status.
func (c console) run(ctx context.Context, args []string) int {
	if len(args) == 0 {
		fmt.Fprint(c.log, usage)
		return 2
	}
	var err error
	switch command, rest := args[0], args[1:]; command {
	case "init":
		err = c.initCommand(ctx, rest)
	case "check":
		err = c.checkCommand(rest)
	case "pack":
		err = c.packCommand(ctx, rest)
	case "help", "--help", "-h":
		fmt.Fprint(c.out, usage)
	default:
		err = usageError{fmt.Errorf("unknown command %q: use init, check or pack", command)}
	}
	if err == nil || errors.Is(err, pflag.ErrHelp) {
		return 0
	}
	fmt.Fprintln(c.log, "charmpack:", err)
	if errors.As(err, &usageError{}) {
		return 2
	}
	return 1
}

// flags returns the flag set of a command, which help describes.
func (c console) flags(name, help string) *pflag.FlagSet {
	flags := pflag.NewFlagSet(name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Usage = func() { fmt.Fprintf(c.out, "Usage: charmpack %s %s\n%s", name, help, flags.FlagUsages()) }
	return flags
}

// parse reads a command's flags, and refuses more than most other arguments.
func parse(flags *pflag.FlagSet, args []string, most int) error {
	err := flags.Parse(args)
	if err == nil && flags.NArg() > most {
		err = fmt.Errorf("unexpected argument %q", flags.Arg(most))
	}
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		return usageError{fmt.Errorf("%w: see charmpack %s --help", err, flags.Name())}
	}
	return err
}
