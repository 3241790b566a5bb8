package jujutest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// address is every unit's: whatever a charm starts here listens on this machine.
const address = "127.0.0.1"

// Status is the status of a unit, its agent or an application, as juju status
// shows it.
type Status struct {
	// Name is a [juju.Level] that the charm set, or what Juju sets itself, such
	// as "unknown" or "idle".
	Name    string
	Message string
}

// String returns "name: message", or the name alone.
func (s Status) String() string {
	if s.Message == "" {
		return s.Name
	}
	return s.Name + ": " + s.Message
}

type timedStatus struct {
	Status
	since time.Time
	log   []StatusChange // replaced, never edited
}

func (t *timedStatus) set(s Status, now time.Time) {
	if t.Status != s {
		*t = timedStatus{s, now, logged(t.log, StatusChange{s, now})}
	}
}

// Unit is one unit with its agent. A unit that is removed stays gone; the one
// that later takes its name is another value.
type Unit struct {
	c      *Controller
	app    *Application
	name   string
	number int
	busy   chan struct{} // held for the length of an operation

	// What the controller knows.
	dying, gone bool
	dyingSince  time.Time
	status      timedStatus
	statusSet   bool // by the charm
	state       map[string]string
	ports       ports
	stores      []*store
	networks    map[string]juju.Network // by binding, where they differ from the default

	// The pod, and what is about to happen to it.
	charm                 *Charm
	pod                   *pod
	replacing, restarting bool

	// What the agent has told the charm, and what it still owes.
	installed, started, stopped bool
	upgradeOwed, startOwed      bool
	restarted                   bool
	toldLeader                  bool
	toldSettings                int
	toldConfig                  Config
	toldTrust                   bool
	containersOwed              []string
	memberships                 []*membership // by relation id
	updateAt                    time.Time
	droppedTimer                time.Time // see [Unit.resetExpiryTimer]

	running    *hookContext
	failed     *failure
	agentSince time.Time
}

// failure is the hook that holds a unit in error.
type failure struct {
	op      *operation
	err     error
	wait    time.Duration
	retryAt time.Time
	forced  bool // by juju resolved
}

func (a *Application) addUnit(number int) *Unit {
	u := &Unit{
		c: a.c, app: a, name: a.name + "/" + strconv.Itoa(number), number: number,
		busy: make(chan struct{}, 1), toldSettings: -1, startOwed: true, agentSince: a.c.now(),
	}
	u.status.set(Status{"waiting", "installing agent"}, a.c.now())
	u.newPod()
	a.units = append(slices.Clone(a.units), u)
	slices.SortFunc(a.units, func(x, y *Unit) int { return cmp.Compare(x.number, y.number) })
	return u
}

// Name returns the unit's name, as "app/0".
func (u *Unit) Name() string { return u.name }

// Application returns the unit's application.
func (u *Unit) Application() *Application { return u.app }

// Step runs the hook that the unit's agent would run next. The error matches
// [ErrIdle] if there is none, and [ErrFailed] if it ran and failed: the unit is
// then in error, and runs no other hook until that one has passed.
func (u *Unit) Step(ctx context.Context, faults ...Fault) (Record, error) {
	return u.operate(ctx, faults, func() (*operation, error) {
		if u.entering() {
			u.enterRelations()
		}
		op := u.nextOperation(u.c.random.IntN)
		if op == nil {
			return nil, fmt.Errorf("%s: %w", u.name, ErrIdle)
		}
		return op, nil
	})
}

// Fire runs a hook out of turn, or an action, and waits for it. It refuses an
// event that Juju could not send. The hooks that the unit is owed stay owed.
//
// A unit in error takes actions but no hook. The error matches [ErrFailed] if
// the charm ran and failed.
func (u *Unit) Fire(ctx context.Context, event Event, faults ...Fault) (Record, error) {
	return u.operate(ctx, faults, func() (*operation, error) {
		if event.Action != "" {
			return u.action(event)
		}
		if u.failed != nil {
			return nil, invalidf("%s cannot run %q: it is in error on %q", u.name, event.Name, u.failed.op.event.Name)
		}
		return &operation{event: event}, u.check(event)
	})
}

// Resolve makes the failed hook ready again now. Without retry it skips the
// hook as if it had succeeded.
func (u *Unit) Resolve(retry bool) error {
	defer u.c.change()()
	switch {
	case u.failed == nil:
		return invalidf("unit %q is not in an error state", u.name)
	case retry || u.running != nil && u.running.op == u.failed.op:
		u.failed.forced = true
	default:
		u.succeed(u.failed.op)
	}
	return nil
}

// ReplacePod deletes the unit's pod: stop runs, the unit's disk is emptied, and
// then come upgrade-charm, config-changed, start and pebble-ready. The new agent
// forgets what [Unit.RestartAgent] does.
func (u *Unit) ReplacePod() {
	defer u.c.change()()
	u.replacing = true
}

// RestartAgent restarts the charm's container: start runs again, and from now on
// relation-broken names no remote application for the present relations.
func (u *Unit) RestartAgent() {
	defer u.c.change()()
	u.restarting = true
}

// ForceRemove deletes the unit at once, with no further hook, as when its node
// is lost. A new unit takes its place if the application's scale asks for one.
func (u *Unit) ForceRemove() {
	defer u.c.change()()
	if !u.gone {
		u.drop()
	}
}

func (u *Unit) leads() bool { return u.app.leader == u }

func (u *Unit) converge() {
	if u.running != nil && u.c.options.RealTime {
		return // no test could choose the moment, so the unit begins to leave between hooks
	}
	if !u.dying && (u.number >= u.app.scale && !u.app.fixed || u.app.dying && !u.dyingLate()) {
		u.dying, u.dyingSince = true, u.c.now()
		if !u.c.version.isJuju4() {
			u.dropOwnSecrets()
		}
	}
	if u.running != nil {
		return
	}
	if u.dying && !u.installed && u.failed == nil {
		u.drop()
		return
	}
	if u.replacing && !u.owesPodStop() {
		u.replacePod()
	}
	if u.restarting {
		u.restartAgent()
		u.restarted = u.started
	}
}

func (u *Unit) dyingLate() bool {
	return u.app.model.config.LateDying && slices.ContainsFunc(u.memberships, func(ms *membership) bool {
		return !ms.side.rel.peer() && !ms.side.rel.stranded
	})
}

func (u *Unit) owesPodStop() bool { return u.started && !u.stopped && u.failed == nil }

func (u *Unit) replacePod() {
	u.c.retired = append(u.c.retired, u.pod)
	u.newPod()
	u.restartAgent()
	// A unit in error gets the new code without being told.
	u.upgradeOwed = u.installed && !u.stopped && (u.failed == nil || u.upgradeOwed)
	u.replacing, u.restarted, u.startOwed, u.toldConfig = false, false, true, nil
}

func (u *Unit) restartAgent() {
	u.restarting, u.droppedTimer = false, time.Time{}
	for _, ms := range u.memberships {
		ms.forgetful, ms.cache = true, nil
		if ms.side.rel.stranded {
			ms.leave()
		}
	}
}

func (u *Unit) succeed(op *operation) {
	if u.failed != nil && u.failed.op == op {
		u.failed = nil
	}
	if op.done != nil {
		op.done()
	}
}

// fail puts the unit in error. Retries wait 5 s, doubling to 5 min.
func (u *Unit) fail(op *operation, err error) {
	const first, longest = 5 * time.Second, 5 * time.Minute
	wait := first
	if u.failed != nil {
		jitter := 0.97 + 0.06*u.c.random.Float64()
		wait = min(time.Duration(2*jitter*float64(u.failed.wait)), longest)
	}
	u.failed = &failure{op: op, err: err, wait: wait, retryAt: u.c.now().Add(wait)}
}

func (u *Unit) drop() {
	u.dying, u.gone = true, true
	if u.running != nil {
		u.running.kill(errors.New("the unit was removed"))
	}
	for _, ms := range u.memberships {
		ms.leave()
	}
	if a := u.app; u.leads() {
		a.leader, a.electAt = nil, u.c.now().Add(a.model.config.LeaderGap)
	}
	u.c.dropSecrets(func(s *secret) bool { return s.unit == u })
	for _, s := range u.c.secrets {
		delete(s.readers, u)
	}
	u.c.retired = append(u.c.retired, u.pod)
	u.app.units = without(u.app.units, u)
}
