// Package field checks the values that options and relation data carry into
// Kubernetes objects. Its errors are one short line, fit for a status, and match
// errors.NotValid.
package field

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

const (
	maxLabel     = 63
	maxSubdomain = 253
	maxQuoted    = 40
)

var label = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`)

// Invalid returns an error that matches errors.NotValid and says no more than
// it is told to.
func Invalid(format string, args ...any) error {
	return errors.WithType(fmt.Errorf(format, args...), errors.NotValid)
}

// Blocked is [Invalid] for an error that a charm may simply return: it is a
// blocked status too, so the hook does not fail.
func Blocked(format string, args ...any) error {
	return errors.WithType(juju.Blocked(format, args...), errors.NotValid)
}

// Quote returns the start of someone else's text, safe to show in a message.
func Quote(text string) string {
	if len(text) > maxQuoted {
		return strconv.Quote(strings.ToValidUTF8(text[:maxQuoted], "")) + "..."
	}
	return strconv.Quote(text)
}

// Trim removes the spaces, quotes, separators and invisible characters that come
// along when a value is typed or pasted.
func Trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || strings.ContainsRune("\"'`“”‘’,;", r)
	})
}

// Label checks the name of a Service or a namespace.
func Label(key, value string) error {
	switch {
	case value == "":
		return Invalid("%s is missing", key)
	case len(value) > maxLabel || !label.MatchString(value):
		return Invalid("%s %s must be at most %d lower-case letters, digits and inner hyphens", key, Quote(value), maxLabel)
	}
	return nil
}

// Subdomain checks the name of any other object, or of a host.
func Subdomain(key, value string) error {
	if value == "" {
		return Invalid("%s is missing", key)
	}
	for part := range strings.SplitSeq(value, ".") {
		if len(value) > maxSubdomain || !label.MatchString(part) {
			return Invalid("%s %s must be at most %d lower-case letters, digits, dots and inner hyphens", key, Quote(value), maxSubdomain)
		}
	}
	return nil
}

// Port checks a TCP port.
func Port(port int) error {
	if port < 1 || port > 65535 {
		return Invalid("port %d must be from 1 to 65535", port)
	}
	return nil
}

// ParsePort reads and checks a TCP port.
func ParsePort(text string) (int, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return 0, Invalid("port is missing")
	}
	port, err := strconv.Atoi(text)
	if err != nil {
		return 0, Invalid("port %s must be a number from 1 to 65535", Quote(text))
	}
	return port, Port(port)
}

// ParseBool reads true or false in any case; empty text gives absent.
func ParseBool(key, text string, absent bool) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "":
		return absent, nil
	case "true":
		return true, nil
	case "false":
		return false, nil
	}
	return false, Invalid("%s %s must be true or false", key, Quote(text))
}
