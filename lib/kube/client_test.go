package kube_test

import (
	"context"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

func readFront(ctx context.Context, c *kube.Client) error { return failure(getFront(ctx, c)) }

func TestAServerThatNeverAnswersIsGivenUpOn(t *testing.T) {
	t.Parallel()
	k, requests := loopback(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	k.options.Timeout = 50 * time.Millisecond
	out := k.run(t, func(ctx context.Context, c *kube.Client) error {
		err := readFront(ctx, c)
		assert.ErrorIs(t, err, errors.Timeout)
		assert.NotErrorIs(t, err, errors.NotFound)
		return err
	})
	assert.Equal(t, "waiting: Kubernetes did not answer within 50ms (read Gateway test/front); will try again", out.Status.String())
	assert.LessOrEqual(t, requests.Load(), int32(1))
	assert.True(t, polls(out))
}

func TestEachFailureIsTriedABoundedNumberOfTimesAndExplained(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		tries   int32
		kind    error
		status  string
		polls   bool
	}{
		"a server error waits": {
			refuse(500, metav1.StatusReasonInternalError, "etcd is down"), 3, errors.Timeout,
			"waiting: Kubernetes is failing (read Gateway test/front: etcd is down); will try again", true,
		},
		"throttling does not obey an hour's Retry-After": {
			refuse(429, metav1.StatusReasonTooManyRequests, "slow down"), 3, errors.Timeout, "waiting: Kubernetes is failing", true,
		},
		"a stale token waits": {
			refuse(401, metav1.StatusReasonUnauthorized, "Unauthorized"), 3, errors.Timeout, "waiting: Kubernetes is failing", true,
		},
		"a dropped connection waits": {
			func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, 3, errors.Timeout, "waiting: Kubernetes is failing", true,
		},
		"a proxy's page is no object": {
			func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Sign in") }, 1, errors.Timeout, "makes no sense", true,
		},
		"RBAC names the remedy": {
			refuse(403, metav1.StatusReasonForbidden, `gateways "front" is forbidden: User "blog" cannot get resource "gateways"`), 1, errors.Forbidden,
			"blocked: not allowed to read Gateway test/front; run: juju trust blog --scope=cluster", false,
		},
		"a quota is not blamed on trust": {
			refuse(403, metav1.StatusReasonForbidden, "exceeded quota"), 1, errors.NotValid,
			"blocked: Kubernetes refused to read Gateway test/front: exceeded quota", false,
		},
		"a missing CRD is not a missing object": {
			http.NotFound, 2, kube.ErrNotServed,
			"blocked: the cluster does not serve the CRD gateways.gateway.networking.k8s.io (v1 or v1beta1); install it", false,
		},
		"a conflict waits": {
			refuse(409, metav1.StatusReasonConflict, "UID differs"), 1, juju.Waiting("cannot read Gateway test/front, which changed meanwhile; will try again"),
			"waiting", true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k, requests := loopback(t, c.handler)
			out := k.run(t, func(ctx context.Context, client *kube.Client) error {
				err := readFront(ctx, client)
				assert.ErrorIs(t, err, c.kind)
				assert.NotErrorIs(t, err, errors.NotFound)
				return err
			})
			assert.Contains(t, out.Status.String(), c.status)
			assert.Equal(t, c.tries, requests.Load())
			assert.Equal(t, c.polls, polls(out))
		})
	}
}

func TestAPassingFailureIsRiddenOut(t *testing.T) {
	t.Parallel()
	server, k := fake()
	failures := 2
	server.Intercept = func(kubetest.Request) kubetest.Fault {
		failures--
		if failures >= 0 {
			return kubetest.Failing
		}
		return kubetest.None
	}
	out := k.run(t, applying(gateway("{}")))
	assert.Equal(t, "active", out.Status.String())
	assert.Equal(t, []string{"GET", "GET", "GET", "PATCH"}, methods(server))
	assert.Equal(t, 600*time.Millisecond, out.Now.Sub(noon))
}

func TestAfterAnOutageTheHookMakesNoMoreCalls(t *testing.T) {
	t.Parallel()
	for _, fault := range []kubetest.Fault{kubetest.Timeout, kubetest.Failing} {
		server, k := fake()
		k.run(t, func(ctx context.Context, c *kube.Client) error {
			applied := must(c.Apply(ctx, gateway("{}")))
			server.Intercept = func(kubetest.Request) kubetest.Fault { return fault }
			assert.ErrorIs(t, readFront(ctx, c), errors.Timeout)
			server.Intercept = nil
			server.Requests()
			assert.ErrorIs(t, failure(c.List(ctx, secrets, "")), errors.Timeout)
			assert.ErrorIs(t, failure(c.Apply(ctx, gateway(`{"a": 1}`))), errors.Timeout)
			assert.ErrorIs(t, c.Delete(ctx, applied), errors.Timeout)
			return nil
		})
		assert.Empty(t, server.Requests())
	}
}

func TestTheHookThatTrustFiresLooksAgainSoon(t *testing.T) {
	t.Parallel()
	server, k := fake()
	server.Intercept = func(kubetest.Request) kubetest.Fault { return kubetest.Forbidden }
	k.event = "config-changed"
	assert.True(t, polls(k.run(t, readFront)))
}

func TestAnOlderVersionIsFoundOnceAndThenUsed(t *testing.T) {
	t.Parallel()
	server, k := fake()
	older := gateways
	older.Versions = []string{"v1beta1"}
	server.Serve(older)
	k.run(t, applying(gateway("{}")))

	var sent []string
	for _, request := range server.Requests() {
		sent = append(sent, request.Method+" "+request.Version)
	}
	assert.Equal(t, []string{"GET v1", "GET v1beta1", "PATCH v1beta1"}, sent)
	var stored metav1.TypeMeta
	server.Get(front, &stored)
	assert.Equal(t, "gateway.networking.k8s.io/v1beta1", stored.APIVersion)
}

func TestAFollowerWritesOnlyIfAllowed(t *testing.T) {
	t.Parallel()
	server, k := fake()
	k.follower = true
	k.run(t, func(ctx context.Context, c *kube.Client) error {
		assert.ErrorIs(t, failure(c.Apply(ctx, gateway("{}"))), errors.Forbidden)
		return nil
	})
	assert.Empty(t, server.Refs())

	k.options.AnyUnit = true
	k.run(t, applying(gateway("{}")))
	assert.Equal(t, []kube.Ref{front}, server.Refs())
}

func TestALeaderDeposedInMidHookStopsWriting(t *testing.T) {
	t.Parallel()
	server, k := fake()
	controller := must(jujutest.NewController(jujutest.Options{}))
	defer controller.Close()
	var app *jujutest.Application
	app = must(must(controller.AddModel("test", jujutest.ModelConfig{})).Deploy(k.charm(func(ctx context.Context, c *kube.Client) error {
		applied := must(c.Apply(ctx, gateway("{}")))
		assert.NoError(t, app.SetLeader(nil))
		controller.Advance(30 * time.Second)
		assert.ErrorIs(t, c.Delete(ctx, applied), errors.Forbidden)
		return failure(c.Apply(ctx, gateway(`{"a": 1}`)))
	}), jujutest.DeployOptions{}))

	must(app.Units()[0].Step(t.Context()))
	assert.Equal(t, []string{"GET", "PATCH"}, methods(server))
	assert.Equal(t, "waiting: this unit is no longer the leader; the new leader will finish", app.Units()[0].Info().Status.String())
}

func TestANameThatWouldChangeTheRequestIsNeverSent(t *testing.T) {
	t.Parallel()
	server, k := fake()
	k.run(t, func(ctx context.Context, c *kube.Client) error {
		for _, ref := range []kube.Ref{secrets.Ref("test", ""), secrets.Ref("test", "a/b"), secrets.Ref("test", ".."), secrets.Ref("a/b", "tls")} {
			assert.ErrorIs(t, failure(c.Get(ctx, secrets, ref.Namespace, ref.Name)), errors.NotValid, ref)
			assert.ErrorIs(t, failure(c.Apply(ctx, secrets.New(ref.Namespace, ref.Name, nil))), errors.NotValid, ref)
		}
		assert.Empty(t, server.Requests())
		assert.ErrorIs(t, readFront(ctx, c), errors.NotFound, "and it is no outage")
		return nil
	})
}

func TestHooksInQuickSuccessionPollAtTheSameMoment(t *testing.T) {
	t.Parallel()
	_, k := fake()
	charm := k.charm(func(_ context.Context, c *kube.Client) error {
		c.Poll()
		return nil
	})
	for elapsed, wake := range map[int]int{0: 31, 24: 31, 25: 61} {
		out := must(charm.Run(t.Context(), jujutest.State{Now: noon.Add(time.Duration(elapsed) * time.Second)}, jujutest.Hook("start")))
		assert.Equal(t, noon.Add(time.Duration(wake)*time.Second), out.Secret("alarm-0").Expires)
	}
}
