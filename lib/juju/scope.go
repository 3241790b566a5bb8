package juju

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"
)

// Scope says which relations a hook must work on. A provider that reads every
// relation in every hook makes on the order of N² calls to bring up N of them.
// With a scope, a relation's own hook reads that relation alone:
//
//	scope := h.Scope(ctx, "website")
//	relations, err := scope.Relations(ctx, "website")
//	... serve them, and leave alone whatever scope.Covers denies ...
//	scope.Done()
//
// Such a hook is narrow. Every other hook is whole, and so is a relation's own
// hook unless the one before it on this unit
//
//   - called [Scope.Done], and ended active but for what it gave to [Scope.Watch];
//   - ran to its end in this pod, and had its writes committed;
//   - saw the same leadership; and
//   - asked for no alarm that is now due, other than through [Scope.Watch].
//
// Nothing that a hook acts on is remembered: a narrow hook reads its relation
// afresh, and keeps the alarm that the others need.
type Scope struct {
	hook      *Hook
	endpoints []string
	narrow    bool
	// own is the relation of a narrow hook, or nil if that hook only tells the
	// leader of its own write to the peer relation, or is the alarm of [Scope.Watch].
	own *RelationEvent
	// watched holds the statuses that were given to [Scope.Watch].
	watched []Status
	// next is what this hook leaves for the one after it.
	next                      handover
	done, unfinished, skipped bool
}

// handover is what a hook that left nothing pending tells the next. The next
// hook deletes it before it does anything else.
type handover struct {
	// Commit matches commitKey in unit state if Juju committed the hook's writes.
	Commit    int                  `json:"commit"`
	Leader    bool                 `json:"leader"`
	Alarm     time.Time            `json:"alarm"`
	Watch     time.Time            `json:"watch"`
	Inputs    map[string]string    `json:"inputs"`
	Summaries map[string]summaries `json:"summaries"`
}

type summaries map[RelationID]json.RawMessage

// Scope decides whether this hook may be narrow, which only the hooks of the
// named endpoints can be. So can the hook that tells a leader of its own write
// to the peer relation, and the alarm of [Scope.Watch]; those cover no relation.
// Later calls return the same scope.
func (h *Hook) Scope(ctx context.Context, endpoints ...string) *Scope {
	if h.scope != nil {
		return h.scope
	}
	leader, err := h.IsLeader(ctx)
	s := &Scope{
		hook: h, endpoints: endpoints, unfinished: err != nil,
		next: handover{Leader: leader, Inputs: map[string]string{}, Summaries: map[string]summaries{}},
	}
	h.scope = s

	event, last := h.Event.Relation, h.handover
	if err != nil || last == nil || last.Leader != leader || !last.Alarm.IsZero() && !last.Alarm.After(h.Now()) {
		return s
	}
	switch {
	case h.Event.Kind == Alarm && !last.Watch.IsZero():
	case event == nil:
		return s
	case slices.Contains(endpoints, event.Endpoint):
		s.own = event
	case leader && h.Event.Kind == RelationChanged && event.RemoteApp == h.Unit.App() && event.RemoteUnit == "":
	default:
		return s
	}
	commit, err := h.lastCommit(ctx)
	s.narrow = err == nil && commit == last.Commit
	return s
}

// Hook returns the hook that the scope belongs to.
func (s *Scope) Hook() *Hook { return s.hook }

// Whole reports whether the hook must work on every relation.
func (s *Scope) Whole() bool { return !s.narrow }

// Covers reports whether a relation on one of the scope's endpoints, live or
// ended, is this hook's to work on. What belongs to any other must stay as it is.
func (s *Scope) Covers(id RelationID) bool { return !s.narrow || s.own != nil && s.own.ID == id }

// Relations is [Hook.Relations] for the relations that the scope covers. On an
// endpoint that is not the scope's, that is all of them.
func (s *Scope) Relations(ctx context.Context, endpoint string) ([]*Relation, error) {
	h := s.hook
	if !s.narrow || !slices.Contains(s.endpoints, endpoint) {
		return h.Relations(ctx, endpoint)
	}
	if s.own == nil || s.own.Endpoint != endpoint {
		return nil, nil
	}
	var relation *Relation
	var err error
	if h.Event.Kind == RelationDeparted || h.Event.Kind == RelationBroken {
		relation, _, err = h.findRelation(ctx, endpoint, s.own.ID)
	} else {
		relation = h.probeRelation(ctx, endpoint, s.own.ID, "")
	}
	if relation == nil {
		return nil, err
	}
	return []*Relation{relation}, nil
}

// Widen makes the hook whole, as when its relation turns out to compete with
// another. Read the relations again afterwards; those already read cost nothing.
func (s *Scope) Widen() { s.narrow = false }

// DependsOn names something that the work on every relation depends on and that
// can change without a hook, such as a load balancer's address. The hook is
// widened unless value has the same JSON as in the hook before. Only a digest is
// kept.
func (s *Scope) DependsOn(name string, value any) {
	encoded, err := json.Marshal(value)
	digest := sha256.Sum256(encoded)
	s.next.Inputs[name] = hex.EncodeToString(digest[:])
	if s.narrow && (err != nil || s.hook.handover.Inputs[name] != s.next.Inputs[name]) {
		s.Widen()
	}
}

// Done says that the hook has finished the work on all that the scope covers.
// Without it the next hook is whole.
func (s *Scope) Done() { s.done = true }

// Watch says that a status which the charm reports is about something outside
// Juju, such as a pod that is starting, and asks for an [Alarm] at t to look at
// it again. That status and that alarm leave later hooks narrow, so every hook
// that is not idle must look again, for the relations out of scope too.
// [Summaries] can tell it where to look.
func (s *Scope) Watch(status Status, t time.Time) {
	s.watched, s.next.Watch = append(s.watched, status), earliest(s.next.Watch, t)
}

// Unfinished makes the next hook whole, whether or not [Scope.Done] is called.
func (s *Scope) Unfinished() { s.unfinished = true }

// Summaries lets a narrow hook describe all relations in its status. It takes a
// summary, such as a count, for each covered relation that has anything to say.
// It returns those together with the summaries that earlier hooks gave under
// that name for the other relations. Call it in every hook that calls
// [Scope.Done]. A summary must survive JSON, and is no ground for any action.
func Summaries[T any](s *Scope, name string, covered map[RelationID]T) map[RelationID]T {
	all, kept := map[RelationID]T{}, summaries{}
	if s.narrow {
		earlier, known := s.hook.handover.Summaries[name]
		for id, encoded := range earlier {
			var summary T
			if !s.Covers(id) {
				known = known && json.Unmarshal(encoded, &summary) == nil
				all[id], kept[id] = summary, encoded
			}
		}
		if !known {
			s.Unfinished()
			s.hook.WakeAt(s.hook.Now())
		}
	}
	for id, summary := range covered {
		encoded, err := json.Marshal(summary)
		if err != nil {
			s.Unfinished()
		}
		all[id], kept[id] = summary, encoded
	}
	s.next.Summaries[name] = kept
	return all
}

// Idle reports whether a narrow hook has nothing to do: it covers no relation,
// or its relation lives on with the same [Summaries] as before. The providers of
// this library summarise each relation's requests as they read them. Most hooks
// of a new relation are idle.
func (s *Scope) Idle() bool {
	switch kind := s.hook.Event.Kind; {
	case !s.narrow, s.unfinished, kind == Alarm:
		return false
	case s.own == nil:
		return true
	case kind == RelationDeparted, kind == RelationBroken:
		return false
	}
	for name, now := range s.next.Summaries {
		if !bytes.Equal(now[s.own.ID], s.hook.handover.Summaries[name][s.own.ID]) {
			return false
		}
	}
	return len(s.next.Summaries) > 0
}

// Skip is [Scope.Done] for a hook that is [Scope.Idle] and returns at once. The
// status and the alarm stay as they are, unless the hook has asked for others.
// In a hook that is not idle it does nothing.
func (s *Scope) Skip() {
	if !s.Idle() {
		return
	}
	last := s.hook.handover
	s.done, s.skipped, s.next.Watch = true, true, last.Watch
	maps.Copy(s.next.Inputs, last.Inputs)
	maps.Copy(s.next.Summaries, last.Summaries)
}

// skipped reports whether the charm has called [Scope.Skip].
func (h *Hook) skipped() bool { return h.scope != nil && h.scope.skipped }

// inheritedAlarm is the time at which relations out of scope need a hook.
func (h *Hook) inheritedAlarm() time.Time {
	if h.scope == nil || !h.scope.narrow {
		return time.Time{}
	}
	return h.handover.Alarm
}

// watchAlarm is the time that [Scope.Watch] has asked for.
func (h *Hook) watchAlarm() time.Time {
	if h.scope == nil {
		return time.Time{}
	}
	return h.scope.next.Watch
}

// takeHandover runs first, so that a hook that stops anywhere leaves none.
func (h *Hook) takeHandover() {
	last, found := readHint[handover](h, scopeHint)
	if !found {
		return
	}
	if err := os.Remove(h.hintPath(scopeHint)); err == nil {
		h.handover = &last
	}
}

func (h *Hook) lastCommit(ctx context.Context) (int, error) {
	err := h.readState(ctx)
	commit, _ := strconv.Atoi(h.state.stored[commitKey]) // 0 before the first
	return commit, err
}

// handOver runs last. A charm never learns that its commit failed, so a hook
// that wrote anything counts itself in unit state, which Juju commits last.
func (h *Hook) handOver(ctx context.Context) error {
	s := h.scope
	if s == nil || !s.done || s.unfinished || h.leadership.leader != s.next.Leader {
		return nil
	}
	unwatched := slices.DeleteFunc(slices.Concat(h.unitStatus, h.appStatus), func(status Status) bool { return slices.Contains(s.watched, status) })
	if unwatched.worst().Level != LevelActive {
		return nil
	}
	s.next.Alarm = earliest(h.alarm.unit, h.inheritedAlarm())
	if s.next.Leader {
		s.next.Alarm = earliest(s.next.Alarm, h.alarm.leader)
	}
	if h.handover != nil && !h.wrote && h.state.wanted == nil {
		s.next.Commit = h.handover.Commit // which spares a settled hook a call
	} else {
		commit, err := h.lastCommit(ctx)
		if err != nil {
			return nil //nolint:nilerr // the next hook is whole
		}
		s.next.Commit = commit
	}
	if h.wrote {
		s.next.Commit++
		if err := h.setState(ctx, map[string]string{commitKey: strconv.Itoa(s.next.Commit)}); err != nil {
			return err
		}
	}
	_ = h.writeHint(scopeHint, s.next) // without it the next hook is whole
	return nil
}
