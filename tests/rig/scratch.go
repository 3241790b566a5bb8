package rig

import (
	"io"
	"os"
	"os/exec"
	"syscall"
)

// janitorScript removes a directory once its standard input closes. A dying
// server may still be adding files, so it goes on trying for a minute.
const janitorScript = `read -r _
tries=60
until rm -rf -- "$1" || [ "$tries" = 0 ]; do
	tries=$((tries - 1))
	sleep 1
done`

// Scratch is a private temporary directory that is removed even when this
// process is killed.
type Scratch struct {
	Dir string

	janitor  *exec.Cmd
	lifeline io.Closer
}

// NewScratch makes the directory and starts its janitor: a shell that waits
// for a pipe from this process to close.
func NewScratch(name string) (*Scratch, error) {
	dir, err := os.MkdirTemp("", "gateway-tls-"+name+"-")
	if err != nil {
		return nil, err
	}
	janitor := exec.Command("sh", "-c", janitorScript, "janitor", dir)
	janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := janitor.StdinPipe()
	if err == nil {
		err = janitor.Start()
	}
	if err != nil {
		_ = os.Remove(dir)
		return nil, err
	}
	return &Scratch{Dir: dir, janitor: janitor, lifeline: lifeline}, nil
}

// Remove removes the directory now.
func (s *Scratch) Remove() {
	_ = s.lifeline.Close()
	_ = s.janitor.Wait() // what it cannot remove is left to the system
}
