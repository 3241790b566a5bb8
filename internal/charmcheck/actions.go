package charmcheck

import (
	"regexp"
	"slices"
	"strings"
)

var actionPattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)

func checkActions(actions *node, charm string) {
	for _, action := range actions.given().entries() {
		if !actionPattern.MatchString(action.key) {
			action.fault("is not a valid action name: use lower-case letters, digits and inner hyphens")
		}
		if reserved(charm, action.key) {
			action.fault(`has a reserved name: "juju" and "juju-*" are Juju's own`)
		}
		fields := action.given().entries()
		warnOfSlips(fields, []string{"description", "params", "required", "parallel", "execution-group", "additionalProperties"})
		for _, field := range fields {
			checkPlainJSON(field)
		}
		action.get("execution-group").text()
		checkFlag(action.get("parallel"))
		for _, param := range action.get("params").entries() {
			checkSchema(param)
		}
		checkKeywords(action)
		if action.get("params").length() > 0 && action.get("additionalProperties") == nil {
			action.warn("does not state additionalProperties, which is true in Juju 3 and false in Juju 4")
		}
	}
}

// checkPlainJSON refuses references, and keys that JSON cannot carry.
func checkPlainJSON(n *node) {
	if n.key == "$ref" || n.key == "$schema" {
		n.fault("is not allowed in an action: write the schema out in place")
	}
	if n.kind == mapping {
		n.fields()
	}
	for _, child := range n.children {
		checkPlainJSON(child)
	}
}

// checkFlag is stricter than node.boolean: in an action, a quoted "true" fails.
func checkFlag(flag *node) {
	if flag == nil {
		return
	}
	if _, ok := flag.value.(bool); !ok {
		flag.fault("must be true or false, not %s", flag.describe())
	}
}

// checkSchema checks a JSON Schema of draft 4, as far as Juju's parser does.
func checkSchema(schema *node) {
	schema.mustBe(mapping)
	checkKeywords(schema)
}

func checkKeywords(schema *node) {
	if schema.kind != mapping {
		return
	}
	for _, keyword := range schema.children {
		switch keyword.key {
		case "title", "description":
			keyword.text()
		case "type":
			checkTypes(keyword)
		case "pattern":
			if pattern, ok := keyword.text(); ok {
				checkPattern(keyword, pattern)
			}
		case "required":
			for _, name := range distinct(keyword.items()) {
				name.text()
			}
		case "enum":
			distinct(keyword.items())
		case "uniqueItems":
			checkFlag(keyword)
		case "exclusiveMinimum", "exclusiveMaximum":
			checkFlag(keyword)
			if bound := strings.Replace(keyword.key, "exclusiveM", "m", 1); schema.get(bound) == nil {
				keyword.fault("needs %s beside it", bound)
			}
		case "minimum", "maximum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
			checkLimit(schema, keyword)
		default:
			checkSubschemas(keyword)
		}
	}
}

func checkSubschemas(keyword *node) {
	var schemas []*node
	switch keyword.key {
	case "properties", "definitions":
		schemas = keyword.entries()
	case "patternProperties":
		schemas = keyword.entries()
		for _, schema := range schemas {
			checkPattern(schema, schema.key)
		}
	case "allOf", "anyOf", "oneOf":
		schemas = keyword.items()
	case "items":
		schemas = []*node{keyword}
		if keyword.kind == list {
			schemas = keyword.children
		}
	case "additionalProperties", "additionalItems":
		schemas = []*node{keyword}
		if keyword.kind != mapping {
			checkFlag(keyword)
			return
		}
	case "dependencies":
		for _, dependency := range keyword.entries() {
			if dependency.kind != list {
				schemas = append(schemas, dependency)
				continue
			}
			for _, name := range dependency.children {
				name.text()
			}
		}
	case "not":
		schemas = []*node{keyword}
	}
	for _, schema := range schemas {
		checkSchema(schema)
	}
}

func checkTypes(types *node) {
	known := []string{"string", "integer", "number", "boolean", "array", "object", "null"}
	if types.kind != list {
		types.oneOf(known...)
		return
	}
	for _, item := range types.children {
		if name, ok := item.text(); ok && !slices.Contains(known, name) {
			item.warn("should be %s, not %q", orList(known), name)
		}
	}
}

func checkPattern(at *node, pattern string) {
	if _, err := regexp.Compile(pattern); err != nil {
		at.fault("is not a Go regular expression: %s", printable(err.Error()))
	}
}

func checkLimit(schema, limit *node) {
	number, ok := limit.float()
	isBound := limit.key == "minimum" || limit.key == "maximum"
	switch {
	case !ok:
		limit.fault("must be a number, not %s", limit.describe())
	case limit.key == "multipleOf":
		if number <= 0 {
			limit.fault("must be above 0")
		}
	case !isBound && (number < 0 || number != float64(int64(number))):
		limit.fault("must be a whole number from 0, not %s", limit.source)
	case limit.key[:3] == "min":
		if most, ok := schema.get("max" + limit.key[3:]).float(); ok && number > most {
			limit.report(limit.key == "minItems", "cannot be above max"+limit.key[3:]) // Juju misses this one case
		}
	}
}

func (n *node) float() (float64, bool) {
	if n == nil {
		return 0, false
	}
	switch value := n.value.(type) {
	case int:
		return float64(value), true
	case uint64:
		return float64(value), true
	case float64:
		return value, true
	}
	return 0, false
}

// distinct reports the scalars among items that repeat an earlier one.
func distinct(items []*node) []*node {
	seen := map[any]bool{}
	for _, item := range items {
		if item.kind == scalar && seen[item.value] {
			item.fault("repeats %s", item.describe())
		}
		seen[item.value] = true
	}
	return items
}
