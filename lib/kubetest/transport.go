package kubetest

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// transport carries one application's requests to the server.
type transport struct {
	server *Server
	app    string
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	s := t.server
	if !imitated(r) {
		return failure(apierrors.NewBadRequest("kubetest serves only what package kube asks for, not " + r.Method + " " + r.URL.RequestURI())), nil
	}
	request := s.receive(t.app, r)
	fault := None
	if s.Intercept != nil {
		fault = s.Intercept(request)
	}
	resource := schema.GroupResource{Group: request.Group, Resource: request.Kind}
	switch {
	case fault == Timeout:
		return nil, context.DeadlineExceeded
	case fault == Forbidden:
		return failure(apierrors.NewForbidden(resource, request.Name, errors.New("the account cannot do that"))), nil
	case fault == Refused:
		return failure(apierrors.NewForbidden(resource, request.Name, errors.New("denied by policy"))), nil
	case fault == Failing:
		return failure(apierrors.NewInternalError(errors.New("etcdserver: request timed out"))), nil
	case request.Kind == "":
		recorder := httptest.NewRecorder()
		http.NotFound(recorder, r)
		return recorder.Result(), nil
	}

	result, refusal := s.handle(request, r)
	if refusal == nil && request.IsWrite() && s.AfterWrite != nil {
		s.AfterWrite(request)
	}
	switch {
	case fault == LostReply:
		return nil, context.DeadlineExceeded
	case refusal != nil:
		return failure(refusal), nil
	}
	return respond(http.StatusOK, result), nil
}

// objectPath matches the path of an object or a list, and captures the group,
// version, namespace, resource and name.
var objectPath = regexp.MustCompile(`^/(?:api|apis/([^/]+))/([^/]+)(?:/namespaces/([^/]+))?/([^/]+)(?:/([^/]+))?$`)

// imitated reports whether the server would answer as a real one does. Any other
// request is refused, or a test could pass on a write that never happened.
func imitated(r *http.Request) bool {
	parts, query := objectPath.FindStringSubmatch(r.URL.Path), r.URL.Query()
	if parts == nil || query.Has("watch") || query.Has("fieldSelector") {
		return false
	}
	named := parts[5] != ""
	switch patch := types.PatchType(r.Header.Get("Content-Type")); r.Method {
	case http.MethodGet:
		return true
	case http.MethodDelete:
		return named && !query.Has("dryRun")
	case http.MethodPatch:
		return named && (patch == types.ApplyPatchType || !query.Has("dryRun") && (patch == types.MergePatchType || patch == types.JSONPatchType))
	}
	return false
}

// receive parses and records a request.
func (s *Server) receive(app string, r *http.Request) Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	request := Request{App: app, Method: r.Method, Selector: r.URL.Query().Get("labelSelector"), DryRun: r.URL.Query().Has("dryRun")}
	parts := objectPath.FindStringSubmatch(r.URL.Path)
	request.Group, request.Version, request.Namespace, request.Name = parts[1], parts[2], parts[3], parts[5]
	if kind := s.kinds[request.Group+"/"+parts[4]]; slices.Contains(kind.Versions, request.Version) {
		request.Kind = kind.Name
	}
	s.requests = append(s.requests, request)
	return request
}

func (s *Server) handle(request Request, r *http.Request) (any, *apierrors.StatusError) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old, exists := s.objects[request.Ref]
	switch {
	case request.Name == "":
		return s.list(request, s.Lagging && r.URL.Query().Get("resourceVersion") == "0")
	case request.Method == http.MethodPatch && exists && r.Header.Get("Content-Type") == string(types.JSONPatchType):
		object, err := removeFields(old, r.Body)
		if err != nil {
			return nil, apierrors.NewBadRequest(err.Error())
		}
		s.store(request.Ref, object)
		return object.Object, nil
	case request.Method == http.MethodPatch && r.Header.Get("Content-Type") == string(types.ApplyPatchType):
		object := &unstructured.Unstructured{}
		if err := json.NewDecoder(r.Body).Decode(&object.Object); err != nil {
			return nil, apierrors.NewBadRequest(err.Error())
		}
		managers := []metav1.ManagedFieldsEntry{{Manager: r.URL.Query().Get("fieldManager"), Operation: metav1.ManagedFieldsOperationApply, Time: s.now()}}
		if kept, ok := s.restored[request.Ref]; ok {
			object.Object = s.namedLists(request.Ref).merge(runtime.DeepCopyJSON(kept), object.Object)
			managers = append(managers, metav1.ManagedFieldsEntry{Manager: restoreManager})
			if err := checkListeners(request.Ref, object); err != nil {
				return nil, err
			}
		}
		if exists && old.Object["status"] != nil {
			object.Object["status"] = old.Object["status"]
		}
		if exists {
			object.SetFinalizers(old.GetFinalizers())
			object.SetDeletionTimestamp(old.GetDeletionTimestamp())
		}
		object.SetManagedFields(managers)
		if !request.DryRun {
			s.store(request.Ref, object)
		}
		return object.Object, nil
	case !exists:
		return nil, apierrors.NewNotFound(schema.GroupResource{Group: request.Group, Resource: request.Kind}, request.Name)
	case request.Method == http.MethodPatch:
		var patch map[string]any
		if err := json.NewDecoder(r.Body).Decode(&patch); err != nil {
			return nil, apierrors.NewBadRequest(err.Error())
		}
		old = &unstructured.Unstructured{Object: mergePatch(old.DeepCopy().Object, patch)}
		s.store(request.Ref, old)
	case request.Method == http.MethodDelete && len(old.GetFinalizers()) > 0:
		old.SetDeletionTimestamp(new(metav1.Unix(1, 0))) // long ago
	case request.Method == http.MethodDelete:
		s.remove(request.Ref)
	}
	return old.Object, nil
}

func (s *Server) list(request Request, stale bool) (any, *apierrors.StatusError) {
	selector, err := labels.Parse(request.Selector)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	list := struct {
		Kind  string           `json:"kind"`
		Items []map[string]any `json:"items"`
	}{Kind: request.Kind + "List"}
	for _, ref := range s.refs() {
		if object := s.objects[ref]; !stale && within(ref, request.Ref) && selector.Matches(labels.Set(object.GetLabels())) {
			list.Items = append(list.Items, object.Object)
		}
	}
	return list, nil
}

func within(ref, list kube.Ref) bool {
	return ref.Group == list.Group && ref.Kind == list.Kind && (list.Namespace == "" || ref.Namespace == list.Namespace)
}

func failure(err *apierrors.StatusError) *http.Response {
	status := err.ErrStatus
	status.Kind, status.APIVersion = "Status", "v1"
	return respond(int(status.Code), status)
}

func respond(code int, body any) *http.Response {
	recorder := httptest.NewRecorder()
	recorder.Header().Set("Content-Type", "application/json")
	recorder.WriteHeader(code)
	_ = json.NewEncoder(recorder).Encode(body) // the recorder cannot fail
	return recorder.Result()
}
