package main

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// report is one run of the benchmark.
type report struct {
	machine       string
	cores, rounds int
	// loadBefore and loadAfter are taken as the measurements begin and end.
	loadBefore, loadAfter float64
	results               []result
	bringUps              []bringUp
}

// markdown returns the "Figures" section of docs/contributors/performance.md, less its heading.
func (r report) markdown() string {
	text := fmt.Sprintf("%s of %s. %s; load average %.1f before them and %.1f after.\n",
		count(r.cores, "core"), r.machine, count(r.rounds, "round"), r.loadBefore, r.loadAfter)
	// The benchmark alone keeps between one and two cores busy.
	if max(r.loadBefore, r.loadAfter) > float64(r.cores+1) {
		text += "The machine was busy, so wall times and their ratios are rough. CPU times suffer less, and counts not at all.\n"
	}
	section := func(heading string, t table) {
		if len(t) > 1 {
			text += fmt.Sprintf("\n### %s\n\n%s", heading, t)
		}
	}
	section("Goals", r.goalTable())
	section("Bringing up relations", r.bringUpTable())
	section("One settled hook", r.costTable())
	section("Beside other charms", r.rivalTable())
	section("Growth", r.growthTable())
	section("Archives", r.archiveTable())
	return text
}

func (r report) goalTable() table {
	t := table{{"Charm", "Goal", "Measured", "Verdict"}}
	for _, g := range append(bringUpGoals(r.bringUps), goals(r.results)...) {
		t.add(g.subject, g.aim, g.measured, string(g.verdict))
	}
	return t
}

func (r report) bringUpTable() table {
	t := table{{"Charm", "Relations", "Hooks", "Tool calls", "Time in hooks, ms", "Calls for the second", "For the last"}}
	for _, b := range r.bringUps {
		for _, n := range slices.Compact([]int{someRelations, b.relations}) {
			total := b.first(n)
			t.add(b.charm, strconv.Itoa(n), strconv.Itoa(total.hooks), strconv.Itoa(total.calls), milliseconds(total.time),
				strconv.Itoa(b.nth(2).calls), strconv.Itoa(b.nth(n).calls))
		}
	}
	return t
}

func (r report) costTable() table {
	t := table{{"Charm", "Wall, ms", "CPU, ms", "Memory", "Tool calls", "API requests", "The floor's wall time, ms"}}
	for _, one := range r.results {
		requests, floor := "no cluster", "not measured"
		if one.role == gateway {
			requests = strconv.Itoa(one.apiRequests)
		}
		if !one.peer {
			floor = one.floor.wall().String()
		}
		t.add(one.String(), one.hook.wall().String(), one.hook.cpu().String(), mebibytes(one.hook.peakMemory()),
			strconv.Itoa(one.toolCalls), requests, floor)
	}
	return t
}

func (r report) growthTable() table {
	t := table{{"From", "To", "Wall", "CPU", "Each further relation", "Linear at most"}}
	for _, g := range growths(r.results) {
		small, large, added := g.small.hook, g.large.hook, g.large.relations-1
		each := fmt.Sprintf("%s ms, %.3g tool calls, %.3g API requests",
			milliseconds((large.wall().median-small.wall().median)/time.Duration(added)),
			float64(g.large.toolCalls-g.small.toolCalls)/float64(added), float64(g.large.apiRequests-g.small.apiRequests)/float64(added))
		t.add(g.small.String(), g.large.workload.String(),
			times(ratio(large.wall().median, small.wall().median)), times(ratio(large.cpu().median, small.cpu().median)),
			each, string(judge(g.linear())))
	}
	return t
}

func (r report) rivalTable() table {
	t := table{{"Charm", "Beside", "Its wall time", "Its CPU time", "Its memory"}}
	for _, peer := range r.results {
		for _, own := range r.results {
			if peer.peer && !own.peer && peer.workload == own.workload {
				t.add(own.String(), peer.charm,
					times(ratio(peer.hook.wall().median, own.hook.wall().median)),
					times(ratio(peer.hook.cpu().median, own.hook.cpu().median)),
					times(float64(peer.hook.peakMemory())/float64(own.hook.peakMemory())))
			}
		}
	}
	return t
}

func (r report) archiveTable() table {
	t := table{{"Charm", "Archive"}}
	listed := map[string]bool{}
	for _, one := range r.results {
		if one.archive > 0 && !listed[one.path] {
			listed[one.path] = true
			t.add(one.charm, mebibytes(one.archive))
		}
	}
	return t
}

// table is a Markdown table. The first row is its header.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

func (t table) String() string {
	var text strings.Builder
	for i, cells := range t {
		text.WriteString("| " + strings.Join(cells, " | ") + " |\n")
		if i == 0 {
			text.WriteString(strings.Repeat("| --- ", len(cells)) + "|\n")
		}
	}
	return text.String()
}

func (q quartiles) String() string {
	return fmt.Sprintf("%s (%s–%s)", milliseconds(q.median), milliseconds(q.lower), milliseconds(q.upper))
}

func milliseconds(d time.Duration) string {
	if d >= 100*time.Millisecond {
		return fmt.Sprintf("%.0f", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.1f", d.Seconds()*1000)
}

func mebibytes(size int64) string {
	return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(size)/(1<<20)), ".0") + " MiB"
}

func times(factor float64) string {
	if factor >= 10 {
		return fmt.Sprintf("%.1f×", factor)
	}
	return fmt.Sprintf("%.2f×", factor)
}

func describeMachine() string {
	processor := "an unnamed processor"
	cpuinfo, _ := os.ReadFile("/proc/cpuinfo")
	for line := range strings.Lines(string(cpuinfo)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			processor = strings.TrimSpace(value)
			break
		}
	}
	return fmt.Sprintf("%s, %s/%s, %s", processor, runtime.GOOS, runtime.GOARCH, runtime.Version())
}

// loadAverage is that of the last minute, or NaN if it is unknown.
func loadAverage() float64 {
	text, _ := os.ReadFile("/proc/loadavg")
	var load float64
	if _, err := fmt.Sscan(string(text), &load); err != nil {
		return math.NaN()
	}
	return load
}
