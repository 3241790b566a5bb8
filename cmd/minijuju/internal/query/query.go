// Package query evaluates the part of juju wait-for's query language that
// minijuju offers: comparisons of fields with literals, &&, ||, parentheses,
// len, forEach, startsWith and endsWith.
package query

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Value is a [String], [Int], [Bool] or [List].
type Value interface{ kind() string }

// The kinds of [Value].
type (
	// String is text.
	String string
	// Int is a whole number.
	Int int
	// Bool is true or false.
	Bool bool
	// List is a collection of entities, such as an application's units.
	List []Scope
)

func (String) kind() string { return "a string" }
func (Int) kind() string    { return "a number" }
func (Bool) kind() string   { return "a condition" }
func (List) kind() string   { return "a list" }

// Scope holds the fields of one entity, by name.
type Scope map[string]Value

// Query reports whether an entity has reached the goal.
type Query func(Scope) bool

// Parse checks text against example, which has every field that a real entity
// has and one element in each list. A misspelt field is thus an error at once,
// not a wait that never ends.
func Parse(text string, example Scope) (Query, error) {
	tokens := regexp.MustCompile(`"[^"]*"|'[^']*'|[\w.-]+|[=!<>]=|=>|&&|\|\||\S`).FindAllString(text, -1)
	p := &parser{tokens: tokens, example: example}
	condition := p.expect(p.or(), Bool(false))
	if len(p.tokens) > 0 {
		p.failf("unexpected %s", p.peek())
	}
	if p.err != nil {
		return nil, fmt.Errorf("cannot use query %q: %w", text, p.err)
	}
	return func(s Scope) bool { return condition(s) == Bool(true) }, nil
}

type expression func(Scope) Value

func constant(v Value) expression { return func(Scope) Value { return v } }

// parser keeps its first error, and from then on returns harmless expressions.
type parser struct {
	tokens  []string
	example Scope
	err     error
}

func (p *parser) failf(format string, args ...any) expression {
	p.err, p.tokens = cmp.Or(p.err, fmt.Errorf(format, args...)), nil
	return constant(Bool(false))
}

func (p *parser) peek() string {
	if len(p.tokens) == 0 {
		return "end of query"
	}
	return p.tokens[0]
}

func (p *parser) next() string {
	token := p.peek()
	p.tokens = p.tokens[min(1, len(p.tokens)):]
	return token
}

func (p *parser) require(token string) {
	if p.peek() != token {
		p.failf("expected %s, got %s", token, p.peek())
	}
	p.next()
}

// expect returns e if its values are of the same kind as like.
func (p *parser) expect(e expression, like Value) expression {
	if got := e(p.example); got.kind() != like.kind() {
		p.failf("expected %s, got %s", like.kind(), got.kind())
		return constant(like)
	}
	return e
}

func (p *parser) or() expression  { return p.logical("||", true, p.and) }
func (p *parser) and() expression { return p.logical("&&", false, p.comparison) }

// logical parses operands joined by op, of which one that is decisive gives the result.
func (p *parser) logical(op string, decisive Bool, operand func() expression) expression {
	left := operand()
	if p.peek() != op {
		return left
	}
	p.next()
	left, right := p.expect(left, decisive), p.expect(p.logical(op, decisive, operand), decisive)
	return func(s Scope) Value {
		if left(s) == decisive {
			return decisive
		}
		return right(s)
	}
}

func (p *parser) comparison() expression {
	left := p.operand()
	orders, ok := map[string][]int{"==": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}[p.peek()]
	if !ok {
		return left
	}
	p.next()
	if _, ok := left(p.example).(List); ok {
		return p.failf("a list cannot be compared: use len or forEach")
	}
	right := p.expect(p.operand(), left(p.example))
	return func(s Scope) Value { return Bool(slices.Contains(orders, compare(left(s), right(s)))) }
}

func compare(a, b Value) int {
	if a, ok := a.(Int); ok {
		return cmp.Compare(a, b.(Int))
	}
	return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b))
}

func (p *parser) operand() expression {
	if len(p.tokens) == 0 {
		return p.failf("unexpected end of query")
	}
	token := p.next()
	if number, err := strconv.Atoi(token); err == nil {
		return constant(Int(number))
	}
	switch {
	case token == "(":
		defer p.require(")")
		return p.or()
	case token == "true" || token == "false":
		return constant(Bool(token == "true"))
	case token == `"` || token == "'":
		return p.failf("a string is not closed")
	case token[0] == '"' || token[0] == '\'':
		return constant(String(token[1 : len(token)-1]))
	case p.peek() == "(":
		p.next()
		defer p.require(")")
		return p.call(token)
	case p.example[token] != nil:
		return func(s Scope) Value { return s[token] }
	}
	return p.failf("%s is not one of %s (a string needs quotes)", token, strings.Join(slices.Sorted(maps.Keys(p.example)), ", "))
}

func (p *parser) call(function string) expression {
	switch function {
	case "len":
		list := p.expect(p.or(), List{{}})
		return func(s Scope) Value { return Int(len(list(s).(List))) }
	case "startsWith":
		return p.stringTest(strings.HasPrefix)
	case "endsWith":
		return p.stringTest(strings.HasSuffix)
	case "forEach":
		return p.forEach()
	}
	return p.failf("function %s is not one of endsWith, forEach, len, startsWith", function)
}

func (p *parser) stringTest(test func(s, part string) bool) expression {
	text := p.expect(p.or(), String(""))
	p.require(",")
	part := p.expect(p.or(), String(""))
	return func(s Scope) Value { return Bool(test(string(text(s).(String)), string(part(s).(String)))) }
}

// forEach parses "units, unit => condition". It is false of an empty list.
func (p *parser) forEach() expression {
	list := p.expect(p.or(), List{{}})
	p.require(",")
	name := p.next()
	p.require("=>")
	outer := p.example
	p.example = bind(outer, name, list(outer).(List)[0])
	condition := p.expect(p.or(), Bool(false))
	p.example = outer
	return func(s Scope) Value {
		elements := list(s).(List)
		fails := func(element Scope) bool { return condition(bind(s, name, element)) == Bool(false) }
		return Bool(len(elements) > 0 && !slices.ContainsFunc(elements, fails))
	}
}

// bind returns outer with the element's fields added as "name.field".
func bind(outer Scope, name string, element Scope) Scope {
	inner := maps.Clone(outer)
	for field, value := range element {
		inner[name+"."+field] = value
	}
	return inner
}
