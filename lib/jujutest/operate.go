package jujutest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strconv"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// hookContext is one run of the charm: what it has read, and the writes that
// wait for its commit. The controller's lock guards it.
type hookContext struct {
	c      *Controller
	unit   *Unit
	op     *operation
	charm  *Charm
	pod    *pod
	faults []Fault
	kill   context.CancelCauseFunc
	env    map[string]string
	record Record
	over   bool

	config    Config
	follower  bool // is-leader has been false
	status    *timedStatus
	relations []*relationView
	relation  *relationView // the hook's own

	state      map[string]string // nil until written
	ports      ports             // nil until written
	newStorage []string
	secrets    secretChanges
	vanished   []*secret // the unit's own, deleted since the hook began
}

// Exec runs a shell command in a hook context, as "juju exec" does, and waits for
// it. Its writes are committed whatever its exit status. The error matches
// [ErrFailed] if it ran and failed.
func (u *Unit) Exec(ctx context.Context, command string, faults ...Fault) (Record, error) {
	if command == "" {
		return Record{}, invalidf("no commands specified")
	}
	return u.operate(ctx, faults, func() (*operation, error) { return &operation{command: command}, nil })
}

// ExecFunc is [Unit.Exec] in process: f calls hook tools through the agent.
func (u *Unit) ExecFunc(ctx context.Context, f func(context.Context, juju.Agent) error, faults ...Fault) (Record, error) {
	return u.operate(ctx, faults, func() (*operation, error) { return &operation{function: f}, nil })
}

// operate waits until the unit is idle, then runs the operation that choose gives.
func (u *Unit) operate(ctx context.Context, faults []Fault, choose func() (*operation, error)) (Record, error) {
	select {
	case u.busy <- struct{}{}:
		defer func() { <-u.busy }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return Record{}, ctx.Err()
	}
	ctx, kill := context.WithCancelCause(ctx)
	defer kill(nil)
	h, err := u.begin(choose, faults, kill)
	if err != nil {
		return Record{}, err
	}
	record := h.finish(h.run(ctx))
	if observe := u.c.options.OnHook; observe != nil {
		observe(record)
	}
	return record, record.Err
}

func (u *Unit) begin(choose func() (*operation, error), faults []Fault, kill context.CancelCauseFunc) (*hookContext, error) {
	defer u.c.change()()
	if u.gone {
		return nil, errors.NotFoundf("unit %q", u.name)
	}
	op, err := choose()
	if err != nil {
		return nil, err
	}
	if op.begin != nil {
		op.begin()
	}
	now := u.c.now()
	h := &hookContext{
		c: u.c, unit: u, op: op, charm: u.charm, pod: u.pod, faults: faults, kill: kill,
		record: Record{Model: u.app.model.name, Unit: u.name, Event: op.event, Leader: u.leads(), Start: now},
	}
	if !op.isHook() {
		h.record.Task = strconv.Itoa(u.c.next())
	}
	h.viewRelations()
	h.env = h.environment()
	u.running, u.agentSince = h, now
	return h, nil
}

// exit is how the charm's code ended.
type exit struct {
	code int
	err  error
	// killed is set if it did not end by itself.
	killed bool
}

func (h *hookContext) run(ctx context.Context) exit {
	err := h.pod.prepare(ctx, h.unit, h.charm)
	if err != nil {
		return exit{code: 1, err: err, killed: true}
	}
	maps.Copy(h.env, h.pod.env)
	h.env["JUJU_CHARM_DIR"], h.env["CHARM_DIR"] = h.pod.charmDir, h.pod.charmDir
	var code int
	switch {
	case h.op.function != nil:
		code, err = h.runInProcess(ctx, h.op.function)
	case h.op.command != "" || h.charm.path != "":
		code, err = h.runProcess(ctx)
	default:
		code, err = h.runInProcess(ctx, h.charm.run)
	}
	if ctx.Err() != nil {
		return exit{code: 137, err: context.Cause(ctx), killed: true}
	}
	return exit{code: code, err: err}
}

func (h *hookContext) finish(end exit) Record {
	defer h.c.change()()
	u, op, record := h.unit, h.op, &h.record
	h.over, u.running, u.agentSince = true, nil, h.c.now()
	err, isExec := end.err, !op.isHook() && op.event.Action == ""
	if u.gone {
		err = cmp.Or(err, errors.NotFoundf("unit %q", u.name))
	} else if err == nil || isExec && !end.killed {
		err = cmp.Or(h.commit(), err)
	}
	switch {
	case op.event.Action == "":
	case record.Failure != "" && err == nil:
		err = errors.New(record.Failure)
	case record.Failure == "" && err != nil:
		record.Failure = err.Error()
	}
	record.ExitCode = end.code
	if err != nil {
		record.Err = fmt.Errorf("%s: %s %w: %w", u.name, op.event, ErrFailed, err)
	}
	if op.isHook() && !u.gone {
		h.conclude(err)
	}
	return *record
}

func (h *hookContext) conclude(err error) {
	const module = "juju.worker.uniter.operation"
	u, op := h.unit, h.op
	if err == nil {
		h.log("INFO", module, fmt.Sprintf("ran %q hook (via hook dispatching script: dispatch)", op.event.Name))
	} else {
		h.log("ERROR", module, fmt.Sprintf("hook %q (via hook dispatching script: dispatch) failed: %v", op.event.Name, err))
	}
	if err == nil || op.bestEffort {
		u.succeed(op)
	} else {
		u.fail(op, h.record.Err)
	}
}

// leads is Juju's answer, which once false stays so for the rest of the hook.
func (h *hookContext) leads() bool {
	h.follower = h.follower || !h.unit.leads()
	return !h.follower
}
