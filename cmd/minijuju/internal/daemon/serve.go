package daemon

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// The descriptors that spawn hands over.
const (
	lockFD = 3 + iota
	socketFD
)

// The scratch directory in home, and the link to it, last as long as the daemon.
const (
	scratchName = "controller.run"
	linkPrefix  = "/tmp/minijuju-"
)

// Service is what the daemon runs.
type Service interface {
	// Handle is a [Handler].
	Handle(ctx context.Context, call *Call) int
	// Close ends whatever the service started.
	Close() error
}

// Serve is the daemon's main function. It serves until the service calls stop,
// a signal arrives or the home directory disappears, and then ends every
// process that it started. The process must exit when Serve returns: that is
// what hangs up on the client that asked it to stop.
//
// The service's scratch directory is removed at the end. Its path is short
// enough to have sockets below it.
func Serve(newService func(scratch string, stop func()) (Service, error)) error {
	syscall.CloseOnExec(lockFD)
	socket := os.NewFile(socketFD, socketName)
	listener, err := net.FileListener(socket)
	if err != nil {
		return fmt.Errorf("the controller is started by add-model, not by hand: %w", err)
	}
	socket.Close()
	scratch, removeScratch, err := makeScratch()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	service, err := newService(scratch, cancel)
	if err != nil {
		return errors.Join(err, removeScratch())
	}
	go func() {
		waitUntilGone(ctx, socketName)
		cancel()
		listener.Close()
	}()

	var calls sync.WaitGroup
	var lingering sync.Map // Keeps connections from the garbage collector, which would close them.
	for {
		conn, err := listener.Accept()
		if err != nil {
			break
		}
		calls.Go(func() {
			// A client that has stopped reading or answering must not hold up the end.
			defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now().Add(2 * time.Second)) })()
			answer(ctx, conn, service.Handle)
			if ctx.Err() == nil {
				conn.Close()
				return
			}
			lingering.Store(conn, nil)
		})
	}
	cancel()
	calls.Wait()
	err = service.Close()
	endSession()
	_ = os.Remove(socketName) // It may have gone with the home directory.
	err = errors.Join(err, removeScratch())
	lingering.Clear()
	return err
}

// makeScratch empties the scratch directory and gives it a short name. That is
// in /tmp because TMPDIR can be as long as the home directory.
func makeScratch() (link string, remove func() error, err error) {
	dir, err := filepath.Abs(scratchName)
	if err != nil {
		return "", nil, err
	}
	// A daemon that was killed has left both behind.
	links, _ := filepath.Glob(linkPrefix + "*")
	for _, link := range links {
		if target, _ := os.Readlink(link); target == dir {
			_ = os.Remove(link) // At worst it stays, harmless.
		}
	}
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return "", nil, err
	}
	link = linkPrefix + strings.ToLower(rand.Text()[:8])
	if os.Symlink(dir, link) != nil {
		return dir, func() error { return os.RemoveAll(scratchName) }, nil
	}
	return link, func() error { return errors.Join(os.RemoveAll(link), os.RemoveAll(scratchName)) }, nil
}

// waitUntilGone returns once path no longer exists, or ctx is done.
func waitUntilGone(ctx context.Context, path string) {
	ticker := time.NewTicker(200 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
				return
			}
		}
	}
}

// endSession kills what hooks and workloads left running. The daemon leads a
// session of its own, so its members are exactly the daemon's descendants.
// Without /proc it does nothing.
func endSession() {
	self := strconv.Itoa(os.Getpid())
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, err := os.ReadFile(path)
		if err != nil {
			continue
		}
		// After the command's name come its state, parent, group and session.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		pid, err := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		if err == nil && pid != os.Getpid() && len(fields) > 3 && fields[3] == self {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have just ended.
		}
	}
}
