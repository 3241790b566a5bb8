package juju

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"
)

// Unit is a unit's name, such as "mysql/0".
type Unit string

// App returns the name of the unit's application.
func (u Unit) App() string {
	app, _, _ := strings.Cut(string(u), "/")
	return app
}

// Model identifies the model that a unit runs in.
type Model struct {
	Name string
	UUID string
}

// Hook is a charm's view of Juju during one event. It is not safe for
// concurrent use, except for Log, and is useless once the [Charm] returns.
type Hook struct {
	// Event is what woke the charm.
	Event Event
	// Unit is the unit that the hook runs on.
	Unit  Unit
	Model Model
	// JujuVersion is the agent's version, such as "3.6.8".
	JujuVersion string
	// Log writes to the unit's log, which juju debug-log shows. Each record
	// costs a hook-tool call.
	Log *slog.Logger

	agent Agent
	logs  *logSink
	// wrote is whether anything has been written that Juju will commit.
	wrote bool
	// cutShort is whether the charm returned a status that is not active.
	cutShort bool

	answers    map[string]answer
	leadership leadership
	relations  map[relationKey]*Relation // nil for one that the controller has dropped
	state      unitState
	secrets    secretCache
	ports      []Port // nil until the hook sets them
	alarm      alarm
	unitStatus statuses
	appStatus  statuses
	scope      *Scope    // nil until the charm asks for one
	handover   *handover // nil unless the hook before left nothing pending

	// beforeProgress is the status that [Hook.ShowProgress] has replaced, or nil.
	beforeProgress *Status
	files          map[string]string // the charm's own, by name
	mistakes       []string
}

func newHook(agent Agent) (*Hook, error) {
	logs := &logSink{agent: agent}
	h := &Hook{
		Unit:        Unit(agent.Getenv("JUJU_UNIT_NAME")),
		Model:       Model{Name: agent.Getenv("JUJU_MODEL_NAME"), UUID: agent.Getenv("JUJU_MODEL_UUID")},
		JujuVersion: agent.Getenv("JUJU_VERSION"),
		Log:         slog.New(newLogHandler(logs)),
		logs:        logs,
		agent:       agent,
		answers:     map[string]answer{},
		relations:   map[relationKey]*Relation{},
		secrets:     newSecretCache(),
		files:       map[string]string{},
	}
	if h.Unit == "" {
		return nil, errors.New("JUJU_UNIT_NAME is not set: this program is a charm; pack it with charmpack and deploy it with juju or minijuju")
	}
	h.Event = readEvent(h)
	return h, nil
}

// Now returns the current time. Use it instead of [time.Now], so that tests
// can set the clock.
func (h *Hook) Now() time.Time { return h.agent.Now() }

// Sleep waits on the same clock as [Hook.Now]. The unit does nothing else
// meanwhile, so for more than a few seconds use [Hook.WakeAt].
func (h *Hook) Sleep(ctx context.Context, d time.Duration) error { return h.agent.Sleep(ctx, d) }

// JujuAtLeast reports whether the agent is that release of Juju or a later one.
// A beta counts as the release that it leads to.
func (h *Hook) JujuAtLeast(major, minor, patch int) bool {
	release, _, _ := strings.Cut(h.JujuVersion, "-")
	have := make([]int, 3)
	for i, part := range strings.Split(release, ".") {
		if i < len(have) {
			have[i], _ = strconv.Atoi(part) // 0 if it is no number
		}
	}
	return slices.Compare(have, []int{major, minor, patch}) >= 0
}

// Reboot asks Juju to reboot the machine once the hook has succeeded. It is
// refused in an action and on Kubernetes.
func (h *Hook) Reboot(ctx context.Context) error {
	return h.do(ctx, "ask for a reboot", "juju-reboot")
}

// Getenv returns a variable of the hook's environment, such as JUJU_CHARM_DIR
// or JUJU_CHARM_HTTPS_PROXY.
func (h *Hook) Getenv(name string) string { return h.agent.Getenv(name) }

// readError marks a failure to learn something, which never fails a hook.
type readError struct{ cause error }

func (e *readError) Error() string { return e.cause.Error() }
func (e *readError) Unwrap() error { return e.cause }

// answer is the outcome of one read.
type answer struct {
	output []byte
	err    error
}

// ask calls a tool that prints JSON.
func (h *Hook) ask(ctx context.Context, tool string, args ...string) answer {
	output, err := h.agent.Call(ctx, Call{Tool: tool, Args: append([]string{"--format=json"}, args...)})
	return answer{output, err}
}

// askOnce is ask for a fact that is read once in a hook.
func (h *Hook) askOnce(ctx context.Context, tool string, args ...string) answer {
	key := tool + "\x00" + strings.Join(args, "\x00")
	known, ok := h.answers[key]
	if !ok {
		known = h.ask(ctx, tool, args...)
		h.answers[key] = known
	}
	return known
}

// forget drops a tool's answers, so that [Hook.askOnce] asks again.
func (h *Hook) forget(tool string) {
	maps.DeleteFunc(h.answers, func(key string, _ answer) bool { return strings.HasPrefix(key, tool+"\x00") })
}

// decode parses an answer. what completes "cannot read ...".
func decode[T any](a answer, what string) (T, error) {
	var value T
	err := a.err
	if err == nil && json.Unmarshal(a.output, &value) != nil {
		// The parser's own words could quote a secret.
		err = errors.New("Juju's answer is not the JSON expected")
	}
	if err != nil {
		var zero T
		return zero, &readError{fmt.Errorf("cannot read %s: %w", what, err)}
	}
	return value, nil
}

// do calls a tool that takes effect at once. what completes "cannot ...".
func (h *Hook) do(ctx context.Context, what, tool string, args ...string) error {
	if _, err := h.agent.Call(ctx, Call{Tool: tool, Args: args}); err != nil {
		return fmt.Errorf("cannot %s: %w", what, err)
	}
	return nil
}

// write calls a tool whose effect Juju commits after the hook.
func (h *Hook) write(ctx context.Context, what string, call Call) ([]byte, error) {
	h.wrote = true
	output, err := h.agent.Call(ctx, call)
	if err != nil {
		return nil, fmt.Errorf("cannot %s: %w", what, err)
	}
	return output, nil
}
