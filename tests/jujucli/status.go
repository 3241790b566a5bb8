package jujucli

import (
	"context"
	"fmt"
	"regexp"
	"time"

	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// Status is the part of `juju status --format=json` that tests wait on.
type Status struct {
	Applications map[string]Application `json:"applications"`
}

// Application is one application in a Status.
type Application struct {
	Units map[string]Unit `json:"units"`
}

// Unit is one unit in a Status.
type Unit struct {
	Workload State `json:"workload-status"`
	Agent    State `json:"juju-status"`
	Leader   bool  `json:"leader"`
	// OldCharm is set from a refresh until the unit runs the new charm.
	OldCharm string `json:"upgrading-from"`
}

// State is a status with its message.
type State struct {
	Current string `json:"current"`
	Message string `json:"message"`
}

// String gives the state as "current: message".
func (s State) String() string { return s.Current + ": " + s.Message }

// Leader returns the name of an application's leader, or "" if it has none.
func (s Status) Leader(app string) string {
	for name, unit := range s.Applications[app].Units {
		if unit.Leader {
			return name
		}
	}
	return ""
}

// Condition says why a model is not yet as wanted, or returns nil.
type Condition func(Status) error

// Reports holds when an application's leader has the given status, with a
// message that matches.
func Reports(app, status string, message *regexp.Regexp) Condition {
	return func(s Status) error {
		leader := s.Leader(app)
		if leader == "" {
			return fmt.Errorf("%s has no leader", app)
		}
		got := s.Applications[app].Units[leader].Workload
		if got.Current != status || !message.MatchString(got.Message) {
			return fmt.Errorf("%s is %q, want %s with a message matching `%s`", leader, got, status, message)
		}
		return nil
	}
}

// HasUnits holds when an application has exactly n units.
func HasUnits(app string, n int) Condition {
	return func(s Status) error {
		if got := len(s.Applications[app].Units); got != n {
			return fmt.Errorf("%s has %d units, want %d", app, got, n)
		}
		return nil
	}
}

// Leads holds when a unit is the leader of an application.
func Leads(app, unit string) Condition {
	return func(s Status) error {
		if got := s.Leader(app); got != unit {
			return fmt.Errorf("the leader of %s is %q, want %s", app, got, unit)
		}
		return nil
	}
}

// Gone holds when there is no such application.
func Gone(app string) Condition {
	return func(s Status) error {
		if _, ok := s.Applications[app]; ok {
			return fmt.Errorf("%s is still there", app)
		}
		return nil
	}
}

// Await waits until the model has come to rest with every condition holding.
// A failed hook on any unit ends the wait at once.
func (m *Model) Await(ctx context.Context, conditions ...Condition) (Status, error) {
	since := time.Now()
	return m.poll(ctx, m.settle, func(status Status, err error) error {
		if err == nil {
			err = status.meets(append([]Condition{Status.idle}, conditions...))
		}
		if err != nil {
			since = time.Now()
		} else if !m.client.simulated() && time.Since(since) < quietPeriod {
			err = fmt.Errorf("the model has not rested for %s", quietPeriod)
		}
		return err
	})
}

// Reach is Await without the rest. It suits a model whose own timers keep it at
// work, which on a busy machine may never rest.
func (m *Model) Reach(ctx context.Context, conditions ...Condition) (Status, error) {
	nothing := func(context.Context) error { return nil }
	return m.poll(ctx, nothing, func(status Status, _ error) error { return status.meets(conditions) })
}

// poll reads the status, each time after prepare, until judge accepts the two
// results or a hook fails.
func (m *Model) poll(ctx context.Context, prepare func(context.Context) error, judge func(Status, error) error) (Status, error) {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	var (
		status      Status
		hookFailure error
	)
	err := rig.Eventually(ctx, func(ctx context.Context) error {
		prepared := prepare(ctx)
		status = Status{}
		if err := m.decode(ctx, &status, "status"); err != nil {
			return err
		}
		hookFailure = status.failedHook()
		if hookFailure != nil {
			hookFailure = fmt.Errorf("%w\n%s", hookFailure, m.lastLog(ctx, "WARNING", 5))
			abort()
			return hookFailure
		}
		return judge(status, prepared)
	})
	if hookFailure != nil {
		return status, hookFailure
	}
	return status, err
}

func (s Status) meets(conditions []Condition) error {
	for _, holds := range conditions {
		if err := holds(s); err != nil {
			return err
		}
	}
	return nil
}

// quietPeriod is how long real Juju must look idle to be believed: it reports
// idle between hooks, and cannot be asked whether more are coming.
const quietPeriod = 10 * time.Second

func (m *Model) settle(ctx context.Context) error {
	if !m.client.simulated() {
		return nil
	}
	_, err := m.Run(ctx, "sim", "settle")
	return err
}

func (s Status) failedHook() error {
	for _, app := range s.Applications {
		for name, unit := range app.Units {
			// Juju shows an agent's error as the workload's status.
			if unit.Workload.Current == "error" || unit.Agent.Current == "error" {
				return fmt.Errorf("%s is in error: %s", name, unit.Workload.Message)
			}
		}
	}
	return nil
}

func (s Status) idle() error {
	for _, app := range s.Applications {
		for name, unit := range app.Units {
			if unit.OldCharm != "" {
				return fmt.Errorf("%s still runs %s", name, unit.OldCharm)
			}
			if unit.Agent.Current != "idle" {
				return fmt.Errorf("the agent of %s is %q", name, unit.Agent)
			}
		}
	}
	return nil
}
