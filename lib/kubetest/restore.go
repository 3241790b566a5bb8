package kubetest

import (
	"maps"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gateway-tls/gateway-tls/lib/kube"
)

const restoreManager = "restore"

// Restore deletes an object and creates it again, as a restore from a backup
// does. Someone else then owns every field, so a charm's apply can change a
// field but no longer removes it. Lists merge only if their kind names them in
// [kube.Kind.NamedLists].
func (s *Server) Restore(ref kube.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	object, ok := s.objects[ref]
	if !ok {
		return
	}
	s.remove(ref)
	object.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: restoreManager}})
	s.store(ref, object)
	s.restored[ref] = object.DeepCopy().Object
}

// checkListeners refuses what the Gateway API's schema does: a listener that has
// lost its port, because the charm owned only that when it left the listener out.
func checkListeners(ref kube.Ref, object *unstructured.Unstructured) *apierrors.StatusError {
	if ref.Group != "gateway.networking.k8s.io" {
		return nil
	}
	listeners, _, _ := unstructured.NestedSlice(object.Object, "spec", "listeners")
	for i, listener := range listeners {
		if fields, _ := listener.(map[string]any); fields["port"] == nil {
			missing := field.Required(field.NewPath("spec", "listeners").Index(i).Child("port"), "")
			return apierrors.NewInvalid(schema.GroupKind{Group: ref.Group, Kind: ref.Kind}, ref.Name, field.ErrorList{missing})
		}
	}
	return nil
}

// namedLists holds the fields whose lists merge by each element's name.
type namedLists []string

func (s *Server) namedLists(ref kube.Ref) namedLists {
	for _, kind := range s.kinds {
		if kind.Group == ref.Group && kind.Name == ref.Kind {
			return kind.NamedLists
		}
	}
	return nil
}

// merge returns applied, with what only kept has.
func (n namedLists) merge(kept, applied map[string]any) map[string]any {
	merged := maps.Clone(applied)
	for key, old := range kept {
		oldMap, isMap := old.(map[string]any)
		switch value := applied[key].(type) {
		case nil:
			merged[key] = old
		case map[string]any:
			if isMap {
				merged[key] = n.merge(oldMap, value)
			}
		case []any:
			if oldList, isList := old.([]any); isList && slices.Contains(n, key) {
				merged[key] = n.mergeByName(oldList, value)
			}
		}
	}
	return merged
}

func (n namedLists) mergeByName(kept, applied []any) []any {
	merged := slices.Clone(applied)
	for _, old := range kept {
		if i, namesake := byName(merged, old); i >= 0 {
			fields, _ := old.(map[string]any)
			merged[i] = n.merge(fields, namesake)
		} else {
			merged = append(merged, old)
		}
	}
	return merged
}

// byName finds the element of list that has the name of like.
func byName(list []any, like any) (int, map[string]any) {
	wanted, _ := like.(map[string]any)
	for i, element := range list {
		if fields, ok := element.(map[string]any); ok && fields["name"] == wanted["name"] {
			return i, fields
		}
	}
	return -1, nil
}

// unchanged returns the part of kept that now still has. Whoever changes or
// removes a field takes it from its owner.
func (n namedLists) unchanged(kept, now map[string]any) map[string]any {
	same := map[string]any{}
	for key, old := range kept {
		oldMap, isMap := old.(map[string]any)
		oldList, isList := old.([]any)
		nowMap, _ := now[key].(map[string]any)
		nowList, _ := now[key].([]any)
		switch {
		case isMap && nowMap != nil:
			same[key] = n.unchanged(oldMap, nowMap)
		case isList && slices.Contains(n, key):
			var list []any
			for _, element := range oldList {
				fields, _ := element.(map[string]any)
				if i, namesake := byName(nowList, element); i >= 0 {
					list = append(list, n.unchanged(fields, namesake))
				}
			}
			same[key] = list
		case reflect.DeepEqual(old, now[key]):
			same[key] = old
		}
	}
	return same
}
