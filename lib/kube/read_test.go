package kube_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

func TestSecretsAreListedByOurLabelsOrNotAtAll(t *testing.T) {
	t.Parallel()
	server, k := fake()
	k.run(t, func(ctx context.Context, c *kube.Client) error {
		assert.ErrorIs(t, failure(c.ListAll(ctx, secrets, "test")), errors.NotValid)
		assert.ErrorIs(t, failure(c.ListSiblings(ctx, secrets)), errors.NotValid)
		return failure(c.List(ctx, secrets, "test"))
	})
	requests := server.Requests()
	require.Len(t, requests, 1)
	assert.Equal(t, "gateway-tls.github.io/app=blog,gateway-tls.github.io/model=test", requests[0].Selector)
}

func TestListLooksInOneNamespaceOrAll(t *testing.T) {
	t.Parallel()
	_, k := fake()
	k.run(t, func(ctx context.Context, c *kube.Client) error {
		must(c.Apply(ctx, secrets.New("a", "tls", corev1.Secret{Data: map[string][]byte{"key": []byte("hunter2")}})))
		must(c.Apply(ctx, secrets.New("b", "tls", nil)))
		assert.Equal(t, "[Secret a/tls]", fmt.Sprint(must(c.List(ctx, secrets, "a"))))
		assert.Equal(t, "[Secret a/tls Secret b/tls]", fmt.Sprintf("%+v", must(c.List(ctx, secrets, ""))))
		return nil
	})
}

// answering gives one answer to every request, with no network.
type answering struct {
	code int
	body string
}

func (a answering) RoundTrip(r *http.Request) (*http.Response, error) {
	header := http.Header{"Content-Type": {"application/json"}}
	return &http.Response{Request: r, StatusCode: a.code, Header: header, Body: io.NopCloser(strings.NewReader(a.body))}, nil
}

// No answer fails a hook, and only the server's own words make an object absent.
func FuzzAnswer(f *testing.F) {
	for _, body := range []string{
		"", "null", "{}", "<html>", `{"kind": "GatewayList", "items": [null]}`, `{"kind": "SecretList", "items": []}`,
		`{"metadata": {"name": "front", "namespace": "test", "managedFields": [{"manager": "test/blog"}]}, "spec": {"listeners": [1]}}`,
		`{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 404, "reason": "NotFound", "details": {"name": "front"}}`,
	} {
		for _, code := range []uint16{200, 403, 404, 415, 503} {
			f.Add(code, body)
		}
	}
	f.Fuzz(func(t *testing.T, code uint16, body string) {
		k := hook{cluster: func(*juju.Hook) (*rest.Config, string, error) {
			return &rest.Config{Host: "http://127.0.0.1", Transport: answering{int(code), body}}, "test", nil
		}}
		k.run(t, func(ctx context.Context, c *kube.Client) error {
			if errors.Is(readFront(ctx, c), errors.NotFound) {
				assert.Contains(t, body, "Status")
			}
			return failure(c.Apply(ctx, gateway(`{"listeners": [{"name": "http"}]}`)))
		})
		k.run(t, func(ctx context.Context, c *kube.Client) error {
			_, err := c.List(ctx, gateways, "")
			assert.True(t, err != nil || strings.Contains(body, "GatewayList"), "an empty list would mean that all are absent")
			return err
		})
	})
}
