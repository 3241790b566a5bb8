package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// subject is a settled scenario, ready to be timed.
type subject struct {
	result
	unit *jujutest.Unit
	// made holds the calls of the hook as Juju fires it.
	made []jujutest.ToolCall
	// hookCommand and floorCommand are run in the unit's hook context.
	hookCommand, floorCommand string
}

// prepare deploys a scenario and counts what one settled hook asks for.
func (l *lab) prepare(ctx context.Context, sc scenario) (*subject, error) {
	unit, err := l.deploy(ctx, sc)
	if err != nil {
		return nil, err
	}
	var record jujutest.Record
	for range 2 { // the first may still tidy up
		l.counter.take()
		if record, err = unit.Fire(ctx, jujutest.Hook("update-status")); err != nil {
			return nil, err
		}
	}
	if len(record.Writes) > 0 && !sc.peer {
		return nil, fmt.Errorf("the hook has not settled: it wrote %v", record.Writes)
	}
	s := &subject{
		result: result{scenario: sc, toolCalls: len(record.Calls), apiRequests: l.counter.take()},
		unit:   unit, made: record.Calls,
	}
	if file, err := os.Stat(sc.path); err == nil && !file.IsDir() {
		s.archive = file.Size()
	}

	timed := []string{"env", "JUJU_HOOK_NAME=update-status", "JUJU_DISPATCH_PATH=hooks/update-status"}
	if sc.role == gateway {
		timed = append(timed, "KUBECONFIG="+l.cluster.Kubeconfig) // not through the counter
	}
	timed = append(timed, l.path("stopwatch"))
	s.hookCommand = shellCommand(slices.Concat(timed, []string{"./dispatch"}))
	s.floorCommand = shellCommand(slices.Concat(timed, []string{l.path("floor")}, floorArguments(record.Calls)))
	return s, nil
}

func floorArguments(calls []jujutest.ToolCall) []string {
	var arguments []string
	for _, call := range calls {
		arguments = append(arguments, strconv.Itoa(1+len(call.Args)), call.Tool)
		arguments = append(arguments, call.Args...)
	}
	return arguments
}

func shellCommand(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

// timeRounds runs every hook and every floor once a round, in a new order each
// time, so that whatever else the machine does hits all alike.
func timeRounds(ctx context.Context, subjects []*subject, rounds int) error {
	var turns []func() error
	for _, s := range subjects {
		turns = append(turns, func() error { return s.time(ctx, s.hookCommand, &s.hook) })
		if !s.peer {
			turns = append(turns, func() error { return s.time(ctx, s.floorCommand, &s.floor) })
		}
	}
	for range rounds {
		for _, i := range rand.Perm(len(turns)) {
			if err := turns[i](); err != nil {
				return err
			}
		}
	}
	return nil
}

// time runs a command under the stopwatch and adds what it cost to a series.
func (s *subject) time(ctx context.Context, command string, to *series) error {
	record, err := s.unit.Exec(ctx, command)
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", s.scenario, err, record.Stderr)
	}
	// A hook that met trouble would be timed doing something else. Another
	// charm's calls may differ from run to run.
	if !s.peer && !slices.EqualFunc(record.Calls, s.made, sameCall) {
		return fmt.Errorf("%s: a timed run made the calls %q, but the hook made %q",
			s.scenario, floorArguments(record.Calls), floorArguments(s.made))
	}
	cost, err := parseSample(record.Stdout)
	*to = append(*to, cost)
	return err
}

func sameCall(a, b jujutest.ToolCall) bool {
	return a.Tool == b.Tool && slices.Equal(a.Args, b.Args) && slices.Equal(a.Stdin, b.Stdin) && (a.Err == nil) == (b.Err == nil)
}

// parseSample reads the stopwatch's output.
func parseSample(text string) (sample, error) {
	var wall, cpu, kib int64
	if _, err := fmt.Sscan(text, &wall, &cpu, &kib); err != nil {
		return sample{}, fmt.Errorf("cannot read the stopwatch's output %q: %w", text, err)
	}
	return sample{wall: time.Duration(wall), cpu: time.Duration(cpu), memory: kib << 10}, nil
}
