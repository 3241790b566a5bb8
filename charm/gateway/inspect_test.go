package gateway

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

const secureStatus = "active: serving HTTPS; certificate for shop.example from ca, valid until 2030-04-01T00:00:00Z"

var podRef = podKind.Ref(namespace, "proxy")

// newWatchedWorld has a cluster that dates its objects, with Istio's pod or with
// a controller that accepts everything.
func newWatchedWorld(t *testing.T, kind string) *world {
	w := newBareWorld(t, kind)
	w.putPod(podRef, "ingressgateway", true)
	w.cluster.Put(gatewayClassKind.Ref("", "istio"), json.RawMessage(`{"spec": {"controllerName": "example.com/controller"}}`))
	w.cluster.AfterWrite = func(r kubetest.Request) {
		switch {
		case !w.exists(r.Ref) || r.Group != apiGroup:
		case r.Kind == apiGatewayKind.Name:
			w.putGatewayStatus(w.verdict("Accepted", "True", ""), w.verdict("Programmed", "True", ""))
		default:
			w.putRouteStatus(r.Ref, w.verdict("Accepted", "True", ""))
		}
	}
	w.configure(settings{"gateway-kind": kind})
	return w
}

// newBareWorld has no proxy, and makes no Gateway until it is given a kind.
func newBareWorld(t *testing.T, kind string) *world {
	w := newWorld(t, 1, settings{"gateway-kind": "none"})
	w.cluster.Now = w.controller.Now
	if kind == "istio" {
		w.cluster.Serve(podKind)
	} else {
		w.cluster.Serve(gatewayClassKind)
	}
	return w
}

func (w *world) putPod(ref kube.Ref, label string, ready bool) {
	status := map[bool]corev1.ConditionStatus{true: corev1.ConditionTrue, false: corev1.ConditionFalse}[ready]
	w.cluster.Put(ref, corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"istio": label}},
		Status:     corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: status, LastTransitionTime: metav1.NewTime(w.controller.Now())}}},
	})
}

func (w *world) putBackend(namespace, name string, port int32) {
	w.cluster.Put(serviceKind.Ref(namespace, name), corev1.Service{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: port}}}})
}

func (w *world) verdict(kind, status, why string) string {
	return fmt.Sprintf(`{"type": %q, "status": %q, "reason": %q, "lastTransitionTime": %q}`, kind, status, why, w.controller.Now().Format(time.RFC3339))
}

func (w *world) putGatewayStatus(conditions ...string) {
	w.cluster.Put(apiGatewayRef, json.RawMessage(`{"status": {"conditions": [`+strings.Join(conditions, ",")+`]}}`))
}

func (w *world) putRouteStatus(ref kube.Ref, conditions ...string) {
	w.cluster.Put(ref, json.RawMessage(`{"status": {"parents": [{"parentRef": {"name": "istio-gateway", "namespace": "kubeflow"},
		"conditions": [`+strings.Join(conditions, ",")+`]}]}}`))
}

// look has the charm look at the cluster, and returns its status.
func (w *world) look() string {
	w.Helper()
	w.fire("update-status")
	return w.status()
}

// warnings returns what the charm has logged at WARNING.
func (w *world) warnings() (messages []string) {
	for _, entry := range w.model.Log(0) {
		if entry.Level == "WARNING" && strings.HasPrefix(entry.Unit, w.app.Name()) {
			messages = append(messages, entry.Message)
		}
	}
	return messages
}

// requireEscalation requires that a cause counts as starting until
// the patience is over, and that the charm then wakes itself, blocks and warns.
func (w *world) requireEscalation(patience time.Duration, cause, remedy string) {
	w.Helper()
	warned := len(w.warnings())
	require.Contains(w, w.look(), "waiting: starting: "+cause+"; if that lasts, "+remedy)
	w.jump(patience - 2*time.Second)
	require.True(w, strings.HasPrefix(w.status(), "waiting: "), w.status())
	require.Len(w, w.warnings(), warned, "what is starting alarms no one")
	w.jump(4 * time.Second)
	require.Equal(w, "blocked: "+cause+"; "+remedy, w.status())
	w.look()
	require.Len(w, w.warnings(), warned+1)
	require.Contains(w, w.warnings()[warned], cause)
}

func TestARouteNeedsItsServiceAndPort(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		w := newWatchedWorld(t, kind)
		w.secure()
		w.putBackend("shop", "sound", 8080)
		w.route("sound")
		require.Equal(t, secureStatus, w.look())

		web := w.route("web")
		assert.NotEmpty(t, web.url(), "an application may need its URL to start")
		w.requireEscalation(model.StartPatience, "web is not served: Service shop/web does not exist", "check the name that the application sends")
		w.putBackend("shop", "web", 65535)
		w.requireEscalation(model.StartPatience,
			"web is not served: Service shop/web has no port 8080 (it has 65535)", "have the application open that port, or send another")
		w.putBackend("shop", "web", 8080)
		assert.Equal(t, secureStatus, w.look())

		w.cluster.Delete(serviceKind.Ref("shop", "web"))
		assert.Contains(t, w.look(), "blocked: web is not served", "what has long been there is not starting")
		w.cluster.Put(serviceKind.Ref("shop", "web"), corev1.Service{Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName}})
		assert.Equal(t, secureStatus, w.look())
	})
}

func TestTheUnitTurnsActiveUnaidedOnceAStartIsOver(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		w := newWatchedWorld(t, kind)
		w.secure()
		for age, within := range map[time.Duration]time.Duration{0: 6 * time.Second, time.Minute: 16 * time.Second, 8 * time.Minute: 61 * time.Second} {
			name := fmt.Sprintf("web%.0f", age.Minutes())
			w.route(name)
			w.jump(age)
			require.Contains(t, w.status(), "waiting: starting: "+name+" is not served")
			w.putBackend("shop", name, 8080)
			w.jump(within)
			require.Equal(t, secureStatus, w.status())
		}
		assert.Empty(t, w.warnings())
	})
}

func TestAHostsRouteIsInspectedToo(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		w := newWatchedWorld(t, kind)
		w.configure(settings{"hosts": "a.example: web\nb.example: web"})
		w.route("web")
		w.requireEscalation(model.StartPatience, "web is not served: Service shop/web does not exist", "check the name that the application sends")
	})
}

func TestAnAuthenticationServiceNeedsItsPort(t *testing.T) {
	t.Parallel()
	w := newWatchedWorld(t, "istio")
	w.putBackend(namespace, "keeper", 4180)
	w.requirer("keeper", "ingress-auth").send(authRequest())
	w.requireEscalation(model.StartPatience,
		"requests are refused, since they cannot be authenticated: Service kubeflow/keeper has no port 8080 (it has 4180)",
		"have the application open that port, or send another")
	w.putBackend(namespace, "keeper", 8080)
	assert.Equal(t, plainStatus+"; authenticating through keeper", w.look())
}

func TestAGatewayThatIsNotInstalledIsNotSaidToServe(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		w := newBareWorld(t, kind)
		w.configure(settings{"gateway-kind": kind})
		w.secure()
		assert.NotContains(t, w.status(), "serving")
		if kind == "istio" {
			w.requireEscalation(model.StartPatience, "no pod has the labels istio=ingressgateway", "install Istio's gateway, or correct gateway-selector")
		} else {
			w.requireEscalation(model.StartPatience,
				"GatewayClass istio not found, so nothing serves the Gateway", "install its controller, or correct gateway-class")
		}
	})
}

func TestIstiosPodsMustBeReadyBehindTheServiceAndBesideTheSecret(t *testing.T) {
	t.Parallel()
	w := newWatchedWorld(t, "istio")
	w.secure()
	w.jump(day)
	w.putPod(podRef, "ingressgateway", false)
	w.requireEscalation(model.StartPatience,
		"no pod with the labels istio=ingressgateway is ready", "run: kubectl describe pods -n kubeflow -l istio=ingressgateway")
	w.putPod(podKind.Ref(namespace, "second"), "ingressgateway", true)
	assert.Equal(t, secureStatus, w.look())
	w.cluster.Delete(podKind.Ref(namespace, "second"))

	ports := map[int32]int32{80: 8080, 443: 8443}
	w.putPod(podRef, "ingressgateway", true)
	w.putPorts(serviceRef, map[string]string{"istio": "other"}, ports)
	assert.Equal(t, "blocked: Service kubeflow/istio-ingressgateway-workload leads to no pod with the labels istio=ingressgateway; correct gateway-service-name or gateway-selector", w.status())
	w.putPod(podRef, "other", true)
	assert.Equal(t, "blocked: the pods behind Service kubeflow/istio-ingressgateway-workload lack the labels istio=ingressgateway; set gateway-selector=istio=other", w.look())
	w.configure(settings{"gateway-selector": "istio=other"})
	assert.Equal(t, secureStatus, w.status(), "the remedy works")

	w.cluster.Delete(podRef)
	w.putPod(podKind.Ref("istio-system", "proxy"), "other", true)
	assert.Equal(t, "blocked: the gateway's pods are in istio-system and cannot read a Secret in kubeflow; set gateway-namespace=istio-system and gateway-service-name", w.look())
}

func TestAPodThatIsBeingReplacedIsAStart(t *testing.T) {
	t.Parallel()
	w := newWatchedWorld(t, "istio")
	w.secure()
	w.jump(day)
	var old corev1.Pod
	require.True(t, w.cluster.Get(podRef, &old))
	old.DeletionTimestamp, old.DeletionGracePeriodSeconds = new(metav1.NewTime(w.controller.Now().Add(time.Hour))), new(int64(3600))
	w.cluster.Put(podRef, old)
	w.requireEscalation(model.StartPatience,
		"no pod with the labels istio=ingressgateway is ready", "run: kubectl describe pods -n kubeflow -l istio=ingressgateway")
}

func TestIstiosServiceMustExposeThePorts(t *testing.T) {
	t.Parallel()
	w := newWatchedWorld(t, "istio")
	w.secure()
	w.putPorts(serviceRef, nil, map[int32]int32{80: 8080})
	assert.Equal(t, "blocked: Service kubeflow/istio-ingressgateway-workload does not expose port 8443 (it has 80); add it there, or change https-port", w.status())
	w.putPorts(serviceRef, nil, map[int32]int32{443: 8443})
	assert.Equal(t, secureStatus+"; HTTP is not redirected: Service kubeflow/istio-ingressgateway-workload does not expose port 8080", w.status())
	w.configure(settings{"redirect-http": false})
	assert.Contains(t, w.status(), "blocked: Service kubeflow/istio-ingressgateway-workload does not expose port 8080 (it has 443); add it there, or change http-port")

	w.cluster.Put(serviceRef, corev1.Service{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{
		{Port: 80, TargetPort: intstr.FromString("web")}, {Port: 443, TargetPort: intstr.FromString("secure")},
	}}})
	w.configure(settings{"https-port": 8443})
	assert.Equal(t, secureStatus, w.status(), "a named target may be any port")
}

func TestASecondServiceThatMovesAListenerIsNamed(t *testing.T) {
	t.Parallel()
	w := newWatchedWorld(t, "istio")
	w.secure()
	second := serviceKind.Ref(namespace, "second")
	w.putPorts(second, map[string]string{"app": "other"}, map[int32]int32{8443: 9443})
	assert.Equal(t, secureStatus, w.status())
	w.putPorts(second, map[string]string{"istio": "ingressgateway"}, map[int32]int32{8443: 9443})
	assert.Equal(t, "blocked: Service kubeflow/second moves the gateway's port 8443 to where Service kubeflow/istio-ingressgateway-workload does not lead; give that Service another port", w.status())
}

func TestWhatTheControllerSaysOfTheGateway(t *testing.T) {
	t.Parallel()
	w := newWatchedWorld(t, "gateway-api")
	w.secure()
	require.Equal(t, secureStatus, w.status())
	accepted := w.verdict("Accepted", "True", "")

	w.putGatewayStatus(w.verdict("Accepted", "Unknown", "Pending"), w.verdict("Programmed", "Unknown", "Pending"))
	w.requireEscalation(model.StartPatience,
		"no controller has answered for Gateway kubeflow/istio-gateway", "check that example.com/controller is running and watches this namespace")
	w.putGatewayStatus(w.verdict("Accepted", "False", "InvalidParameters"))
	w.requireEscalation(model.VerdictPatience,
		"its controller does not accept Gateway kubeflow/istio-gateway: InvalidParameters", "check gateway-class and the ports")
	w.putGatewayStatus(accepted, w.verdict("Programmed", "False", "NoResources"))
	w.requireEscalation(model.StartPatience,
		"Gateway kubeflow/istio-gateway is not programmed: NoResources", "check its pods and the log of its controller")
	w.putGatewayStatus(accepted, w.verdict("Programmed", "False", "AddressNotAssigned"))
	assert.Equal(t, secureStatus+"; Gateway kubeflow/istio-gateway is not programmed: AddressNotAssigned", w.look(), "a node port works")

	listener := func(name, condition string) {
		w.cluster.Put(apiGatewayRef, json.RawMessage(fmt.Sprintf(`{"status": {"conditions": [%s], "listeners": [{"name": %q, "conditions": [%s]}]}}`, accepted, name, condition)))
	}
	for kind, status := range map[string]string{"Accepted": "False", "ResolvedRefs": "False", "Conflicted": "True", "Programmed": "False"} {
		listener("https", w.verdict(kind, status, "Bad"+kind))
		w.requireEscalation(model.VerdictPatience,
			"its controller does not serve the listener https: Bad"+kind, "check its port and Secret with kubectl describe")
	}
	listener("theirs", w.verdict("Accepted", "False", "Bad"))
	assert.Equal(t, secureStatus, w.look())
}

func TestAControllerIsAwaitedBrieflyAndUnaided(t *testing.T) {
	t.Parallel()
	w := newWatchedWorld(t, "gateway-api")
	w.cluster.AfterWrite = nil
	w.putGatewayStatus(`{"type": "Accepted", "status": "True", "observedGeneration": 7}`) // on another generation
	w.jump(day)
	w.configure(settings{"http-port": 81})
	assert.Contains(t, w.status(), "waiting: starting: no controller has answered")
	w.putGatewayStatus(w.verdict("Accepted", "True", ""))
	w.jump(6 * time.Second)
	assert.Equal(t, plainStatus, w.status())
	records, err := w.controller.RunFor(t.Context(), day)
	require.NoError(t, err)
	assert.Empty(t, records, "the looking ends")
}

func TestWhatTheControllerSaysOfARoute(t *testing.T) {
	t.Parallel()
	w := newWatchedWorld(t, "gateway-api")
	w.secure()
	w.putBackend("shop", "web", 8080)
	w.cluster.AfterWrite = nil
	ref := w.route("web").routeRef(httpRouteKind, "shop", "kubeflow-gateway-tls-web")
	w.requireEscalation(model.StartPatience,
		"web is not served: no controller has answered for "+ref.String(), "check that example.com/controller is running and watches that namespace")

	w.putRouteStatus(ref, w.verdict("Accepted", "False", "NotAllowedByListeners"))
	w.requireEscalation(model.VerdictPatience,
		"web is not served: its controller does not accept "+ref.String()+": NotAllowedByListeners", "see kubectl describe and the controller's log")
	w.putRouteStatus(ref, w.verdict("Accepted", "True", ""), w.verdict("ResolvedRefs", "False", "BackendNotFound"))
	w.requireEscalation(model.StartPatience,
		"web is not served: its controller cannot resolve "+ref.String()+": BackendNotFound", "check the application's Service and pods")
	w.cluster.Delete(serviceKind.Ref("shop", "web"))
	assert.Equal(t, "blocked: web is not served: Service shop/web does not exist; check the name that the application sends", w.look(), "one cause is named once")

	w.putBackend("shop", "web", 8080)
	w.putRouteStatus(ref, w.verdict("Accepted", "True", ""))
	redirect := httpRouteKind.Ref(namespace, "istio-gateway-redirect")
	w.putRouteStatus(redirect, w.verdict("Accepted", "False", "UnsupportedValue"))
	w.requireEscalation(model.VerdictPatience,
		"HTTP is not redirected: its controller does not accept "+redirect.String()+": UnsupportedValue", "see kubectl describe and the controller's log")
}

func TestASettledHookStaysWithinItsBudget(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		w := newWatchedWorld(t, kind)
		w.secure()
		measure := func() (calls, requests int) {
			w.cluster.Requests()
			record := w.fire("update-status")
			require.Equal(t, secureStatus, w.status())
			assert.Empty(t, record.Writes)
			made := w.cluster.Requests()
			for _, request := range made {
				assert.False(t, request.IsWrite())
			}
			t.Logf("%d tool calls, %d requests", len(record.Calls), len(made))
			return len(record.Calls), len(made)
		}
		calls, _ := measure()
		assert.LessOrEqual(t, calls, 21)
		w.putBackend("shop", "web", 8080)
		w.route("web")
		_, requests := measure()
		assert.LessOrEqual(t, requests, 12)
	})
}
