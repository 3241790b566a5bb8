package gateway

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

func TestAGatewayThatTakesOurNameOnIstiosPodsIsNamed(t *testing.T) {
	t.Parallel()
	const taken = "blocked: Gateway other/front serves %s on the same pods too, and clients get its certificate; keep the name in only one"
	for name, test := range map[string]struct {
		selector, host string
		older          bool
		lost           string
	}{
		"the default certificate's name": {`"istio": "ingressgateway"`, "shop.example", false, "shop.example"},
		"a wildcard over it":             {`"istio": "ingressgateway"`, "other/*.example", false, "shop.example"},
		"a host that it had first":       {`"istio": "ingressgateway"`, "api.test", true, "api.test"},
		"a host that we had first":       {`"istio": "ingressgateway"`, "api.test", false, ""},
		"a wildcard over our host":       {`"istio": "ingressgateway"`, "*.test", true, ""},
		"another label of the same pod":  {`"app": "proxy"`, "api.test", true, "api.test"},
		"other pods":                     {`"app": "other"`, "shop.example", true, ""},
		"a name of its own":              {`"istio": "ingressgateway"`, "blog.example", true, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWatchedWorld(t, "istio")
			w.cluster.Put(podRef, corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"istio": "ingressgateway", "app": "proxy"}},
				Status:     corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
			})
			claim := func() {
				w.jump(time.Minute)
				w.cluster.Put(istioGatewayKind.Ref("other", "front"), json.RawMessage(fmt.Sprintf(`{"spec": {"selector": {%s}, "servers": [
					{"port": {"number": 8443, "protocol": "HTTPS"}, "hosts": [%q], "tls": {"mode": "SIMPLE"}}]}}`, test.selector, test.host)))
				w.jump(time.Minute)
			}
			if test.older {
				claim()
			}
			w.configure(settings{"hosts": "api.test: api"})
			w.putBackend("shop", "api", 8080)
			w.route("api")
			w.provider("ca").signAll()
			if !test.older {
				claim()
			}
			if test.lost == "" {
				assert.Contains(t, w.look(), "active: HTTPS on 1 of 1 hosts")
			} else {
				assert.Equal(t, fmt.Sprintf(taken, test.lost), w.look())
			}
		})
	}
}

func TestOneHostsConflictDoesNotHideThatNoPodIsReady(t *testing.T) {
	t.Parallel()
	w := newWatchedWorld(t, "istio")
	prometheus := w.prometheus()
	w.secure()
	w.cluster.Put(istioGatewayKind.Ref("other", "front"), json.RawMessage(`{"spec": {"selector": {"istio": "ingressgateway"},
		"servers": [{"port": {"number": 8443, "protocol": "HTTPS"}, "hosts": ["shop.example"], "tls": {"mode": "SIMPLE"}}]}}`))
	w.putPod(podRef, "ingressgateway", false)
	w.jump(model.StartPatience)
	assert.Regexp(t, "^blocked: no pod with the labels .*; Gateway other/front serves shop.example", w.look())
	assert.Contains(t, prometheus.rules("GatewayClosed"), "")
}

func TestOurOtherGatewayWithOurNameOnTheSameProxyIsNamed(t *testing.T) {
	t.Parallel()
	const ours = `"gateway-tls.github.io/app": "gateway-tls", "gateway-tls.github.io/model": "other"`
	for name, test := range map[string]struct {
		labels, claims, ourAddress, address string
		port                                int
		conflict                            bool
	}{
		"at one address":          {ours, "a.example,shop.example", "192.0.2.1", "192.0.2.1", 443, true},
		"on a Traefik without":    {ours, "shop.example", "", "", 443, true},
		"at another address":      {ours, "shop.example", "192.0.2.1", "192.0.2.2", 443, false},
		"on another port":         {ours, "shop.example", "192.0.2.1", "192.0.2.1", 8443, false},
		"with other names":        {ours, "*.example,a.example", "192.0.2.1", "192.0.2.1", 443, false},
		"that is not the charm's": {"", "shop.example", "192.0.2.1", "192.0.2.1", 443, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWatchedWorld(t, "gateway-api")
			w.cluster.Put(gatewayClassKind.Ref("", "istio"), json.RawMessage(`{"spec": {"controllerName": "traefik.io/gateway-controller"}}`))
			w.secure()
			w.putBackend("shop", "web", 8080)
			w.route("web")
			status := func(address string) string {
				addresses := map[bool]string{true: `{"value": "` + address + `"}`}[address != ""]
				return fmt.Sprintf(`"status": {"addresses": [%s], "listeners": [{"name": "https"}], "conditions": [%s]}`, addresses, w.verdict("Accepted", "True", ""))
			}
			w.cluster.Put(apiGatewayRef, json.RawMessage("{"+status(test.ourAddress)+"}"))
			other := apiGatewayKind.Ref("other", "front")
			w.cluster.Put(other, json.RawMessage(fmt.Sprintf(`{"metadata": {"labels": {%s}, "annotations": {"gateway-tls.github.io/claims": %q}},
				"spec": {"gatewayClassName": "istio", "listeners": [{"name": "https", "port": %d}]}, %s}`, test.labels, test.claims, test.port, status(test.address))))
			if !test.conflict {
				assert.Equal(t, secureStatus, w.look())
				return
			}
			const conflict = "Gateway other/front serves shop.example on the same proxy too, so clients may get either one's certificate and routes; keep the name in only one"
			assert.Equal(t, "blocked: "+conflict, w.look())
			assert.Equal(t, "not served: "+conflict, w.routeState("web"))
			w.cluster.Delete(other)
			assert.Equal(t, secureStatus, w.look())
		})
	}
}

func TestAMisspeltApplicationInHostsIsNamedWithWhatBecameOfTheRealOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"csr-domain-name": "", "hosts": "shop.example: sotre"})
	require.Equal(t, "blocked: shop.example has no application; run: juju integrate gateway-tls:ingress sotre", w.status())
	w.route("store")
	w.provider("ca").signAll()
	const trouble = `shop.example has no application, and what hosts does not name (store) gets only a path on plain HTTP; ` +
		`correct "sotre" in hosts, or run: juju integrate gateway-tls:ingress sotre`
	assert.Equal(t, "blocked: "+trouble, w.status())
	w.startProxy().serve(w, map[string]kube.Ref{"shop.example": hostSecretRef("shop.example")})
	assert.Equal(t, "shop.example: "+trouble, w.act(checkAction, nil).Failure)

	w.configure(settings{"hosts": "shop.example: store"})
	assert.Contains(t, w.status(), "active: HTTPS on 1 of 1 hosts")
	assert.Empty(t, w.act(checkAction, nil).Failure)
}

func TestAHostWaitsForItsApplicationToAsk(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"hosts": "a.example: web"})
	web := w.requirer("web", "ingress")
	assert.Equal(t, "waiting: waiting for web to ask for the route of a.example", w.status())
	web.send(traefikRequest("web"))
	assert.Contains(t, w.status(), "active: ")
}
