package kube

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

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
		kept := keep.members(field.path)
		for _, m := range slices.Backward(have.members(field.path)) {
			at := pointer(append(slices.Clip(field.path), m.key)...)
			wanted := slices.ContainsFunc(kept, func(other member) bool { return other.name == m.name })
			if !wanted && field.claims(m.name) && !slices.Contains(pointers, at) {
				pointers = append(pointers, at)
			}
		}
	}
	return pointers
}

// member is an entry of a map, or an element of a named list. key is the map's
// key or the list's index.
type member struct{ key, name string }

func (d document) members(path []string) (members []member) {
	for _, key := range path[:len(path)-1] {
		d, _ = d[key].(map[string]any)
	}
	switch value := d[path[len(path)-1]].(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			members = append(members, member{key, key})
		}
	case []any:
		for i, element := range value {
			fields, _ := element.(map[string]any)
			name, _ := fields["name"].(string)
			members = append(members, member{strconv.Itoa(i), name})
		}
	}
	return members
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
