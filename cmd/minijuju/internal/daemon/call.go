// Package daemon runs a command line inside a background process.
//
// The foreground process only relays: it sends its arguments and environment
// over a unix socket, prints what comes back, and reads files and standard
// input when asked, so that pipes and relative paths mean what the user meant.
package daemon

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// maxInput bounds a file read for a command. It is Juju's limit on the value
// of an option.
const maxInput = 5 << 20

// Handler runs one command line and returns its exit status. Its context ends
// when the user interrupts the command.
type Handler func(ctx context.Context, call *Call) int

// Call is one command line and the process that it was typed into.
type Call struct {
	Invocation
	Stdout, Stderr io.Writer

	read func(inputRequest) ([]byte, error)
}

// Invocation is the part of a [Call] that is known when the command starts.
type Invocation struct {
	Args []string
	Env  []string
	Dir  string
	// Terminal reports whether a person is watching standard output.
	Terminal bool
}

// inputRequest asks for a file, or with an empty Path for one typed line. With
// Become it asks the caller to turn into that process instead.
type inputRequest struct {
	Path   string
	Become *Process
}

// Process is a program to run. Args[0] is its path.
type Process struct {
	Args, Env []string
	Dir       string
}

// NewCall returns the command line of this process.
func NewCall() (*Call, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("cannot find the current directory: %w", err)
	}
	stdout, err := os.Stdout.Stat()
	terminal := err == nil && stdout.Mode()&os.ModeCharDevice != 0 && !isNull(stdout)
	return &Call{
		Invocation: Invocation{Args: os.Args[1:], Env: os.Environ(), Dir: dir, Terminal: terminal},
		Stdout:     os.Stdout,
		Stderr:     os.Stderr,
		read:       readInput,
	}, nil
}

func isNull(file os.FileInfo) bool {
	null, err := os.Stat(os.DevNull)
	return err == nil && os.SameFile(file, null)
}

// Getenv returns a variable of the caller's environment.
func (c *Call) Getenv(name string) string {
	for _, entry := range c.Env {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Abs resolves path as the caller would, with a leading "~/" too: shells leave
// that alone in the middle of an argument such as key#file=~/tls.key.
func (c *Call) Abs(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(c.Getenv("HOME"), rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.Dir, path)
}

// ReadFile returns a file as the caller sees it. "-" is its standard input.
func (c *Call) ReadFile(path string) ([]byte, error) {
	if path != "-" {
		path = c.Abs(path)
	}
	return c.read(inputRequest{Path: path})
}

// ReadLine returns the next line that the caller types, trimmed.
func (c *Call) ReadLine() (string, error) {
	line, err := c.read(inputRequest{})
	return strings.TrimSpace(string(line)), err
}

// Become replaces the caller with the process, which so gets its terminal, its
// pipes and the last word on the exit status.
func (c *Call) Become(process Process) error {
	_, err := c.read(inputRequest{Become: &process})
	if errors.Is(err, context.Canceled) {
		return nil // The caller hangs up as it is replaced.
	}
	return err
}

func readInput(request inputRequest) ([]byte, error) {
	if p := request.Become; p != nil {
		if err := os.Chdir(p.Dir); err != nil {
			return nil, err
		}
		return nil, syscall.Exec(p.Args[0], p.Args, p.Env)
	}
	file := os.Stdin
	switch request.Path {
	case "":
		line, err := bufio.NewReader(file).ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return line, err
	case "-":
	default:
		var err error
		if file, err = os.Open(request.Path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(file, maxInput+1))
	if len(data) > maxInput {
		return nil, fmt.Errorf("%s is larger than %d MiB", file.Name(), maxInput>>20)
	}
	return data, err
}
