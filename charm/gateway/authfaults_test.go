package gateway

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

// routeFromAfar relates an application of the model shop, which asks for a route
// in istio-pilot's form. It returns the route's object.
func (w *world) routeFromAfar(app, service string) kube.Ref {
	far, err := w.controller.AddModel("shop", jujutest.ModelConfig{UpdateStatusInterval: 1000 * day})
	require.NoError(w, err)
	offer, err := w.app.Offer("front", ingressEndpoint)
	require.NoError(w, err)
	other := providertest.Play(w, far, app, "requires: {link: ingress}")
	relation, err := far.Integrate(app, offer)
	require.NoError(w, err)
	w.putBackend("shop", service, 80)
	link{relation, w, other}.send(juju.Databag{"_supported_versions": "[v2]", "data": "{service: " + service + ", namespace: shop, port: 80, prefix: /far}"})
	for _, ref := range w.cluster.Refs() {
		if strings.Contains(ref.Name, "-"+service+"-") {
			return ref
		}
	}
	require.Fail(w, "there is no route", w.status())
	return kube.Ref{}
}

func TestAnApplicationInAnotherModelIsProtectedUnderItsServicesName(t *testing.T) {
	t.Parallel()
	onClasses(t, allProxies(), func(w *world, class string) {
		route := w.routeFromAfar("wiki", "wiki")
		w.route("blog")
		sso := w.authenticator().send(forwardAuthOffer(`["wiki"]`))
		assert.False(w, w.unchecked(route, class))
		assert.JSONEq(w, `["blog", "wiki"]`, sso.received()["ingress_app_names"])
		sso.send(forwardAuthOffer(`["blog"]`))
		assert.True(w, w.unchecked(route, class))
	})
}

func TestAnApplicationWithAHiddenNameIsProtectedWhileItMayBeTheOneNamed(t *testing.T) {
	t.Parallel()
	onClasses(t, allProxies(), func(w *world, class string) {
		route := w.routeFromAfar("wiki", "frontend")
		blog := w.route("blog")
		sso := w.authenticator().send(forwardAuthOffer(`["wiki"]`))
		assert.False(w, w.unchecked(route, class))
		assert.True(w, blog.unchecked(class))
		assert.Regexp(w, "^active: .*also authenticating frontend, which is in another model and may be wiki", w.status())
		w.expectSettled()
		w.expectNoWritesWhileJujuFails()

		sso.send(forwardAuthOffer(`["blog"]`))
		assert.True(w, w.unchecked(route, class))
		w.expectNoWritesWhileJujuFails()
	})
}

func TestABackendThatCannotBeReadDelaysNoAuthentication(t *testing.T) {
	t.Parallel()
	for _, fault := range []kubetest.Fault{kubetest.Forbidden, kubetest.Timeout} {
		onClasses(t, []string{istioClass, traefikClass}, func(w *world, class string) {
			api, wiki := w.backend("api", "h2c", map[string]string{"app": "api"}), w.route("wiki")
			route, twin := w.spec(api.routeOn(class)), api.routeRef(serviceKind, "shop", "kubeflow-gateway-tls-api")
			w.failFor(serviceKind.Ref("shop", "api"), fault, http.MethodGet)
			assert.Regexp(w, "^(blocked|waiting): .*Service shop/api", w.look())
			assert.Equal(w, route, w.spec(api.routeOn(class)), "the route stays as it is")
			assert.True(w, w.exists(twin))
			assert.NotEmpty(w, api.url())

			w.authenticator().send(forwardAuthOffer(`["api", "wiki"]`))
			assert.False(w, wiki.unchecked(class))
			assert.False(w, api.unchecked(class))
			assert.True(w, w.admitsRoutes())

			w.failAPI(kubetest.None)
			assert.Regexp(w, "^active", w.look())
			assert.Contains(w, w.spec(api.routeOn(class)), twin.Name)
			assert.False(w, api.unchecked(class))
		})
	}
}

// closeWhileBehind relates an authenticator that names no service yet, while a
// second unit is in error and so hears nothing of it.
func (w *world) closeWhileBehind() (behind *jujutest.Unit, sso *jujutest.Relation) {
	w.Helper()
	w.route("web")
	require.NoError(w, w.app.Scale(2))
	w.settle()
	behind = w.app.Units()[1]
	_, err := behind.Fire(w.Context(), jujutest.Hook("update-status"), jujutest.KillAt(1))
	require.Error(w, err)

	providertest.Play(w, w.model, "sso", "provides: {auth: forward_auth}")
	sso, err = w.model.Integrate(w.app.Name()+":forward-auth", "sso")
	require.NoError(w, err)
	_, err = w.controller.Settle(w.Context())
	require.ErrorIs(w, err, jujutest.ErrFailed)
	require.Contains(w, w.app.Leader().Info().Status.Message, "gateway closed until sso names")
	return behind, sso
}

// retryAsLeader elects a unit that is in error, and runs its failed hook again.
func (w *world) retryAsLeader(unit *jujutest.Unit) {
	w.Helper()
	w.controller.Advance(time.Minute)
	require.NoError(w, w.app.SetLeader(unit))
	_, err := unit.Step(w.Context())
	require.NoError(w, err)
}

func TestALeaderThatIsBehindDoesNotOpenWhatWasClosedForAnAuthenticator(t *testing.T) {
	t.Parallel()
	onClasses(t, allProxies(), func(w *world, _ string) {
		behind, sso := w.closeWhileBehind()
		w.retryAsLeader(behind)
		w.expectClosed(fmt.Sprintf("gateway closed until forward-auth:%d can be read", sso.ID()))

		w.settle()
		require.NoError(w, sso.Remove())
		w.settle()
		assert.True(w, w.admitsRoutes(), w.status())
		w.expectSettled()
	})
}

func TestARefusedConfigurationDoesNotLetALeaderThatIsBehindOpenTheGateway(t *testing.T) {
	t.Parallel()
	onClasses(t, allProxies(), func(w *world, _ string) {
		behind, _ := w.closeWhileBehind()
		require.NoError(w, w.app.Configure(settings{"gateway-kind": "none", "key-type": "typo"}))
		w.retryAsLeader(behind)
		assert.False(w, w.admitsRoutes(), w.status())
	})
}

func TestTheGatewayOpensSoonWhenAnAuthenticatorEndsThatTheLeaderNeverSaw(t *testing.T) {
	t.Parallel()
	onClasses(t, allProxies(), func(w *world, _ string) {
		behind, sso := w.closeWhileBehind()
		require.NoError(w, sso.Remove())
		w.retryAsLeader(behind)
		w.settle()
		w.jump(2 * time.Minute)
		assert.True(w, w.admitsRoutes(), w.status())
	})
}
