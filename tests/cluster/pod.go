package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
)

const podManifest = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": %q, "labels": %s},
	"spec": {"serviceAccountName": %[1]q, "containers": [{"name": "idle", "image": "none"}]},
	"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}`

// AddPod makes a Pod that is reported ready, as a kubelet would have it. Nothing runs in it.
func (c *Cluster) AddPod(ctx context.Context, namespace, name string, labels map[string]string) error {
	encoded, err := json.Marshal(labels)
	if err != nil {
		return err
	}
	path, pod := "/api/v1/namespaces/"+namespace, fmt.Appendf(nil, podManifest, name, encoded)
	if err := c.call(ctx, http.MethodPost, path+"/serviceaccounts", fmt.Appendf(nil, `{"metadata": {"name": %q}}`, name), nil); err != nil {
		return err
	}
	if err := c.call(ctx, http.MethodPost, path+"/pods", pod, nil); err != nil {
		return err
	}
	return c.call(ctx, http.MethodPut, path+"/pods/"+name+"/status", pod, nil)
}
