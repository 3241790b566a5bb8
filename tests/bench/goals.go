package main

import (
	"fmt"
	"slices"
)

// The goals, for a settled update-status.
const (
	requirerCalls     = 7
	requirerOverFloor = 1.5
	issuerSpeedUp     = 40
	issuerRival       = "self-signed-certificates"
	gatewayCalls      = 18
	gatewayRequests   = 10
	gatewayMemory     = 20 << 20
	gatewayArchive    = 7 << 20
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
			wall, cpu := r.overFloor()
			add(fmt.Sprintf("within %v× of the floor", requirerOverFloor), times(wall)+" wall, "+times(cpu)+" CPU", max(wall, cpu) <= requirerOverFloor)
		case r.workload == tenCertificates():
			all = append(all, speedUpGoal(r, results))
		case r.role == gateway && r.relations == 0:
			add("at most "+count(gatewayCalls, "tool call"), fmt.Sprint(r.toolCalls), r.toolCalls <= gatewayCalls)
			add("at most "+count(gatewayRequests, "API request"), fmt.Sprint(r.apiRequests), r.apiRequests <= gatewayRequests)
			add("at most "+mebibytes(gatewayMemory)+" of memory", mebibytes(r.hook.peakMemory()), r.hook.peakMemory() <= gatewayMemory)
			add("an archive of at most "+mebibytes(gatewayArchive), mebibytes(r.archive), r.archive <= gatewayArchive)
		}
	}
	return all
}

func speedUpGoal(issuer result, results []result) goal {
	g := goal{subject: issuer.String(), aim: fmt.Sprintf("%d× as fast as %s", issuerSpeedUp, issuerRival)}
	i := slices.IndexFunc(results, func(r result) bool { return r.charm == issuerRival && r.workload == issuer.workload })
	if i < 0 {
		g.measured, g.verdict = "needs that charm as `PEER`", unmeasured
		return g
	}
	rival := results[i].hook.wall().median
	speedUp := ratio(rival, issuer.hook.wall().median)
	g.measured = fmt.Sprintf("%s; the floor reaches %s", times(speedUp), times(ratio(rival, issuer.floor.wall().median)))
	g.verdict = judge(speedUp >= issuerSpeedUp)
	return g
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
