package kube

import (
	"reflect"
	"slices"
)

// document is a JSON object of a kind that this package does not know.
type document map[string]any

// document decodes an object. The result is shared, and must not be changed.
func (c *Client) document(object Object) (document, error) {
	fields, known := c.documents[string(object.body)]
	if !known {
		if err := object.Decode(&fields); err != nil {
			return nil, err
		}
		c.documents[string(object.body)] = fields
	}
	return fields, nil
}

// holds reports whether applying want would leave d as it is. It follows
// server-side apply: objects merge, named lists merge by name, and any other
// list is replaced whole.
func (d document) holds(want document, namedLists []string) bool {
	for key, wanted := range want {
		var held bool
		switch wanted := wanted.(type) {
		case nil:
			held = true
		case map[string]any:
			live, _ := d[key].(map[string]any)
			held = document(live).holds(wanted, namedLists)
		case []any:
			live, _ := d[key].([]any)
			// The server drops an empty list.
			held = len(live)+len(wanted) == 0 || reflect.DeepEqual(live, wanted) ||
				slices.Contains(namedLists, key) && holdsEach(live, wanted, namedLists)
		default:
			held = d[key] == wanted
		}
		if !held {
			return false
		}
	}
	return true
}

func holdsEach(live, want []any, namedLists []string) bool {
	for _, wanted := range want {
		wanted, _ := wanted.(map[string]any)
		if !slices.ContainsFunc(live, func(element any) bool {
			fields, _ := element.(map[string]any)
			return document(fields).holds(wanted, namedLists)
		}) {
			return false
		}
	}
	return true
}

func includes(live, want map[string]string) bool {
	for key, value := range want {
		if live[key] != value {
			return false
		}
	}
	return true
}
