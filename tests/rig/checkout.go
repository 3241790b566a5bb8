// Package rig holds what the demo and the tests share below the cluster:
// where make put things, child processes that cannot outlive their parent,
// reserved ports, polling, and clients of a gateway.
package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// Root returns the top of the checkout that holds the working directory.
func Root() (string, error) {
	start, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "tests", "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", fmt.Errorf("%s is not inside a gateway-tls checkout", start)
}

// ErrMissing marks a program or charm that make has not provided.
var ErrMissing = errors.New("is missing; run `make build` at the top of the checkout")

// Program returns the path of a program in .build/bin, or else on PATH.
func Program(name string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	for _, candidate := range []string{filepath.Join(root, ".build", "bin", name), name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s %w", name, ErrMissing)
}

// Charm returns the path of a charm that make packed for this machine.
func Charm(name string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, ".build", "charms", name+"_"+runtime.GOARCH+".charm")
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s %w", path, ErrMissing)
	}
	return path, nil
}
