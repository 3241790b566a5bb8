package charmcheck

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	jujuyaml "gopkg.in/yaml.v2"
	"gopkg.in/yaml.v3"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
	"github.com/gateway-tls/gateway-tls/internal/field"
)

var yamlErrorPattern = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)

// load parses a YAML file, and returns nil if it is absent or malformed.
//
// Juju's parser, yaml.v2, decides what is well formed and what a scalar means.
// It keeps no positions, so the lines come from yaml.v3.
func (c *checker) load(file string) *node {
	data, err := charmfile.ReadYAML(c.files, file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		c.fault(file, "cannot be read: %v", err)
		return nil
	}
	var (
		value    any
		document yaml.Node
	)
	err = jujuyaml.Unmarshal(data, &value)
	if err == nil {
		err = yaml.Unmarshal(data, &document)
	}
	if err != nil {
		finding := Finding{File: file, Message: err.Error()}
		if match := yamlErrorPattern.FindStringSubmatch(err.Error()); match != nil {
			finding.Line, _ = strconv.Atoi(match[1])
			finding.Message = "is not valid YAML: " + match[2]
		}
		if line, cause := field.YAMLSlip(string(data)); line > 0 {
			finding.Line, finding.Message = line, fmt.Sprintf("is not valid YAML: this line %s (%v)", cause, err)
		}
		c.findings = append(c.findings, finding)
		return nil
	}
	if line := indentedByNoBreakSpace(&document); line > 0 {
		c.faultAt(file, line, "this line "+field.NoBreakSpace)
		return nil
	}
	root := &node{checker: c, file: file, line: 1}
	if len(document.Content) > 0 {
		root.fill(document.Content[0])
	}
	return root
}

// indentedByNoBreakSpace returns the line of such a key, or 0. It is well formed,
// but YAML takes the space for a part of the key, which then has another parent.
func indentedByNoBreakSpace(n *yaml.Node) int {
	for i, child := range n.Content {
		if isKey := n.Kind == yaml.MappingNode && i%2 == 0; isKey && strings.HasPrefix(child.Value, "\u00a0") {
			return child.Line
		}
		if line := indentedByNoBreakSpace(child); line > 0 {
			return line
		}
	}
	return 0
}

// fill gives n the content of from, with aliases and merges expanded. Cycles and
// runaway expansion need no guard here: load has refused them.
func (n *node) fill(from *yaml.Node) {
	switch from.Kind {
	case yaml.AliasNode:
		n.fill(from.Alias)
	case yaml.SequenceNode:
		n.kind = list
		for i, item := range from.Content {
			child := &node{checker: n.checker, file: n.file, line: item.Line, path: fmt.Sprintf("%s[%d]", n.path, i)}
			child.fill(item)
			n.children = append(n.children, child)
		}
	case yaml.MappingNode:
		n.kind = mapping
		n.addFields(from, false)
	case yaml.ScalarNode, yaml.DocumentNode:
		n.source, n.value = from.Value, scalarValue(from)
		if n.value != nil {
			n.kind = scalar
		}
	}
}

// addFields adds the entries of a mapping, or of what a "<<" key merges in.
func (n *node) addFields(from *yaml.Node, merged bool) {
	if from.Kind == yaml.AliasNode {
		from = from.Alias
	}
	if from.Kind == yaml.SequenceNode {
		for _, item := range slices.Backward(from.Content) {
			n.addFields(item, merged)
		}
		return
	}
	for pair := range slices.Chunk(from.Content, 2) {
		key, value := pair[0], pair[1]
		if key.Tag == "!!merge" {
			n.addFields(value, true)
			continue
		}
		line := key.Line
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		_, isText := scalarValue(key).(string)
		child := &node{
			checker: n.checker, file: n.file, line: line,
			path: strings.TrimPrefix(n.path+"."+key.Value, "."),
			key:  key.Value, keyIsText: isText, merged: merged,
		}
		child.fill(value)
		if earlier := n.get(child.key); earlier != nil {
			if !merged && !earlier.merged {
				child.warn("repeats the key on line %d, which Juju then ignores", earlier.line)
			}
			n.children = slices.DeleteFunc(n.children, func(c *node) bool { return c == earlier })
		}
		n.children = append(n.children, child)
	}
}

// scalarValue resolves a scalar as YAML 1.1 does, where "no" is a boolean.
func scalarValue(from *yaml.Node) any {
	text := from.Value
	switch {
	case from.Style&yaml.TaggedStyle != 0:
		text = from.Tag + " " + strconv.Quote(text)
	case from.Style != 0 || strings.ContainsAny(text, " \n"):
		return text
	}
	var document struct{ Value any }
	if jujuyaml.Unmarshal([]byte("value: "+text), &document) != nil {
		return from.Value
	}
	return document.Value
}
