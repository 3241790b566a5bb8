// Package option checks the charms' options, and words their faults alike.
package option

import (
	"context"
	"fmt"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/internal/duration"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Invalid is the blocked status for an option, with the cause formatted.
func Invalid(name, format string, args ...any) juju.Status {
	return juju.InvalidOption(name, fmt.Errorf(format, args...))
}

// Problems collects what is wrong with the options, so that the operator hears
// of every fault at once.
type Problems []juju.Status

// Parse returns what parse makes of an option's value, and adds its error to
// problems.
func Parse[In, Out any](problems *Problems, name string, parse func(In) (Out, error), given In) Out {
	value, err := parse(given)
	if err != nil {
		*problems = append(*problems, juju.InvalidOption(name, err))
	}
	return value
}

// ParseTimeout reads the value of api-timeout.
func ParseTimeout(text string) (time.Duration, error) {
	timeout, err := duration.Parse(text)
	if err == nil && timeout == 0 {
		return 0, errors.New("it must be more than 0")
	}
	return timeout, err
}

// Secret reads the user secret that an option names. If the operator has to
// correct the option or grant the secret, the error is a blocked status.
func Secret(ctx context.Context, h *juju.Hook, name string, id juju.SecretID) (juju.SecretContent, error) {
	content, err := h.Secret(ctx, id)
	switch {
	case errors.Is(err, errors.NotValid):
		return nil, Invalid(name, "it must be the id that juju add-secret printed")
	case errors.Is(err, errors.NotFound), errors.Is(err, errors.Forbidden):
		return nil, juju.Blocked("%s: the secret is not granted or does not exist; run: juju grant-secret %s %s", name, id, h.Unit.App())
	}
	return content, err
}
