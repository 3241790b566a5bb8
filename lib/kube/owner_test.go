package kube_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

func TestAnotherOwnersObjectIsNamedAndLeftAlone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		create func(*testing.T, *kubetest.Server)
		owner  string
	}{
		"made by hand": {func(_ *testing.T, s *kubetest.Server) { s.Put(front, struct{}{}) }, ""},
		"made by another charm": {func(_ *testing.T, s *kubetest.Server) {
			s.Put(front, json.RawMessage(`{"metadata": {"labels": {"app.juju.is/created-by": "istio-pilot"}}}`))
		}, " (istio-pilot)"},
		"another application's": {func(t *testing.T, s *kubetest.Server) {
			hook{cluster: s.Cluster, app: "shop"}.run(t, applying(gateway("{}")))
		}, " (shop)"},
		"a namesake's in another model": {func(t *testing.T, s *kubetest.Server) {
			hook{cluster: s.Cluster, model: "prod"}.run(t, applying(gateway("{}")))
		}, " (blog)"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, k := fake()
			c.create(t, server)
			server.Requests()
			out := k.run(t, func(ctx context.Context, client *kube.Client) error {
				assert.Empty(t, must(client.List(ctx, gateways, "")))
				theirs := must(client.ListAll(ctx, gateways, ""))[0]
				assert.False(t, client.Owns(theirs))
				assert.ErrorIs(t, client.Check(ctx, gateway("{}")), errors.AlreadyExists)
				assert.ErrorIs(t, client.Delete(ctx, theirs), errors.AlreadyExists)
				return failure(client.Apply(ctx, gateway("{}")))
			})
			assert.Equal(t, "blocked: Gateway test/front is managed by someone else"+c.owner+"; remove it or configure another name", out.Status.String())
			assert.Equal(t, []string{"GET", "GET"}, methods(server))
		})
	}
}

func TestStrippedLabelsAreRestored(t *testing.T) {
	t.Parallel()
	server, k := fake()
	k.run(t, applying(gateway("{}")))
	editMeta(t, server, front, func(meta *metav1.ObjectMeta) { meta.Labels = nil })
	k.run(t, func(ctx context.Context, c *kube.Client) error {
		must(c.Apply(ctx, gateway("{}")))
		assert.Len(t, must(c.List(ctx, gateways, "test")), 1)
		return nil
	})
}

func TestCommonLabelsThatAWebhookRewritesAreNotFoughtOver(t *testing.T) {
	t.Parallel()
	server, k := fake()
	k.run(t, applying(gateway("{}")))
	editMeta(t, server, front, func(meta *metav1.ObjectMeta) {
		assert.Subset(t, meta.Labels, map[string]string{"app.kubernetes.io/managed-by": "blog", "app.kubernetes.io/instance": "blog-test"})
		meta.Labels["app.kubernetes.io/managed-by"] = "juju"
	})
	server.Requests()
	assert.Equal(t, "active", k.run(t, applying(gateway("{}"))).Status.Name)
	assert.Equal(t, []string{"GET"}, methods(server))
}

func TestAnObjectInANewerFormatBlocksAndIsLeftAlone(t *testing.T) {
	t.Parallel()
	server, k := fake()
	k.run(t, applying(gateway("{}")))
	editMeta(t, server, front, func(meta *metav1.ObjectMeta) { meta.Annotations["gateway-tls.github.io/format"] = "2" })
	server.Requests()
	const message = `Gateway test/front was written in format "2" by a newer release and is left alone; refresh to that release`
	out := k.run(t, func(ctx context.Context, c *kube.Client) error {
		assert.EqualError(t, failure(c.List(ctx, gateways, "")), message)
		object, err := getFront(ctx, c)
		assert.EqualError(t, err, message)
		assert.EqualError(t, c.Delete(ctx, object), message)
		return failure(c.Apply(ctx, gateway(`{"a": 1}`)))
	})
	assert.Equal(t, "blocked: "+message, out.Status.String())
	assert.Equal(t, []string{"GET", "GET"}, methods(server))
}

func TestLongNamesFitInLabelsAndStayDistinct(t *testing.T) {
	t.Parallel()
	server, k := fake()
	k.app = strings.Repeat("a", 70) + "x"
	k.run(t, applying(gateway("{}")))
	editMeta(t, server, front, func(meta *metav1.ObjectMeta) {
		for _, value := range meta.Labels {
			assert.Regexp(t, `^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`, value)
		}
	})
	assert.Equal(t, "active", k.run(t, applying(gateway("{}"))).Status.Name)
	k.app = strings.Repeat("a", 70) + "y"
	assert.Equal(t, "blocked", k.run(t, applying(gateway("{}"))).Status.Name)
}
