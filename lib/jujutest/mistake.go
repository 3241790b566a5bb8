package jujutest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// ErrMistake is the cause of a hook's failure when a charm that runs in process
// uses a name that its files do not declare, or ignores an action. Under Juju the
// charm would only log that.
const ErrMistake = errors.ConstError("mistake")

var _ juju.StrictAgent = (*agent)(nil)

func (a *agent) Declares(kind juju.Declaration, name string) bool {
	ch := a.h.charm
	switch kind {
	case juju.DeclaredOption:
		return slices.Contains(sortedKeys(ch.files.Options), name)
	case juju.DeclaredEndpoint:
		return ch.hasEndpoint(name)
	case juju.DeclaredBinding:
		return ch.hasBinding(name)
	case juju.DeclaredStorage:
		return slices.Contains(sortedKeys(ch.files.Meta.Storage), name)
	case juju.DeclaredResource:
		return slices.Contains(sortedKeys(ch.files.Meta.Resources), name)
	case juju.DeclaredContainer:
		return slices.Contains(ch.containers(), name)
	}
	return false
}

func (a *agent) Mistake(message string) { a.mistakes = append(a.mistakes, message) }

func (a *agent) mistakeError() error {
	if len(a.mistakes) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrMistake, strings.Join(a.mistakes, "\n"))
}

// tryAction runs an action only until it shows that it is handled, so it needs
// no parameters.
func (w *world) tryAction(ctx context.Context, name string) error {
	stop := OnCall(func(_ int, call juju.Call) error {
		if strings.HasPrefix(call.Tool, "action-") {
			return ErrKilled
		}
		return nil
	})
	// What any hook would write must not pass for the action's own work.
	if err := w.repeat(ctx, Hook("config-changed")); err != nil {
		return err
	}
	_, err := w.unit.operate(ctx, []Fault{stop}, func() (*operation, error) { return &operation{event: Action(name, nil)}, nil })
	if errors.Is(err, ErrKilled) {
		return nil
	}
	return err
}
