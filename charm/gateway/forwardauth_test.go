package gateway

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

func forwardAuthOffer(apps string) juju.Databag {
	return juju.Databag{"decisions_address": "http://sso.kubeflow.svc.cluster.local:4180", "app_names": apps, "headers": `["X-User"]`}
}

func (w *world) authenticator() link {
	return w.relate("sso", "forward-auth", "provides: {auth: forward_auth}")
}

// routeOn returns the route of a relation that [world.route] made.
func (l link) routeOn(class string) kube.Ref {
	if class == istioKind {
		return l.routeRef(virtualServiceKind, namespace, "gateway-tls-"+l.other.Name())
	}
	return l.routeRef(httpRouteKind, "shop", "kubeflow-gateway-tls-"+l.other.Name())
}

// unchecked reports whether a request reaches an application with no one asked.
func (l link) unchecked(class string) bool { return l.w.unchecked(l.routeOn(class), class) }

func (w *world) unchecked(route kube.Ref, class string) bool {
	switch {
	case !w.admitsRoutes() || !w.exists(route):
		return false
	case class == traefikClass:
		return !strings.Contains(w.spec(route), "Middleware")
	}
	filter := filterOn(class)
	return !w.exists(filter) || strings.Contains(w.spec(filter), route.Namespace+"."+route.Name+".0")
}

func filterOn(class string) kube.Ref {
	if class == istioKind {
		return filterRef
	}
	return apiFilterRef
}

func allProxies() []string { return []string{istioKind, istioClass, traefikClass} }

func TestForwardAuthProtectsTheApplicationsThatItNames(t *testing.T) {
	t.Parallel()
	onClasses(t, allProxies(), func(w *world, class string) {
		wiki, blog := w.route("wiki"), w.route("blog")
		before := w.objects()
		sso := w.authenticator()
		w.expectClosed("waiting: gateway closed until sso names its authentication service on forward-auth:")
		assert.JSONEq(w, `["blog", "wiki"]`, sso.received()["ingress_app_names"], "the provider waits for them")

		w.cluster.AfterWrite = func(kubetest.Request) { assert.False(w, wiki.unchecked(class)) }
		sso.send(forwardAuthOffer(`["wiki"]`))
		assert.Regexp(w, "^active: .*authenticating wiki through sso", w.status())
		assert.True(w, w.exists(wiki.routeOn(class)))
		assert.True(w, blog.unchecked(class))
		w.expectSettled()
		w.expectNoWritesWhileJujuFails()

		sso.send(forwardAuthOffer(`["wiki", "blog"]`))
		assert.False(w, blog.unchecked(class))
		assert.NotEmpty(w, blog.received()["ingress"])

		w.cluster.AfterWrite = nil
		sso.send(forwardAuthOffer(`[]`))
		assert.Regexp(w, "^active: .*protects no application yet", w.status())
		assert.True(w, wiki.unchecked(class))
		w.configure(settings{"require-auth": true})
		w.expectClosed("protects no application; enrol one")

		w.configure(settings{"require-auth": false})
		sso.remove()
		assert.Equal(w, before, w.objects())
		w.expectSettled()
	})
}

func TestAnUnreadableApplicationIsProtectedOnceItIsNamed(t *testing.T) {
	t.Parallel()
	onClasses(t, allProxies(), func(w *world, class string) {
		blog := w.route("blog")
		sso := w.authenticator().send(forwardAuthOffer(`["wiki"]`))
		unreadable := jujutest.OnCall(func(_ int, call juju.Call) error {
			if call.Tool == "relation-get" && slices.Contains(call.Args, "ingress:"+juju.RelationID(blog.ID()).String()) {
				return &juju.ToolError{Tool: call.Tool, Code: 1, Message: "connection is shut down"}
			}
			return nil
		})
		w.fire("update-status", unreadable)
		assert.True(w, blog.unchecked(class))
		require.NoError(w, sso.SetAppData(sso.other, forwardAuthOffer(`["blog"]`)))
		w.settleWith(unreadable)
		assert.False(w, blog.unchecked(class))
		assert.JSONEq(w, `["blog"]`, sso.received()["ingress_app_names"])
	})
}

func TestARefusedWriteLeavesNoApplicationUnprotected(t *testing.T) {
	t.Parallel()
	onClasses(t, allProxies(), func(w *world, class string) {
		blog := w.route("blog")
		sso := w.authenticator().send(forwardAuthOffer(`["wiki"]`))
		refused := filterOn(class)
		if class == traefikClass {
			refused = blog.routeOn(class)
		}
		w.failFor(refused, kubetest.Forbidden, http.MethodPatch)
		sso.send(forwardAuthOffer(`["blog"]`))
		assert.Regexp(w, "^blocked: .*not allowed to write", w.status())
		assert.False(w, blog.unchecked(class))
	})
}

func TestAnAuthenticatorThatCannotBeAskedClosesTheGateway(t *testing.T) {
	t.Parallel()
	at := func(address string) func(*world, link) {
		return func(_ *world, sso link) { sso.send(juju.Databag{"decisions_address": address}) }
	}
	for want, c := range map[string]struct {
		class    string
		obstruct func(*world, link)
	}{
		"forward-auth from sso: decisions_address must be": {traefikClass, at("sso:4180")},
		"Istio cannot ask http://sso.example":              {istioKind, at("http://sso.example/check")},
		"Istio cannot ask https://sso.m.svc":               {istioClass, at("https://sso.m.svc")},
		"gateway-class=nginx cannot enforce":               {"nginx", func(*world, link) {}},
		"there are 2 relations":                            {istioKind, func(w *world, _ link) { w.requirer("keeper", "ingress-auth").send(authRequest()) }},
		"gateway-class=traefik cannot enforce ingress-auth": {traefikClass, func(w *world, sso link) {
			sso.remove()
			w.requirer("keeper", "ingress-auth").send(authRequest())
		}},
		"the cluster does not serve the CRD middlewares": {traefikClass, func(w *world, _ link) {
			w.cluster.Delete(middlewareKind.Ref(namespace, "gateway-tls-forward-auth"))
			w.cluster.Serve(kube.Kind{Group: middlewareKind.Group, Resource: middlewareKind.Resource})
			w.fire("update-status")
		}},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			w := newSecureWorld(t, c.class)
			c.obstruct(w, w.authenticator().send(forwardAuthOffer(`["wiki"]`)))
			w.expectClosed("blocked: gateway closed: " + want)
		})
	}
}

func TestAnUncheckedRouteThatCannotBeChangedClosesTraefik(t *testing.T) {
	t.Parallel()
	w := newSecureWorld(t, traefikClass)
	blog := w.route("blog")
	sso := w.authenticator().send(forwardAuthOffer(`["wiki"]`))
	w.failFor(blog.routeOn(traefikClass), kubetest.Forbidden, http.MethodPatch, http.MethodDelete)
	sso.send(forwardAuthOffer(`["blog"]`))
	assert.False(t, blog.unchecked(traefikClass), w.status())
	assert.True(t, w.exists(apiGatewayRef), "the gateway keeps its address")
	w.expectStaysClosed()

	w.cluster.Intercept = nil
	w.fire("update-status")
	assert.True(t, w.admitsRoutes(), w.status())
	assert.False(t, blog.unchecked(traefikClass))
}
