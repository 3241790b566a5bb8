package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// Files in the daemon's home directory.
const (
	socketName = "controller.socket"
	lockName   = "controller.lock"
	logName    = "controller.log"
)

// marker is the only argument of the daemon's own process.
const marker = "--controller-process"

// startTimeout bounds the wait for a daemon that is starting or stopping.
const startTimeout = time.Minute

// ErrNotRunning means that no daemon serves the home directory.
var ErrNotRunning = errors.New("no controller is running")

// IsSelf reports whether this process was started by [Start], and so should
// call [Serve].
func IsSelf() bool { return len(os.Args) == 2 && os.Args[1] == marker }

// Dial connects to the daemon of home, or returns [ErrNotRunning].
func Dial(home string) (conn net.Conn, err error) {
	err = inDirectory(home, func() error {
		conn, err = net.Dial("unix", socketName)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, ErrNotRunning
	}
	return conn, err
}

// Start connects to the daemon of home, after starting this executable as that
// daemon if there is none. Of several processes that try at once, one starts it.
func Start(home string) (net.Conn, error) {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); {
		if conn, err := Dial(home); !errors.Is(err, ErrNotRunning) {
			return conn, err
		}
		switch err := spawn(home); {
		case err == nil:
			return Dial(home)
		case !errors.Is(err, syscall.EWOULDBLOCK):
			return nil, err
		}
		time.Sleep(20 * time.Millisecond)
	}
	return nil, fmt.Errorf("a controller holds %s but does not answer: see %s", lockName, filepath.Join(home, logName))
}

// spawn starts the daemon with the lock held and the socket already listening,
// so there is no moment at which it is running but not ready.
func spawn(home string) error {
	lock, err := os.OpenFile(filepath.Join(home, lockName), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return err
	}
	socket, err := listen(home)
	if err != nil {
		return err
	}
	defer socket.Close()
	log, err := os.OpenFile(filepath.Join(home, logName), os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, marker)
	cmd.Dir, cmd.Stdout, cmd.Stderr = home, log, log
	cmd.ExtraFiles = []*os.File{lock, socket}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	return cmd.Process.Release()
}

func listen(home string) (socket *os.File, err error) {
	err = inDirectory(home, func() error {
		if err := os.Remove(socketName); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		// Whoever can connect can run commands as this user.
		defer syscall.Umask(syscall.Umask(0o077))
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socketName})
		if err != nil {
			return err
		}
		defer listener.Close()
		listener.SetUnlinkOnClose(false)
		socket, err = listener.File()
		return err
	})
	return socket, err
}

// inDirectory calls f in dir. A socket's address holds about 100 bytes, so the
// socket is only ever named relative to its directory.
func inDirectory(dir string, f func() error) error {
	back, err := os.Getwd()
	if err != nil {
		return err
	}
	if err := os.Chdir(dir); err != nil {
		return err
	}
	return errors.Join(f(), os.Chdir(back))
}
