package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v2"
	yamlv3 "gopkg.in/yaml.v3"

	"github.com/gateway-tls/gateway-tls/internal/field"
)

// readText returns a file as UTF-8, whichever byte-order mark it has.
func (s *session) readText(path string) ([]byte, error) {
	data, err := s.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("cannot read %s: line %d is not UTF-8: save the file as UTF-8", path, number)
		}
	}
	return data, nil
}

func (s *session) readYAML(path string, into any) error {
	text, err := s.readText(path)
	if err != nil {
		return err
	}
	if err := decodeYAML(text, into); err != nil {
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
	return nil
}

// decodeYAML follows the rules of YAML 1.1, as Juju does. Where Juju would
// silently drop part of the text (a repeated key, a second document) it fails.
func decodeYAML(data []byte, into any) error {
	if err := yaml.Unmarshal(data, into); err != nil {
		return explainYAML(data, err)
	}
	decoder := yamlv3.NewDecoder(bytes.NewReader(data))
	for first := true; ; first = false {
		var document any
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return explainYAML(data, err)
		case !first && document != nil:
			return errors.New(`it holds more than one YAML document: remove the "---" between them`)
		}
	}
}

// explainYAML adds the likely cause to the parser's complaint.
func explainYAML(data []byte, err error) error {
	if line, cause := field.YAMLSlip(string(data)); line > 0 {
		return fmt.Errorf("line %d %s (%w)", line, cause, err)
	}
	return err
}

// parsePairs splits KEY=VALUE arguments.
func parsePairs(args []string) (map[string]string, error) {
	pairs := map[string]string{}
	for _, arg := range args {
		key, value, ok := strings.Cut(arg, "=")
		if !ok || key == "" {
			return nil, usagef(`expected "key=value", got %q`, arg)
		}
		if _, repeated := pairs[key]; repeated {
			return nil, usagef("key %q specified more than once", key)
		}
		pairs[key] = value
	}
	return pairs, nil
}

// splitList splits the comma-separated values of a repeatable option.
func splitList(values ...string) []string {
	return strings.FieldsFunc(strings.Join(values, ","), func(r rune) bool { return r == ',' })
}

// stringKeys converts the maps in a decoded YAML value to those of JSON.
func stringKeys(value any) (any, error) {
	var err error
	switch value := value.(type) {
	case map[any]any:
		converted := make(map[string]any, len(value))
		for key, item := range value {
			name, ok := key.(string)
			if !ok {
				return nil, fmt.Errorf("map keyed with non-string value %v: put it in quotes", key)
			}
			if converted[name], err = stringKeys(item); err != nil {
				return nil, err
			}
		}
		return converted, nil
	case []any:
		for i, item := range value {
			if value[i], err = stringKeys(item); err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}
