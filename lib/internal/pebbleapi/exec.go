package pebbleapi

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"sync"

	"github.com/gorilla/websocket"
)

// Output is how a command ended.
type Output struct {
	Stdout, Stderr []byte
	ExitCode       int
}

// Exec runs a command to its end. An exit status other than 0 is no error.
func (c *Client) Exec(ctx context.Context, request ExecRequest, stdin []byte) (Output, error) {
	request.SplitStderr = true
	task, id, err := post[ExecResult](ctx, c, "/v1/exec", request)
	if err != nil {
		return Output{}, err
	}
	streams, hangUp := context.WithCancel(ctx)
	defer hangUp()

	// Pebble starts the command once all three are connected.
	sockets := map[string]*websocket.Conn{}
	for _, name := range []string{"control", "stdio", "stderr"} {
		if sockets[name], err = c.websocket(streams, task.TaskID, name); err != nil {
			return Output{}, err
		}
	}
	var out Output
	var stdoutErr, stderrErr error
	var reading sync.WaitGroup
	reading.Go(func() { out.Stdout, stdoutErr = Receive(sockets["stdio"]) })
	reading.Go(func() { out.Stderr, stderrErr = Receive(sockets["stderr"]) })
	go func() { _ = Send(sockets["stdio"], stdin) }() // A command need not read its input.

	change, err := c.wait(ctx, id)
	if err != nil {
		return Output{}, err
	}
	reading.Wait()
	if err := errors.Join(stdoutErr, stderrErr); err != nil {
		return Output{}, unreachable(err)
	}
	if len(change.Tasks) == 0 || change.Tasks[0].Data.ExitCode == nil {
		return Output{}, errors.New("no exit status in Pebble's answer")
	}
	out.ExitCode = *change.Tasks[0].Data.ExitCode
	return out, nil
}

// websocket opens one of a task's connections, which closes when ctx is done.
func (c *Client) websocket(ctx context.Context, task, name string) (*websocket.Conn, error) {
	dialer := websocket.Dialer{NetDialContext: c.dial}
	conn, response, err := dialer.DialContext(ctx, "ws://localhost/v1/tasks/"+url.PathEscape(task)+"/websocket/"+name, nil)
	if err != nil {
		return nil, unreachable(err)
	}
	response.Body.Close()
	context.AfterFunc(ctx, func() { conn.Close() })
	return conn, nil
}

// Send writes a whole stream: binary messages, and a text message to end it.
func Send(conn *websocket.Conn, data []byte) error {
	for chunk := range slices.Chunk(data, 64<<10) {
		if err := conn.WriteMessage(websocket.BinaryMessage, chunk); err != nil {
			return err
		}
	}
	return conn.WriteMessage(websocket.TextMessage, []byte(`{"command":"end"}`))
}

// Receive reads a whole stream.
func Receive(conn *websocket.Conn) ([]byte, error) {
	var data []byte
	for {
		kind, chunk, err := conn.ReadMessage()
		if err != nil || kind == websocket.TextMessage {
			return data, err
		}
		data = append(data, chunk...)
	}
}
