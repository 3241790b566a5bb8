package main

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// build compiles a charm's main package.
type build struct {
	dir  string
	tags string
	log  io.Writer
}

// run returns a static, stripped Linux binary that holds no trace of where or
// when it was built.
func (b build) run(ctx context.Context, arch string) ([]byte, error) {
	const remedy = "name the folder of the charm's main package with --main"
	if sources, _ := os.ReadDir(b.dir); !slices.ContainsFunc(sources, isGoSource) {
		return nil, fmt.Errorf("no Go files in %q: %s", b.dir, remedy)
	}
	scratch, err := os.MkdirTemp("", "charmpack-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	output, err := filepath.Abs(filepath.Join(scratch, "dispatch"))
	if err != nil {
		return nil, err
	}

	// Flags and variables are stated even where they are Go's defaults, so that
	// the packer's own environment does not reach the archive.
	cmd := goCommand(ctx, b.dir, b.log, "build", "-o", output,
		"-trimpath", "-buildvcs=false", "-ldflags=-s -w -buildid=", "-race=false", "-cover=false", "-tags="+b.tags, ".")
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+strings.Replace(arch, "ppc64el", "ppc64le", 1),
		"GOAMD64=v1", "GOARM64=v8.0", "GOPPC64=power8", "GORISCV64=rva20u64")
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("cannot build %q for %s: %w", b.dir, arch, explainGo(err))
	}
	binary, err := os.ReadFile(output)
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(binary, []byte(elf.ELFMAG)) {
		return nil, fmt.Errorf("%q is not a main package: %s", b.dir, remedy)
	}
	return binary, nil
}

func isGoSource(file os.DirEntry) bool {
	return strings.HasSuffix(file.Name(), ".go") && !strings.HasSuffix(file.Name(), "_test.go")
}

// goCommand prepares the go command to run in dir and write to log.
func goCommand(ctx context.Context, dir string, log io.Writer, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	return cmd
}

func explainGo(err error) error {
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("go is not on PATH: install it from https://go.dev/dl")
	}
	return err
}
