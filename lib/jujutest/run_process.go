package jujutest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest/hooktool"
	"github.com/gateway-tls/gateway-tls/lib/jujutest/internal/dispatch"
)

const (
	systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	// maxLine is where a line of output is broken, as Juju's logger does.
	maxLine = 4096
	// maxOutput is how much of an action's or a command's output is returned.
	maxOutput = 16 << 20
)

// linkTools makes the folder that leads every hook's PATH.
func (c *Controller) linkTools() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	target, err := filepath.Abs(cmp.Or(c.options.ToolPath, self))
	if err != nil {
		return "", err
	}
	dir, err := c.newDir()
	if err != nil {
		return "", err
	}
	for _, name := range hooktool.Names() {
		if _, ok := c.tool(name); ok {
			err = errors.Join(err, os.Symlink(target, filepath.Join(dir, name)))
		}
	}
	return dir, err
}

func (h *hookContext) runProcess(ctx context.Context) (status int, err error) {
	argv, err := h.commandLine()
	if err != nil {
		return 1, err
	}
	if argv == nil {
		return 0, nil
	}
	tools, err := h.c.tools()
	if err != nil {
		return 1, fmt.Errorf("cannot install hook tools: %w", err)
	}
	h.env["PATH"] = tools + ":" + cmp.Or(h.env["PATH"], systemPath)
	var env []string
	for _, name := range sortedKeys(h.env) {
		env = append(env, name+"="+h.env[name])
	}
	stdout, stderr := &output{h: h, level: "DEBUG"}, &output{h: h, level: "WARNING"}
	result, err := dispatch.Run(ctx, dispatch.Hook{
		Argv: argv, Dir: h.pod.charmDir, Env: env, ContextID: h.env["JUJU_CONTEXT_ID"],
		Stdout: stdout, Stderr: stderr, Serve: h.serve,
	})
	h.record.Stdout, h.record.Stderr = stdout.close(), stderr.close()
	h.record.Duration, h.record.PeakRSS = result.Duration, result.PeakRSS
	return result.Code, err
}

// commandLine returns nil for a hook that the charm does not implement.
func (h *hookContext) commandLine() ([]string, error) {
	if h.op.command != "" {
		shell, err := exec.LookPath("bash")
		if err != nil {
			shell = "/bin/sh"
		}
		return []string{shell, "-c", h.op.command}, nil
	}
	for _, name := range []string{"dispatch", h.env["JUJU_DISPATCH_PATH"]} {
		path := filepath.Join(h.pod.charmDir, name)
		info, err := os.Stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return nil, err
		case info.Mode()&0o111 != 0:
		case name == "dispatch":
			return nil, errors.New("dispatch is not executable: set its mode to 0755 and refresh")
		default: // Juju makes up for a missing execute bit here only
			err = os.Chmod(path, info.Mode()|0o100)
		}
		return []string{path}, err
	}
	if !h.op.isHook() {
		return nil, fmt.Errorf("action not implemented on unit %q", h.unit.name)
	}
	return nil, nil
}

func (h *hookContext) serve(request dispatch.Request) dispatch.Reply {
	out, err := h.call(juju.Call{Tool: request.Tool, Args: request.Args, Stdin: request.Stdin}, request.Dir)
	if err == nil {
		return dispatch.Reply{Stdout: string(out)}
	}
	refusal, ok := errors.AsType[*juju.ToolError](err)
	if !ok {
		refusal = &juju.ToolError{Code: 1, Message: err.Error()}
	}
	return dispatch.Reply{Code: refusal.Code, Stderr: "ERROR " + refusal.Message + "\n"}
}

// output sends one of a process's streams to the unit's log, line by line.
type output struct {
	h       *hookContext
	level   string
	partial []byte
	all     strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	if !o.h.op.isHook() {
		o.all.Write(p[:min(len(p), maxOutput-o.all.Len())])
	}
	o.partial = append(o.partial, p...)
	for {
		line, rest, whole := bytes.Cut(o.partial, []byte("\n"))
		if len(line) > maxLine {
			line, rest = o.partial[:maxLine], o.partial[maxLine:]
		} else if !whole {
			return len(p), nil
		}
		o.log(line)
		o.partial = rest
	}
}

func (o *output) close() string {
	if len(o.partial) > 0 {
		o.log(o.partial)
	}
	return o.all.String()
}

func (o *output) log(line []byte) {
	defer o.h.c.lock()()
	e := o.h.op.event
	o.h.log(o.level, "unit."+o.h.unit.name+"."+cmp.Or(e.Name, e.Action, "juju-exec"), string(line))
}
