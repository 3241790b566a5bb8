// Floor is an empty charm that makes the given hook-tool calls, one after the
// other, and reads their output. Each call is its number of words, then those:
//
//	floor 1 is-leader 2 status-set active
package main

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
)

func main() {
	for args := os.Args[1:]; len(args) > 0; {
		words, err := strconv.Atoi(args[0])
		if err != nil || words < 1 || words >= len(args) {
			fail("usage: floor [COUNT TOOL ARGUMENT...]...")
		}
		_, err = exec.Command(args[1], args[2:1+words]...).Output()
		// A refusal, such as "secret not found", is an answer too.
		if _, refused := errors.AsType[*exec.ExitError](err); err != nil && !refused {
			fail(err.Error())
		}
		args = args[1+words:]
	}
}

func fail(message string) {
	_, _ = os.Stderr.WriteString(message + "\n")
	os.Exit(2)
}
