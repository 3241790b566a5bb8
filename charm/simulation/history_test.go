package simulation

import (
	"flag"
	"fmt"
	"hash"
	"hash/fnv"
	"math"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
	"testing/cryptotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const usualSeeds = "1-24"

var (
	seedRange = flag.String("seeds", usualSeeds, "the histories to run, as FIRST-LAST, or as FIRST- with -hooks")
	maxHooks  = flag.Int("hooks", 0, "stop after the history in which this many hooks have run")
	jobs      = flag.Int("jobs", 1, "how many processes share the seeds and the hooks")
	job       = flag.Int("job", 1, "which of those processes this is")
	keepGoing = flag.Bool("keep-going", false, "go on after a history that fails")
)

// releases are those of Juju, which the seeds take in turn.
func releases() []string { return []string{"3.4.0", "3.6.8", "3.6.14", "4.0.14"} }

func TestMain(m *testing.M) {
	// Defaults, which the command line can override.
	for name, value := range map[string]string{"rapid.checks": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	debug.SetGCPercent(800) // little stays in use, so the default would collect all the time
	os.Exit(m.Run())
}

func TestHistories(t *testing.T) {
	first, last := parseSeeds(t)
	seen, steps := newTally(), rapid.SliceOfN(rapid.SampledFrom(weightedSteps()), 40, 120)
	report := func() {
		_, _ = fmt.Fprintf(os.Stdout, "job %d of %d, seeds %d-%d, digest %x: %v\n", *job, *jobs, first, seen.lastSeed, seen.digest.Sum64(), seen.count)
	}
	for seed := first; seed <= last && (*maxHooks == 0 || seen.count["hooks"]**jobs < *maxHooks); seed++ {
		if seed/len(releases())%*jobs != *job-1 {
			continue
		}
		runHistory(t, seed, seen, func(w *world) {
			w.begin()
			for _, step := range steps.Draw(w.T, "steps") {
				w.log("%s", step)
				step.do(w)
			}
			w.recover()
			w.dismantle()
		})
		seen.count["histories"]++
		seen.lastSeed = seed
		if seen.count["histories"]%200 == 0 {
			report()
		}
	}
	report()

	// The invariants mean little unless the histories reach these situations.
	if *seedRange == usualSeeds && *maxHooks == 0 && *jobs == 1 {
		for _, situation := range []string{
			"HTTPS removed", "HTTPS from the user's secret", "HTTPS from cert-manager", "HTTPS from another model",
			"HTTPS from a host's secret", "served at a host", "guarded by keeper", "guarded by sso",
			"client certificate demanded", "TLS version demanded",
			"URL served", "killed", "half committed", "deposed", "retry after a worthless answer", "retry after cert-manager refused",
			"typo", "object refused", "terminating", "restored object patched", "scoped hook",
		} {
			assert.NotZero(t, seen.count[situation], situation)
		}
	}
}

func parseSeeds(t *testing.T) (first, last int) {
	from, to, _ := strings.Cut(*seedRange, "-")
	first, err := strconv.Atoi(from)
	require.True(t, err == nil && first > 0, "-seeds must begin with a number above 0")
	if to == "" {
		require.Positive(t, *maxHooks, "-seeds needs a last seed, or -hooks")
		return first, math.MaxInt
	}
	last, err = strconv.Atoi(to)
	require.True(t, err == nil && last >= first, "-seeds must end with a number that is not below the first")
	return first, last
}

// runHistory tells one story in a new world. If it fails, rapid shortens it and
// prints its log.
func runHistory(t *testing.T, seed int, seen tally, story func(*world)) {
	t.Helper()
	require.NoError(t, flag.Set("rapid.seed", strconv.Itoa(seed)))
	passed := t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
		rapid.Check(quiet{t}, func(rt *rapid.T) {
			cryptotest.SetGlobalRandom(t, 1) // the same keys when a history is replayed
			w := newWorld(rt, releases()[seed%len(releases())], seen)
			defer w.close()
			story(w)
		})
	})
	if !passed && !*keepGoing {
		t.FailNow()
	}
}

// quiet drops rapid's line for each history that passes.
type quiet struct{ *testing.T }

func (q quiet) Logf(format string, args ...any) {
	if !strings.HasPrefix(format, "[rapid] OK") {
		q.T.Logf(format, args...)
	}
}

// tally counts what the histories have been through. Equal digests show that two
// runs had the same hooks with the same outcomes.
type tally struct {
	count    map[string]int
	digest   hash.Hash64
	lastSeed int
}

func newTally() tally { return tally{count: map[string]int{}, digest: fnv.New64()} }
