package charmfile

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"gopkg.in/yaml.v3"
)

// These limits are far above any real charm. They keep a small file from taking
// all memory or disk.
const (
	maxFile = 512 << 10
	// maxDepth is of YAML's lists and mappings, and maxValues is of all its values.
	maxDepth  = 64
	maxValues = 30_000
	// maxExpanded is of the text of those values, each with the keys above it.
	maxExpanded = 8 << 20
	// An archive may inflate to smallArchive, or to maxInflation times its size.
	smallArchive = 64 << 20
	maxInflation = 100
)

// ReadFile is [fs.ReadFile] for the small files in which a charm describes itself.
func ReadFile(fsys fs.FS, name string) ([]byte, error) {
	file, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if len(data) > maxFile {
		return nil, fmt.Errorf("it is larger than %d KiB: shorten it", maxFile>>10)
	}
	return data, err
}

// ReadYAML is [ReadFile] for YAML. It also refuses a document that is too large or
// deep with its aliases expanded. Malformed YAML is left to the caller's parser.
func ReadYAML(fsys fs.FS, name string) ([]byte, error) {
	data, err := ReadFile(fsys, name)
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	if yaml.Unmarshal(data, &document) != nil {
		return data, nil
	}
	measure := expansion{open: map[*yaml.Node]bool{}}
	return data, measure.add(&document, 0, 0)
}

// expansion measures a document as if its aliases were written out.
type expansion struct {
	values, text int
	// open holds the values being measured. An alias to one of them is a cycle.
	open map[*yaml.Node]bool
}

// add measures a value. path is the length of the keys above it.
func (e *expansion) add(node *yaml.Node, depth, path int) error {
	node = unalias(node)
	e.values++
	e.text += path + len(node.Value)
	switch {
	case depth > maxDepth:
		return fmt.Errorf("line %d is nested more than %d levels deep: flatten it", node.Line, maxDepth)
	case e.values > maxValues || e.text > maxExpanded:
		return errors.New("it holds too much, counting each alias in full: shorten it")
	case e.open[node]:
		return nil // Every parser refuses a cycle, and says where it is.
	}
	e.open[node] = true
	defer delete(e.open, node)
	for i, child := range node.Content {
		childPath := path
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			childPath += len(unalias(node.Content[i-1]).Value)
		}
		if err := e.add(child, depth+1, childPath); err != nil {
			return err
		}
	}
	return nil
}

func unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// checkInflation trusts the sizes that an archive declares, since reading an entry
// fails as soon as it exceeds its own.
func checkInflation(archive *zip.Reader, size int64) error {
	limit := uint64(max(smallArchive, size*maxInflation))
	var total uint64
	for _, entry := range archive.File {
		if entry.UncompressedSize64 > limit-total {
			return fmt.Errorf("with %q it inflates to more than %d times its size: leave that file out", entry.Name, maxInflation)
		}
		total += entry.UncompressedSize64
	}
	return nil
}
