package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/charmcheck"
	"github.com/gateway-tls/gateway-tls/internal/charmfile"
)

const packHelp = `[flags] [DIR]

Builds the charm's main package as a static dispatch and writes one archive for
each architecture, printing its path. DIR holds charmcraft.yaml or metadata.yaml
and defaults to the current directory. The same commit and Go release give the
same bytes.
`

// packer makes the archives of one charm.
type packer struct {
	source source
	stamp  stamp
	build  build
	outDir string
}

func (c console) packCommand(ctx context.Context, args []string) error {
	flags := c.flags("pack", packHelp)
	var (
		mainDir  = flags.String("main", "", "`folder` of the main package (default DIR)")
		archList = flags.StringSlice("arch", []string{runtime.GOARCH}, "`list` of amd64, arm64, ppc64el, riscv64 or s390x")
		outDir   = flags.StringP("output", "o", "dist", "`folder` for the archives")
		baseName = flags.String("base", "", "`base` to run on (default that of charmcraft.yaml, or "+defaultBase+")")
		version  = flags.String("version", "", "`text` of the version file (default the git commit)")
		tags     = flags.String("tags", "", "`list` of Go build tags")
	)
	if err := parse(flags, args, 1); err != nil {
		return err
	}
	architectures, err := parseArchitectures(*archList)
	if err != nil {
		return usageError{err}
	}
	dir := cmp.Or(flags.Arg(0), ".")
	if err := check(c.log, dir, dir); err != nil {
		return err
	}
	p := packer{build: build{dir: cmp.Or(*mainDir, dir), tags: *tags, log: c.log}, outDir: *outDir}
	if p.source, err = readSource(dir, *baseName); err != nil {
		return err
	}
	if p.stamp, err = readStamp(ctx, dir, *version); err != nil {
		return err
	}
	for _, arch := range architectures {
		path, err := p.pack(ctx, arch)
		if err != nil {
			return err
		}
		fmt.Fprintln(c.out, path)
	}
	return nil
}

// parseArchitectures returns Juju's names for those given in Juju's, Go's or
// uname's spelling.
func parseArchitectures(list []string) ([]string, error) {
	var architectures []string
	for _, name := range strings.Fields(strings.Join(list, " ")) {
		arch := charmfile.Architecture(strings.ToLower(name))
		if arch == "" {
			return nil, fmt.Errorf("unknown architecture %q: use amd64, arm64, ppc64el, riscv64 or s390x", name)
		}
		if !slices.Contains(architectures, arch) {
			architectures = append(architectures, arch)
		}
	}
	if len(architectures) == 0 {
		return nil, errors.New("--arch is empty: name an architecture, such as amd64")
	}
	return architectures, nil
}

// pack writes one archive. An earlier one is replaced only by one that passed.
func (p packer) pack(ctx context.Context, arch string) (string, error) {
	dispatch, err := p.build.run(ctx, arch)
	if err != nil {
		return "", err
	}
	manifest, err := p.stamp.manifest(p.source.base, arch)
	if err != nil {
		return "", err
	}
	entries := append([]entry{
		{name: charmfile.DispatchFile, data: dispatch, executable: true},
		{name: charmfile.ManifestFile, data: manifest},
		{name: charmfile.VersionFile, data: []byte(p.stamp.versionOf(dispatch) + "\n")},
	}, p.source.entries...)

	if err := os.MkdirAll(p.outDir, 0o755); err != nil {
		return "", fmt.Errorf("cannot make the output folder: %w", err)
	}
	draft, err := os.CreateTemp(p.outDir, ".charmpack-*")
	if err != nil {
		return "", fmt.Errorf("cannot write to the output folder: %w", err)
	}
	defer os.Remove(draft.Name())
	path := filepath.Join(p.outDir, p.source.name+"_"+arch+".charm")
	if err := errors.Join(writeArchive(draft, entries, p.stamp.time), draft.Chmod(0o644), draft.Close()); err != nil {
		return "", fmt.Errorf("cannot write %s: %w", path, err)
	}
	findings, err := charmcheck.Check(draft.Name())
	if err != nil {
		return "", err
	}
	if faults := findings.Faults(); len(faults) > 0 {
		return "", fmt.Errorf("%s was not written, because Juju would refuse it: %s", path, faults[0])
	}
	return path, os.Rename(draft.Name(), path)
}
