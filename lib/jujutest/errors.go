package jujutest

import (
	"fmt"

	"github.com/juju/errors"
)

const (
	// ErrFailed marks the error of a hook, action or command that ran and failed.
	ErrFailed = errors.ConstError("failed")
	// ErrIdle is returned by [Unit.Step] when the unit has no hook to run.
	ErrIdle = errors.ConstError("no hook is ready")
	// ErrLoop is returned by [Controller.Settle] when hooks keep causing hooks.
	ErrLoop = errors.ConstError("the model does not settle")
)

func invalidf(format string, args ...any) error {
	return errors.WithType(fmt.Errorf(format, args...), errors.NotValid)
}
