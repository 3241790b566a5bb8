// Package need skips tests on a machine that lacks an optional program.
package need

import (
	"os"
	"testing"

	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// Program returns the path of a program. Without it the test is skipped,
// except in CI, where it fails.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := rig.Program(name)
	switch {
	case err == nil:
	case os.Getenv("CI") == "true":
		t.Fatal(err)
	default:
		t.Skip(err)
	}
	return path
}
