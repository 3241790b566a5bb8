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

// Check gives the error that [Client.Apply] would give, and changes nothing, so
// a charm can check all its objects before it touches one. Where Apply would
// write, Check asks the server for a dry run, which meets admission and quota.
func (c *Client) Check(ctx context.Context, want Object) error {
	patch, err := c.patchFor(ctx, want)
	if err != nil || patch == nil {
		return err
	}
	_, err = c.sendPatch(ctx, want, patch, metav1.DryRunAll)
	return err
}

// Apply makes the cluster's object match want, by server-side apply, and
// returns it. If this hook has already read the object and it matches, Apply
// makes no request. Fields that others have added are left as they are, unless
// want is [Object.Exclusive] there. An object that someone else manages gives
// AlreadyExists. Undoing someone else's edit is logged as a warning.
//
// Of want's metadata only the names, labels and annotations are applied.
func (c *Client) Apply(ctx context.Context, want Object) (Object, error) {
	patch, err := c.patchFor(ctx, want)
	if err != nil {
		return Object{}, err
	}
	live := c.seen[want.Ref()]
	if live != nil && live.DeletionTimestamp != nil {
		c.Poll() // to make it again once it has gone
	}
	if patch == nil {
		return *live, nil
	}
	body, err := c.sendPatch(ctx, want, patch, "")
	if err != nil {
		return Object{}, err
	}
	c.hook.Log.InfoContext(ctx, "applied "+want.String())
	applied, err := c.receive(want.Kind, body)
	if err != nil {
		return Object{}, err
	}
	if applied, err = c.removeSurplus(ctx, applied, want); err != nil {
		return Object{}, err
	}
	// The same digest means that the charm wanted no change, so someone else made one.
	if live != nil && live.Annotations[digestAnnotation] == applied.Annotations[digestAnnotation] && c.Holds(want) {
		c.hook.Log.WarnContext(ctx, "reverted a change to "+want.String()+"; make changes through the charm's options and relations", "by", c.lastEditor(*live))
	}
	return applied, nil
}

// lastEditor names the other field manager that wrote an object last.
func (c *Client) lastEditor(object Object) string {
	editor, at := "unknown", &metav1.Time{}
	for _, entry := range object.ManagedFields {
		if c.isOtherEditor(entry) && at.Before(entry.Time) {
			editor, at = entry.Manager, entry.Time
		}
	}
	return editor
}

// isOtherEditor is false for a controller that writes only the status.
func (c *Client) isOtherEditor(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager != c.fieldManager() && entry.Subresource == ""
}

// Holds reports whether the object, as this hook last read or wrote it, matches
// want. After [Client.Apply] it is false only if the server changed what it was
// sent, as a mutating webhook does. It makes no request.
func (c *Client) Holds(want Object) bool {
	patch, err := c.difference(c.seen[want.Ref()], want)
	return err == nil && patch == nil
}

// patchFor returns what to apply, or nil if the cluster's object matches.
func (c *Client) patchFor(ctx context.Context, want Object) (document, error) {
	live, err := c.ownOrAbsent(ctx, want)
	if err != nil {
		return nil, err
	}
	return c.difference(live, want)
}

// difference is [Client.patchFor] for a known object. live is nil if it is absent.
func (c *Client) difference(live *Object, want Object) (document, error) {
	wanted, err := c.document(want)
	if err != nil {
		return nil, err
	}
	fields := document{}
	maps.Copy(fields, wanted)
	maps.DeleteFunc(fields, func(key string, _ any) bool {
		return key == "apiVersion" || key == "kind" || key == "metadata" || key == "status"
	})
	meta := c.stamp(want, fields)
	if live != nil && includes(live.Labels, meta.Labels) && includes(live.Annotations, meta.Annotations) {
		if have, err := c.document(*live); err == nil && have.holds(fields, want.Kind.NamedLists) && len(c.surplus(*live, want)) == 0 {
			return nil, nil
		}
	}
	meta.Labels = labels.Merge(c.courtesyLabels(), meta.Labels)
	fields["kind"], fields["metadata"] = want.Kind.Name, meta
	return fields, nil
}

// ownOrAbsent returns the cluster's object, or nil, if it is ours to write.
func (c *Client) ownOrAbsent(ctx context.Context, want Object) (*Object, error) {
	if _, known := c.seen[want.Ref()]; !known {
		if _, err := c.Get(ctx, want.Kind, want.Namespace, want.Name); err != nil && !errors.Is(err, errors.NotFound) {
			return nil, err
		}
	}
	live := c.seen[want.Ref()]
	if live == nil {
		return nil, nil
	}
	return live, c.checkOwn(*live)
}

// sendPatch applies a patch. dryRun is empty for a real write.
//
// Of a list's element that is left out, the server removes only the fields that
// no other manager has. It may refuse the remains, or store them with another
// meaning. So such elements are sent along, for [Client.removeSurplus] to remove
// whole, unless the server refuses them beside the wanted ones.
func (c *Client) sendPatch(ctx context.Context, want Object, patch document, dryRun string) ([]byte, error) {
	if padded, differs := c.withSharedSurplus(patch, want); differs {
		if body, err := c.sendApply(ctx, want, padded, dryRun); !errors.Is(err, errors.NotValid) {
			return body, err
		}
	}
	return c.sendApply(ctx, want, patch, dryRun)
}

func (c *Client) sendApply(ctx context.Context, want Object, patch document, dryRun string) ([]byte, error) {
	return c.send(ctx, call{"write", want.Kind, want.Namespace, want.Name, func(version string) *rest.Request {
		patch["apiVersion"] = want.Kind.apiVersion(version)
		body, _ := json.Marshal(patch) // it was decoded from JSON
		request := c.rest.Patch(types.ApplyPatchType).Param("fieldManager", c.fieldManager()).Param("force", "true").Body(body)
		if dryRun != "" {
			request.Param("dryRun", dryRun)
		}
		return request
	}})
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
	delete(meta.Annotations, digestAnnotation)                             // want may have been read from the cluster
	whole, _ := json.Marshal([]any{meta.Labels, meta.Annotations, fields}) // it was decoded from JSON
	meta.Annotations[digestAnnotation] = digest(whole)
	return meta
}

// Delete removes an object that this hook has read and this application
// manages. One that is already gone, or going, is no error. A finalizer can
// keep it in the cluster; [Client.Seen] then still returns it.
func (c *Client) Delete(ctx context.Context, object Object) error {
	if err := c.checkOwn(object); err != nil {
		return err
	}
	if live, known := c.seen[object.Ref()]; known && live == nil || object.DeletionTimestamp != nil {
		return nil
	}
	// The UID guards against someone else's new object of the same name.
	options, _ := json.Marshal(metav1.NewPreconditionDeleteOptions(string(object.UID))) // cannot fail
	body, err := c.send(ctx, call{"delete", object.Kind, object.Namespace, object.Name, func(string) *rest.Request {
		return c.rest.Delete().SetHeader("Content-Type", "application/json").Body(options)
	}})
	if err != nil && !errors.Is(err, errors.NotFound) {
		return err
	}
	c.hook.Log.InfoContext(ctx, "deleted "+object.String())
	c.seen[object.Ref()] = nil
	var answer metav1.PartialObjectMetadata
	if json.Unmarshal(body, &answer) == nil && answer.DeletionTimestamp != nil && len(answer.Finalizers) > 0 {
		c.seen[object.Ref()] = &Object{Kind: object.Kind, ObjectMeta: answer.ObjectMeta, body: body}
	}
	return nil
}
