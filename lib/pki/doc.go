// Package pki reads and writes keys, names, requests and certificate chains,
// and signs requests. It knows nothing of Juju or Kubernetes.
//
// The Parse functions take text as people paste or type it, and give the same
// value as for clean input, so callers compare meaning and never bytes. Their
// errors match [errors.NotValid], name the cause and the next step, and never
// quote key material, so they can go into a status unchanged. The time is
// always the caller's to give.
//
// [Criteria] chooses a chain from what an operator or a provider gave, as a TLS
// client would, and says what it left out.
package pki

import (
	"fmt"

	"github.com/juju/errors"
)

// invalidf reports bad input.
func invalidf(format string, args ...any) error {
	return errors.WithType(fmt.Errorf(format, args...), errors.NotValid)
}

// quote makes someone else's text safe and short enough for a message.
func quote(text string) string {
	const limit = 80
	if runes := []rune(text); len(runes) > limit {
		text = string(runes[:limit]) + "..."
	}
	return fmt.Sprintf("%q", text)
}
