package main

import (
	"math"
	"slices"
	"time"
)

// result is what one scenario's hook costs.
type result struct {
	scenario
	// floor is empty for a peer.
	hook, floor            series
	toolCalls, apiRequests int
	// archive is in bytes, or 0 for a charm directory.
	archive int64
}

// overFloor is how many times as long as its floor the hook takes.
func (r result) overFloor() (wall, cpu float64) {
	return ratio(r.hook.wall().median, r.floor.wall().median), ratio(r.hook.cpu().median, r.floor.cpu().median)
}

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

// sample is one run of a process. Its CPU time includes that of its hook tools.
type sample struct {
	wall, cpu time.Duration
	// memory is the peak resident set, in bytes.
	memory int64
}

type series []sample

func (s series) wall() quartiles {
	return s.summarise(func(one sample) time.Duration { return one.wall })
}
func (s series) cpu() quartiles {
	return s.summarise(func(one sample) time.Duration { return one.cpu })
}

// peakMemory is the most that any run used.
func (s series) peakMemory() int64 {
	var peak int64
	for _, one := range s {
		peak = max(peak, one.memory)
	}
	return peak
}

// quartiles are a median, and the range that holds the middle half.
type quartiles struct{ lower, median, upper time.Duration }

func (s series) summarise(figure func(sample) time.Duration) quartiles {
	sorted := make([]time.Duration, len(s))
	for i, one := range s {
		sorted[i] = figure(one)
	}
	slices.Sort(sorted)
	return quartiles{quantile(sorted, 0.25), quantile(sorted, 0.5), quantile(sorted, 0.75)}
}

// quantile interpolates between the two nearest of at least one sorted value.
func quantile(sorted []time.Duration, q float64) time.Duration {
	whole, fraction := math.Modf(q * float64(len(sorted)-1))
	below, above := sorted[int(whole)], sorted[min(int(whole)+1, len(sorted)-1)]
	return below + time.Duration(fraction*float64(above-below))
}
