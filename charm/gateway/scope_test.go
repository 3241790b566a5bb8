package gateway

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func pathRequest(name string) juju.Databag {
	return juju.Databag{"name": strconv.Quote(name), "model": strconv.Quote(namespace), "port": "80"}
}

// addCounted relates an application, lets it ask, and counts the tool calls.
func (w *world) addCounted(name string, request juju.Databag) (l link, calls int) {
	w.Helper()
	settle := func() {
		records, err := w.controller.Settle(w.Context())
		require.NoError(w, err)
		for _, record := range records {
			calls += len(record.Calls)
		}
	}
	app := providertest.Play(w, w.model, name, "requires: {link: ingress}")
	relation, err := w.model.Integrate(w.app.Name()+":"+ingressEndpoint, name)
	require.NoError(w, err)
	settle()
	require.NoError(w, relation.SetAppData(app, request))
	settle()
	return link{relation, w, app}, calls
}

// requireAsAfterAWholeHook fails if update-status finds anything left to do or say.
func (w *world) requireAsAfterAWholeHook() {
	w.Helper()
	status := w.status()
	w.writes()
	require.Empty(w, w.fire("update-status").Writes)
	require.Empty(w, w.writes())
	require.Equal(w, status, w.status())
}

func TestALaterRouteCostsNoMoreThanTheSecond(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"istio", "gateway-api"} {
		w := newWorld(t, 1, settings{"gateway-kind": kind})
		w.secure()
		var links []link
		var costs []int
		for i := range 12 {
			name := fmt.Sprintf("app%d", i)
			request := pathRequest(name)
			if i == 2 {
				request["scheme"] = `"https"` // which the status notes
			}
			l, calls := w.addCounted(name, request)
			require.Contains(t, l.received()["ingress"], "https://shop.example/"+namespace+"-"+name)
			links, costs = append(links, l), append(costs, calls)
		}
		assert.LessOrEqual(t, costs[11], min(costs[1]*6/5, 80), kind)
		w.requireAsAfterAWholeHook()

		objects := len(w.names())
		links[2].remove()
		assert.Len(t, w.names(), objects-1)
		w.requireAsAfterAWholeHook()
	}
}

func TestRoutesThatAreStartingCostNoOtherRelationsWork(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		w := newWatchedWorld(t, kind)
		w.secure()
		var costs []int
		for i := range 30 {
			name := fmt.Sprintf("app%d", i)
			w.putBackend(namespace, name, 65535) // as Juju makes it
			l, calls := w.addCounted(name, pathRequest(name))
			require.NotEmpty(t, l.url())
			records, err := w.controller.RunFor(t.Context(), 6*time.Second)
			require.NoError(t, err)
			require.Len(t, records, 1)
			require.Contains(t, w.status(), "waiting: starting: app0 is not served")
			costs = append(costs, calls+len(records[0].Calls))
			w.jump(4 * time.Second)
		}
		t.Log("tool calls for each relation, with the alarm that follows:", costs)
		assert.LessOrEqual(t, costs[29], min(costs[1]*6/5, 80))

		// Another relation's hook sees which of them have started.
		for i := range 29 {
			w.putBackend(namespace, fmt.Sprintf("app%d", i), 80)
		}
		w.putBackend(namespace, "late", 80)
		w.addCounted("late", pathRequest("late"))
		assert.NotContains(t, w.status(), "app0")
		w.jump(6 * time.Second)
		assert.Regexp(t, "^waiting: starting: app29 is not served[^;]*;[^;]*$", w.status())
		w.requireAsAfterAWholeHook()

		w.jump(model.StartPatience)
		assert.Contains(t, w.status(), "blocked: app29 is not served")
	})
}

func TestANewAddressReachesEveryRouteInOneRoutesHook(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"csr-domain-name": ""})
	first, _ := w.addCounted("first", pathRequest("first"))
	w.putService(serviceRef, corev1.LoadBalancerIngress{IP: "192.0.2.99"})
	w.addCounted("second", pathRequest("second"))
	assert.Contains(t, first.received()["ingress"], "http://192.0.2.99/")
	w.requireAsAfterAWholeHook()
}

func TestAnOlderRelationThatAsksLateStillGetsItsPrefix(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	older, _ := w.addCounted("older", nil)
	newer, _ := w.addCounted("newer", pathRequest("shop"))
	older.send(pathRequest("shop"))
	assert.NotEmpty(t, older.received()["ingress"])
	assert.Empty(t, newer.received()["ingress"])
	w.requireAsAfterAWholeHook()
}

func TestARouteThatWasLeftUndoneIsFinishedByAnothersHook(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	first, _ := w.addCounted("first", nil)
	require.NoError(t, first.SetAppData(first.other, pathRequest("first")))
	_, err := w.controller.Settle(t.Context(), jujutest.FailCall("relation-get", "connection is shut down"))
	require.NoError(t, err)
	require.Empty(t, first.received()["ingress"])

	w.addCounted("second", nil)
	assert.NotEmpty(t, first.received()["ingress"])
}

func TestAnotherRoutesHookLeavesARoutesPolicyAlone(t *testing.T) {
	t.Parallel()
	onClasses(t, []string{istioKind, istioClass, traefikClass}, func(w *world, _ string) {
		w.configure(settings{"hsts-max-age": 600})
		request := pathRequest("grpc")
		request["scheme"] = `"h2c"`
		w.addCounted("grpc", request)
		before := w.objects()
		other, _ := w.addCounted("other", pathRequest("other"))
		w.requireAsAfterAWholeHook()
		other.remove()
		assert.Equal(w, before, w.objects())
	})
}
