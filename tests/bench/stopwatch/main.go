// Stopwatch runs a program and prints its wall time and CPU time in
// nanoseconds, and its peak memory in KiB. The program's own output goes to
// standard error.
//
// Linux starts a process's peak at that of the process that spawned it. This
// one stays smaller than any charm, so the peak that it reports is the charm's.
package main

import (
	"os"
	"strconv"
	"syscall"
	"time"
)

func main() {
	if len(os.Args) < 2 {
		fail("usage: stopwatch PATH [ARGUMENT...]")
	}
	path := os.Args[1]
	attributes := &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 2, 2}}
	var status syscall.WaitStatus
	var usage syscall.Rusage

	began := time.Now()
	pid, err := syscall.ForkExec(path, os.Args[1:], attributes)
	if err == nil {
		_, err = syscall.Wait4(pid, &status, 0, &usage)
	}
	wall := time.Since(began)

	switch {
	case err != nil:
		fail("cannot run " + path + ": " + err.Error())
	case status != 0:
		fail(path + " failed")
	}
	for _, figure := range []int64{wall.Nanoseconds(), usage.Utime.Nano() + usage.Stime.Nano(), usage.Maxrss} {
		_, _ = os.Stdout.WriteString(strconv.FormatInt(figure, 10) + "\n")
	}
}

func fail(message string) {
	_, _ = os.Stderr.WriteString(message + "\n")
	os.Exit(1)
}
