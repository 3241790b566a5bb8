package charmfile

import (
	"errors"
	"fmt"
	"maps"
)

// Action is one entry of actions.yaml.
type Action struct {
	Name           string
	Description    string
	Parallel       bool
	ExecutionGroup string
	// Schema is the JSON Schema (draft 4) that Juju builds for the parameters.
	// It holds only values that encoding/json can write.
	Schema map[string]any
}

// UnmarshalYAML sorts an action's keys into Juju's own and the schema's.
func (a *Action) UnmarshalYAML(unmarshal func(any) error) error {
	var spec struct {
		Description    string         `yaml:"description"`
		Parallel       bool           `yaml:"parallel"`
		ExecutionGroup string         `yaml:"execution-group"`
		Params         map[string]any `yaml:"params"`
		Rest           map[string]any `yaml:",inline"`
	}
	if err := unmarshal(&spec); err != nil {
		return err
	}
	schema := map[string]any{"properties": spec.Params}
	maps.Copy(schema, spec.Rest)
	for key, value := range schema {
		var err error
		if schema[key], err = jsonValue(value); err != nil {
			return err
		}
	}
	*a = Action{Description: spec.Description, Parallel: spec.Parallel, ExecutionGroup: spec.ExecutionGroup, Schema: schema}
	return nil
}

// Defaults returns the default of each top-level parameter that has one.
func (a Action) Defaults() map[string]any {
	defaults := map[string]any{}
	params, _ := a.Schema["properties"].(map[string]any)
	for name, param := range params {
		if spec, ok := param.(map[string]any); ok && spec["default"] != nil {
			defaults[name] = spec["default"]
		}
	}
	return defaults
}

// completeActions fills in names and what Juju adds to every schema.
func completeActions(actions map[string]Action) {
	for name, action := range actions {
		action.Name = name
		if action.Description == "" {
			action.Description = "No description"
		}
		schema := map[string]any{"type": "object", "title": name, "description": action.Description, "properties": map[string]any{}}
		maps.Copy(schema, action.Schema)
		action.Schema = schema
		actions[name] = action
	}
}

// jsonValue turns a decoded YAML value into one with string keys throughout.
func jsonValue(value any) (any, error) {
	var err error
	switch v := value.(type) {
	case map[any]any:
		named := make(map[string]any, len(v))
		for key, item := range v {
			name, ok := key.(string)
			if !ok {
				return nil, fmt.Errorf("key %v is not a string: put it in quotes", key)
			}
			named[name] = item
		}
		return jsonValue(named)
	case map[string]any:
		out := make(map[string]any, len(v))
		for name, item := range v {
			if name == "$ref" || name == "$schema" {
				return nil, errors.New("an action's schema cannot use $ref or $schema")
			}
			if out[name], err = jsonValue(item); err != nil {
				return nil, err
			}
		}
		return out, nil
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			if out[i], err = jsonValue(item); err != nil {
				return nil, err
			}
		}
		return out, nil
	}
	return value, nil
}
