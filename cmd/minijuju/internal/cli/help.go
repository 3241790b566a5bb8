package cli

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"text/tabwriter"

	"github.com/spf13/pflag"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func help(s *session, args []string) error {
	if len(args) > 0 && args[0] != "commands" && (args[0] != "sim" || len(args) > 1) {
		c, _, err := findCommand(args)
		if err != nil {
			return err
		}
		return s.describe(c)
	}
	w := tabwriter.NewWriter(s.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprint(w, "Usage: minijuju COMMAND [options]\n\nminijuju runs charms on this machine, behind juju's command line. Start with add-model.\n")
	for _, sim := range []bool{false, true} {
		heading := "Commands of juju:"
		if sim {
			heading = "Commands that juju does not have:"
		}
		fmt.Fprintf(w, "\n%s\n", heading)
		for _, c := range commands() {
			if strings.HasPrefix(c.name, "sim ") == sim {
				fmt.Fprintf(w, "  %s\t%s\n", c.name, c.purpose)
			}
		}
	}
	return w.Flush()
}

func (s *session) describe(c command) error {
	f, _ := s.flags(c)
	text := fmt.Sprintf("Usage: minijuju %s [options] %s\n\n%s\n\nOptions:\n%s", c.name, c.args, c.purpose, f.FlagUsages())
	if len(c.aliases) > 0 {
		text += "\nAliases: " + strings.Join(c.aliases, ", ") + "\n"
	}
	_, err := io.WriteString(s.Stdout, text)
	return err
}

func version(f *pflag.FlagSet) runFunc {
	out := formatOption(f, "smart", "json", "yaml")
	all := f.Bool("all", false, "Print the version and the compiler as a map")
	return func(s *session, args []string) error {
		if err := expectArgs(args); err != nil {
			return err
		}
		text := jujutest.DefaultJujuVersion + "-" + controllerName + "-" + architecture()
		if *all {
			details := map[string]string{"version": text, "compiler": runtime.Compiler}
			return out.write(s.Stdout, details, func(w io.Writer) error { return writeYAML(w, details) })
		}
		return out.write(s.Stdout, text, func(w io.Writer) error {
			_, err := fmt.Fprintln(w, text)
			return err
		})
	}
}
