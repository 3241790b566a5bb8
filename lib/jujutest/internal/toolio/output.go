package toolio

import (
	"encoding/json"
	"strings"

	"gopkg.in/yaml.v2"
)

// The output formats.
const (
	JSON  = "json"
	YAML  = "yaml"
	Smart = "smart"
)

// Format prints a tool's result.
func Format(format string, value any) ([]byte, error) {
	if format == JSON {
		out, err := json.Marshal(value)
		return append(out, '\n'), err
	}
	if value == nil {
		return nil, nil
	}
	if format == Smart {
		switch value := value.(type) {
		case string:
			return line(value), nil
		case []string:
			return line(strings.Join(value, "\n")), nil
		case bool:
			if value {
				return line("True"), nil
			}
			return line("False"), nil
		}
	}
	return yaml.Marshal(value)
}

func line(text string) []byte {
	if text == "" {
		return nil
	}
	return []byte(text + "\n")
}
