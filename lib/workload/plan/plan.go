// Package plan is Pebble's layer format. A container's plan is all its layers
// combined, and has the same shape as one layer.
//
// A charm describes its container with a workload.Spec. It meets these types
// when it reads the plan back, and in tests, through jujutest.ContainerState.
// Pebble's layer specification explains each field.
package plan

import "time"

// Plan is a layer, or a container's combined layers. All maps are by name.
type Plan struct {
	Services   map[string]Service   `yaml:"services,omitempty"`
	Checks     map[string]Check     `yaml:"checks,omitempty"`
	LogTargets map[string]LogTarget `yaml:"log-targets,omitempty"`
}

// Service is a process that Pebble can run.
type Service struct {
	// Override is "replace" or "merge".
	Override    string `yaml:"override,omitempty"`
	Summary     string `yaml:"summary,omitempty"`
	Description string `yaml:"description,omitempty"`
	// Command is a command line. Pebble splits it as a shell would, but expands nothing.
	Command string `yaml:"command,omitempty"`
	// Startup is "enabled" or "disabled".
	Startup  string   `yaml:"startup,omitempty"`
	After    []string `yaml:"after,omitempty"`
	Before   []string `yaml:"before,omitempty"`
	Requires []string `yaml:"requires,omitempty"`

	Environment map[string]string `yaml:"environment,omitempty"`
	WorkingDir  string            `yaml:"working-dir,omitempty"`
	User        string            `yaml:"user,omitempty"`
	UserID      *int              `yaml:"user-id,omitempty"`
	Group       string            `yaml:"group,omitempty"`
	GroupID     *int              `yaml:"group-id,omitempty"`

	OnSuccess      string            `yaml:"on-success,omitempty"`
	OnFailure      string            `yaml:"on-failure,omitempty"`
	OnCheckFailure map[string]string `yaml:"on-check-failure,omitempty"`
	BackoffDelay   time.Duration     `yaml:"backoff-delay,omitempty"`
	BackoffFactor  float64           `yaml:"backoff-factor,omitempty"`
	BackoffLimit   time.Duration     `yaml:"backoff-limit,omitempty"`
	KillDelay      time.Duration     `yaml:"kill-delay,omitempty"`
}

// Check is a health check. Exactly one of HTTP, TCP and Exec is set.
type Check struct {
	Override string `yaml:"override,omitempty"`
	// Level is "alive", "ready" or empty.
	Level   string `yaml:"level,omitempty"`
	Startup string `yaml:"startup,omitempty"`
	// Period is a nanosecond longer than asked for in a check from a
	// workload.Spec. That is how package workload knows its own checks.
	Period    time.Duration `yaml:"period,omitempty"`
	Timeout   time.Duration `yaml:"timeout,omitempty"`
	Threshold int           `yaml:"threshold,omitempty"`

	HTTP HTTPCheck `yaml:"http,omitempty"`
	TCP  TCPCheck  `yaml:"tcp,omitempty"`
	Exec ExecCheck `yaml:"exec,omitempty"`
}

// HTTPCheck passes if a GET is answered with a 2xx status.
type HTTPCheck struct {
	URL     string            `yaml:"url,omitempty"`
	Headers map[string]string `yaml:"headers,omitempty"`
}

// TCPCheck passes if a connection is accepted.
type TCPCheck struct {
	Port int    `yaml:"port,omitempty"`
	Host string `yaml:"host,omitempty"`
}

// ExecCheck passes if a command exits with status 0.
type ExecCheck struct {
	Command        string            `yaml:"command,omitempty"`
	ServiceContext string            `yaml:"service-context,omitempty"`
	Environment    map[string]string `yaml:"environment,omitempty"`
	WorkingDir     string            `yaml:"working-dir,omitempty"`
	User           string            `yaml:"user,omitempty"`
	UserID         *int              `yaml:"user-id,omitempty"`
	Group          string            `yaml:"group,omitempty"`
	GroupID        *int              `yaml:"group-id,omitempty"`
}

// LogTarget is a receiver to which Pebble forwards the output of services.
type LogTarget struct {
	Override string `yaml:"override,omitempty"`
	Type     string `yaml:"type,omitempty"`
	Location string `yaml:"location,omitempty"`
	// Services holds names, or "all". A leading minus takes one away again.
	Services []string          `yaml:"services,omitempty"`
	Labels   map[string]string `yaml:"labels,omitempty"`
}
