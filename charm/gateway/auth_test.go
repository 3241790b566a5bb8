package gateway

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/internal/testing/wiretest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

func authRequest() juju.Databag {
	return juju.Databag{"_supported_versions": "- v1\n", "data": "{service: keeper, port: 8080}"}
}

func (w *world) filteredPorts(ref kube.Ref) (ports []int32) {
	w.Helper()
	var spec envoyFilterSpec
	require.NoError(w, json.Unmarshal([]byte(w.spec(ref)), &spec))
	for _, patch := range spec.ConfigPatches {
		ports = append(ports, patch.Match.Listener.PortNumber)
	}
	return ports
}

func TestTheGatewayIsWithdrawnUntilTheFilterIsInPlace(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"redirect-http": false})
	w.secure()
	info := w.requirer("kserve", "istio-gateway-info")
	keeper := w.requirer("keeper", "ingress-auth")
	assert.Regexp(t, `^waiting: gateway closed until keeper names its authentication service`, w.status())
	assert.Equal(t, []string{secretRef.String()}, w.names(), "the certificate is kept")
	assert.Equal(t, "false", info.received()["gateway_up"])

	w.writes()
	keeper.send(authRequest())
	assert.Equal(t, []string{"PATCH " + filterRef.String(), "PATCH " + istioGatewayRef.String()}, w.writes())
	assert.Equal(t, []int32{8080, 8443}, w.filteredPorts(filterRef))
	assert.NotContains(t, w.spec(filterRef), "patterns", "Envoy rejects an empty list")
	assert.Contains(t, w.status(), "active: serving HTTPS; authenticating through keeper")

	keeper.remove()
	assert.Equal(t, []string{istioGatewayRef.String(), secretRef.String()}, w.names())
	w.configure(settings{"require-auth": true})
	assert.Equal(t, "blocked: gateway closed: require-auth is set; integrate ingress-auth or forward-auth with an authentication service", w.status())
	assert.False(t, w.exists(istioGatewayRef))
}

func TestTheFilterAsksWhatIstioPilotsDoes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	w.requirer("keeper", "ingress-auth").send(wiretest.Load(t, "ingress/sdi-auth-requirer").Databag)
	var spec envoyFilterSpec
	var rendered inventory.Specified[envoyFilterSpec]
	require.NoError(t, json.Unmarshal([]byte(w.spec(filterRef)), &spec))
	require.NoError(t, json.Unmarshal(wiretest.Load(t, "ingress/sdi-auth-requirer").Rendered[0], &rendered))

	ours, theirs := spec.ConfigPatches[0], rendered.Spec.ConfigPatches[0]
	assert.Equal(t, rendered.Spec.WorkloadSelector, spec.WorkloadSelector)
	assert.Equal(t, theirs.Match, ours.Match)
	authz, want := ours.Patch.Value.TypedConfig, theirs.Patch.Value.TypedConfig
	assert.Equal(t, want.HTTPService.ServerURI, authz.HTTPService.ServerURI)
	assert.Equal(t, want.HTTPService.AuthorizationResponse.AllowedUpstreamHeaders.names(), authz.HTTPService.AuthorizationResponse.AllowedUpstreamHeaders.names())
	assert.ElementsMatch(t, []string{"cookie", "X-Auth-Token"}, authz.AllowedHeaders.names())
}

func TestTheFilterIsOnThePodsSocket(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"gateway-namespace": "istio-system", "http-port": 80})
	put := func(target intstr.IntOrString) {
		w.cluster.Put(serviceKind.Ref("istio-system", serviceRef.Name), corev1.Service{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80, TargetPort: target}}}})
		w.fire("update-status")
	}
	put(intstr.FromInt32(18080))
	w.requirer("keeper", "ingress-auth").send(authRequest())
	ref := envoyFilterKind.Ref("istio-system", "kubeflow-gateway-tls-authn-filter")
	assert.Equal(t, []int32{80, 8443, 18080}, w.filteredPorts(ref))
	assert.Contains(t, w.spec(ref), "keeper.kubeflow.svc")
	put(intstr.FromString("http2"))
	assert.NotContains(t, w.spec(ref), "portNumber", "a named port could be any")
}

func TestEveryPortIsFilteredAtEveryMoment(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	w.requirer("keeper", "ingress-auth").send(authRequest())
	w.cluster.AfterWrite = func(kubetest.Request) {
		var gateway inventory.Specified[istioGatewaySpec]
		require.True(t, w.cluster.Get(istioGatewayRef, &gateway))
		assert.Subset(t, w.filteredPorts(filterRef), gateway.Spec.ports())
	}
	provider := w.secure()
	w.configure(settings{"https-port": 9443})
	assert.Equal(t, []int32{8080, 9443}, w.filteredPorts(filterRef))
	provider.remove()
}

func TestWhereTheFilterCannotWorkTheGatewayIsClosed(t *testing.T) {
	t.Parallel()
	for want, obstruct := range map[string]func(*world, link){
		"ingress-auth from keeper":    func(_ *world, l link) { l.send(juju.Databag{"data": "{service: 'a b', port: 1}"}) },
		"there are 2 relations":       func(w *world, _ link) { w.requirer("second", "ingress-auth").send(authRequest()) },
		"the filter cannot be placed": func(w *world, _ link) { w.cluster.Delete(serviceRef) },
		"does not serve the CRD envoyfilters": func(w *world, _ link) {
			w.cluster.Delete(filterRef)
			w.cluster.Serve(kube.Kind{Group: istioGroup, Resource: envoyFilterKind.Resource})
		},
		"is managed by someone else": func(w *world, _ link) {
			w.cluster.Delete(filterRef)
			w.cluster.Put(filterRef, inventory.WithSpec(envoyFilterSpec{}))
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, 1, nil)
			w.secure()
			obstruct(w, w.requirer("keeper", "ingress-auth").send(authRequest()))
			w.fire("update-status")
			assert.Regexp(t, "^blocked: .*"+want, w.status())
			assert.False(t, w.exists(istioGatewayRef))
			assert.True(t, w.exists(secretRef))
		})
	}
}

func TestAnUnknownClassAdmitsNoRouteUnderAuth(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"gateway-kind": "gateway-api", "gateway-class": "nginx"})
	w.secure()
	web := w.route("web")
	w.requirer("keeper", "ingress-auth").send(authRequest())
	assert.Contains(t, w.status(), "blocked: gateway closed: gateway-class=nginx, which is not installed, cannot enforce authentication")
	assert.Equal(t, []string{apiGatewayRef.String(), secretRef.String()}, w.names())
	assert.Equal(t, 2, strings.Count(w.spec(apiGatewayRef), "DoesNotExist"))
	assert.Empty(t, web.received()["ingress"])
}

func TestAnUnreadableAuthRelationKeepsItsFilter(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	w.requirer("keeper", "ingress-auth").send(wiretest.Load(t, "ingress/sdi-auth-requirer").Databag)
	w.writes()
	for _, tool := range []string{"relation-get", "relation-list", "relation-ids"} {
		w.fire("update-status", jujutest.FailCall(tool, "connection is shut down"))
		assert.Empty(t, w.writes(), tool)
	}
}
