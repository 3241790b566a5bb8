package gateway

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

type results = map[string]any

func (w *world) act(action string, params results) jujutest.Record {
	w.Helper()
	record, _ := w.app.Leader().Fire(w.Context(), jujutest.Action(action, params)) // the caller checks Failure
	require.Zero(w, record.ExitCode)
	w.settle()
	return record
}

func TestRenewingTwiceKeepsTheRequestAtTheSigner(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	provider := w.secure()
	renew := func(params results) (result any, request string) {
		w.jump(time.Minute)
		record := w.act(renewAction, params)
		require.Equal(t, pki.EncodeRequest(provider.newest()), record.Results["pending-request"])
		return record.Results["result"], pki.EncodeRequest(provider.newest())
	}
	_, first := renew(nil)
	result, second := renew(nil)
	assert.Equal(t, "the request of 2030-01-01T00:01:00Z is still pending with ca; to replace it, add force=true", result)
	assert.Equal(t, first, second)

	result, forced := renew(results{"force": true})
	assert.Equal(t, "requested a new certificate from ca", result)
	assert.NotEqual(t, first, forced)
	provider.send(providertest.Denial(provider.newest(), "no"))
	_, afterDenial := renew(nil)
	assert.NotEqual(t, forced, afterDenial)
}

func TestShowRoutes(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		w := newWatchedWorld(t, kind)
		assert.Equal(t, results{"result": "there are no routes; integrate an application on ingress"}, w.act(routesAction, nil).Results)
		w.configure(settings{"hosts": "a.example: api\nb.example: api"})
		w.putBackend("shop", "web", 8080)
		w.putBackend("shop", "api", 8080)
		for _, name := range []string{"web", "api", "lost"} {
			w.route(name)
		}
		w.requirer("silent", "ingress")
		twin := w.requirer("twin", "ingress").send(traefikRequest("web"))
		w.provider("ca").signAll()
		w.jump(model.StartPatience)
		entry := func(name, url, service, state string) results {
			all := results{"application": name, "url": url, "backend": "http://" + service + ".shop:8080", "state": state}
			if url == "" {
				delete(all, "url")
			}
			return all
		}
		assert.Equal(t, results{"routes": results{
			"web": entry("web", "https://shop.example/shop-web", "web", "serving"),
			"api": entry("api", "https://a.example/ https://b.example/", "api", "serving"),
			"lost": entry("lost", "https://shop.example/shop-lost", "lost",
				"lost is not served: Service shop/lost does not exist; check the name that the application sends"),
			"twin": entry("twin", "", "web",
				fmt.Sprintf("no route for twin (ingress:%d): web already has the prefix /shop-web; change one or remove a relation", twin.ID())),
			"silent": results{"application": "silent", "state": "waiting for the application to ask for a route"},
		}}, w.act(routesAction, nil).Results)

		w.jump(90 * day)
		assert.Contains(t, w.routeState("api"), "not served: the certificate from ca expired")
		w.configure(settings{"require-auth": true})
		assert.Contains(t, w.routeState("api"), "gateway closed")
		w.failAPI(kubetest.Timeout)
		assert.Regexp(t, "^the gateway's state is not known: .*Kubernetes did not answer", w.act(routesAction, nil).Failure)
	})
}

// routeState returns what show-routes says of an application.
func (w *world) routeState(app string) any {
	w.Helper()
	return w.act(routesAction, nil).Results["routes"].(results)[app].(results)["state"]
}

func TestShowRoutesDoesNotSayServingOfARouteThatFails(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		kind  string
		spoil func(w *world)
		state string
	}{
		"its backend's CA has not arrived": {"istio", func(w *world) {
			w.backend("web", "https", nil)
			w.rootsProvider("roots", "receive-ca-cert")
		}, "^web speaks HTTPS; waiting for a CA certificate"},
		"its backend's CA has expired": {"istio", func(w *world) {
			w.backend("web", "https", nil)
			w.rootsProvider("roots", "receive-ca-cert").send(rootsBag(w.expiredRoot()))
		}, "^every CA certificate on receive-ca-cert has expired"},
		"the clients' CA has expired": {"istio", func(w *world) {
			w.route("web")
			w.secure()
			w.configure(settings{"require-client-cert": true})
			w.rootsProvider("staff", "client-ca-cert").send(rootsBag(w.expiredRoot()))
		}, "^every CA certificate on client-ca-cert has expired"},
		"its backend cannot be marked as h2c": {"gateway-api", func(w *world) {
			w.backend("web", "h2c", nil)
		}, "^web speaks h2c and Service shop/web has no selector"},
		"the certificate does not cover its URL": {"istio", func(w *world) {
			w.route("web")
			w.configure(settings{"csr-domain-name": "*.example.com"})
			w.secure()
		}, "^not served: the certificate does not cover 192.0.2.10"},
		"another Gateway takes its port": {"istio", func(w *world) {
			w.route("web")
			w.cluster.Put(istioGatewayKind.Ref("other", "front"), json.RawMessage(`{"spec": {"selector": {"istio": "ingressgateway"},
				"servers": [{"port": {"number": 8080, "protocol": "HTTP"}, "hosts": ["*"], "tls": {"httpsRedirect": true}}]}}`))
		}, "^Gateway other/front also claims port 8080"},
		"it has a note, and no pod is ready": {"istio", func(w *world) {
			w.backend("web", "https", nil)
			require.Contains(w, w.routeState("web"), "web speaks HTTPS and needs a DestinationRule")
			w.putPod(podRef, "ingressgateway", false)
		}, "^starting: no pod with the labels"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWatchedWorld(t, test.kind)
			w.putBackend("shop", "web", 8080)
			test.spoil(w)
			assert.Regexp(t, test.state, w.routeState("web"))
		})
	}
}

func TestOnlyTheLeaderDescribesTheCluster(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 2, nil)
	require.NoError(t, w.app.SetLeader(w.app.Units()[0]))
	w.settle()
	assert.Equal(t, "only the leader reads the cluster; run: juju run gateway-tls/leader show-routes", w.run(w.app.Units()[1], routesAction).Failure)
}

// proxy stands in for the gateway, on loopback. It is behind the world's Service.
type proxy struct {
	plain, secure *httptest.Server
	pairs         atomic.Pointer[map[string]tls.Certificate]
	status        atomic.Int32
	clientAuth    atomic.Int32
	connections   atomic.Int32
}

func (w *world) startProxy() *proxy {
	p := &proxy{}
	p.status.Store(http.StatusOK)
	p.plain = httptest.NewUnstartedServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		http.Redirect(rw, r, "https://"+r.Host+"/?token=private", http.StatusFound)
	}))
	p.secure = httptest.NewUnstartedServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) { rw.WriteHeader(int(p.status.Load())) }))
	p.secure.TLS = &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		return &tls.Config{Certificates: []tls.Certificate{(*p.pairs.Load())[hello.ServerName]}, ClientAuth: tls.ClientAuthType(p.clientAuth.Load())}, nil
	}}
	service := corev1.Service{Spec: corev1.ServiceSpec{ClusterIP: "127.0.0.1"}}
	for server, target := range map[*httptest.Server]int32{p.plain: 8080, p.secure: 8443} {
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.Config.ConnState = func(net.Conn, http.ConnState) { p.connections.Add(1) }
		w.Cleanup(server.Close)
		port := int32(server.Listener.Addr().(*net.TCPAddr).Port)
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{Port: port, TargetPort: intstr.FromInt32(target)})
	}
	p.plain.Start()
	p.secure.StartTLS()
	w.cluster.Put(serviceRef, service)
	w.look()
	return p
}

// serve has the proxy load Secrets, by the name that a client asks for.
func (p *proxy) serve(w *world, secrets map[string]kube.Ref) {
	pairs := map[string]tls.Certificate{}
	for name, ref := range secrets {
		var secret corev1.Secret
		require.True(w, w.cluster.Get(ref, &secret))
		pair, err := tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"])
		require.NoError(w, err)
		pairs[name] = pair
	}
	p.pairs.Store(&pairs)
}

func TestCheckGatewayVisitsEveryHost(t *testing.T) {
	t.Parallel()
	s := newSites(t, "istio", 1)
	p := s.startProxy()
	secrets := map[string]kube.Ref{
		"shop.example": hostSecretRef("shop.example"), "api.example": hostSecretRef("api.example"),
		"check-gateway.tenant.example": hostSecretRef("*.tenant.example"),
	}
	p.serve(s.world, secrets)
	s.act(routesAction, nil)
	require.Zero(t, p.connections.Load(), "nothing else dials the gateway")

	record := s.act(checkAction, nil)
	require.Empty(t, record.Failure)
	hosts := results{}
	for key, name := range map[string]string{"shop-example": "shop.example", "api-example": "api.example", "check-gateway-tenant-example": "check-gateway.tenant.example"} {
		hosts[key] = results{
			"host": name, "served": fmt.Sprintf("the stored certificate, serial %x", s.leafIn(secrets[name]).SerialNumber),
			"verifies": "yes, for clients that trust CN=root", "https": "/ answers 200 OK", "http": "/ answers 302 Found to https://" + name + "/",
		}
	}
	assert.Equal(t, results{"address": "127.0.0.1", "hosts": hosts}, record.Results)

	secrets["api.example"] = secrets["shop.example"]
	p.serve(s.world, secrets)
	assert.Equal(t, "api.example: the gateway serves another certificate than the stored one, and its certificate does not verify "+
		"(x509: certificate is valid for shop.example, not api.example)", s.act(checkAction, nil).Failure)
}

func TestCheckGatewayFailsWhenClientsWould(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	provider := w.secure()
	w.route("web")
	p := w.startProxy()
	load := func() { p.serve(w, map[string]kube.Ref{"shop.example": secretRef}) }
	check := func(address string) (failure string, report results) {
		record := w.act(checkAction, results{"address": address})
		hosts, _ := record.Results["hosts"].(results)
		report, _ = hosts["shop-example"].(results)
		return record.Failure, report
	}
	load()
	for _, address := range []string{"", "127.0.0.1", p.secure.Listener.Addr().String(), ` "` + p.secure.URL + `/page" `} {
		failure, report := check(address)
		assert.Empty(t, failure, address)
		assert.Equal(t, "/shop-web answers 200 OK", report["https"], address)
	}
	failure, _ := check("127.0.0.1:https")
	assert.Equal(t, `address: "https" is not a port; use 1 to 65535`, failure)
	failure, _ = check(p.plain.Listener.Addr().String())
	assert.Contains(t, failure, "shop.example: no TLS handshake at 127.0.0.1:")

	p.status.Store(http.StatusServiceUnavailable)
	failure, _ = check("")
	assert.Equal(t, "shop.example: HTTPS /shop-web answers 503 Service Unavailable", failure)
	p.status.Store(http.StatusOK)

	p.clientAuth.Store(int32(tls.RequireAnyClientCert))
	failure, report := check("")
	assert.Empty(t, failure)
	assert.Equal(t, "a client certificate is required", report["https"])
	p.clientAuth.Store(int32(tls.NoClientCert))

	w.jump(61 * day)
	provider.sign()
	failure, report = check("")
	assert.Equal(t, "shop.example: the gateway serves another certificate than the stored one", failure)
	assert.Contains(t, report["served"], "valid until 2030-04-01T00:00:00Z")
	load()
	w.jump(91 * day)
	failure, _ = check("")
	assert.Contains(t, failure, "certificate has expired")

	w.configure(settings{"require-auth": true})
	failure, _ = check("")
	assert.Contains(t, failure, "the gateway is closed, so there is nothing to check")
}
