package kube

import (
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Kind describes one kind of object.
type Kind struct {
	// Group is empty for the core group.
	Group string
	// Versions are tried in order until the cluster serves one, so the fields
	// that the charm uses must be the same in all.
	Versions []string
	// Name is as in "Gateway", and Resource as in "gateways".
	Name, Resource string
	// NamedLists names the list fields that the server merges by each
	// element's name, such as a Gateway's listeners. Others may add to those.
	NamedLists []string
}

func (k Kind) fullName() string { return strings.TrimSuffix(k.Resource+"."+k.Group, ".") }

func (k Kind) apiVersion(version string) string { return strings.TrimPrefix(k.Group+"/"+version, "/") }

// Ref identifies one object. It can be compared, and used as a map key.
type Ref struct{ Group, Kind, Namespace, Name string }

// Ref identifies the object of this kind with a name.
func (k Kind) Ref(namespace, name string) Ref { return Ref{k.Group, k.Name, namespace, name} }

// String returns the kind and the name, such as "Secret shop/tls".
func (r Ref) String() string {
	return r.Kind + " " + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
}

// Object is a Kubernetes object, read from the cluster or made with [Kind.New].
type Object struct {
	Kind Kind
	metav1.ObjectMeta

	body      json.RawMessage
	exclusive []exclusiveField
}

// New makes an object to apply. content is a struct that encodes as the
// object's JSON, such as a corev1.Secret; its kind, metadata and status are
// ignored. New panics if content cannot be encoded.
//
// Spell out the server's defaults inside lists, or the object will look changed
// in every hook. So will a Secret with stringData, which the server never returns.
func (k Kind) New(namespace, name string, content any) Object {
	body, err := json.Marshal(content)
	if err != nil {
		panic(fmt.Sprintf("cannot encode %s: %v", k.Ref(namespace, name), err))
	}
	meta := metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{}, Annotations: map[string]string{}}
	return Object{Kind: k, ObjectMeta: meta, body: body}
}

// Ref identifies the object.
func (o Object) Ref() Ref { return o.Kind.Ref(o.Namespace, o.Name) }

// String names the object, and leaves out its content.
func (o Object) String() string { return o.Ref().String() }

// Decode fills the struct that into points to from the object's JSON.
func (o Object) Decode(into any) error {
	if err := json.Unmarshal(o.body, into); err != nil {
		return fmt.Errorf("cannot decode %s: %w", o, err)
	}
	return nil
}
