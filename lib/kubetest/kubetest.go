// Package kubetest is a Kubernetes API server in memory, for testing a charm that
// uses package kube. Give the charm [Server.Cluster] in place of
// [kube.FromEnvironment].
//
// It serves the requests that package kube makes, and refuses all others. It
// stores what it is given and validates nothing, so try each new kind of object
// on a real server too.
package kubetest

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// Server is the fake. Set its fields between hooks.
type Server struct {
	// Intercept, if set, sees each request first and may make it fail.
	Intercept func(Request) Fault
	// Lagging makes a list that allows an old answer come back empty, as from a
	// server whose cache is behind.
	Lagging bool
	// AfterWrite, if set, runs after each request that changed something. It
	// may use the server, as a controller would.
	AfterWrite func(Request)
	// Now, if set, dates each object's creation and the charm's last write to it.
	Now func() time.Time

	mu       sync.Mutex
	kinds    map[string]kube.Kind // by group and resource
	objects  map[kube.Ref]*unstructured.Unstructured
	requests []Request
	serial   int
	// restored holds the fields that an object still has from its restore.
	restored map[kube.Ref]map[string]any
}

// Request is one request that the server received.
type Request struct {
	// App is the application that sent it.
	App    string
	Method string
	// Ref has no name for a list, and no kind if that is not served.
	kube.Ref
	Version  string
	Selector string
	DryRun   bool
}

// IsWrite reports whether the request asks for a change.
func (r Request) IsWrite() bool { return r.Method != http.MethodGet && !r.DryRun }

// Fault is a way for a request to fail.
type Fault int

// The faults.
const (
	None      Fault = iota // the request is served
	Forbidden              // as RBAC refuses
	Failing                // 500
	Timeout                // the deadline passes, with nothing done
	LostReply              // the deadline passes, with the request carried out
	Refused                // as a quota or an admission policy refuses
)

// New returns a server with Secrets, Services and the given kinds.
func New(kinds ...kube.Kind) *Server {
	s := &Server{kinds: map[string]kube.Kind{}, objects: map[kube.Ref]*unstructured.Unstructured{}, restored: map[kube.Ref]map[string]any{}}
	s.Serve(
		kube.Kind{Versions: []string{"v1"}, Name: "Secret", Resource: "secrets"},
		kube.Kind{Versions: []string{"v1"}, Name: "Service", Resource: "services"},
	)
	s.Serve(kinds...)
	return s
}

// Serve installs kinds, in just the versions that they list.
func (s *Server) Serve(kinds ...kube.Kind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, kind := range kinds {
		s.kinds[kind.Group+"/"+kind.Resource] = kind
	}
}

// Cluster is the [kube.Cluster] that leads to this server.
func (s *Server) Cluster(h *juju.Hook) (*rest.Config, string, error) {
	return &rest.Config{Host: "http://127.0.0.1", Transport: transport{s, h.Unit.App()}}, h.Model.Name, nil
}

// Requests returns the requests received since it was last called.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}

// Refs lists every object, in a fixed order.
func (s *Server) Refs() []kube.Ref {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refs()
}

func (s *Server) refs() []kube.Ref {
	return slices.SortedFunc(maps.Keys(s.objects), func(a, b kube.Ref) int {
		return slices.Compare([]string{a.Group, a.Kind, a.Namespace, a.Name}, []string{b.Group, b.Kind, b.Namespace, b.Name})
	})
}

// Get decodes an object into the struct that into points to, if that is not
// nil, and reports whether it exists.
func (s *Server) Get(ref kube.Ref, into any) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	object, ok := s.objects[ref]
	if ok && into != nil {
		convert(object.Object, into)
	}
	return ok
}

// Put stores the top-level fields of content, as someone other than the charm:
// it creates the object, or replaces just those fields, such as its status. An
// object that is being deleted goes once it is left without a finalizer.
func (s *Server) Put(ref kube.Ref, content any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var fields map[string]any
	convert(content, &fields)
	object := &unstructured.Unstructured{Object: map[string]any{}}
	if old, ok := s.objects[ref]; ok {
		object = old.DeepCopy()
	}
	if meta, _ := fields["metadata"].(map[string]any); len(meta) == 0 {
		delete(fields, "metadata")
	}
	held := len(object.GetFinalizers()) > 0 && object.GetDeletionTimestamp() != nil
	maps.Copy(object.Object, fields)
	if held && len(object.GetFinalizers()) == 0 {
		s.remove(ref)
		return
	}
	s.store(ref, object)
}

// Delete removes an object, as someone other than the charm, whatever its
// finalizers. They do hold up a charm's request to delete it.
func (s *Server) Delete(ref kube.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(ref)
}

func (s *Server) remove(ref kube.Ref) {
	delete(s.objects, ref)
	delete(s.restored, ref)
}

func (s *Server) store(ref kube.Ref, object *unstructured.Unstructured) {
	s.serial++
	object.SetKind(ref.Kind)
	object.SetNamespace(ref.Namespace)
	object.SetName(ref.Name)
	object.SetResourceVersion(strconv.Itoa(s.serial))
	object.SetUID(types.UID("uid-" + strconv.Itoa(s.serial)))
	if old, ok := s.objects[ref]; ok {
		object.SetUID(old.GetUID())
	}
	if now := s.now(); now != nil {
		object.SetCreationTimestamp(*now)
		if old, ok := s.objects[ref]; ok {
			object.SetCreationTimestamp(old.GetCreationTimestamp())
		}
	}
	s.objects[ref] = object
	if kept, ok := s.restored[ref]; ok {
		s.restored[ref] = s.namedLists(ref).unchanged(kept, object.Object)
	}
}

func (s *Server) now() *metav1.Time {
	if s.Now == nil {
		return nil
	}
	return new(metav1.NewTime(s.Now()))
}

func convert(from, into any) {
	data, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		panic(err)
	}
}
