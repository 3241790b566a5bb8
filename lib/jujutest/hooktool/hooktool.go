// Package hooktool is the executable end of jujutest's hook tools.
//
// A charm that runs as a process finds relation-get and the rest on its PATH,
// as symbolic links to one executable: by default, the one that runs the model.
// That executable calls [Main] before it does anything else:
//
//	func TestMain(m *testing.M) {
//		hooktool.Main()
//		os.Exit(m.Run())
//	}
//
// The package imports next to nothing, so a program that calls Main from the
// init function of an equally small package answers before its heavier
// packages are initialised.
package hooktool

import (
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"syscall"

	"github.com/gateway-tls/gateway-tls/lib/jujutest/internal/frame"
)

// Names returns the names of all hook tools, sorted.
func Names() []string {
	return []string{
		"action-fail", "action-get", "action-log", "action-set", "application-version-set",
		"close-port", "config-get", "credential-get", "goal-state", "is-leader", "juju-log",
		"juju-reboot", "leader-get", "leader-set", "network-get", "open-port", "opened-ports",
		"relation-get", "relation-ids", "relation-list", "relation-model-get", "relation-set",
		"resource-get", "secret-add", "secret-get", "secret-grant", "secret-ids",
		"secret-info-get", "secret-remove", "secret-revoke", "secret-set", "state-delete",
		"state-get", "state-set", "status-get", "status-set", "storage-add", "storage-get",
		"storage-list",
	}
}

// Main acts as a hook tool and exits, if the program was started under a hook
// tool's name. Otherwise it returns at once.
func Main() {
	tool := baseName(os.Args[0])
	if !slices.Contains(Names(), tool) {
		return
	}
	// os.Exit would run the exit hooks of a test binary built with -cover or
	// -race, which print to the charm's stderr or sleep for a second.
	syscall.Exit(run(tool, os.Args[1:]))
}

func run(tool string, args []string) (status int) {
	reply, err := forward(tool, args)
	if err != nil {
		_, _ = os.Stderr.WriteString("ERROR " + err.Error() + "\n")
		return 1
	}
	_, _ = os.Stderr.WriteString(reply[frame.Stderr])
	if _, err := os.Stdout.WriteString(reply[frame.Stdout]); err != nil {
		return 1
	}
	return int(reply[frame.Code][0])
}

func forward(tool string, args []string) ([]string, error) {
	context := os.Getenv("JUJU_CONTEXT_ID")
	if context == "" {
		return nil, errors.New("JUJU_CONTEXT_ID not set")
	}
	dir, err := syscall.Getwd()
	if err != nil {
		return nil, err
	}
	var stdin []byte
	if readsStdin(tool, args) {
		if stdin, err = io.ReadAll(os.Stdin); err != nil {
			return nil, err
		}
	}
	socket := os.Getenv("JUJU_AGENT_SOCKET_ADDRESS")
	agent, err := dial(socket)
	if err != nil {
		return nil, &os.PathError{Op: "dial unix", Path: socket, Err: err}
	}
	defer agent.Close()
	request := []string{
		frame.Context: context, frame.Parent: strconv.Itoa(os.Getppid()),
		frame.Dir: dir, frame.Stdin: string(stdin), frame.Tool: tool,
	}
	if err := frame.Write(agent, append(request, args...)...); err != nil {
		return nil, err
	}
	reply, err := frame.Read(agent)
	if err != nil || len(reply) != frame.ReplyLen || len(reply[frame.Code]) != 1 {
		return nil, errors.New("connection is shut down")
	}
	return reply, nil
}

// dial avoids package net, which would bring a resolver and perhaps cgo with it.
func dial(path string) (*os.File, error) {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	socket := os.NewFile(uintptr(fd), path)
	if err := syscall.Connect(fd, &syscall.SockaddrUnix{Name: path}); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return socket, nil
}

func readsStdin(tool string, args []string) bool {
	if tool != "relation-set" && tool != "state-set" {
		return false
	}
	for i, arg := range args {
		if arg == "--file=-" || arg == "-" && i > 0 && args[i-1] == "--file" {
			return true
		}
	}
	return false
}

func baseName(path string) string {
	start := len(path)
	for start > 0 && path[start-1] != '/' {
		start--
	}
	return path[start:]
}
