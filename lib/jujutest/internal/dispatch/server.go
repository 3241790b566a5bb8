package dispatch

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/gateway-tls/gateway-tls/lib/jujutest/internal/frame"
)

// maxSocketDir leaves room, within the 104 to 108 bytes that a socket's path
// may have, for a temporary folder and the socket's name.
const maxSocketDir = 70

// server is the socket of one hook.
type server struct {
	hook     Hook
	path     string
	listener net.Listener

	mu      sync.Mutex // one call at a time
	closed  bool
	peakRSS int64
}

func listen(hook Hook) (*server, error) {
	parent := os.TempDir()
	if len(parent) > maxSocketDir || !filepath.IsAbs(parent) {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, "juju-")
	if err != nil {
		return nil, err
	}
	s := &server{hook: hook, path: filepath.Join(dir, "agent")}
	if s.listener, err = net.Listen("unix", s.path); err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	go func() {
		for {
			conn, err := s.listener.Accept()
			if err != nil {
				return
			}
			go s.handle(conn)
		}
	}()
	return s, nil
}

// close waits for the call in progress, and no other follows it.
func (s *server) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	_ = s.listener.Close()
	_ = os.RemoveAll(filepath.Dir(s.path))
}

func (s *server) handle(conn net.Conn) {
	defer conn.Close()
	request, err := frame.Read(conn)
	if err != nil || len(request) < frame.Args {
		return
	}
	reply := s.answer(request)
	// A tool that has gone away has no use for its answer.
	_ = frame.Write(conn, string([]byte{byte(reply.Code)}), reply.Stdout, reply.Stderr)
}

func (s *server) answer(request []string) Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	if id := request[frame.Context]; s.closed || id != s.hook.ContextID {
		return Reply{Code: 1, Stderr: fmt.Sprintf("ERROR bad request: expected context id %q, got %q\n", s.hook.ContextID, id)}
	}
	s.peakRSS = max(s.peakRSS, peakRSS(request[frame.Parent]))
	return s.hook.Serve(Request{
		Tool: request[frame.Tool], Args: request[frame.Args:],
		Dir: request[frame.Dir], Stdin: []byte(request[frame.Stdin]),
	})
}

// peakRSS reads a live process's high-water mark, or returns 0. The figure that
// wait(2) gives is no use: a child starts with the mark of the process that
// forked it.
func peakRSS(pid string) int64 {
	status, _ := os.ReadFile(filepath.Join("/proc", pid, "status"))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	figure, _, _ := strings.Cut(rest, "kB")
	kib, _ := strconv.ParseInt(strings.TrimSpace(figure), 10, 64)
	return kib << 10
}
