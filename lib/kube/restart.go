package kube

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// Restart has a Deployment, StatefulSet or DaemonSet replace its pods, as
// kubectl rollout restart does, and does not wait for them.
//
// It is the one write that reaches an object that someone else manages. The
// object stays theirs.
func (c *Client) Restart(ctx context.Context, workload Object) error {
	patch := fmt.Appendf(nil, `{"spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": %q}}}}}`,
		c.hook.Now().UTC().Format(time.RFC3339))
	body, err := c.send(ctx, call{verb: "write", kind: workload.Kind, namespace: workload.Namespace, name: workload.Name, request: func(string) *rest.Request {
		// The client's own field manager would make the object look like ours.
		return c.rest.Patch(types.MergePatchType).Param("fieldManager", "rollout-restart").Body(patch)
	}})
	if err != nil {
		return err
	}
	c.hook.Log.InfoContext(ctx, "restarted "+workload.String())
	_, err = c.receive(workload.Kind, body)
	return err
}
