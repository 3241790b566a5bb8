package jujutest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	jujuerrors "github.com/juju/errors"
	"gopkg.in/yaml.v2"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest/internal/toolio"
)

const (
	errDenied    = jujuerrors.ConstError("permission denied")
	errNotLeader = jujuerrors.ConstError("this unit is not the leader")

	// maxArgument is Linux's limit on one argument, less its final NUL.
	maxArgument = 128<<10 - 1
	// many is the argument count of a tool that takes any number.
	many = -1
)

// tool is one hook tool: its command line, and what it does.
type tool struct {
	flags []string // as for toolio.Parse
	words int      // the most arguments
	// A tool has read if it takes --format, else run.
	read   func(*invocation) (any, error)
	run    func(*invocation) error
	noText bool // YAML is the default format, and there is no "smart"
}

// tool looks a hook tool up by name.
func (c *Controller) tool(name string) (tool, bool) {
	if name == "relation-model-get" && !c.version.atLeast(3, 6, 2) || strings.HasPrefix(name, "leader-") && c.version.isJuju4() {
		return tool{}, false
	}
	t, ok := tools[name]
	return t, ok
}

const relationFlag = "r|relation="

var (
	secretFlags = []string{"owner=", "label=", "description=", "expire=", "rotate=", "file="}

	tools = map[string]tool{
		"config-get":              {read: configGet, words: 1, flags: []string{"all|a"}},
		"is-leader":               {read: isLeader},
		"leader-get":              {read: leaderGet, words: 1},
		"leader-set":              {run: leaderSet, words: many},
		"status-get":              {read: statusGet, flags: []string{"include-data", "application"}},
		"status-set":              {run: statusSet, words: 2, flags: []string{"application"}},
		"application-version-set": {run: applicationVersionSet, words: 1},
		"juju-log":                {run: jujuLog, words: many, flags: []string{"l|log-level=", "debug", "format="}},
		"goal-state":              {read: goalState, noText: true},
		"state-get":               {read: stateGet, words: 1, flags: []string{"strict"}},
		"state-set":               {run: stateSet, words: many, flags: []string{"file="}},
		"state-delete":            {run: stateDelete, words: 1},

		"network-get":    {read: networkGet, words: 1, flags: []string{relationFlag, "bind-address", "ingress-address", "egress-subnets", "primary-address"}},
		"open-port":      {run: openPort, words: 1, flags: []string{"endpoints=", "format="}},
		"close-port":     {run: closePort, words: 1, flags: []string{"endpoints=", "format="}},
		"opened-ports":   {read: openedPorts, flags: []string{"endpoints"}},
		"storage-list":   {read: storageList, words: 1},
		"storage-get":    {read: storageGet, words: 1, flags: []string{"s="}},
		"storage-add":    {run: storageAdd, words: many},
		"resource-get":   {run: resourceGet, words: 1},
		"credential-get": {read: credentialGet},
		"juju-reboot":    {run: jujuReboot, flags: []string{"now"}},

		"relation-ids":       {read: relationIDs, words: 1},
		"relation-list":      {read: relationList, flags: []string{relationFlag, "app"}},
		"relation-get":       {read: relationGet, words: 2, flags: []string{relationFlag, "app"}},
		"relation-set":       {run: relationSet, words: many, flags: []string{relationFlag, "app", "file=", "format="}},
		"relation-model-get": {read: relationModelGet, flags: []string{relationFlag}},

		"secret-add":      {run: secretAdd, words: many, flags: secretFlags},
		"secret-set":      {run: secretSet, words: many, flags: secretFlags},
		"secret-get":      {read: secretGet, words: 2, noText: true, flags: []string{"label=", "peek", "refresh"}},
		"secret-info-get": {read: secretInfoGet, words: 1, noText: true, flags: []string{"label="}},
		"secret-ids":      {read: secretIDs},
		"secret-remove":   {run: secretRemove, words: 1, flags: []string{"revision="}},
		"secret-grant":    {run: secretGrant, words: 1, flags: []string{relationFlag, "unit="}},
		"secret-revoke":   {run: secretRevoke, words: 1, flags: []string{relationFlag, "unit=", "app|application="}},

		"action-get":  {read: actionGet, words: 1},
		"action-set":  {run: actionSet, words: many},
		"action-fail": {run: actionFail, words: 1},
		"action-log":  {run: actionLog, words: many},
	}
)

// invocation is one call of a tool within a hook.
type invocation struct {
	*hookContext
	toolio.Args
	dir    string
	stdin  []byte
	stdout []byte
}

// call runs a hook tool for a charm whose working directory is dir.
func (h *hookContext) call(call juju.Call, dir string) ([]byte, error) {
	h.c.mu.Lock()
	if h.over {
		h.c.mu.Unlock()
		return nil, &juju.ToolError{Tool: call.Tool, Code: 1, Message: "connection is shut down"}
	}
	call.Args, call.Stdin = slices.Clone(call.Args), slices.Clone(call.Stdin)
	h.record.Calls = append(h.record.Calls, ToolCall{Call: call})
	n := len(h.record.Calls)
	h.c.mu.Unlock()

	var err error
	for _, fault := range h.faults {
		if fault.call != nil && err == nil {
			err = fault.call(n, call)
		}
	}
	defer h.c.lock()()
	var out []byte
	switch {
	case errors.Is(err, ErrKilled), errors.Is(h.record.Calls[max(n-2, 0)].Err, ErrKilled):
		err = ErrKilled
		h.kill(err)
	case err == nil:
		out, err = h.invoke(call, dir)
	}
	h.record.Calls[n-1].Err = err
	return out, err
}

func (h *hookContext) invoke(call juju.Call, dir string) ([]byte, error) {
	t, ok := h.c.tool(call.Tool)
	if !ok {
		return nil, fmt.Errorf("cannot run %s: %w", call.Tool, exec.ErrNotFound)
	}
	for _, arg := range call.Args { // what would stop a real process from starting
		if len(arg) > maxArgument {
			return nil, fmt.Errorf("cannot run %s: %w", call.Tool, syscall.E2BIG)
		}
		if strings.Contains(arg, "\x00") {
			return nil, fmt.Errorf("cannot run %s: %w", call.Tool, syscall.EINVAL)
		}
	}
	in := &invocation{hookContext: h, dir: dir, stdin: call.Stdin}
	err := in.execute(t, call.Args)
	if err == nil {
		return in.stdout, nil
	}
	code := 1
	if errors.As(err, new(toolio.UsageError)) {
		code = 2
	}
	return nil, &juju.ToolError{Tool: call.Tool, Code: code, Message: err.Error()}
}

func (in *invocation) execute(t tool, args []string) (err error) {
	flags := t.flags
	if t.read != nil {
		flags = slices.Concat(flags, []string{"format=", "o|output="})
	}
	if in.Args, err = toolio.Parse(args, flags...); err != nil {
		return err
	}
	if t.words != many && len(in.Words) > t.words {
		return toolio.Usagef("unrecognized args: %q", in.Words[t.words:])
	}
	if t.read == nil {
		return t.run(in)
	}
	formats := []string{toolio.Smart, toolio.YAML, toolio.JSON}
	if t.noText {
		formats = formats[1:]
	}
	format := cmp.Or(in.Flag("format"), formats[0])
	if !slices.Contains(formats, format) {
		return toolio.Usagef("invalid value %q for option --format: unknown format %q", format, format)
	}
	value, err := t.read(in)
	if err != nil {
		return err
	}
	text, err := toolio.Format(format, value)
	if err == nil && in.Has("o") {
		return os.WriteFile(in.path(in.Flag("o")), text, 0o600)
	}
	in.stdout = text
	return err
}

func (in *invocation) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(in.dir, name)
}

// settings reads --file and then KEY=VALUE arguments, which win.
func (in *invocation) settings() (map[string]string, error) {
	pairs, err := in.Pairs()
	if err != nil || !in.Has("file") {
		return pairs, err
	}
	text := in.stdin
	if name := in.Flag("file"); name != "-" {
		if text, err = os.ReadFile(in.path(name)); err != nil {
			return nil, err
		}
	}
	var settings map[string]string
	if err := yaml.Unmarshal(text, &settings); err != nil {
		return nil, err
	}
	settings = copyOf(settings)
	maps.Copy(settings, pairs)
	return settings, nil
}

// pick gives all of data for no key or "-", else that key's value or nil.
func pick[M ~map[string]V, V any](data M, key string) any {
	if key == "" || key == "-" {
		return copyOf(data)
	}
	if value, ok := data[key]; ok {
		return value
	}
	return nil
}

// object is a tool's structured output.
type object = map[string]any
