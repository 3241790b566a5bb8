package gateway

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func eachKind(t *testing.T, test func(t *testing.T, kind string)) {
	t.Parallel()
	for _, kind := range []string{"istio", "gateway-api"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

func hostSecretRef(host string) kube.Ref {
	return secretKind.Ref(namespace, config.Layout{Name: "istio-gateway"}.SecretName(host))
}

func (w *world) leafIn(ref kube.Ref) *x509.Certificate {
	w.Helper()
	var secret corev1.Secret
	require.True(w, w.cluster.Get(ref, &secret), "there is no %s; %s", ref, w.status())
	pair, err := tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"])
	require.NoError(w, err)
	return pair.Leaf
}

// signAll answers every request of the relation, except those for some names.
func (l link) signAll(except ...string) link {
	l.w.Helper()
	return l.send(l.answers(except...))
}

func (l link) answers(except ...string) juju.Databag {
	var entries []providertest.Entry
	for _, request := range l.requests() {
		if !slices.Contains(except, pki.RequestNames(request).String()) {
			entries = append(entries, providertest.Answer(request, l.w.ca.Sign(l.w, request, pkitest.From(l.w.controller.Now(), 90*day))))
		}
	}
	return providertest.Bag(entries...)
}

func (l link) requestedNames() (names []string) {
	for _, request := range l.requests() {
		names = append(names, pki.RequestNames(request).String())
	}
	slices.Sort(names)
	return names
}

// sites is a gateway with three hosts, each with a source of its own.
type sites struct {
	*world
	public, corporate  link
	shop, api, tenants link
	hosts              string
}

func newSites(t *testing.T, kind string, units int) sites {
	s := sites{world: newWorld(t, units, settings{"gateway-kind": kind, "csr-domain-name": ""})}
	uri, err := s.model.AddSecret("tenants", s.ownPair("*.tenant.example"))
	require.NoError(t, err)
	require.NoError(t, s.model.GrantSecret("tenants", s.app))
	s.hosts = "shop.example: shop\napi.example: {application: api, provider: corporate}\n'*.tenant.example': {application: tenants, secret: '" + uri + "'}"
	s.configure(settings{"hosts": s.hosts})
	s.shop, s.api, s.tenants = s.route("shop"), s.route("api"), s.route("tenants")
	s.public, s.corporate = s.provider("public").signAll(), s.provider("corporate").signAll()
	return s
}

func TestEachHostHasItsOwnSourceAndApplication(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		s := newSites(t, kind, 1)
		assert.Contains(t, s.status(), "active: HTTPS on 3 of 3 hosts; certificate for shop.example from public")
		assert.Equal(t, []string{"shop.example"}, s.public.requestedNames(), "the address is not certified")
		assert.Equal(t, []string{"api.example"}, s.corporate.requestedNames())
		assert.Equal(t, []string{"https://shop.example/", "https://api.example/", "https://tenants.tenant.example/"},
			[]string{s.shop.url(), s.api.url(), s.tenants.url()})
		for host, app := range map[string]string{"shop.example": "shop", "api.example": "api", "a.tenant.example": "tenants"} {
			assert.Equal(t, app, s.visit("https://"+host+"/basket"))
			assert.Equal(t, "redirect", s.visit("http://"+host+"/basket"))
		}

		web := s.route("web")
		assert.Equal(t, "web", s.visit("http://192.0.2.10/shop-web"))
		assert.Equal(t, "shop", s.visit("https://shop.example/shop-web"))
		assert.Contains(t, s.status(), "serving plain HTTP; for HTTPS set external-hostname")
		web.remove()

		s.writes()
		for _, hook := range []string{"update-status", "config-changed", "upgrade-charm"} {
			assert.Empty(t, s.fire(hook).Writes)
		}
		assert.Empty(t, s.writes())
		s.assertGolden(kind + "-hosts")
	})
}

func TestAHostsTroubleTouchesNoOther(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		s := newSites(t, kind, 2)
		othersAreServed := func() {
			t.Helper()
			assert.Equal(t, "shop", s.visit("https://shop.example/"))
			assert.Equal(t, "tenants", s.visit("https://a.tenant.example/"))
			assert.Equal(t, "redirect", s.visit("http://shop.example/"))
		}
		old := s.leafIn(hostSecretRef("shop.example"))
		s.jump(61 * day)
		s.corporate.send(providertest.Denial(s.corporate.newest(), "no"))
		s.public.signAll()
		assert.Regexp(t, "^blocked: api.example: corporate denied the request: no", s.status())
		assert.NotEqual(t, old.RawSubjectPublicKeyInfo, s.leafIn(hostSecretRef("shop.example")).RawSubjectPublicKeyInfo)
		assert.Equal(t, "api", s.visit("https://api.example/"))

		s.writes()
		require.NoError(t, s.app.SetLeader(s.app.Units()[1]))
		s.settle()
		assert.Empty(t, s.writes())

		s.corporate.remove()
		assert.False(t, s.exists(hostSecretRef("api.example")))
		assert.Equal(t, 1, s.keys())
		assert.Equal(t, "http://api.example/", s.api.url())
		assert.Equal(t, "api", s.visit("http://api.example/"))
		assert.Equal(t, "blocked: api.example has no certificate; run: juju integrate gateway-tls:certificates corporate", s.status())
		othersAreServed()

		s.configure(settings{"require-tls": true})
		assert.Equal(t, "redirect", s.visit("http://api.example/"))
		assert.Empty(t, s.api.url())
		othersAreServed()

		s.failFor(hostSecretRef("api.example"), kubetest.Refused, http.MethodPatch)
		s.provider("corporate").signAll()
		assert.Contains(t, s.status(), "Kubernetes refused to write "+hostSecretRef("api.example").String())
		othersAreServed()
	})
}

func TestNeitherATypoInHostsNorAnOutageCostsAKey(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		s := newSites(t, kind, 2)
		s.writes()
		s.configure(settings{"hosts": "shop.example shop"})
		assert.Contains(t, s.status(), "blocked: option hosts: line 1 has no colon")
		assert.Empty(t, s.writes())
		assert.Equal(t, "https://api.example/", s.api.url())

		s.jump(61 * day)
		s.corporate.signAll()
		assert.WithinDuration(t, s.controller.Now(), s.leafIn(hostSecretRef("api.example")).NotBefore, time.Minute, "renewal goes on")
		assert.Equal(t, []string{"shop.example", "shop.example"}, s.public.requestedNames())
		s.public.signAll()

		s.failAPI(kubetest.Timeout)
		s.configure(settings{"hosts": "shop.example: shop"})
		assert.Len(t, s.corporate.requests(), 1)
		s.failAPI(kubetest.None)
		s.jump(time.Minute)
		assert.False(t, s.exists(hostSecretRef("api.example")) || s.exists(hostSecretRef("*.tenant.example")))
		assert.Equal(t, []string{"shop.example"}, s.corporate.requestedNames(), "it is now a standby")
	})
}

func TestWithoutAGatewayATypoInHostsKeepsTheSecrets(t *testing.T) {
	t.Parallel()
	s := newSites(t, "none", 1)
	before := s.objects()
	require.Len(t, before, 3)
	s.configure(settings{"hosts": "{"})
	assert.Equal(t, before, s.objects())
	s.corporate.remove()
	assert.Len(t, s.objects(), 2)
}

func TestAHostMovesToTheDefaultCertificateWithoutAGap(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		w := newWorld(t, 1, settings{"gateway-kind": kind, "csr-domain-name": "www.example", "hosts": "shop.example: shop"})
		w.route("shop")
		provider := w.provider("ca").signAll()
		w.configure(settings{"csr-domain-name": "www.example shop.example"})
		assert.Equal(t, "shop", w.visit("https://shop.example/"))
		provider.signAll()
		assert.False(t, w.exists(hostSecretRef("shop.example")))
		assert.Equal(t, "shop", w.visit("https://shop.example/"))

		w.configure(settings{"csr-domain-name": "www.example"})
		assert.Equal(t, "shop", w.visit("https://shop.example/"))
		provider.signAll()
		assert.Equal(t, "shop", w.visit("https://shop.example/"))
	})
}

func TestAWildcardDoesNotTakeAHostUnderIt(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		w := newWorld(t, 1, settings{"gateway-kind": kind, "csr-domain-name": "m.example.com", "hosts": "'*.example.com': tenants\nm.example.com: shop"})
		w.route("tenants")
		w.route("shop")
		provider := w.provider("ca").signAll("*.example.com")
		assert.Equal(t, "tenants", w.visit("http://a.example.com/"))
		assert.Equal(t, "redirect", w.visit("http://m.example.com/"))
		provider.signAll()
		assert.Equal(t, "tenants", w.visit("https://a.example.com/"))
		assert.Equal(t, "shop", w.visit("https://m.example.com/"))
	})
}

func TestAWildcardsListenerLeadsAHostUnderItToItsOwnApplication(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		w := newWorld(t, 1, settings{"gateway-kind": kind, "require-tls": true, "hosts": "'*.example.com': tenants\nm.example.com: {application: shop, provider: absent}"})
		w.route("tenants")
		w.route("shop")
		provider := w.provider("ca").signAll()
		assert.Equal(t, "shop", w.visit("https://m.example.com/"))

		w.configure(settings{"csr-domain-name": "www.example *.example.com"})
		provider.signAll()
		require.False(t, w.exists(hostSecretRef("*.example.com")))
		assert.Equal(t, "shop", w.visit("https://m.example.com/"))
		assert.Equal(t, "tenants", w.visit("https://a.example.com/"))
		assert.Contains(t, w.status(), "blocked: m.example.com has no certificate")
	})
}

func TestAHostKeepsItsCertificateUntilItsNewSecretIsUsable(t *testing.T) {
	t.Parallel()
	s := newSites(t, "istio", 2)
	uri, err := s.model.AddSecret("api", s.ownPair("api.example"))
	require.NoError(t, err)
	old := s.leafIn(hostSecretRef("api.example"))
	s.configure(settings{"hosts": strings.Replace(s.hosts, "provider: corporate", "secret: '"+uri+"'", 1)})
	s.fire("update-status")
	assert.Contains(t, s.status(), "blocked: the secret of api.example in hosts")
	assert.Equal(t, old, s.leafIn(hostSecretRef("api.example")))
	assert.Equal(t, "redirect", s.visit("http://api.example/"))
	assert.Equal(t, []string{"shop.example"}, s.public.requestedNames())

	require.NoError(t, s.model.GrantSecret("api", s.app))
	s.fire("update-status")
	s.settle()
	assert.NotEqual(t, old, s.leafIn(hostSecretRef("api.example")))
	assert.NotContains(t, s.corporate.requestedNames(), "api.example")
}

func TestSubdomainsFollowTheRelations(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		w := newWorld(t, 1, settings{"gateway-kind": kind, "csr-domain-name": "", "external-hostname": "apps.example", "routing-mode": "Subdomain"})
		web, blog := w.route("web"), w.route("blog")
		provider := w.provider("ca").signAll()
		assert.Equal(t, []string{"apps.example", "shop-blog.apps.example", "shop-web.apps.example"}, provider.requestedNames())
		assert.Equal(t, "https://shop-web.apps.example/", web.url())
		assert.Equal(t, "blog", w.visit("https://shop-blog.apps.example/x"))

		w.writes()
		for _, tool := range []string{"relation-get", "relation-ids"} {
			record := w.fire("update-status", jujutest.OnCall(func(_ int, call juju.Call) error {
				if args := strings.Join(call.Args, " "); call.Tool == tool && strings.Contains(args, "ingress") && !strings.Contains(args, "auth") {
					return &juju.ToolError{Tool: tool, Code: 1, Message: "connection is shut down"}
				}
				return nil
			}))
			assert.Empty(t, w.writes(), tool)
			assert.Equal(t, 3, w.keys(), record.Writes)
		}

		blog.remove()
		assert.Equal(t, 2, w.keys())
		assert.False(t, w.exists(hostSecretRef("shop-blog.apps.example")))
		w.configure(settings{"csr-domain-name": "*.apps.example"})
		provider.signAll()
		w.fire("update-status")
		assert.Equal(t, []string{"*.apps.example, apps.example"}, provider.requestedNames())
		assert.Equal(t, "web", w.visit("https://shop-web.apps.example/"))

		w.route(strings.Repeat("a", 60))
		assert.Contains(t, w.status(), "is too long for DNS")
	})
}

func TestTheLoginCallbackAndPublishedPathsAreReachedOnHosts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"csr-domain-name": "*.example.com www.example.com", "hosts": "shop.example.com: shop\nwww.example.com: home\napi.example: api"})
	for _, app := range []string{"shop", "home", "api", "web"} {
		w.route(app)
	}
	w.requirer("login", "ingress").send(juju.Databag{"_supported_versions": "[v1]", "data": "{service: keeper, port: 8080, prefix: /authservice/}"})
	w.requirer("keeper", "ingress-auth").send(authRequest())
	w.provider("ca").signAll()
	for _, host := range []string{"shop.example.com", "www.example.com", "api.example", "other.example.com"} {
		assert.Equal(t, "keeper", w.visit("https://"+host+"/authservice/callback"), host)
	}
	assert.Equal(t, "web", w.visit("https://www.example.com/shop-web"))
	assert.Equal(t, "home", w.visit("https://www.example.com/"))
	assert.Equal(t, "shop", w.visit("https://shop.example.com/shop-web"))
}

func TestURLsUseTheFirstNameAsTyped(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"csr-domain-name": "*.example.com, WWW.example., admin.example"})
	web, provider := w.route("web"), w.secure()
	assert.Equal(t, "https://www.example/shop-web", web.url())
	assert.Equal(t, "www.example", provider.newest().Subject.CommonName)

	w.configure(settings{"csr-domain-name": "admin.example www.example *.example.com"})
	assert.Equal(t, "https://admin.example/shop-web", web.url())
	w.configure(settings{"external-hostname": "https://Apps.example.com/"})
	assert.Equal(t, "https://apps.example.com/shop-web", web.url())
	assert.Len(t, provider.requests(), 1, "the certificate covers each")

	w.configure(settings{"external-hostname": "new.example"})
	assert.Equal(t, "new.example", provider.newest().Subject.CommonName)
	provider.sign()
	assert.Equal(t, "https://new.example/shop-web", web.url())

	w.configure(settings{"external-hostname": "", "csr-domain-name": "*.example.com"})
	provider.sign()
	assert.Equal(t, "blocked: the certificate does not cover 192.0.2.10, the host in applications' URLs; set external-hostname", w.status())
}

func TestTheActionsTakeAHost(t *testing.T) {
	t.Parallel()
	s := newSites(t, "istio", 2)
	run := func(unit *jujutest.Unit, action, host string) jujutest.Record {
		record, _ := unit.Fire(t.Context(), jujutest.Action(action, map[string]any{"host": host})) // the caller checks Failure
		s.settle()
		return record
	}
	for _, unit := range s.app.Units() {
		assert.Equal(t, "api.example", run(unit, showAction, "https://API.example/").Results["names"])
		assert.Equal(t, "*.tenant.example", run(unit, showAction, "a.tenant.example").Results["names"])
	}
	leader := s.app.Leader()
	assert.Contains(t, run(leader, showAction, "").Failure, "choose a host, as in host=shop.example")
	assert.Contains(t, run(leader, renewAction, "a.tenant.example").Failure, "the certificate comes from hosts")

	s.jump(time.Minute)
	assert.Contains(t, run(leader, renewAction, "other.example").Failure, "no certificate is for other.example")
	assert.Equal(t, "api.example: requested a new certificate from corporate", run(leader, renewAction, "api.example").Results["result"])
	assert.Len(t, s.corporate.requests(), 2)
	assert.Len(t, s.public.requests(), 1)
}

func TestOnlyCertificatesWithNothingToNoteAreCounted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"csr-domain-name": "", "hosts": "{a.test: web, b.test: web, c.test: web, d.test: web, late.test: web}"})
	w.route("web")
	provider := w.provider("ca")
	var entries []providertest.Entry
	for _, request := range provider.requests() {
		from := w.controller.Now()
		if request.DNSNames[0] == "late.test" {
			from = from.Add(-80 * day)
		}
		entries = append(entries, providertest.Answer(request, w.ca.Sign(t, request, pkitest.From(from, 90*day))))
	}
	provider.send(providertest.Bag(entries...))
	assert.Regexp(t, `^active: .*certificate for late.test [^;]*\(due on arrival; [^;]*\); certificates for 4 hosts`, w.status())
	w.jump(time.Minute)
	w.act(renewAction, results{"host": "a.test"})
	assert.Regexp(t, `certificate for a.test [^;]*\(renewal pending\)`, w.status())
}

func TestEachOfSixtyHostsCostsASettledHookOneCall(t *testing.T) {
	t.Parallel()
	hosts := func(count int) (text string) {
		for i := range count {
			text += fmt.Sprintf("site%d.example: shop\n", i)
		}
		return text
	}
	w := newWorld(t, 1, settings{"gateway-kind": "gateway-api", "hosts": hosts(1)})
	w.route("shop")
	w.route("late")
	provider := w.provider("ca").signAll()
	few := len(w.fire("update-status").Calls)

	// Hooks are fired by hand: Juju would deliver one more for each key's old revision.
	step := func(change error) {
		require.NoError(t, change)
		w.fire("config-changed")
	}
	step(w.app.Configure(settings{"hosts": hosts(config.MaxHosts)}))
	step(provider.SetAppData(provider.other, provider.answers()))
	assert.Contains(t, w.status(), "certificates for 60 hosts, valid until 2030-04-01T00:00:00Z or later")
	assert.LessOrEqual(t, len(w.fire("update-status").Calls), few+config.MaxHosts-1)
	assert.Equal(t, "shop", w.visit("https://site59.example/"))

	step(w.app.Configure(settings{"routing-mode": "subdomain"}))
	assert.Contains(t, w.status(), "60 hosts have a certificate of their own, which is the limit; add *.shop.example to csr-domain-name")
	step(w.app.Configure(settings{"hosts": hosts(config.MaxHosts + 1)}))
	assert.Contains(t, w.status(), "61 hosts are more than the limit of 60")
}
