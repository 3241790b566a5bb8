package workload

import (
	"context"
	"strings"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/internal/pebbleapi"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/workload/plan"
)

// ServiceStatus is the state of a service.
type ServiceStatus string

const (
	// ServiceActive is a service whose process is running.
	ServiceActive ServiceStatus = "active"
	// ServiceInactive is one that was never started, or was stopped.
	ServiceInactive ServiceStatus = "inactive"
	// ServiceBackoff is one that exited, and that Pebble will start again.
	ServiceBackoff ServiceStatus = "backoff"
	// ServiceError is one that exited, and that Pebble leaves alone.
	ServiceError ServiceStatus = "error"
)

// CheckStatus is the state of a check.
type CheckStatus string

const (
	// CheckUp is a check that has not reached its threshold, or has not run yet.
	CheckUp CheckStatus = "up"
	// CheckDown is one that has failed as often in a row as its threshold says.
	CheckDown CheckStatus = "down"
	// CheckInactive is one that is stopped, or that was dropped from the [Spec].
	CheckInactive CheckStatus = "inactive"
)

// Notice is what the workload recorded with "pebble notify". Each occurrence
// gives the charm a [juju.PebbleCustomNotice] event.
type Notice struct {
	// Key has the form "example.com/backup-done".
	Key string
	// Data is that of the last occurrence.
	Data        map[string]string
	Occurrences int
	Last        time.Time
}

// Plan returns the container's combined layers: the image's and the charm's.
func (c Container) Plan(ctx context.Context, h *juju.Hook) (plan.Plan, error) {
	return query(ctx, h, c, readPlan)
}

// Services returns the state of every service in the plan, by name.
func (c Container) Services(ctx context.Context, h *juju.Hook) (map[string]ServiceStatus, error) {
	return query(ctx, h, c, serviceStates)
}

// Checks returns the state of every check in the plan, by name.
func (c Container) Checks(ctx context.Context, h *juju.Hook) (map[string]CheckStatus, error) {
	return query(ctx, h, c, func(ctx context.Context, client *pebbleapi.Client) (map[string]CheckStatus, error) {
		have, err := readPlan(ctx, client)
		if err != nil {
			return nil, err
		}
		checks, err := client.Checks(ctx)
		states := map[string]CheckStatus{}
		for _, check := range checks {
			states[check.Name] = CheckStatus(check.Status)
			if same(have.Checks[check.Name], retiredCheck) {
				states[check.Name] = CheckInactive
			}
		}
		return states, cannot("list the checks", err)
	})
}

// Restart restarts services, and starts those that are not running. It is meant
// for actions, since [Container.Ensure] restarts whatever a change requires.
func (c Container) Restart(ctx context.Context, h *juju.Hook, services ...string) error {
	return c.do(ctx, h, func(ctx context.Context, client *pebbleapi.Client) error {
		return cannot("restart "+strings.Join(services, ", "), client.Control(ctx, "restart", services))
	})
}

// Signal sends a signal, such as "SIGHUP", to a running service.
func (c Container) Signal(ctx context.Context, h *juju.Hook, service, signal string) error {
	return c.do(ctx, h, func(ctx context.Context, client *pebbleapi.Client) error {
		return cannot("signal "+service, client.Signal(ctx, signal, []string{service}))
	})
}

// Notices returns the custom notices that have one of the keys, or with no keys
// all of them. The most recent is last.
func (c Container) Notices(ctx context.Context, h *juju.Hook, keys ...string) ([]Notice, error) {
	return query(ctx, h, c, func(ctx context.Context, client *pebbleapi.Client) ([]Notice, error) {
		found, err := client.Notices(ctx, keys)
		var notices []Notice
		for _, n := range found {
			notices = append(notices, Notice{Key: n.Key, Data: n.LastData, Occurrences: n.Occurrences, Last: n.LastOccurred})
		}
		return notices, cannot("read the notices", err)
	})
}

func serviceStates(ctx context.Context, client *pebbleapi.Client) (map[string]ServiceStatus, error) {
	services, err := listServices(ctx, client)
	return statesOf(services), err
}

func listServices(ctx context.Context, client *pebbleapi.Client) ([]pebbleapi.ServiceInfo, error) {
	services, err := client.Services(ctx)
	return services, cannot("list the services", err)
}

func statesOf(services []pebbleapi.ServiceInfo) map[string]ServiceStatus {
	states := map[string]ServiceStatus{}
	for _, service := range services {
		states[service.Name] = ServiceStatus(service.Current)
	}
	return states
}

// health returns a status for each service and check in trouble, the image's
// own included, since Kubernetes acts on those too.
func (c Container) health(ctx context.Context, client *pebbleapi.Client) ([]juju.Status, error) {
	services, err := serviceStates(ctx, client)
	if err != nil {
		return nil, err
	}
	checks, err := client.Checks(ctx)
	if err != nil {
		return nil, cannot("list the checks", err)
	}
	var problems []juju.Status
	for _, name := range sorted(services) {
		if services[name] == ServiceBackoff {
			problems = append(problems, juju.Blocked("container %s: service %s keeps exiting; see pebble logs there", c.Name, name))
		}
	}
	for _, check := range checks {
		switch {
		case CheckStatus(check.Status) != CheckDown:
		case CheckLevel(check.Level) == LevelAlive:
			problems = append(problems, juju.Blocked("container %s: check %s is failing; see pebble checks there", c.Name, check.Name))
		default:
			problems = append(problems, juju.Waiting("container %s: waiting for check %s to pass", c.Name, check.Name))
		}
	}
	return problems, nil
}
