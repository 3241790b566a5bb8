package kubetest

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// mergePatch applies a JSON merge patch (RFC 7386) to target, which may be nil.
func mergePatch(target, patch map[string]any) map[string]any {
	if target == nil {
		target = map[string]any{}
	}
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(target, key)
		case map[string]any:
			inner, _ := target[key].(map[string]any)
			target[key] = mergePatch(inner, value)
		default:
			target[key] = value
		}
	}
	return target
}

// removeFields carries out the removals of a JSON patch on a copy of object. The
// one other operation that it takes is the check of the resource version.
func removeFields(object *unstructured.Unstructured, patch io.Reader) (*unstructured.Unstructured, error) {
	var operations []struct{ Op, Path string }
	if err := json.NewDecoder(patch).Decode(&operations); err != nil {
		return nil, err
	}
	object = object.DeepCopy()
	for _, operation := range operations {
		if operation.Path == "/metadata/resourceVersion" {
			continue
		}
		if operation.Op != "remove" {
			return nil, fmt.Errorf("this server cannot %s in a JSON patch", operation.Op)
		}
		if _, ok := without(object.Object, strings.Split(operation.Path, "/")[1:]); !ok {
			return nil, fmt.Errorf("there is no %s to remove", operation.Path)
		}
	}
	return object, nil
}

// without removes what a JSON pointer's keys lead to, and returns the changed value.
func without(value any, keys []string) (changed any, ok bool) {
	if len(keys) == 0 {
		return value, false
	}
	key := strings.NewReplacer("~1", "/", "~0", "~").Replace(keys[0])
	last := len(keys) == 1
	switch value := value.(type) {
	case map[string]any:
		_, ok = value[key]
		if ok && last {
			delete(value, key)
		} else if ok {
			value[key], ok = without(value[key], keys[1:])
		}
	case []any:
		i, err := strconv.Atoi(key)
		if err != nil || i < 0 || i >= len(value) {
			return value, false
		}
		if last {
			return slices.Delete(value, i, i+1), true
		}
		value[i], ok = without(value[i], keys[1:])
	}
	return value, ok
}
