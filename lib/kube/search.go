package kube

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// Search names this application's objects of a kind, in all namespaces, as of a
// moment ago. The server answers from memory, whereas for [Client.List] it may
// read every object of the kind from etcd, which for Secrets can take longer
// than any deadline.
//
// Use it to find leftovers. Only [Client.Get] can say whether an object exists.
func (c *Client) Search(ctx context.Context, kind Kind) ([]Ref, error) {
	body, err := c.send(ctx, call{"list", kind, "", "", func(string) *rest.Request {
		return c.rest.Get().Param("labelSelector", c.Selector()).Param("resourceVersion", "0")
	}})
	if err != nil {
		return nil, err
	}
	var list metav1.PartialObjectMetadataList
	if json.Unmarshal(body, &list) != nil || list.Kind != kind.Name+"List" {
		return nil, c.garbled(kind)
	}
	refs := make([]Ref, len(list.Items))
	for i, item := range list.Items {
		refs[i] = kind.Ref(item.Namespace, item.Name)
	}
	return refs, nil
}
