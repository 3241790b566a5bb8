package jujutest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/gateway-tls/gateway-tls/lib/internal/pebbleapi"
	"github.com/gateway-tls/gateway-tls/lib/workload"
	"github.com/gateway-tls/gateway-tls/lib/workload/plan"
)

func (f *fakePebble) plan(*http.Request) (string, error) { return pebbleapi.Marshal(f.state.Plan) }

// addLayer puts the layer straight into the combined plan. That is right for
// the last layer, and for entries that replace, which is all that package
// workload sends.
func (f *fakePebble) addLayer(request pebbleapi.LayerRequest) (bool, error) {
	var layer plan.Plan
	if err := yaml.Unmarshal([]byte(request.Layer), &layer); err != nil {
		return false, err
	}
	if err := f.checkLayer(layer); err != nil {
		return false, err
	}
	for name, check := range layer.Checks {
		check.Period, check.Threshold = cmp.Or(check.Period, 10*time.Second), cmp.Or(check.Threshold, 3)
		check.Timeout = min(cmp.Or(check.Timeout, 3*time.Second), check.Period)
		layer.Checks[name] = check
	}
	replaceEntries(f, "service", &f.state.Plan.Services, layer.Services)
	replaceEntries(f, "log target", &f.state.Plan.LogTargets, layer.LogTargets)
	for _, name := range replaceEntries(f, "check", &f.state.Plan.Checks, layer.Checks) {
		delete(f.state.Checks, name) // A redefined check starts afresh.
	}
	return true, nil
}

func (f *fakePebble) checkLayer(layer plan.Plan) error {
	var overrides []string
	known := func(name string) bool {
		_, old := f.state.Plan.Services[name]
		_, added := layer.Services[name]
		return old || added
	}
	for _, name := range sortedKeys(layer.Services) {
		overrides = append(overrides, layer.Services[name].Override)
	}
	for _, name := range sortedKeys(layer.Checks) {
		check := layer.Checks[name]
		overrides = append(overrides, check.Override)
		if service := check.Exec.ServiceContext; service != "" && !known(service) {
			return fmt.Errorf("plan check %q service context specifies non-existent service %q", name, service)
		}
	}
	for _, name := range sortedKeys(layer.LogTargets) {
		overrides = append(overrides, layer.LogTargets[name].Override)
		for _, service := range layer.LogTargets[name].Services {
			service = strings.TrimPrefix(service, "-")
			if service != "all" && !known(service) {
				return fmt.Errorf("log target %q specifies unknown service %q", name, service)
			}
		}
	}
	if slices.ContainsFunc(overrides, func(override string) bool { return override != "replace" }) {
		return errors.New(`jujutest imitates only "override: replace"; start a real Pebble with Options.StartPod`)
	}
	return nil
}

// replaceEntries updates one section of the plan, and returns the names that changed.
func replaceEntries[T any](f *fakePebble, kind string, section *map[string]T, entries map[string]T) (changed []string) {
	for _, name := range sortedKeys(entries) {
		if !reflect.DeepEqual((*section)[name], entries[name]) {
			put(section, name, entries[name])
			changed = append(changed, name)
			f.effects = append(f.effects, "redefined "+kind+" "+name)
		}
	}
	return changed
}

// outcome returns the container with a state for all that is in its plan, so that
// a test can read any of them, or set one for the next hook. It takes the lock.
func (f *fakePebble) outcome() ContainerState {
	f.mu.Lock()
	defer f.mu.Unlock()
	for name := range f.state.Plan.Services {
		put(&f.state.Services, name, f.serviceStatus(name))
	}
	for name, check := range f.state.Plan.Checks {
		put(&f.state.Checks, name, f.checkStatus(name))
		if check.Period == pebbleapi.Never {
			f.state.Checks[name] = workload.CheckInactive
		}
	}
	return f.state
}

func (f *fakePebble) serviceStatus(name string) workload.ServiceStatus {
	return cmp.Or(f.state.Services[name], workload.ServiceInactive)
}

func (f *fakePebble) checkStatus(name string) workload.CheckStatus {
	if f.state.Plan.Checks[name].Startup == "disabled" {
		return cmp.Or(f.state.Checks[name], workload.CheckInactive)
	}
	return cmp.Or(f.state.Checks[name], workload.CheckUp)
}

func (f *fakePebble) services(*http.Request) (infos []pebbleapi.ServiceInfo, _ error) {
	for _, name := range sortedKeys(f.state.Plan.Services) {
		infos = append(infos, pebbleapi.ServiceInfo{Name: name, Current: string(f.serviceStatus(name)), Since: f.since[name]})
	}
	return infos, nil
}

func (f *fakePebble) checks(*http.Request) (infos []pebbleapi.CheckInfo, _ error) {
	for _, name := range sortedKeys(f.state.Plan.Checks) {
		infos = append(infos, pebbleapi.CheckInfo{Name: name, Level: f.state.Plan.Checks[name].Level, Status: string(f.checkStatus(name))})
	}
	return infos, nil
}

func (f *fakePebble) notices(r *http.Request) (found []pebbleapi.Notice, _ error) {
	keys := r.URL.Query()["keys"]
	for _, n := range f.state.Notices {
		if len(keys) == 0 || slices.Contains(keys, n.Key) {
			found = append(found, pebbleapi.Notice{Key: n.Key, LastData: n.Data, Occurrences: max(n.Occurrences, 1), LastOccurred: n.Last})
		}
	}
	return found, nil
}

func (f *fakePebble) control(request pebbleapi.ServicesRequest) (begun, error) {
	if request.Action != "stop" && request.Action != "restart" {
		return begun{}, fmt.Errorf("jujutest does not imitate the action %q; start a real Pebble with Options.StartPod", request.Action)
	}
	for _, name := range request.Services {
		if _, planned := f.state.Plan.Services[name]; !planned {
			return begun{}, fmt.Errorf("cannot %s services: service %q does not exist", request.Action, name)
		}
	}
	var failures []string
	for _, name := range request.Services {
		put(&f.state.Services, name, workload.ServiceInactive)
		put(&f.since, name, f.since[name].Add(time.Second))
		if request.Action == "stop" {
			f.effects = append(f.effects, "stopped "+name)
		} else if err := f.startService(name); err != nil {
			failures = append(failures, fmt.Sprintf("Start service %q (%v)", name, err))
		}
	}
	change := &fakeChange{outcome: pebbleapi.Change{Err: strings.Join(failures, " ")}}
	id := f.begin(change)
	close(change.done)
	return id, nil
}

func (f *fakePebble) startService(name string) error {
	if program := firstWord(f.state.Plan.Services[name].Command); !f.hasProgram(program) {
		return fmt.Errorf("cannot start service: %s is not among the Programs of the container's state", program)
	}
	f.state.Started = append(f.state.Started, name)
	if slices.Contains(f.state.Crashing, name) {
		f.state.Services[name] = workload.ServiceBackoff
		return errors.New("service start attempt: exited quickly with code 1, will restart")
	}
	f.state.Services[name] = workload.ServiceActive
	f.effects = append(f.effects, "restarted "+name)
	return nil
}

var signalName = regexp.MustCompile(`^SIG[A-Z][A-Z0-9]+$`)

func (f *fakePebble) signal(request pebbleapi.ServicesRequest) (bool, error) {
	for _, name := range request.Services {
		switch {
		case f.state.Services[name] != workload.ServiceActive:
			return false, fmt.Errorf("cannot send signal to %q: service is not running", name)
		case !signalName.MatchString(request.Signal):
			return false, fmt.Errorf("cannot send signal to %q: invalid signal name %q", name, request.Signal)
		}
		put(&f.state.Signals, name, append(f.state.Signals[name], request.Signal))
		f.effects = append(f.effects, "signalled "+name)
	}
	return true, nil
}

func (f *fakePebble) hasProgram(program string) bool {
	matches := func(file string) bool { return file == program || path.Base(file) == program }
	for name, file := range f.state.Files {
		if matches(name) && file.Mode.IsRegular() && file.Mode&0o111 != 0 {
			return true
		}
	}
	return f.anyProgram || slices.ContainsFunc(f.state.Programs, matches)
}

// firstWord returns the program of a command line, without its quoting.
func firstWord(line string) string {
	var word strings.Builder
	var quote rune
	escaped := false
	for _, r := range strings.TrimSpace(line) {
		switch {
		case escaped:
			escaped = false
			word.WriteRune(r)
		case r == '\\' && quote != '\'':
			escaped = true
		case quote == 0 && (r == '\'' || r == '"'):
			quote = r
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && strings.ContainsRune(" \t\n", r):
			return word.String()
		default:
			word.WriteRune(r)
		}
	}
	return word.String()
}
