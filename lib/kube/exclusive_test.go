package kube_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

func TestWhatAnotherManagerKeepsInAnExclusiveFieldIsRemoved(t *testing.T) {
	t.Parallel()
	var removal []byte
	k, _ := loopback(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Content-Type") == "application/json-patch+json" {
			removal, _ = io.ReadAll(r.Body)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{
			"metadata": {"namespace": "test", "name": "front", "resourceVersion": "7",
				"labels": {"gateway-tls.github.io/app": "blog", "gateway-tls.github.io/model": "test"},
				"annotations": {"gateway-tls.github.io/old": "x", "theirs": "x"}},
			"spec": {"selector": {"a": "1", "b/c": "2"}, "listeners": [{"name": "http"}, {"name": "theirs"}, {"name": "old"}, {"name": "https"}]}}`)
	})
	out := k.run(t, applying(gateway(`{"selector": {"a": "1"}, "listeners": [{"name": "https"}]}`).
		Exclusive("spec.selector", nil).
		Exclusive("spec.listeners", func(name string) bool { return name != "theirs" })))
	assert.JSONEq(t, `[{"op": "replace", "path": "/metadata/resourceVersion", "value": "7"},
		{"op": "remove", "path": "/metadata/annotations/gateway-tls.github.io~1old"},
		{"op": "remove", "path": "/spec/selector/b~1c"},
		{"op": "remove", "path": "/spec/listeners/2"}, {"op": "remove", "path": "/spec/listeners/0"}]`, string(removal))
	assert.Contains(t, out.Status.String(), "blocked: Kubernetes puts /metadata/annotations/gateway-tls.github.io~1old back into Gateway test/front")
}

func TestOnlyASharedElementIsAppliedUntilItCanBeRemovedWhole(t *testing.T) {
	t.Parallel()
	var applied struct{ Spec json.RawMessage }
	k, _ := loopback(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Content-Type") == "application/apply-patch+yaml" {
			assert.NoError(t, json.NewDecoder(r.Body).Decode(&applied))
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{
			"metadata": {"namespace": "test", "name": "front",
				"labels": {"gateway-tls.github.io/app": "blog", "gateway-tls.github.io/model": "test"},
				"managedFields": [{"manager": "backup", "fieldsV1": {"f:spec": {"f:listeners": {"k:{\"name\":\"shared\"}": {}}}}}]},
			"spec": {"listeners": [{"name": "ours", "port": 1}, {"name": "shared", "port": 2}]}}`)
	})
	k.run(t, applying(gateway(`{"listeners": [{"name": "new"}]}`).Exclusive("spec.listeners", nil)))
	assert.JSONEq(t, `{"listeners": [{"name": "new"}, {"name": "shared", "port": 2}]}`, string(applied.Spec))
}

func TestOnlyAnExclusiveFieldMindsAnAddition(t *testing.T) {
	t.Parallel()
	server, k := fake()
	want := gateway(`{"selector": {"a": "1"}}`)
	k.run(t, applying(want))
	server.Put(front, json.RawMessage(`{"spec": {"selector": {"a": "1", "b": "2"}}}`))
	k.run(t, func(ctx context.Context, c *kube.Client) error {
		assert.False(t, c.Holds(want), "it has not been read")
		must(getFront(ctx, c))
		assert.True(t, c.Holds(want))
		assert.False(t, c.Holds(want.Exclusive("spec.selector", nil)))
		return nil
	})
}

func TestAFinalizerKeepsADeletedObjectInSight(t *testing.T) {
	t.Parallel()
	for _, finalizers := range [][]string{nil, {"example.com/hold"}} {
		server, k := fake()
		k.run(t, applying(gateway("{}")))
		editMeta(t, server, front, func(meta *metav1.ObjectMeta) { meta.Finalizers = finalizers })
		k.run(t, func(ctx context.Context, c *kube.Client) error {
			require.NoError(t, c.Delete(ctx, must(getFront(ctx, c))))
			left, there := c.Seen(front)
			assert.Equal(t, finalizers != nil, there)
			assert.Equal(t, there, left.DeletionTimestamp != nil)
			return nil
		})
		if finalizers != nil {
			editMeta(t, server, front, func(meta *metav1.ObjectMeta) { meta.Finalizers = nil })
		}
		assert.Empty(t, server.Refs())
	}
}

func TestAWriteThatMeetsAnInternalErrorFailsAlone(t *testing.T) {
	t.Parallel()
	server, k := fake()
	server.Intercept = func(r kubetest.Request) kubetest.Fault {
		if r.IsWrite() && r.Kind == "Gateway" {
			return kubetest.Failing
		}
		return kubetest.None
	}
	out := k.run(t, func(ctx context.Context, c *kube.Client) error {
		for range 2 {
			assert.ErrorIs(t, failure(c.Apply(ctx, gateway("{}"))), errors.Timeout)
		}
		assert.Equal(t, []string{"GET", "PATCH", "PATCH", "PATCH", "PATCH"}, methods(server), "only the first is retried")
		assert.NoError(t, c.Outage())
		return failure(c.Apply(ctx, secrets.New("test", "tls", struct{}{})))
	})
	assert.Len(t, server.Refs(), 1)
	assert.True(t, polls(out))
}
