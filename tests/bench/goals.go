package main

import (
	"fmt"
	"slices"
)

// The goals for a settled update-status.
const (
	requirerCalls   = 7
	mostOverFloor   = 1.5
	gatewayCalls    = 21
	gatewayRequests = 12
	gatewayMemory   = 20 << 20
	gatewayArchive  = 7 << 20
)

// The goals for bringing up relations.
const (
	callsForOne    = 80
	mostOverSecond = 1.2
	callsForMany   = 8000
	issuerRival    = "self-signed-certificates"
	issuerSpeedUp  = 25
)

type verdict string

const (
	held       verdict = "held"
	missed     verdict = "**missed**"
	unmeasured verdict = "not measured"
)

func judge(holds bool) verdict {
	if holds {
		return held
	}
	return missed
}

type goal struct {
	subject, aim, measured string
	verdict                verdict
}

func goals(results []result) []goal {
	var all []goal
	for _, r := range results {
		add := func(aim, measured string, holds bool) {
			all = append(all, goal{r.String(), aim, measured, judge(holds)})
		}
		switch {
		case r.peer:
		case r.workload == oneCertificate():
			add("at most "+count(requirerCalls, "tool call"), fmt.Sprint(r.toolCalls), r.toolCalls <= requirerCalls)
			all = append(all, floorGoal(r))
		case r.workload == tenCertificates():
			all = append(all, floorGoal(r))
		case r.role == gateway && r.relations == 0:
			add("at most "+count(gatewayCalls, "tool call"), fmt.Sprint(r.toolCalls), r.toolCalls <= gatewayCalls)
			add("at most "+count(gatewayRequests, "API request"), fmt.Sprint(r.apiRequests), r.apiRequests <= gatewayRequests)
			add("at most "+mebibytes(gatewayMemory)+" of memory", mebibytes(r.hook.peakMemory()), r.hook.peakMemory() <= gatewayMemory)
			add("an archive of at most "+mebibytes(gatewayArchive), mebibytes(r.archive), r.archive <= gatewayArchive)
		}
	}
	return all
}

func floorGoal(r result) goal {
	wall, cpu := r.overFloor()
	aim := fmt.Sprintf("within %v× of the floor", mostOverFloor)
	return goal{r.String(), aim, times(wall) + " wall, " + times(cpu) + " CPU", judge(max(wall, cpu) <= mostOverFloor)}
}

func bringUpGoals(measured []bringUp) []goal {
	var all []goal
	for _, b := range measured {
		if b.peer {
			continue
		}
		add := func(aim, measured string, holds bool) { all = append(all, goal{b.charm, aim, measured, judge(holds)}) }
		second, later, total := b.nth(2).calls, b.nth(someRelations).calls, b.first(manyRelations).calls
		add(fmt.Sprintf("at most %d tool calls for the %dth relation", callsForOne, someRelations), fmt.Sprint(later), later <= callsForOne)
		growth := float64(later) / float64(second)
		add(fmt.Sprintf("that within %v× of the second", mostOverSecond), times(growth), growth <= mostOverSecond)
		add(fmt.Sprintf("at most %d tool calls for %d relations", callsForMany, manyRelations), fmt.Sprint(total), total <= callsForMany)
		if b.role == provider {
			all = append(all, rivalGoals(b, measured)...)
		}
	}
	return all
}

func rivalGoals(issuer bringUp, measured []bringUp) []goal {
	const missing = "needs that charm as `PEER`"
	speed := goal{issuer.charm, fmt.Sprintf("%d relations %d× as fast as %s", someRelations, issuerSpeedUp, issuerRival), missing, unmeasured}
	calls := goal{issuer.charm, "with at most a quarter of its tool calls", missing, unmeasured}
	if i := slices.IndexFunc(measured, func(b bringUp) bool { return b.charm == issuerRival }); i >= 0 {
		ours, theirs := issuer.first(someRelations), measured[i].first(someRelations)
		speedUp := ratio(theirs.time, ours.time)
		speed.measured, speed.verdict = times(speedUp), judge(speedUp >= issuerSpeedUp)
		calls.measured, calls.verdict = fmt.Sprintf("%d of %d", ours.calls, theirs.calls), judge(4*ours.calls <= theirs.calls)
	}
	return []goal{speed, calls}
}

// growth is one of this project's charms at one relation and at several like it.
type growth struct{ small, large result }

func growths(results []result) []growth {
	var all []growth
	for _, large := range results {
		single := large.scenario
		single.relations = 1
		i := slices.IndexFunc(results, func(r result) bool { return r.scenario == single })
		if i >= 0 && large.relations > 1 && !large.peer {
			all = append(all, growth{results[i], large})
		}
	}
	return all
}

// linear reports whether no cost has grown by more than the model has.
func (g growth) linear() bool {
	small, large, scale := g.small, g.large, g.large.relations
	return large.toolCalls <= scale*small.toolCalls &&
		large.apiRequests <= scale*small.apiRequests &&
		large.hook.peakMemory() <= int64(scale)*small.hook.peakMemory() &&
		ratio(large.hook.wall().median, small.hook.wall().median) <= float64(scale) &&
		ratio(large.hook.cpu().median, small.hook.cpu().median) <= float64(scale)
}
