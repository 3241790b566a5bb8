package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/charmcheck"
)

const initHelp = `[flags] NAME

Starts a charm, with its tests, in the folder NAME. Inside a Go module it joins
that module; elsewhere it becomes one. No existing file is overwritten.

Templates:
  certificate   obtains a TLS certificate and keeps it current
  web-app       runs a server in a container, with PostgreSQL and monitoring
`

// library is the module that a new charm is built on.
const library = "github.com/gateway-tls/gateway-tls"

const libraryHelp = `The library is not published. Tell Go where its git repository is:

    export GOPRIVATE=` + library + `
    git config --global url."GIT_URL".insteadOf https://` + library + `

or give a checkout of it with --library. Then run the same command again`

func (c console) initCommand(ctx context.Context, args []string) error {
	flags := c.flags("init", initHelp)
	var (
		dir      = flags.String("dir", "", "`folder` for the charm (default NAME)")
		module   = flags.String("module", "", "`path` of a new Go module for the charm (default example.com/NAME, outside a module)")
		checkout = flags.String("library", "", "build on the library's checkout in this `folder`, through a replace directive")
		template = flags.String("template", "certificate", "`name` of the charm to start from: certificate or web-app")
	)
	if err := parse(flags, args, 1); err != nil {
		return err
	}
	name := strings.TrimRight(strings.TrimSpace(flags.Arg(0)), "/")
	if name == "" {
		return usageError{errors.New("name the charm, as in: charmpack init my-charm")}
	}
	if !charmcheck.ValidName(name) {
		return usageError{fmt.Errorf("%q cannot name a charm: use %s; --dir chooses the folder", name, charmcheck.NameRule)}
	}
	files, err := templateFiles(*template, name)
	if err != nil {
		return err
	}
	if *dir == "" {
		*dir = name
	}
	if *module == "" && moduleRoot(*dir) == "" {
		*module = "example.com/" + name
	}
	steps, err := moduleSteps(ctx, *dir, *module, *checkout)
	if err != nil {
		return err
	}
	if err := writeStarter(*dir, files); err != nil {
		return err
	}
	for _, step := range steps {
		if err := c.runStep(ctx, *dir, step); err != nil {
			advice := "Correct that and run the same command again"
			if step[0] == "get" && strings.HasPrefix(step[1], library) {
				advice = libraryHelp
			}
			return fmt.Errorf("the charm's files are in %q, but \"go %s\" failed there: %w.\n%s", *dir, strings.Join(step, " "), explainGo(err), advice)
		}
	}
	fmt.Fprintf(c.out, "Started %s. In %s, run:\n\n    go test\n    charmpack pack\n", name, *dir)
	return nil
}

// runStep runs one go command. The output of "go mod init" is shown only if it
// fails, because otherwise it advises a step that follows anyway.
func (c console) runStep(ctx context.Context, dir string, step []string) error {
	if step[0] != "mod" || step[1] != "init" {
		return goCommand(ctx, dir, c.log, step...).Run()
	}
	out, err := goCommand(ctx, dir, nil, step...).CombinedOutput()
	if err != nil {
		fmt.Fprintf(c.log, "%s", out)
	}
	return err
}

// moduleSteps returns the go commands that make the charm in dir build. With
// newModule empty it joins the module around it, which is otherwise left alone.
func moduleSteps(ctx context.Context, dir, newModule, checkout string) ([][]string, error) {
	var steps [][]string
	root := moduleRoot(dir)
	if newModule != "" && !exists(filepath.Join(dir, "go.mod")) {
		steps, root = append(steps, []string{"mod", "init", newModule}), ""
	}
	switch {
	case checkout != "":
		checkout, err := filepath.Abs(checkout)
		if err != nil {
			return nil, err
		}
		if !exists(filepath.Join(checkout, "lib", "juju")) {
			return nil, fmt.Errorf("--library must be a checkout of %s, and %q has no lib/juju", library, checkout)
		}
		steps = append(steps, []string{"mod", "edit", "-require=" + library + "@v0.0.0", "-replace=" + library + "=" + checkout})
	case root == "" || !requiresLibrary(ctx, root):
		steps = append(steps, []string{"get", library + "@" + ownVersion()})
	}
	if newModule != "" {
		return append(steps, []string{"mod", "tidy"}), nil
	}
	return append(steps, []string{"get", "-t", "."}), nil
}

// requiresLibrary reports whether the module at root already has the library.
func requiresLibrary(ctx context.Context, root string) bool {
	return goCommand(ctx, root, nil, "list", "-m", library).Run() == nil
}

// ownVersion is the version of the library that the starter was written for,
// if this binary was built from a version that can be fetched again.
func ownVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Path == library && info.Main.Sum != "" {
		return info.Main.Version
	}
	return "latest"
}
