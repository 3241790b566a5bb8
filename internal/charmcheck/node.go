package charmcheck

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type kind int

const (
	empty kind = iota
	scalar
	list
	mapping
)

// node is a YAML value that knows where it was written and reports its own
// faults. A nil node is an absent key: every method accepts it and reports
// nothing, so a rule for an optional key needs no test for presence.
type node struct {
	checker *checker
	file    string
	line    int
	path    string // such as "requires.certificates.limit"

	key       string // in the parent mapping
	keyIsText bool
	merged    bool

	kind     kind
	source   string // of a scalar, as written
	value    any    // of a scalar
	children []*node
}

func (n *node) fault(format string, args ...any) { n.report(false, fmt.Sprintf(format, args...)) }
func (n *node) warn(format string, args ...any)  { n.report(true, fmt.Sprintf(format, args...)) }

func (n *node) report(warning bool, message string) {
	if n == nil {
		return
	}
	if n.path != "" {
		message = printable(n.path) + " " + message
	}
	n.checker.findings = append(n.checker.findings, Finding{File: n.file, Line: n.line, Message: message, Warning: warning})
}

// printable quotes text that would garble a terminal or split a finding's line.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// describe names what the node holds, for "must be ..., not ..." messages.
func (n *node) describe() string {
	switch n.value.(type) {
	case string:
		return strconv.Quote(n.source)
	case bool:
		return "the boolean " + n.source
	case nil:
		return [...]string{empty: "empty", list: "a list", mapping: "a mapping"}[n.kind]
	}
	return "the number " + n.source
}

// given returns nil for a key without a value, where Juju takes that as absent.
func (n *node) given() *node {
	if n.is(empty) {
		return nil
	}
	return n
}

func (n *node) length() int {
	if n == nil {
		return 0
	}
	return len(n.children)
}

// get returns the value under key, if n is a mapping that has it.
func (n *node) get(key string) *node {
	if !n.is(mapping) {
		return nil
	}
	if i := slices.IndexFunc(n.children, func(c *node) bool { return c.key == key }); i >= 0 {
		return n.children[i]
	}
	return nil
}

// need is get for a key that must be there.
func (n *node) need(key string) *node {
	child := n.get(key)
	if child == nil && n.is(mapping) {
		n.fault("needs the key %q", key)
	}
	return child
}

// mustBe faults a node that is not of the wanted kind, a list or a mapping.
func (n *node) mustBe(want kind) {
	if n != nil && n.kind != want {
		n.fault("must be %s, not %s", (&node{kind: want}).describe(), n.describe())
	}
}

func (n *node) is(want kind) bool { return n != nil && n.kind == want }

// items returns the elements of a list.
func (n *node) items() []*node {
	n.mustBe(list)
	if !n.is(list) {
		return nil
	}
	return n.children
}

// entries returns the values of a mapping whose keys Juju converts to strings.
func (n *node) entries() []*node {
	n.mustBe(mapping)
	if !n.is(mapping) {
		return nil
	}
	return n.children
}

// fields returns the values of a mapping whose keys must be strings already.
func (n *node) fields() []*node {
	fields := n.entries()
	for _, field := range fields {
		if !field.keyIsText {
			field.fault("is not read as a string: put the key in quotes")
		}
	}
	return fields
}

// record checks that n is a mapping, and warns of keys that Juju ignores
// because they are a slip away from a known one.
func (n *node) record(known ...string) {
	warnOfSlips(n.fields(), known)
}

func warnOfSlips(fields []*node, known []string) {
	for _, field := range fields {
		if slices.Contains(known, field.key) {
			continue
		}
		if i := slices.IndexFunc(known, func(key string) bool { return nearly(field.key, key) }); i >= 0 {
			field.warn("is ignored by Juju: did you mean %q?", known[i])
		}
	}
}

// nearly reports whether typed differs from key only in case, underscores and
// one letter added, dropped, changed or swapped with its neighbour.
func nearly(typed, key string) bool {
	typed = strings.ReplaceAll(strings.ToLower(typed), "_", "-")
	key = strings.ToLower(key)
	for typed != "" && key != "" && typed[0] == key[0] {
		typed, key = typed[1:], key[1:]
	}
	for typed != "" && key != "" && typed[len(typed)-1] == key[len(key)-1] {
		typed, key = typed[:len(typed)-1], key[:len(key)-1]
	}
	swapped := len(typed) == 2 && len(key) == 2 && typed[0] == key[1] && typed[1] == key[0]
	return swapped || len(typed) <= 1 && len(key) <= 1
}

func (n *node) text() (string, bool) {
	if n == nil {
		return "", false
	}
	text, ok := n.value.(string)
	switch {
	case ok:
	case n.kind == scalar:
		n.fault("must be a string, not %s: put it in quotes", n.describe())
	default:
		n.fault("must be a string, not %s", n.describe())
	}
	return text, ok
}

// looseText is text where Juju takes any scalar as it is written.
func (n *node) looseText() string {
	if n.given() == nil {
		return ""
	}
	if n.kind != scalar {
		n.text()
	}
	return n.source
}

// number returns the whole number that n holds, quoted or not, as Juju does.
func (n *node) number() (int64, bool) {
	switch value := n.value.(type) {
	case int:
		return int64(value), true
	case string:
		number, err := strconv.ParseInt(value, 0, 64)
		return number, err == nil
	}
	return 0, false
}

func (n *node) integer() (int64, bool) {
	if n == nil {
		return 0, false
	}
	number, ok := n.number()
	if !ok {
		n.fault("must be a whole number, not %s", n.describe())
	}
	return number, ok
}

// boolean accepts a quoted "true" too, as Juju does.
func (n *node) boolean() bool {
	if n == nil {
		return false
	}
	switch value := n.value.(type) {
	case bool:
		return value
	case string:
		if truth, err := strconv.ParseBool(value); err == nil {
			return truth
		}
	}
	n.fault("must be true or false, not %s", n.describe())
	return false
}

// oneOf returns the node's text if it is among choices, and "" otherwise.
func (n *node) oneOf(choices ...string) string {
	if n == nil {
		return ""
	}
	if text, _ := n.value.(string); slices.Contains(choices, text) {
		return text
	}
	n.fault("must be %s, not %s", orList(choices), n.describe())
	return ""
}

// matching returns the node's text if it fits pattern, which want puts in words.
func (n *node) matching(pattern *regexp.Regexp, want string) string {
	text, ok := n.text()
	if ok && !pattern.MatchString(text) {
		n.fault("must be %s, not %s", want, n.describe())
		return ""
	}
	return text
}

func orList(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}
