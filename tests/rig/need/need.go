// Package need gives a test the programs and servers that it needs. It skips the
// test on a machine that lacks an optional program.
package need

import (
	"testing"

	"github.com/gateway-tls/gateway-tls/internal/testing/tooltest"
	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// Program returns the path of a program. Without it the test is skipped,
// except in CI, where it fails.
func Program(t testing.TB, name string) string {
	t.Helper()
	if path, err := rig.Program(name); err == nil {
		return path
	}
	return tooltest.Find(t, name, "run `make build` at the top of the checkout")
}
