package simulation

import (
	"flag"
	"os"
	"strconv"
	"testing"
	"testing/cryptotest"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var minHooks = flag.Int("hooks", 0, "go on with further seeds until this many hooks have run")

func TestMain(m *testing.M) {
	// Defaults, which the command line can override.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "200", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func TestHistories(t *testing.T) {
	seed, err := strconv.Atoi(flag.Lookup("rapid.seed").Value.String())
	require.NoError(t, err)
	seen := tally{}
	for {
		rapid.Check(t, func(rt *rapid.T) {
			cryptotest.SetGlobalRandom(t, 1) // the same keys when a history is replayed
			w := newWorld(rt, seen)
			defer w.close()
			for _, step := range rapid.SliceOfN(rapid.SampledFrom(weightedSteps()), 40, 120).Draw(rt, "steps") {
				w.log("%s", step)
				step.do(w)
			}
			w.recover()
			w.dismantle()
			seen["histories"]++
		})
		if seen["hooks"] >= *minHooks {
			break
		}
		// rapid derives each history's seed from this one by counting up.
		seed += 1_000_000
		require.NoError(t, flag.Set("rapid.seed", strconv.Itoa(seed)))
	}
	t.Log(seen)

	// The invariants mean little unless the histories reach these situations.
	if seen["histories"] >= 200 {
		for _, situation := range []string{
			"HTTPS", "HTTPS removed", "HTTPS from the user's secret", "HTTPS from cert-manager", "HTTPS from another model",
			"guarded", "routed", "killed", "half committed", "deposed", "retry after a worthless answer", "retry after cert-manager refused",
		} {
			require.NotZero(t, seen[situation], situation)
		}
	}
}

// tally counts what the histories have been through.
type tally map[string]int
