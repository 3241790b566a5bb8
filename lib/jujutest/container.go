package jujutest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/gateway-tls/gateway-tls/lib/internal/pebbleapi"
	"github.com/gateway-tls/gateway-tls/lib/workload"
	"github.com/gateway-tls/gateway-tls/lib/workload/plan"
)

// ContainerState is a workload container whose Pebble is up. The Pebble is an
// imitation inside the test's process, which serves what package workload asks
// for. It starts no program, runs no check and touches no real file.
type ContainerState struct {
	// Name is the one under "containers" in the metadata.
	Name string
	// Programs are those in the image, such as "/usr/sbin/nginx". A command may
	// name one by its last element alone. A service fails to start unless its
	// program is here, or in Files and executable.
	Programs []string
	// Execs answer the commands that the charm runs. The first that matches
	// counts, and a command that none matches is refused.
	Execs []ExecScript
	// Crashing names the services that exit as soon as they are started.
	Crashing []string

	// Plan is the combined layers, which at first are the image's.
	Plan plan.Plan
	// Services holds the state of services in the plan. The default is inactive.
	Services map[string]workload.ServiceStatus
	// Checks holds the state of checks in the plan. The default is up. After a
	// hook, this and Services have an entry for all that is in the plan.
	Checks map[string]workload.CheckStatus
	// Files are by absolute path. Their parent directories need not be listed.
	Files map[string]FileState
	// Notices are the custom notices, the most recent last.
	Notices []workload.Notice

	// Started names the services that the last hook started or restarted. Like
	// Signals and Ran, it is ignored in the state that a hook is given.
	Started []string
	// Signals holds the signals that the last hook sent, by service.
	Signals map[string][]string
	// Ran holds the commands that the last hook ran.
	Ran []workload.Command
}

// FileState is a file or directory in a [ContainerState].
type FileState struct {
	Content string
	// Mode has [fs.ModeDir] for a directory. The permissions default to 0644 for
	// a file and 0755 for a directory.
	Mode        fs.FileMode
	User, Group string
}

// ExecScript is the answer to every command that begins with Args.
type ExecScript struct {
	Args           []string
	Stdout, Stderr string
	ExitCode       int
}

// Ready returns the container's pebble-ready event.
func (c ContainerState) Ready() Event { return Hook(c.Name + "-pebble-ready") }

// Noticed returns the event for a custom notice.
func (c ContainerState) Noticed(key string) Event {
	return Event{Name: c.Name + "-pebble-custom-notice", Notice: key}
}

// CheckFailed returns the event for a check that has gone down. Set its state in Checks.
func (c ContainerState) CheckFailed(check string) Event {
	return Event{Name: c.Name + "-pebble-check-failed", Check: check}
}

// CheckRecovered returns the event for a check that is up again.
func (c ContainerState) CheckRecovered(check string) Event {
	return Event{Name: c.Name + "-pebble-check-recovered", Check: check}
}

// Container returns the container of that name, or the zero value.
func (s State) Container(name string) ContainerState {
	for _, c := range s.Containers {
		if c.Name == name {
			return c
		}
	}
	return ContainerState{}
}

// FakePebble returns an [Options.StartPod] for a whole model. Each new pod gets
// its own copy of those of the containers that its charm declares.
func FakePebble(containers ...ContainerState) PodStarter {
	return func(ctx context.Context, pod Pod) (map[string]string, func(), error) {
		var fakes fakePebbles
		for _, c := range containers {
			if !slices.Contains(pod.Containers, c.Name) {
				continue
			}
			fake, err := newFakePebble(c)
			if err != nil {
				return nil, nil, err
			}
			fakes = append(fakes, fake)
		}
		return fakes.start(ctx, pod)
	}
}

// fresh returns a deep copy, without what the last hook did.
func (c ContainerState) fresh() (ContainerState, error) {
	text, err := pebbleapi.Marshal(c.Plan)
	if err != nil {
		return c, err
	}
	c.Plan, c.Started, c.Signals, c.Ran = plan.Plan{}, nil, nil, nil
	c.Programs, c.Crashing = slices.Clone(c.Programs), slices.Clone(c.Crashing)
	c.Services, c.Checks, c.Files = maps.Clone(c.Services), maps.Clone(c.Checks), maps.Clone(c.Files)
	c.Execs, c.Notices = slices.Clone(c.Execs), slices.Clone(c.Notices)
	for i, script := range c.Execs {
		c.Execs[i].Args = slices.Clone(script.Args)
	}
	for i, notice := range c.Notices {
		c.Notices[i].Data = maps.Clone(notice.Data)
	}
	err = yaml.Unmarshal([]byte(text), &c.Plan)
	return c, err
}

// validate refuses what no Pebble could hold.
func (c ContainerState) validate() error {
	var problems []error
	for _, name := range sortedKeys(c.Services) {
		states := []workload.ServiceStatus{workload.ServiceActive, workload.ServiceInactive, workload.ServiceBackoff, workload.ServiceError}
		problems = append(problems, checkState("service", name, c.Plan.Services, c.Services[name], states))
	}
	for _, name := range sortedKeys(c.Checks) {
		states := []workload.CheckStatus{workload.CheckUp, workload.CheckDown, workload.CheckInactive}
		problems = append(problems, checkState("check", name, c.Plan.Checks, c.Checks[name], states))
	}
	for _, name := range sortedKeys(c.Files) {
		if !path.IsAbs(name) || path.Clean(name) != name {
			problems = append(problems, fmt.Errorf("file %q needs a clean, absolute path", name))
		}
	}
	return errors.Join(problems...)
}

func checkState[Entry any, S ~string](kind, name string, planned map[string]Entry, state S, states []S) error {
	if _, ok := planned[name]; !ok {
		return fmt.Errorf("%s %q must be in the plan: add it to Plan, or start from the outcome of a hook that adds it", kind, name)
	}
	if !slices.Contains(states, state) {
		return fmt.Errorf("%s %q has the state %q: use one of %v", kind, name, state, states)
	}
	return nil
}
