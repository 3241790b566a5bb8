package workload

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/internal/pebbleapi"
	"github.com/gateway-tls/gateway-tls/lib/workload/plan"
)

// Pebble shows only the combined plan, and never takes anything out of a layer.
// So whatever a later hook must know is written into the plan itself, which
// lives exactly as long as the processes do.
const (
	layerLabel = "charm"

	// restartOwed begins a service's description from before anything it depends
	// on is changed until it has been restarted. If the hook dies in between, the
	// next one restarts the service, though every file is right by then.
	restartOwed = "Restart pending. "
	// ownService follows in the description, and after it the image's definition.
	// Pebble's own merging would keep for ever a variable that the charm set once.
	ownService = "Set by the charm. The image's definition is "
	// ownCheck is added to the period of our checks, which have no description.
	ownCheck = time.Nanosecond
	// ownTarget begins the names of our log targets.
	ownTarget = "charm-"

	defaultPeriod = 10 * time.Second
)

// retiredCheck replaces a check that is no longer wanted. A check first runs
// after one period, so this one never does. Only recent releases of Pebble can
// stop a check.
var retiredCheck = plan.Check{Override: "replace", Period: 100 * 365 * 24 * time.Hour, TCP: plan.TCPCheck{Port: 1}}

// layer returns the layer that turns the plan into what the Spec says.
func (s Spec) layer(have plan.Plan) (plan.Plan, error) {
	want := plan.Plan{Services: map[string]plan.Service{}, Checks: map[string]plan.Check{}, LogTargets: map[string]plan.LogTarget{}}
	for name, check := range have.Checks {
		if check.Period%time.Microsecond == ownCheck {
			want.Checks[name] = retiredCheck
		}
	}
	for name, check := range s.Checks {
		want.Checks[name] = check.inLayer()
	}
	for name, target := range have.LogTargets {
		if strings.HasPrefix(name, ownTarget) {
			target.Override, target.Services = "replace", []string{"-all"}
			want.LogTargets[name] = target
		}
	}
	for name, target := range s.LogTargets {
		want.LogTargets[ownTarget+name] = target.inLayer()
	}
	for _, name := range sorted(s.Services) {
		service, err := s.Services[name].inLayer(imageService(have.Services[name]))
		if err != nil {
			return want, err
		}
		if service.Command == "" {
			return want, field.Invalid("service %q has no command, and the image has no such service to merge with", name)
		}
		for _, check := range sorted(s.Services[name].OnCheckFailure) {
			_, ours := s.Checks[check]
			if _, present := have.Checks[check]; !ours && !present {
				return want, field.Invalid("service %q acts on check %q, which neither the spec nor the image has", name, check)
			}
		}
		want.Services[name] = service
	}
	return want, nil
}

// imageService returns what a service was before the charm first defined it.
func imageService(current plan.Service) plan.Service {
	var image plan.Service
	_, text, ours := strings.Cut(current.Description, ownService)
	if !ours || yaml.Unmarshal([]byte(text), &image) != nil {
		return current
	}
	return image
}

func (s Service) inLayer(image plan.Service) (plan.Service, error) {
	var service plan.Service
	if s.Merge {
		service = image
	}
	service.Override, service.Startup = "replace", "enabled"
	if s.Stopped {
		service.Startup = "disabled"
	}
	service.Command = cmp.Or(commandLine(s.Command), service.Command)
	service.WorkingDir = cmp.Or(s.WorkingDir, service.WorkingDir)
	service.KillDelay = cmp.Or(s.KillDelay, service.KillDelay)
	service.After = slices.Concat(service.After, s.After)
	service.Environment = overlay(service.Environment, s.Environment)
	service.OnCheckFailure = overlay(service.OnCheckFailure, s.OnCheckFailure)
	if s.User != "" {
		service.User, service.UserID = s.User, nil
	}
	if s.Group != "" {
		service.Group, service.GroupID = s.Group, nil
	}
	definition, err := pebbleapi.Marshal(image)
	service.Description = ownService + strings.TrimSpace(definition)
	return service, err
}

func overlay[V ~string](base map[string]string, top map[string]V) map[string]string {
	both := map[string]string{}
	maps.Copy(both, base)
	for key, value := range top {
		both[key] = string(value)
	}
	return both
}

func (c Check) inLayer() plan.Check {
	check := plan.Check{
		Override: "replace", Level: string(c.Level), Timeout: c.Timeout, Threshold: c.Threshold,
		Period: cmp.Or(c.Period, defaultPeriod).Truncate(time.Microsecond) + ownCheck,
	}
	// Pebble fills in these defaults, and the plan is compared with this.
	check.Timeout = cmp.Or(check.Timeout, min(3*time.Second, cmp.Or(c.Period, defaultPeriod)))
	check.Threshold = cmp.Or(check.Threshold, 3)
	switch run := c.Exec; {
	case run != nil:
		check.Exec = plan.ExecCheck{
			Command: commandLine(run.Args), ServiceContext: run.Service, Environment: run.Environment,
			WorkingDir: run.WorkingDir, User: run.User, Group: run.Group,
		}
	case c.URL != "":
		check.HTTP.URL = c.URL
	default:
		check.TCP.Port = c.Port
	}
	return check
}

func (t LogTarget) inLayer() plan.LogTarget {
	target := plan.LogTarget{Override: "replace", Type: string(cmp.Or(t.Type, Loki)), Location: t.URL, Services: t.Services, Labels: t.Labels}
	if len(t.Services) == 0 {
		target.Services = []string{"all"}
	}
	return target
}

// same compares parts of a plan as Pebble would read them, so that an empty map
// equals none.
func same[T any](a, b T) bool {
	first, firstErr := pebbleapi.Marshal(a)
	second, secondErr := pebbleapi.Marshal(b)
	return firstErr == nil && secondErr == nil && first == second
}

// differing returns the names in want for which have holds something else.
func differing[T any](want, have map[string]T) []string {
	return slices.DeleteFunc(sorted(want), func(name string) bool { return same(want[name], have[name]) })
}

var plainWord = regexp.MustCompile(`^[-\w./:=,@%+]+$`)

// commandLine quotes arguments so that Pebble splits the line back into them.
func commandLine(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		if words[i] = arg; !plainWord.MatchString(arg) {
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
