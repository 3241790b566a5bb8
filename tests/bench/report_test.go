package main

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// taking is a series of runs that take these many milliseconds.
func taking(ms ...float64) series {
	var s series
	for _, one := range ms {
		d := time.Duration(one * float64(time.Millisecond))
		s = append(s, sample{wall: d, cpu: d / 2, memory: 5 << 20})
	}
	return s
}

func TestASeriesIsSummarised(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		runs      series
		wall, cpu string
	}{
		"one run is its own median":           {taking(8), "8.0 (8.0–8.0)", "4.0 (4.0–4.0)"},
		"order and an outlier do not matter":  {taking(900, 4, 2, 8, 6), "6.0 (4.0–8.0)", "3.0 (2.0–4.0)"},
		"an even number of runs interpolates": {taking(100, 200, 300, 400), "250 (175–325)", "125 (87.5–162)"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assert.Equal(t, c.wall, c.runs.wall().String())
			assert.Equal(t, c.cpu, c.runs.cpu().String())
		})
	}
}

func TestPeakMemoryIsTheWorstRun(t *testing.T) {
	t.Parallel()
	assert.EqualValues(t, 9, series{{memory: 3}, {memory: 9}, {memory: 4}}.peakMemory())
}

// atTheLimits has a requirer, an issuer, its rival and a gateway, each of which
// just meets its goals.
func atTheLimits() []result {
	return []result{
		{scenario: scenario{charm: "requirer", workload: oneCertificate()}, hook: taking(15), floor: taking(10), toolCalls: 7},
		{scenario: scenario{charm: "tls-issuer", workload: tenCertificates()}, hook: taking(12), floor: taking(8), toolCalls: 12},
		{scenario: scenario{charm: "self-signed-certificates", peer: true, workload: tenCertificates()}, hook: taking(480), toolCalls: 25},
		{
			scenario: scenario{charm: "gateway-tls", path: "gateway-tls.charm", workload: workload{role: gateway, kind: "istio"}},
			hook:     series{{wall: 40 * time.Millisecond, cpu: 30 * time.Millisecond, memory: 20 << 20}}, floor: taking(20),
			toolCalls: 21, apiRequests: 12, archive: 7 << 20,
		},
	}
}

func aimsThat(v verdict, all []goal) []string {
	var aims []string
	for _, g := range all {
		if g.verdict == v {
			aims = append(aims, g.aim)
		}
	}
	return aims
}

func TestEachGoalIsMissedJustPastItsLimit(t *testing.T) {
	t.Parallel()
	breaks := map[string]func([]result){
		"at most 7 tool calls":        func(r []result) { r[0].toolCalls++ },
		"within 1.5× of the floor":    func(r []result) { r[0].hook = taking(15.1) },
		"at most 21 tool calls":       func(r []result) { r[3].toolCalls++ },
		"at most 12 API requests":     func(r []result) { r[3].apiRequests++ },
		"at most 20 MiB of memory":    func(r []result) { r[3].hook[0].memory++ },
		"an archive of at most 7 MiB": func(r []result) { r[3].archive++ },
	}
	require.Len(t, aimsThat(held, goals(atTheLimits())), len(breaks)+1, "two charms have a goal for the floor")
	for aim, spoil := range breaks {
		t.Run(aim, func(t *testing.T) {
			t.Parallel()
			results := atTheLimits()
			spoil(results)
			assert.Equal(t, []string{aim}, aimsThat(missed, goals(results)))
		})
	}
}

func TestTheFloorGoalCountsCPUTimeToo(t *testing.T) {
	t.Parallel()
	results := atTheLimits()
	results[1].hook[0].cpu += time.Millisecond
	assert.Equal(t, []string{"within 1.5× of the floor"}, aimsThat(missed, goals(results)))
}

// broughtUp has an issuer that just meets its goals, and its rival.
func broughtUp() []bringUp {
	issuer := bringUp{bringUpScenarios(archives{}, nil)[1], slices.Repeat([]cost{{4, 80, time.Millisecond}}, manyRelations)}
	rival := bringUp{
		scenario{charm: issuerRival, peer: true, workload: workload{relations: someRelations}},
		slices.Repeat([]cost{{4, 320, 25 * time.Millisecond}}, someRelations),
	}
	return []bringUp{issuer, rival}
}

func TestEachGoalForBringingUpIsMissedJustPastItsLimit(t *testing.T) {
	t.Parallel()
	breaks := map[string]func([]bringUp){
		"at most 80 tool calls for the 30th relation":          func(b []bringUp) { b[0].each[29].calls++; b[0].each[0].calls-- },
		"that within 1.2× of the second":                       func(b []bringUp) { b[0].each[1].calls = 66 },
		"at most 8000 tool calls for 100 relations":            func(b []bringUp) { b[0].each[99].calls++ },
		"30 relations 25× as fast as self-signed-certificates": func(b []bringUp) { b[1].each[0].time-- },
		"with at most a quarter of its tool calls":             func(b []bringUp) { b[1].each[0].calls-- },
	}
	require.Len(t, aimsThat(held, bringUpGoals(broughtUp())), len(breaks))
	for aim, spoil := range breaks {
		measured := broughtUp()
		spoil(measured)
		assert.Equal(t, []string{aim}, aimsThat(missed, bringUpGoals(measured)))
	}
}

func TestOnlyTheNamedRivalSettlesItsGoals(t *testing.T) {
	t.Parallel()
	measured := broughtUp()
	measured[1].charm = "some-other-ca"
	assert.Len(t, aimsThat(unmeasured, bringUpGoals(measured)), 2)
}

func TestGrowthBeyondTheScaleIsNotLinear(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*result)
		linear bool
	}{
		"ten times the cost": {func(*result) {}, true},
		"more calls":         {func(r *result) { r.toolCalls++ }, false},
		"more requests":      {func(r *result) { r.apiRequests++ }, false},
		"more wall time":     {func(r *result) { r.hook[0].wall += time.Millisecond }, false},
		"more CPU time":      {func(r *result) { r.hook[0].cpu += time.Millisecond }, false},
		"more memory":        {func(r *result) { r.hook[0].memory = 51 << 20 }, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			large := atTheLimits()[0]
			large.relations, large.toolCalls, large.hook = 10, 70, taking(150)
			c.change(&large)
			found := growths(append(atTheLimits(), large))
			require.Len(t, found, 1)
			assert.Equal(t, c.linear, found[0].linear())
		})
	}
}

func TestEachCharmIsAlsoMeasuredAtScale(t *testing.T) {
	t.Parallel()
	var results []result
	for _, sc := range ownScenarios(archives{}, 10) {
		results = append(results, result{scenario: sc})
	}
	var grown []string
	for _, g := range growths(results) {
		grown = append(grown, g.large.String())
	}
	assert.Equal(t, []string{
		"requirer: 10 relations", "tls-issuer: 100 certificates on 10 relations", "gateway-tls: istio, 10 routes",
	}, grown)
}

func TestTheReportIsMarkdown(t *testing.T) {
	t.Parallel()
	r := report{machine: "some CPU", cores: 2, rounds: 3, loadBefore: 0.1, loadAfter: 2.5, results: atTheLimits(), bringUps: broughtUp()}
	text := r.markdown()
	for _, want := range []string{
		"2 cores of some CPU. 3 rounds; load average 0.1 before them and 2.5 after.\n\n",
		"### Goals\n\n| Charm | Goal | Measured | Verdict |\n| --- | --- | --- | --- |\n",
		"| tls-issuer | with at most a quarter of its tool calls | 2400 of 9600 | held |\n",
		"| tls-issuer | 100 | 400 | 8000 | 100 | 80 | 80 |\n",
		"| gateway-tls: istio, 0 routes | 40.0 (40.0–40.0) | 30.0 (30.0–30.0) | 20 MiB | 21 | 12 | 20.0 (20.0–20.0) |\n",
		"| tls-issuer: 10 certificates on 1 relation | self-signed-certificates | 40.0× | 40.0× | 1.00× |\n",
		"| gateway-tls | 7 MiB |\n",
	} {
		assert.Contains(t, text, want)
	}

	r.results = slices.Delete(r.results, 2, 3)
	assert.NotContains(t, r.markdown(), "### Beside other charms", "a table with no rows is left out")
}

func TestTheReportOwnsUpToABusyMachine(t *testing.T) {
	t.Parallel()
	assert.Contains(t, report{cores: 2, loadBefore: 0.5, loadAfter: 8}.markdown(), "The machine was busy")
}
