// Package header checks the lists of HTTP header names that authenticators send.
package header

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/field"
)

const (
	maxNames = 100
	maxName  = 256
)

// token is as in RFC 9110.
var token = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")

// Check refuses a list, sent under key, that a proxy could not use.
func Check(key string, names []string) error {
	if len(names) > maxNames {
		return field.Invalid("%s has %d names; the limit is %d", key, len(names), maxNames)
	}
	for _, name := range names {
		if len(name) > maxName || !token.MatchString(name) {
			return field.Invalid("%s has %s, which is not an HTTP header name", key, field.Quote(name))
		}
	}
	return nil
}

// Tidy drops stray spaces, and names that differ only in case.
func Tidy(names []string) []string {
	var tidy []string
	for _, name := range names {
		name = strings.TrimSpace(name)
		if !slices.ContainsFunc(tidy, func(seen string) bool { return strings.EqualFold(seen, name) }) {
			tidy = append(tidy, name)
		}
	}
	return tidy
}
