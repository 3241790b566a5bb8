package kube

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// exclusiveField is a map or a named list in which the charm allows only its
// own members.
type exclusiveField struct {
	path   []string
	claims func(name string) bool
}

// Exclusive returns a copy of an object to apply, for which [Client.Apply] also
// removes members that it does not have from the map or named list at path,
// such as "spec.selector". claims says which names that goes for; nil means all.
//
// Server-side apply alone removes only what nobody else has written too. After
// a restore from a backup, somebody else has written everything.
func (o Object) Exclusive(path string, claims func(name string) bool) Object {
	if claims == nil {
		claims = func(string) bool { return true }
	}
	o.exclusive = append(slices.Clip(o.exclusive), exclusiveField{strings.Split(path, "."), claims})
	return o
}

// surplus returns JSON pointers to what live has and must not have, in an order
// in which they can be removed.
func (c *Client) surplus(live, want Object) []string {
	var pointers []string
	for _, key := range slices.Sorted(maps.Keys(live.Annotations)) {
		_, wanted := want.Annotations[key]
		if !wanted && strings.HasPrefix(key, keyPrefix) && key != formatAnnotation && key != digestAnnotation {
			pointers = append(pointers, pointer("metadata", "annotations", key))
		}
	}
	if len(want.exclusive) == 0 {
		return pointers
	}
	have, _ := c.document(live) // what cannot be decoded has no members
	keep, err := c.document(want)
	if err != nil {
		return pointers
	}
	for _, field := range want.exclusive {
		for _, m := range slices.Backward(field.surplus(have, keep)) {
			if at := pointer(append(slices.Clip(field.path), m.key)...); !slices.Contains(pointers, at) {
				pointers = append(pointers, at)
			}
		}
	}
	return pointers
}

// surplus returns the members that the field claims in have, and lacks in keep.
func (f exclusiveField) surplus(have, keep document) []member {
	kept := keep.members(f.path)
	return slices.DeleteFunc(have.members(f.path), func(m member) bool {
		return !f.claims(m.name) || slices.ContainsFunc(kept, func(other member) bool { return other.name == m.name })
	})
}

// withSharedSurplus returns a patch whose exclusive lists also have those of the
// live object's surplus elements that another manager shares. It gives false if there are none.
func (c *Client) withSharedSurplus(patch document, want Object) (padded document, differs bool) {
	live := c.seen[want.Ref()]
	if live == nil || len(want.exclusive) == 0 {
		return nil, false
	}
	have, _ := c.document(*live) // what cannot be decoded has no members
	padded = patch
	for _, field := range want.exclusive {
		for _, m := range field.surplus(have, padded) {
			if list, isList := padded.at(field.path).([]any); isList && c.isShared(*live, m.name) {
				padded, differs = padded.with(field.path, append(slices.Clip(list), m.value)), true
			}
		}
	}
	return padded, differs
}

// isShared reports whether another manager may have fields in a list's element with a name.
func (c *Client) isShared(live Object, name string) bool {
	key := strconv.Quote(`k:{"name":` + strconv.Quote(name) + "}") // as managedFields spells it
	return slices.ContainsFunc(live.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return c.isOtherEditor(entry) && (entry.FieldsV1 == nil || strings.Contains(entry.FieldsV1.GetRawString(), key))
	})
}

// member is an entry of a map, or an element of a named list. key is the map's
// key or the list's index.
type member struct {
	key, name string
	value     any
}

func (d document) members(path []string) (members []member) {
	switch value := d.at(path).(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			members = append(members, member{key, key, value[key]})
		}
	case []any:
		for i, element := range value {
			fields, _ := element.(map[string]any)
			name, _ := fields["name"].(string)
			members = append(members, member{strconv.Itoa(i), name, element})
		}
	}
	return members
}

// at returns the value at a path, or nil.
func (d document) at(path []string) any {
	for _, key := range path[:len(path)-1] {
		d, _ = d[key].(map[string]any)
	}
	return d[path[len(path)-1]]
}

// with returns a copy that has another value at an existing path.
func (d document) with(path []string, value any) document {
	if len(path) > 1 {
		inner, _ := d[path[0]].(map[string]any)
		value = map[string]any(document(inner).with(path[1:], value))
	}
	changed := maps.Clone(d)
	changed[path[0]] = value
	return changed
}

// pointer spells a path as RFC 6901 does.
func pointer(keys ...string) string {
	var text strings.Builder
	for _, key := range keys {
		text.WriteString("/" + strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1"))
	}
	return text.String()
}

// removeSurplus takes out of live, which has just been applied, what other
// managers have kept there.
func (c *Client) removeSurplus(ctx context.Context, live, want Object) (Object, error) {
	pointers := c.surplus(live, want)
	if len(pointers) == 0 {
		return live, nil
	}
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value string `json:"value,omitempty"`
	}
	// The version makes the server refuse indexes that have moved meanwhile.
	operations := []operation{{"replace", "/metadata/resourceVersion", live.ResourceVersion}}
	for _, at := range pointers {
		operations = append(operations, operation{Op: "remove", Path: at})
	}
	patch, _ := json.Marshal(operations) // cannot fail
	body, err := c.send(ctx, call{"write", want.Kind, want.Namespace, want.Name, func(string) *rest.Request {
		return c.rest.Patch(types.JSONPatchType).Param("fieldManager", c.fieldManager()).Body(patch)
	}})
	if err != nil {
		return Object{}, err
	}
	if live, err = c.receive(want.Kind, body); err != nil {
		return Object{}, err
	}
	if left := c.surplus(live, want); len(left) > 0 {
		return Object{}, juju.Blocked("Kubernetes puts %s back into %s; exempt it from the admission rule that does so", left[0], want)
	}
	return live, nil
}
