package jujutest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/gateway-tls/gateway-tls/lib/jujutest/internal/toolio"
)

const errNoAction = errors.ConstError("not running an action")

var resultKey = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)

// action checks the parameters against actions.yaml and fills in defaults.
func (u *Unit) action(e Event) (*operation, error) {
	declared, ok := u.charm.files.Actions[e.Action]
	if !ok {
		return nil, errors.WithType(fmt.Errorf("action %q not defined on unit %q", e.Action, u.name), errors.NotFound)
	}
	given, err := asJSON(copyOf(e.Params))
	if err != nil {
		return nil, invalidf("cannot encode the parameters of %q: %v", e.Action, err)
	}
	schema := copyOf(declared.Schema)
	if _, stated := schema["additionalProperties"]; !stated && u.c.version.isJuju4() {
		schema["additionalProperties"] = false
	}
	if err := validate(schema, given); err != nil {
		return nil, err
	}
	params := copyOf(declared.Defaults())
	maps.Copy(params, e.Params)
	return &operation{event: Action(e.Action, params)}, nil
}

func validate(schema object, params any) error {
	const location = "juju:///action"
	document, err := asJSON(schema)
	if err != nil {
		return err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft4)
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // Juju follows no $ref
	if err := compiler.AddResource(location, document); err != nil {
		return err
	}
	compiled, err := compiler.Compile(location)
	if err != nil {
		return invalidf("invalid params schema in actions.yaml: %v", err)
	}
	if err := compiled.Validate(params); err != nil {
		_, reasons, _ := strings.Cut(err.Error(), "\n- ")
		return invalidf("validation failed: %s", strings.NewReplacer("\n- ", "; ", "at '':", "(root):").Replace(reasons))
	}
	return nil
}

func asJSON(value any) (any, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return jsonschema.UnmarshalJSON(bytes.NewReader(text))
}

func actionGet(in *invocation) (any, error) {
	if in.op.event.Action == "" {
		return nil, errNoAction
	}
	var value any = in.op.event.Params
	if in.Word(0) != "" {
		for key := range strings.SplitSeq(in.Word(0), ".") {
			nested, _ := value.(object)
			value = nested[key]
		}
	}
	return value, nil
}

func actionSet(in *invocation) error {
	for _, word := range in.Words {
		path, _, ok := strings.Cut(word, "=")
		if !ok {
			return toolio.Usagef("argument %q must be of the form key...=value", word)
		}
		for key := range strings.SplitSeq(path, ".") {
			if !resultKey.MatchString(key) {
				return toolio.Usagef("key %q must start and end with lowercase alphanumeric, and contain only lowercase alphanumeric, hyphens and periods", key)
			}
			if slices.Contains([]string{"stdout", "stdout-encoding", "stderr", "stderr-encoding"}, key) {
				return toolio.Usagef("cannot set reserved action key %q", key)
			}
		}
	}
	if in.op.event.Action == "" {
		return errNoAction
	}
	for _, word := range in.Words {
		path, value, _ := strings.Cut(word, "=")
		in.record.Results = withResult(in.record.Results, path, value)
	}
	return nil
}

func withResult(results object, path, value string) object {
	results = copyOf(results)
	if key, rest, nests := strings.Cut(path, "."); nests {
		nested, _ := results[key].(object)
		results[key] = withResult(nested, rest, value)
	} else {
		results[key] = value
	}
	return results
}

func actionFail(in *invocation) error {
	if in.op.event.Action == "" {
		return errNoAction
	}
	in.record.Failure = cmp.Or(in.Word(0), "action failed without reason given, check action for errors")
	return nil
}

func actionLog(in *invocation) error {
	switch {
	case len(in.Words) == 0:
		return toolio.Usagef("no message specified")
	case in.op.event.Action == "":
		return errNoAction
	}
	in.record.Progress = append(in.record.Progress, strings.Join(in.Words, " "))
	return nil
}
