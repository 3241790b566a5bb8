package workload

import (
	"cmp"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/internal/field"
)

// Spec is what a container should hold and run.
type Spec struct {
	// Services are by name. Pebble cannot forget a service, so keep one that is
	// no longer wanted here, with Stopped set.
	Services map[string]Service
	// Checks are by name. Changing one restarts nothing. One that an earlier
	// Spec had and this one lacks no longer runs; the image's own are left alone.
	Checks map[string]Check
	// Files are by absolute path. Changing one restarts the services that it
	// concerns, by default all.
	Files map[string]File
	// LogTargets are by name. Changing one restarts nothing. One that an earlier
	// Spec had and this one lacks gets no more logs.
	LogTargets map[string]LogTarget
}

// Service is a process that Pebble keeps running.
type Service struct {
	// Command is the program and its arguments. No shell sees them.
	Command     []string
	Environment map[string]string
	WorkingDir  string
	// User and Group run the process. The default is Pebble's own user.
	User, Group string
	// Stopped asks for the process not to run. Leave its checks out of the Spec
	// meanwhile, since they would go on running and fail.
	Stopped bool
	// Merge starts from the image's service of the same name, which is otherwise
	// replaced. What is not set here, even the command, is then the image's.
	Merge bool
	// After names the services that start first when both are started together.
	After []string
	// OnCheckFailure says, by the name of a check, what to do when it goes down.
	OnCheckFailure map[string]Action
	// KillDelay is how long the process has to exit after SIGTERM. The default
	// is five seconds.
	KillDelay time.Duration
}

// Action is what Pebble does when a check goes down.
type Action string

const (
	// Restart restarts the service once.
	Restart Action = "restart"
	// Shutdown ends Pebble, so that Kubernetes restarts the container.
	Shutdown Action = "shutdown"
	// Ignore does nothing. It is the default.
	Ignore Action = "ignore"
)

// Check is a health check: a GET of URL that must succeed, or a command that
// must, or otherwise a connection to Port on localhost.
type Check struct {
	URL  string
	Port int
	// Level is empty for a check that Kubernetes ignores.
	Level CheckLevel
	// Exec is the command. It cannot have Stdin.
	Exec *Command
	// Period is the time between attempts. The default is ten seconds.
	Period time.Duration
	// Timeout limits one attempt. The default is three seconds, or the period
	// if that is shorter.
	Timeout time.Duration
	// Threshold is how many attempts in a row must fail before the check is
	// down. The default is three.
	Threshold int
}

// CheckLevel says which of the container's Kubernetes probes a [Check] feeds.
type CheckLevel string

const (
	// LevelAlive has Kubernetes restart the container when the check is down.
	LevelAlive CheckLevel = "alive"
	// LevelReady has it send the pod no traffic while the check is down.
	LevelReady CheckLevel = "ready"
)

// File is the content of a file, or its absence. Missing directories are made.
type File struct {
	Content []byte
	// Mode holds the permissions. The default is 0600.
	Mode fs.FileMode
	// User and Group own the file. The default is Pebble's own user.
	User, Group string
	// Absent asks for the file to be removed.
	Absent bool
	// Restart names the services of the Spec to restart when the file changes.
	// The default is all of them.
	Restart []string
	// NoRestart is for a file that the services reread by themselves.
	NoRestart bool
}

func (f File) concerns(service string) bool {
	return !f.NoRestart && (len(f.Restart) == 0 || slices.Contains(f.Restart, service))
}

// LogTarget is a receiver to which Pebble forwards the output of services.
type LogTarget struct {
	// URL is the receiver's whole address, such as
	// http://loki:3100/loki/api/v1/push.
	URL string
	// Type is the receiver's protocol. The default is Loki.
	Type LogProtocol
	// Services are those whose output is sent. The default is all.
	Services []string
	// Labels are added to each line. Pebble replaces $NAME in a value with that
	// variable of the service's environment.
	Labels map[string]string
}

// LogProtocol is the protocol of a [LogTarget]. Old releases of Pebble know only Loki.
type LogProtocol string

// The protocols.
const (
	Loki          LogProtocol = "loki"
	OpenTelemetry LogProtocol = "opentelemetry"
	Syslog        LogProtocol = "syslog"
)

func sorted[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func has[V any](m map[string]V, key string) bool {
	_, ok := m[key]
	return ok
}

// validate returns the first fault, and always the same one.
func (s Spec) validate() (err error) {
	for _, name := range sorted(s.Services) {
		err = cmp.Or(err, s.Services[name].validate(name))
	}
	for _, name := range sorted(s.Checks) {
		err = cmp.Or(err, s.Checks[name].validate(name))
	}
	for _, name := range sorted(s.Files) {
		err = cmp.Or(err, s.Files[name].validate(name, s.Services))
	}
	for _, name := range sorted(s.LogTargets) {
		err = cmp.Or(err, s.LogTargets[name].validate(name))
	}
	return err
}

func (s Service) validate(name string) error {
	if len(s.Command) == 0 && !s.Merge {
		return field.Invalid("service %q has no command", name)
	}
	for _, arg := range s.Command {
		if arg == "[" || arg == "]" {
			return field.Invalid("service %q has the argument %q, which Pebble reserves", name, arg)
		}
	}
	for _, check := range sorted(s.OnCheckFailure) {
		if action := s.OnCheckFailure[check]; !slices.Contains([]Action{Restart, Shutdown, Ignore}, action) {
			return field.Invalid("service %q has the action %q for check %q; use Restart, Shutdown or Ignore", name, action, check)
		}
	}
	return nil
}

func (c Check) validate(name string) error {
	switch {
	case c.Exec == nil && c.URL == "" && field.Port(c.Port) != nil:
		return field.Invalid("check %q needs a URL, or a port from 1 to 65535, or a command", name)
	case c.Exec != nil && (c.URL != "" || c.Port != 0):
		return field.Invalid("check %q has a command as well as a URL or port; keep one", name)
	case c.Exec != nil && (len(c.Exec.Args) == 0 || c.Exec.Stdin != nil):
		return field.Invalid("check %q needs a command with Args and without Stdin", name)
	case c.Level != "" && c.Level != LevelAlive && c.Level != LevelReady:
		return field.Invalid("check %q has the level %q; use LevelAlive, LevelReady or none", name, c.Level)
	case c.Period != 0 && c.Period < time.Millisecond:
		return field.Invalid("check %q has the period %s; give a duration such as 10*time.Second", name, c.Period)
	case c.Timeout < 0 || c.Timeout > cmp.Or(c.Period, defaultPeriod):
		return field.Invalid("check %q has the timeout %s, which must lie within its period", name, c.Timeout)
	case c.Threshold < 0:
		return field.Invalid("check %q has a negative threshold", name)
	}
	return nil
}

func (f File) validate(name string, services map[string]Service) error {
	switch {
	case !path.IsAbs(name):
		return field.Invalid("file %q needs an absolute path", name)
	case f.NoRestart && len(f.Restart) > 0:
		return field.Invalid("file %q has both Restart and NoRestart; keep one", name)
	}
	for _, service := range f.Restart {
		if !has(services, service) {
			return field.Invalid("file %q restarts service %q, which is not in the spec", name, service)
		}
	}
	return nil
}

func (t LogTarget) validate(name string) error {
	// The URL is not quoted, because it may hold a password.
	if address, err := url.Parse(t.URL); err != nil || address.Scheme == "" || address.Host == "" {
		return field.Invalid("log target %q needs a URL with a scheme and a host", name)
	}
	if !slices.Contains([]LogProtocol{"", Loki, OpenTelemetry, Syslog}, t.Type) {
		return field.Invalid("log target %q has the type %q; use Loki, OpenTelemetry or Syslog", name, t.Type)
	}
	return nil
}
