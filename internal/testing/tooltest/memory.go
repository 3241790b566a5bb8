package tooltest

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// UnderMemoryCap runs the calling top-level test again, in a process that may
// use limit bytes. It returns true in that process, which should go on with the
// test, and false in this one, once the other has passed.
func UnderMemoryCap(t *testing.T, limit uint64) bool {
	t.Helper()
	const variable = "TEST_UNDER_MEMORY_CAP"
	if os.Getenv(variable) != "" {
		t.Cleanup(func() { // not every kernel enforces the cap
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			t.Logf("took %d MiB", memory.Sys>>20)
			assert.Less(t, memory.Sys, limit)
		})
		return true
	}
	t.Parallel()
	script := fmt.Sprintf(`ulimit -d %d && exec "$@"`, limit>>10)
	capped := exec.CommandContext(t.Context(), "sh", "-c", script, "sh", os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	// With the world stopped for it, collection keeps pace on a busy machine too.
	capped.Env = append(os.Environ(), variable+"=1", "GOGC=50", "GOMAXPROCS=2", "GODEBUG=gcstoptheworld=2")
	output, err := capped.CombinedOutput()
	require.NoError(t, err, "%.4000s", output)
	require.Contains(t, string(output), "--- PASS: "+t.Name())
	t.Logf("%.4000s", output)
	return false
}
