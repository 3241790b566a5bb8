package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
)

// project is a charmcraft.yaml, by key. Juju never reads that file, so what it
// says must be written into the files that Juju does read. Its values stay YAML
// nodes, so that each reaches Juju spelled as its author spelled it.
type project map[string]yaml.Node

// UnmarshalYAML lets the last of a repeated key count, as Juju's parser does.
func (p *project) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: write keys with their values, such as name: shop", node.Line)
	}
	var last []*yaml.Node
	seen := map[string]bool{}
	for _, pair := range slices.Backward(slices.Collect(slices.Chunk(node.Content, 2))) {
		if key := pair[0].Value; !seen[key] {
			seen[key], last = true, append(last, pair...)
		}
	}
	return (&yaml.Node{Kind: yaml.MappingNode, Content: last}).Decode((*map[string]yaml.Node)(p))
}

// readProject returns an empty project if the directory has no charmcraft.yaml.
func readProject(dir string) (project, error) {
	data, err := charmfile.ReadYAML(os.DirFS(dir), charmfile.CharmcraftFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var p project
	if err == nil {
		err = yaml.Unmarshal(data, &p)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", charmfile.CharmcraftFile, err)
	}
	return p, nil
}

// base returns the first base to run on, in whichever of charmcraft's three forms
// it is given, or "".
func (p project) base() string {
	type release struct{ Name, Channel string }
	var (
		base  string
		bases []struct {
			Release release   `yaml:",inline"`
			RunOn   []release `yaml:"run-on"`
			BuildOn []release `yaml:"build-on"`
		}
	)
	p.decode("base", &base)
	if base != "" {
		return base
	}
	p.decode("bases", &bases)
	for _, entry := range bases {
		first := slices.Concat(entry.RunOn, entry.BuildOn, []release{entry.Release})[0]
		if first.Name != "" && first.Channel != "" {
			return first.Name + "@" + first.Channel
		}
	}
	if platforms := p["platforms"].Content; len(platforms) > 0 && strings.Contains(platforms[0].Value, "@") {
		base, _, _ = strings.Cut(platforms[0].Value, ":") // as in ubuntu@24.04:amd64
	}
	return base
}

// decode reads as much of a key's value as has the shape wanted.
func (p project) decode(key string, into any) {
	if node, ok := p[key]; ok {
		_ = node.Decode(into)
	}
}

// file returns what charmcraft would write as one of Juju's files. The error
// matches [fs.ErrNotExist] if the project has nothing for it.
func (p project) file(name string) ([]byte, error) {
	var content yaml.Node
	switch name {
	case charmfile.MetadataFile:
		content = p.metadata()
	case charmfile.ConfigFile:
		content = p["config"]
	case charmfile.ActionsFile:
		content = p["actions"]
	}
	standalone, err := expand(&content, nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", charmfile.CharmcraftFile, err)
	}
	if len(standalone.Content) == 0 {
		return nil, fs.ErrNotExist
	}
	if extensions := p["extensions"]; len(extensions.Content) > 0 {
		return nil, fmt.Errorf("%s has extensions, which only charmcraft can expand: write out what `charmcraft expand-extensions` prints", charmfile.CharmcraftFile)
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := cmp.Or(encoder.Encode(standalone), encoder.Close()); err != nil {
		return nil, fmt.Errorf("cannot make %s from %s: %w", name, charmfile.CharmcraftFile, err)
	}
	return text.Bytes(), nil
}

func (p project) metadata() yaml.Node {
	metadata := yaml.Node{Kind: yaml.MappingNode}
	add := func(key string, value yaml.Node) {
		if !value.IsZero() {
			metadata.Content = append(metadata.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, &value)
		}
	}
	for _, key := range []string{
		"name", "summary", "description", "assumes", "charm-user", "subordinate", "terms",
		"containers", "resources", "storage", "devices", "provides", "requires", "peers", "extra-bindings",
	} {
		add(key, p[key])
	}
	add("display-name", p["title"])

	var links project
	p.decode("links", &links)
	if contact := links["contact"]; contact.Kind == yaml.ScalarNode {
		links["contact"] = yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{&contact}}
	}
	keys := map[string]string{"contact": "maintainers", "documentation": "docs", "issues": "issues", "source": "source", "website": "website"}
	for _, link := range slices.Sorted(maps.Keys(keys)) {
		add(keys[link], links[link])
	}
	return metadata
}

// expand copies a value with its aliases written out, since their anchors may go
// to another file. It avoids the styles that the encoder does not write back
// faithfully: flow, and text over several lines. within holds the values around it.
func expand(node *yaml.Node, within []*yaml.Node) (*yaml.Node, error) {
	if node.Kind == yaml.AliasNode {
		if slices.Contains(within, node.Alias) {
			return nil, fmt.Errorf("line %d: the alias *%s is inside its own anchor: remove it", node.Line, node.Value)
		}
		return expand(node.Alias, within)
	}
	copied := &yaml.Node{Kind: node.Kind, Tag: node.Tag, Value: node.Value, Style: node.Style &^ yaml.FlowStyle}
	if node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 || strings.Contains(node.Value, "\n") {
		copied.Style = node.Style&yaml.TaggedStyle | yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		expanded, err := expand(child, append(within, node))
		if err != nil {
			return nil, err
		}
		copied.Content = append(copied.Content, expanded)
	}
	return copied, nil
}
