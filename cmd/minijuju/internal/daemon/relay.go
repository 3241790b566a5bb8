package daemon

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
)

// The client sends an Invocation. The daemon answers with messages up to one
// that is Done, and the client follows each Read with an inputReply.
type (
	message struct {
		Stdout, Stderr []byte
		Read           bool
		Input          inputRequest
		Done           bool
		Status         int
	}
	inputReply struct {
		Data  []byte
		Error string
	}
)

// Relay runs call in the daemon at the other end of conn, and returns its exit
// status once the daemon has hung up.
func Relay(conn net.Conn, call *Call) (int, error) {
	defer conn.Close()
	encoder, decoder := gob.NewEncoder(conn), gob.NewDecoder(conn)
	err := encoder.Encode(call.Invocation)
	for err == nil {
		var m message
		if err = decoder.Decode(&m); err != nil {
			break
		}
		switch {
		case m.Done:
			_, _ = io.Copy(io.Discard, conn)
			return m.Status, nil
		case m.Read:
			var reply inputReply
			if reply.Data, err = call.read(m.Input); err != nil {
				reply.Error = err.Error()
			}
			err = encoder.Encode(reply)
		case len(m.Stdout) > 0:
			_, err = call.Stdout.Write(m.Stdout)
		default:
			_, err = call.Stderr.Write(m.Stderr)
		}
	}
	return 1, fmt.Errorf("lost the connection to the controller (see %s in its home): %w", logName, err)
}

// client is the daemon's end of one connection.
type client struct {
	mu      sync.Mutex
	encoder *gob.Encoder
	replies chan inputReply
}

// answer runs the command line that arrives on conn.
func answer(ctx context.Context, conn net.Conn, handle Handler) {
	decoder := gob.NewDecoder(conn)
	c := &client{encoder: gob.NewEncoder(conn), replies: make(chan inputReply, 1)}
	call := &Call{
		Stdout: writerFunc(func(p []byte) error { return c.send(message{Stdout: p}) }),
		Stderr: writerFunc(func(p []byte) error { return c.send(message{Stderr: p}) }),
		read:   c.read,
	}
	if decoder.Decode(&call.Invocation) != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		defer close(c.replies)
		for {
			var reply inputReply
			if decoder.Decode(&reply) != nil {
				return
			}
			c.replies <- reply
		}
	}()
	_ = c.send(message{Done: true, Status: handle(ctx, call)}) // The client may have left.
}

func (c *client) send(m message) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.encoder.Encode(m)
}

func (c *client) read(request inputRequest) ([]byte, error) {
	if err := c.send(message{Read: true, Input: request}); err != nil {
		return nil, err
	}
	reply, ok := <-c.replies
	switch {
	case !ok:
		return nil, context.Canceled
	case reply.Error != "":
		return nil, errors.New(reply.Error)
	}
	return reply.Data, nil
}

type writerFunc func([]byte) error

func (f writerFunc) Write(p []byte) (int, error) {
	if err := f(p); err != nil {
		return 0, err
	}
	return len(p), nil
}
