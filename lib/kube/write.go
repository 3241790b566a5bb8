package kube

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/juju/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// Check gives the error that [Client.Apply] would give because the object is
// someone else's or its kind is not served. It writes nothing, so a charm can
// check all its objects before it changes one.
func (c *Client) Check(ctx context.Context, want Object) error {
	if _, known := c.seen[want.Ref()]; !known {
		if _, err := c.Get(ctx, want.Kind, want.Namespace, want.Name); errors.Is(err, errors.NotFound) {
			c.seen[want.Ref()] = nil
		} else if err != nil {
			return err
		}
	}
	switch live := c.seen[want.Ref()]; {
	case live == nil:
		return nil
	case !c.Owns(*live):
		return foreign(*live)
	default:
		return c.checkFormat(*live)
	}
}

// Apply makes the cluster's object match want, by server-side apply, and
// returns it. If this hook has already read the object and it matches, Apply
// makes no request. Fields that others have added are left as they are. An
// object that someone else manages gives AlreadyExists.
func (c *Client) Apply(ctx context.Context, want Object) (Object, error) {
	if err := c.Check(ctx, want); err != nil {
		return Object{}, err
	}
	live := c.seen[want.Ref()]

	var fields, liveFields document
	if err := want.Decode(&fields); err != nil {
		return Object{}, err
	}
	maps.DeleteFunc(fields, func(key string, _ any) bool {
		return key == "apiVersion" || key == "kind" || key == "metadata" || key == "status"
	})
	meta := c.stamp(want, fields)
	if live != nil && live.Decode(&liveFields) == nil && liveFields.holds(fields, want.Kind.NamedLists) &&
		includes(live.Labels, meta.Labels) && includes(live.Annotations, meta.Annotations) {
		return *live, nil
	}

	meta.Labels = labels.Merge(c.courtesyLabels(), meta.Labels)
	fields["kind"], fields["metadata"] = want.Kind.Name, meta
	body, err := c.send(ctx, call{"write", want.Kind, want.Namespace, want.Name, func(version string) *rest.Request {
		fields["apiVersion"] = want.Kind.apiVersion(version)
		patch, _ := json.Marshal(fields) // it was decoded from JSON
		return c.rest.Patch(types.ApplyPatchType).Param("fieldManager", c.fieldManager()).Param("force", "true").Body(patch)
	}})
	if err != nil {
		return Object{}, err
	}
	c.hook.Log.InfoContext(ctx, "applied "+want.String())
	return c.receive(want.Kind, body)
}

// stamp returns the metadata to apply. Its digest reveals a field that is no
// longer wanted, which comparing the wanted ones cannot.
func (c *Client) stamp(want Object, fields document) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{
		Namespace:   want.Namespace,
		Name:        want.Name,
		Labels:      labels.Merge(want.Labels, c.ownerLabels()),
		Annotations: labels.Merge(want.Annotations, labels.Set{formatAnnotation: format}),
	}
	whole, _ := json.Marshal([]any{meta.Labels, meta.Annotations, fields}) // it was decoded from JSON
	meta.Annotations[digestAnnotation] = digest(whole)
	return meta
}

// Delete removes an object that this hook has read and this application
// manages. One that is already gone, or going, is no error.
func (c *Client) Delete(ctx context.Context, object Object) error {
	if !c.Owns(object) {
		return foreign(object)
	}
	if live, known := c.seen[object.Ref()]; known && live == nil || object.DeletionTimestamp != nil {
		return nil
	}
	// The UID guards against someone else's new object of the same name.
	options, _ := json.Marshal(metav1.NewPreconditionDeleteOptions(string(object.UID))) // cannot fail
	_, err := c.send(ctx, call{"delete", object.Kind, object.Namespace, object.Name, func(string) *rest.Request {
		return c.rest.Delete().SetHeader("Content-Type", "application/json").Body(options)
	}})
	if err != nil && !errors.Is(err, errors.NotFound) {
		return err
	}
	c.hook.Log.InfoContext(ctx, "deleted "+object.String())
	c.seen[object.Ref()] = nil
	return nil
}
