package kube

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/juju/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Get reads one object, whoever owns it. The namespace is empty for a
// cluster-scoped kind. Only an error matching NotFound means that it is absent.
func (c *Client) Get(ctx context.Context, kind Kind, namespace, name string) (Object, error) {
	body, err := c.send(ctx, call{"read", kind, namespace, name, func(string) *rest.Request { return c.rest.Get() }})
	if errors.Is(err, errors.NotFound) {
		c.seen[kind.Ref(namespace, name)] = nil
	}
	if err != nil {
		return Object{}, err
	}
	return c.receive(kind, body)
}

// List reads this application's objects of a kind, in a namespace or, given "",
// in all of them.
func (c *Client) List(ctx context.Context, kind Kind, namespace string) ([]Object, error) {
	return c.list(ctx, kind, namespace, c.Selector())
}

// ListAll is [Client.List] for every owner's objects. It refuses Secrets, of
// which a cluster can hold more than a charm has memory for.
func (c *Client) ListAll(ctx context.Context, kind Kind, namespace string) ([]Object, error) {
	return c.ListMatching(ctx, kind, namespace, nil)
}

// ListMatching is [Client.ListAll] for the objects that have all of some labels.
func (c *Client) ListMatching(ctx context.Context, kind Kind, namespace string, with labels.Set) ([]Object, error) {
	return c.listOthers(ctx, kind, namespace, with.String())
}

// ListSiblings reads the objects of a kind that other applications have made
// through this package, in all namespaces. The server leaves out everyone else's.
// Like [Client.ListAll] it refuses Secrets.
func (c *Client) ListSiblings(ctx context.Context, kind Kind) ([]Object, error) {
	objects, err := c.listOthers(ctx, kind, "", appLabel)
	return slices.DeleteFunc(objects, c.Owns), err
}

func (c *Client) listOthers(ctx context.Context, kind Kind, namespace, selector string) ([]Object, error) {
	if kind.fullName() == "secrets" {
		return nil, errors.NotValidf("listing everyone's Secrets")
	}
	return c.list(ctx, kind, namespace, selector)
}

// Seen returns an object as this hook last read, wrote or deleted it, and makes
// no request. It gives false for one that was absent or has not been read.
func (c *Client) Seen(ref Ref) (Object, bool) {
	if object := c.seen[ref]; object != nil {
		return *object, true
	}
	return Object{}, false
}

func (c *Client) list(ctx context.Context, kind Kind, namespace, selector string) ([]Object, error) {
	body, err := c.send(ctx, call{"list", kind, namespace, "", func(string) *rest.Request {
		if selector == "" {
			return c.rest.Get()
		}
		return c.rest.Get().Param("labelSelector", selector)
	}})
	if err != nil {
		return nil, err
	}
	var list struct {
		Kind  string            `json:"kind"`
		Items []json.RawMessage `json:"items"`
	}
	if json.Unmarshal(body, &list) != nil || list.Kind != kind.Name+"List" {
		return nil, c.garbled(kind)
	}
	objects := make([]Object, len(list.Items))
	for i, item := range list.Items {
		if objects[i], err = c.receive(kind, item); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// receive decodes an object from the server, and notes it for Apply.
func (c *Client) receive(kind Kind, body []byte) (Object, error) {
	var header metav1.PartialObjectMetadata
	if json.Unmarshal(body, &header) != nil || header.Name == "" {
		return Object{}, c.garbled(kind)
	}
	object := Object{Kind: kind, ObjectMeta: header.ObjectMeta, body: body}
	c.seen[object.Ref()] = &object
	return object, c.checkFormat(object)
}

func (c *Client) garbled(kind Kind) error {
	return c.stop(juju.Waiting("Kubernetes is failing (its answer about %s makes no sense); will try again", kind.fullName()))
}
