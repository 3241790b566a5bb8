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
)

// Pebble fills in these defaults, so a check that left them out would never
// equal the one in the plan.
const (
	defaultPeriod       = 10 * time.Second
	defaultCheckTimeout = 3 * time.Second
	defaultThreshold    = 3
)

// retiredCheck replaces a check that is no longer wanted with one that never
// runs. Only recent releases of Pebble can stop a check.
var retiredCheck = plan.Check{
	Override: "replace", Period: pebbleapi.Never, Timeout: defaultCheckTimeout, Threshold: defaultThreshold,
	TCP: plan.TCPCheck{Port: 1},
}

// isOwn reports whether a check in the plan came from a Spec.
func isOwn(check plan.Check) bool {
	return check.Period%time.Microsecond == ownCheck || same(check, retiredCheck)
}

// layer returns the layer that turns the plan into what the Spec says.
func (s Spec) layer(have plan.Plan) (plan.Plan, error) {
	want := plan.Plan{Services: map[string]plan.Service{}, Checks: map[string]plan.Check{}, LogTargets: map[string]plan.LogTarget{}}
	for name, check := range have.Checks {
		if isOwn(check) {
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
		if err := s.checkReferences(name, have); err != nil {
			return want, err
		}
		want.Services[name] = service
	}
	return want, checkReadable(want)
}

// checkReadable refuses the text that Pebble accepts but garbles when it shows
// the plan. Every later hook would find the plan changed, or unreadable.
func checkReadable(layer plan.Plan) error {
	var all []map[string]string
	for _, name := range sorted(layer.Services) {
		all = append(all, layer.Services[name].Environment)
	}
	for _, name := range sorted(layer.Checks) {
		all = append(all, layer.Checks[name].Exec.Environment)
	}
	for _, name := range sorted(layer.LogTargets) {
		all = append(all, layer.LogTargets[name].Labels)
	}
	for _, values := range all {
		for _, key := range sorted(values) {
			if text := values[key]; strings.Contains(text, "\n") && strings.ContainsAny(text[:1], "\n\t") {
				return field.Invalid("the value of %s has several lines and begins with a line break or tab, which Pebble cannot keep: trim it", key)
			}
		}
	}
	return nil
}

// checkReferences finds the misspelt names that Pebble would accept and ignore.
func (s Spec) checkReferences(service string, have plan.Plan) error {
	for _, check := range sorted(s.Services[service].OnCheckFailure) {
		inImage := has(have.Checks, check) && !isOwn(have.Checks[check])
		if !has(s.Checks, check) && !inImage {
			return field.Invalid("service %q acts on check %q, which neither the spec nor the image has", service, check)
		}
	}
	for _, other := range s.Services[service].After {
		if !has(s.Services, other) && !has(have.Services, other) {
			return field.Invalid("service %q starts after %q, which neither the spec nor the image has", service, other)
		}
	}
	return nil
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
	period := cmp.Or(c.Period, defaultPeriod).Truncate(time.Microsecond)
	check := plan.Check{
		Override: "replace", Level: string(c.Level), Period: period + ownCheck,
		Timeout: min(cmp.Or(c.Timeout, defaultCheckTimeout), period), Threshold: cmp.Or(c.Threshold, defaultThreshold),
	}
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
		words[i] = arg
		if !plainWord.MatchString(arg) {
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
