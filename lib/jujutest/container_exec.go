package jujutest

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/gorilla/websocket"

	"github.com/gateway-tls/gateway-tls/lib/internal/pebbleapi"
	"github.com/gateway-tls/gateway-tls/lib/workload"
)

func (f *fakePebble) exec(request pebbleapi.ExecRequest) (begun, error) {
	args := request.Command
	if len(args) == 0 {
		return begun{}, errors.New("must specify command")
	}
	if _, planned := f.state.Plan.Services[request.ServiceContext]; request.ServiceContext != "" && !planned {
		return begun{}, fmt.Errorf("context service %q not found", request.ServiceContext)
	}
	i := slices.IndexFunc(f.state.Execs, func(script ExecScript) bool {
		return len(script.Args) <= len(args) && slices.Equal(script.Args, args[:len(script.Args)])
	})
	if i < 0 {
		f.unscripted = append(f.unscripted, args[0])
		return begun{}, fmt.Errorf("cannot find executable %q among the Execs of the container's state", args[0])
	}
	change := &fakeChange{script: f.state.Execs[i], ran: len(f.state.Ran)}
	change.outcome.Tasks = make([]pebbleapi.Task, 1)
	change.outcome.Tasks[0].Data.ExitCode = &change.script.ExitCode
	f.state.Ran = append(f.state.Ran, workload.Command{
		Args: args, Service: request.ServiceContext, Environment: request.Environment,
		WorkingDir: request.WorkingDir, User: request.User, Group: request.Group,
	})
	return f.begin(change), nil
}

// stream serves one of a command's websockets. The command ends once it has
// been given all its input.
func (f *fakePebble) stream(w http.ResponseWriter, r *http.Request) {
	change, err := f.change(r)
	if err != nil {
		reply(w, nil, err)
		return
	}
	conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered.
	}
	defer conn.Close()
	// An error from here on means that the client has gone.
	switch r.PathValue("stream") {
	case "stderr":
		_ = pebbleapi.Send(conn, []byte(change.script.Stderr))
	case "stdio":
		stdin, _ := pebbleapi.Receive(conn)
		f.mu.Lock()
		f.state.Ran[change.ran].Stdin = stdin
		f.mu.Unlock()
		close(change.done)
		_ = pebbleapi.Send(conn, []byte(change.script.Stdout))
	}
}
