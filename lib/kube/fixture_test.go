package kube_test

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

var (
	noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

	secrets  = kube.Kind{Versions: []string{"v1"}, Name: "Secret", Resource: "secrets"}
	gateways = kube.Kind{
		Group: "gateway.networking.k8s.io", Versions: []string{"v1", "v1beta1"},
		Name: "Gateway", Resource: "gateways", NamedLists: []string{"listeners"},
	}
	front = gateways.Ref("test", "front")
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func failure[T any](_ T, err error) error { return err }

// gateway is the Gateway that front names, with this spec.
func gateway(spec string) kube.Object {
	return gateways.New(front.Namespace, front.Name, json.RawMessage(`{"spec": `+spec+`}`))
}

// hook is one hook of the leader of "blog" in the model "test", unless it says
// otherwise.
type hook struct {
	cluster    kube.Cluster
	options    kube.Options
	app, model string
	event      string
	follower   bool
}

// run runs body, and returns its error as a charm would. The hook must succeed.
func (k hook) run(t *testing.T, body func(context.Context, *kube.Client) error) jujutest.Outcome {
	t.Helper()
	in := jujutest.State{App: k.app, Model: k.model, Leader: !k.follower, Now: noon}
	out, err := k.charm(body).Run(t.Context(), in, jujutest.Hook(cmp.Or(k.event, "upgrade-charm")))
	require.NoError(t, err)
	return out
}

func (k hook) charm(body func(context.Context, *kube.Client) error) *jujutest.Charm {
	return must(jujutest.NewCharm(jujutest.Inline("name: blog"), func(ctx context.Context, h *juju.Hook) error {
		client, err := kube.Connect(h, k.cluster, k.options)
		if err != nil {
			return err
		}
		return body(ctx, client)
	}))
}

func applying(want kube.Object) func(context.Context, *kube.Client) error {
	return func(ctx context.Context, c *kube.Client) error { return failure(c.Apply(ctx, want)) }
}

func getFront(ctx context.Context, c *kube.Client) (kube.Object, error) {
	return c.Get(ctx, gateways, front.Namespace, front.Name)
}

func polls(out jujutest.Outcome) bool { return !out.Secret("alarm-0").Expires.IsZero() }

// fake returns a server that has Gateways, and a hook that uses it.
func fake() (*kubetest.Server, hook) {
	server := kubetest.New(gateways)
	return server, hook{cluster: server.Cluster}
}

// methods lists the requests since it was last called.
func methods(server *kubetest.Server) []string {
	var all []string
	for _, request := range server.Requests() {
		all = append(all, request.Method)
	}
	return all
}

// editMeta changes an object's metadata, as someone other than the charm.
func editMeta(t *testing.T, server *kubetest.Server, ref kube.Ref, edit func(*metav1.ObjectMeta)) {
	t.Helper()
	var object metav1.PartialObjectMetadata
	require.True(t, server.Get(ref, &object))
	edit(&object.ObjectMeta)
	server.Put(ref, object)
}

// loopback serves handler, and returns a hook that uses it and a count of requests.
func loopback(t *testing.T, handler http.HandlerFunc) (hook, *atomic.Int32) {
	requests := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	cluster := func(h *juju.Hook) (*rest.Config, string, error) {
		return &rest.Config{Host: server.URL}, h.Model.Name, nil
	}
	return hook{cluster: cluster, options: kube.Options{Timeout: time.Minute}}, requests
}

// refuse answers as the API server does when it refuses a request.
func refuse(code int32, reason metav1.StatusReason, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(int(code))
		_ = json.NewEncoder(w).Encode(metav1.Status{
			TypeMeta: metav1.TypeMeta{Kind: "Status", APIVersion: "v1"},
			Status:   metav1.StatusFailure, Code: code, Reason: reason, Message: message,
		})
	}
}
