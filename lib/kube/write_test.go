package kube_test

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

func TestApplyWritesOnlyWhenSomethingDiffers(t *testing.T) {
	t.Parallel()
	const spec = `{"class": "istio", "hosts": ["a"], "none": [], "unset": null, "listeners": [{"name": "http", "port": 80}]}`
	for name, c := range map[string]struct {
		// live is the spec that someone has since put in the cluster.
		live, want string
		writes     bool
	}{
		"nothing has changed":                 {live: spec},
		"the server dropped what was empty":   {live: `{"class": "istio", "hosts": ["a"], "listeners": [{"name": "http", "port": 80}]}`},
		"someone added a field or a listener": {live: `{"x": 1, "class": "istio", "hosts": ["a"], "listeners": [{"name": "x"}, {"name": "http", "port": 80, "x": 1}]}`},
		"someone changed a value":             {live: strings.Replace(spec, "istio", "other", 1), writes: true},
		"someone changed a value's type":      {live: strings.Replace(spec, `"istio"`, "{}", 1), writes: true},
		"someone changed our listener":        {live: strings.Replace(spec, "80", "81", 1), writes: true},
		"someone added to a plain list":       {live: strings.Replace(spec, `["a"]`, `["a", "b"]`, 1), writes: true},
		"someone emptied it":                  {live: "null", writes: true},
		"we no longer want a field":           {live: spec, want: `{"class": "istio"}`, writes: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, k := fake()
			k.run(t, applying(gateway(spec)))
			server.Put(front, json.RawMessage(`{"spec": `+c.live+`}`))
			server.Requests()

			want := cmp.Or(c.want, spec)
			k.run(t, applying(gateway(want)))
			if !c.writes {
				assert.Equal(t, []string{"GET"}, methods(server))
				return
			}
			assert.Equal(t, []string{"GET", "PATCH"}, methods(server))
			var stored struct{ Spec json.RawMessage }
			server.Get(front, &stored)
			assert.JSONEq(t, want, string(stored.Spec))
		})
	}
}

func TestApplyUsesWhatTheHookLastRead(t *testing.T) {
	t.Parallel()
	server, k := fake()
	k.run(t, applying(gateway("{}")))
	server.Requests()
	k.run(t, func(ctx context.Context, c *kube.Client) error {
		must(c.List(ctx, gateways, ""))
		must(c.Apply(ctx, gateway("{}")))
		assert.Equal(t, []string{"GET"}, methods(server))

		server.Delete(front)
		assert.ErrorIs(t, readFront(ctx, c), errors.NotFound)
		must(c.Apply(ctx, gateway("{}")))
		assert.Equal(t, []string{"GET", "PATCH"}, methods(server))
		return nil
	})
}

func TestCheckTriesAChangeWithoutMakingIt(t *testing.T) {
	t.Parallel()
	server, k := fake()
	k.run(t, func(ctx context.Context, c *kube.Client) error {
		assert.NoError(t, c.Check(ctx, gateway("{}")))
		assert.Equal(t, []string{"GET", "PATCH"}, methods(server))
		assert.Empty(t, server.Refs())

		must(c.Apply(ctx, gateway("{}")))
		assert.NoError(t, c.Check(ctx, gateway("{}")))
		assert.Equal(t, []string{"PATCH"}, methods(server))
		assert.Equal(t, []kube.Ref{front}, server.Refs())
		return nil
	})
}

func TestCheckGivesTheRefusalThatApplyWouldMeet(t *testing.T) {
	t.Parallel()
	server, k := fake()
	server.Intercept = func(request kubetest.Request) kubetest.Fault {
		if request.DryRun {
			return kubetest.Forbidden
		}
		return kubetest.None
	}
	out := k.run(t, func(ctx context.Context, c *kube.Client) error { return c.Check(ctx, gateway("{}")) })
	assert.Contains(t, out.Status.String(), "blocked: not allowed to write Gateway test/front")
}

func TestApplyingWhatWasReadSettles(t *testing.T) {
	t.Parallel()
	server, k := fake()
	k.run(t, applying(gateway("{}")))
	again := func(ctx context.Context, c *kube.Client) error { return failure(c.Apply(ctx, must(getFront(ctx, c)))) }
	k.run(t, again)
	server.Requests()
	k.run(t, again)
	assert.Equal(t, []string{"GET"}, methods(server))
}

func TestWritesAreForcedAppliesAndDeletesGuardedByUID(t *testing.T) {
	t.Parallel()
	k, requests := loopback(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/apis/gateway.networking.k8s.io/v1/namespaces/test/gateways/front", r.URL.Path)
		body := string(must(io.ReadAll(r.Body)))
		switch r.Method {
		case http.MethodPatch:
			assert.Equal(t, "application/apply-patch+yaml", r.Header.Get("Content-Type"))
			assert.Equal(t, "fieldManager=test%2Fblog&force=true", r.URL.RawQuery)
			assert.Contains(t, body, `"spec":{"a":1}`)
			assert.NotContains(t, body, "ignored")
		case http.MethodDelete:
			assert.JSONEq(t, `{"preconditions": {"uid": "u1"}}`, body)
		}
		_, _ = io.WriteString(w, `{"metadata": {"name": "front", "namespace": "test", "uid": "u1", "managedFields": [{"manager": "test/blog"}]}}`)
	})
	want := gateways.New("test", "front", json.RawMessage(`{"kind": "ignored", "metadata": {"name": "ignored"}, "spec": {"a": 1}, "status": "ignored"}`))
	k.run(t, func(ctx context.Context, c *kube.Client) error { return c.Delete(ctx, must(c.Apply(ctx, want))) })
	assert.EqualValues(t, 3, requests.Load())
}

func TestAnObjectMayBeMetadataAlone(t *testing.T) {
	t.Parallel()
	server, k := fake()
	k.run(t, applying(secrets.New("test", "empty", nil)))
	assert.Equal(t, []kube.Ref{secrets.Ref("test", "empty")}, server.Refs())
}

func TestAWriteWhoseReplyWasLostIsNotMadeAgainByTheNextHook(t *testing.T) {
	t.Parallel()
	server, k := fake()
	server.Intercept = func(request kubetest.Request) kubetest.Fault {
		if request.IsWrite() {
			return kubetest.LostReply
		}
		return kubetest.None
	}
	assert.Equal(t, "waiting", k.run(t, applying(gateway("{}"))).Status.Name)
	server.Requests()
	assert.Equal(t, "active", k.run(t, applying(gateway("{}"))).Status.Name)
	assert.Equal(t, []string{"GET"}, methods(server))
}

func TestDeletingWhatIsGoneIsNoError(t *testing.T) {
	t.Parallel()
	server, k := fake()
	out := k.run(t, func(ctx context.Context, c *kube.Client) error {
		applied := must(c.Apply(ctx, gateway("{}")))
		assert.NoError(t, c.Delete(ctx, applied))
		assert.NoError(t, c.Delete(ctx, applied))
		applied = must(c.Apply(ctx, gateway("{}")))
		server.Delete(front)
		return c.Delete(ctx, applied)
	})
	assert.Equal(t, "active", out.Status.Name)
	assert.Equal(t, []string{"GET", "PATCH", "DELETE", "PATCH", "DELETE"}, methods(server))
}

func TestAnObjectOnItsWayOutIsWaitedFor(t *testing.T) {
	t.Parallel()
	server, k := fake()
	k.run(t, applying(gateway("{}")))
	editMeta(t, server, front, func(meta *metav1.ObjectMeta) { meta.DeletionTimestamp = &metav1.Time{Time: noon} })
	server.Requests()
	out := k.run(t, func(ctx context.Context, c *kube.Client) error {
		return c.Delete(ctx, must(c.Apply(ctx, gateway("{}"))))
	})
	assert.Equal(t, []string{"GET"}, methods(server))
	assert.True(t, polls(out))
}
