// Package tooltest gives tests what they need from this machine: programs that are
// not part of Go, a real Pebble, a reserved port and a cap on memory.
package tooltest

import (
	"os"
	"os/exec"
	"testing"
)

// Find returns the path of a program on PATH. Without it the test is skipped
// with the advice given, except in CI, where it fails.
func Find(t testing.TB, name, advice string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("%s is not on PATH: %s", name, advice)
	}
	if err != nil {
		t.Skipf("%s is not on PATH: %s", name, advice)
	}
	return path
}
