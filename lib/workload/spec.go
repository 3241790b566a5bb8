package workload

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/field"
)

// Spec is what a container should hold and run.
type Spec struct {
	// Services are by name. Each replaces any service of that name in the
	// image. Pebble cannot forget a service, so keep one that is no longer
	// wanted here, with Stopped set.
	Services map[string]Service
	// Checks are by name. Changing one restarts nothing.
	Checks map[string]Check
	// Files are by absolute path. Changing one restarts every service.
	Files map[string]File
}

// Service is a process that Pebble keeps running.
type Service struct {
	// Command is the program and its arguments. No shell sees them.
	Command     []string
	Environment map[string]string
	WorkingDir  string
	// User runs the process. The default is Pebble's own user.
	User string
	// Stopped asks for the process not to run.
	Stopped bool
}

// Check is a health check: a GET of URL that must succeed or, if there is no
// URL, a connection to Port on localhost.
type Check struct {
	URL  string
	Port int
	// Level is empty for a check that Kubernetes ignores.
	Level CheckLevel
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
	// User owns the file. The default is Pebble's own user.
	User string
	// Absent asks for the file to be removed.
	Absent bool
}

func (s Spec) validate() error {
	for name, service := range s.Services {
		if len(service.Command) == 0 {
			return field.Invalid("service %q has no command", name)
		}
		for _, arg := range service.Command {
			if arg == "[" || arg == "]" {
				return field.Invalid("service %q has the argument %q, which Pebble reserves", name, arg)
			}
		}
	}
	for name, check := range s.Checks {
		if check.URL == "" && field.Port(check.Port) != nil {
			return field.Invalid("check %q needs a URL, or a port from 1 to 65535", name)
		}
		if check.Level != "" && check.Level != LevelAlive && check.Level != LevelReady {
			return field.Invalid("check %q has the level %q; use LevelAlive, LevelReady or none", name, check.Level)
		}
	}
	for name := range s.Files {
		if !path.IsAbs(name) {
			return field.Invalid("file %q needs an absolute path", name)
		}
	}
	return nil
}

// layer is the part of Pebble's layer format that a Spec can express. A plan
// has the same shape.
type layer struct {
	Services map[string]layerService `yaml:"services,omitempty"`
	Checks   map[string]layerCheck   `yaml:"checks,omitempty"`
}

type layerService struct {
	Override    string            `yaml:"override"`
	Description string            `yaml:"description,omitempty"`
	Command     string            `yaml:"command"`
	Startup     string            `yaml:"startup"`
	Environment map[string]string `yaml:"environment,omitempty"`
	WorkingDir  string            `yaml:"working-dir,omitempty"`
	User        string            `yaml:"user,omitempty"`
}

type layerCheck struct {
	Override string `yaml:"override"`
	Level    string `yaml:"level,omitempty"`
	HTTP     struct {
		URL string `yaml:"url"`
	} `yaml:"http,omitempty"`
	TCP struct {
		Port int `yaml:"port"`
	} `yaml:"tcp,omitempty"`
}

func (s Service) inLayer() layerService {
	service := layerService{
		Override: "replace", Command: commandLine(s.Command), Startup: "enabled",
		Environment: s.Environment, WorkingDir: s.WorkingDir, User: s.User,
	}
	if s.Stopped {
		service.Startup = "disabled"
	}
	return service
}

func (s layerService) equal(other layerService) bool {
	return s.Description == other.Description && s.Command == other.Command && s.Startup == other.Startup &&
		maps.Equal(s.Environment, other.Environment) && s.WorkingDir == other.WorkingDir && s.User == other.User
}

func (c Check) inLayer() layerCheck {
	check := layerCheck{Override: "replace", Level: string(c.Level)}
	if check.HTTP.URL = c.URL; c.URL == "" {
		check.TCP.Port = c.Port
	}
	return check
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
