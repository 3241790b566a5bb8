package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/gateway-tls/gateway-tls/internal/charmcheck"
)

const checkHelp = `[PATH...]

Lists, with file and line, what Juju would refuse in each source directory,
unpacked charm or .charm archive. PATH defaults to the current directory.
Warnings alone leave the exit status at 0.
`

func (c console) checkCommand(args []string) error {
	flags := c.flags("check", checkHelp)
	if err := parse(flags, args, len(args)); err != nil {
		return err
	}
	paths := flags.Args()
	if len(paths) == 0 {
		paths = []string{"."}
	}
	var failures []error
	for _, path := range paths {
		if err := check(c.out, path, path); err != nil {
			failures = append(failures, err)
			continue
		}
		fmt.Fprintf(c.out, "%s: ok\n", path)
	}
	return errors.Join(failures...)
}

// check prints the findings for the charm at path, which it calls shownAs, and
// fails if any is more than a warning.
func check(w io.Writer, path, shownAs string) error {
	findings, err := charmcheck.Check(path)
	if err != nil {
		return err
	}
	for _, finding := range findings {
		if dir := filepath.Clean(shownAs); dir != "." {
			finding.File = dir + "/" + finding.File
		}
		fmt.Fprintln(w, finding)
	}
	switch faults := len(findings.Faults()); faults {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("1 fault in %q", shownAs)
	default:
		return fmt.Errorf("%d faults in %q", faults, shownAs)
	}
}
