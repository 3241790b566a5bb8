package e2e

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/internal/testing/tooltest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/rig"
	"github.com/gateway-tls/gateway-tls/tests/rig/need"
)

// frontDoor is gateway-tls serving HTTPS through a Traefik of its own.
type frontDoor struct {
	*manualProvider
	traefik *cluster.Traefik
}

func newFrontDoor(t *testing.T) frontDoor {
	m := newInProcess(t, nil)
	traefik := need.Traefik(t, shared, m.Name(), cluster.WithMiddlewares(m.Name()))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(m.gateway.Leader().Info().Status)
		}
	})
	d := frontDoor{m.relateProvider(), traefik}
	d.configure(jujutest.Config{"gateway-kind": "gateway-api", "gateway-class": "traefik", "http-port": traefik.HTTPPort, "https-port": traefik.HTTPSPort})
	return d
}

// configure changes options, and signs the requests that follow.
func (d frontDoor) configure(config jujutest.Config) {
	require.NoError(d.t, d.gateway.Configure(config))
	d.answerFor(15*time.Second, pkitest.From(d.controller.Now().Add(-time.Hour), 90*24*time.Hour))
}

func (d frontDoor) settle() {
	_, err := d.controller.Settle(d.t.Context())
	require.NoError(d.t, err)
}

// provide relates an application that provides an interface to one of the gateway's endpoints.
func (d frontDoor) provide(name, endpoint, face string, data juju.Databag) (update func(juju.Databag)) {
	app := providertest.Play(d.t, d.Model, name, "provides: {link: "+face+"}")
	relation, err := d.Integrate("gateway-tls:"+endpoint, name)
	require.NoError(d.t, err)
	update = func(data juju.Databag) {
		require.NoError(d.t, relation.SetAppData(app, data))
		d.settle()
	}
	update(data)
	return update
}

const podsManifest = `
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {namespace: %[1]q, name: %[2]q, labels: {kubernetes.io/service-name: %[2]q}}
addressType: FQDN
ports: [{name: %[3]q, port: %[4]d}]
endpoints: [{addresses: [%[5]q], conditions: {ready: true}}]
`

// serve relates an application that listens on loopback, behind a Service like
// Juju's, and returns its prefix.
func (d frontDoor) serve(name, scheme string, listener net.Listener) string {
	ctx := d.t.Context()
	require.NoError(d.t, shared.Apply(ctx, fmt.Sprintf(
		"{apiVersion: v1, kind: Service, metadata: {namespace: %q, name: %[2]q}, spec: {selector: {app: %[2]q}, ports: [{name: juju-8080-tcp, port: 8080}]}}", d.Name(), name)))
	d.relate(name, "requires: {ingress: ingress}", juju.Databag{
		"model": `"` + d.Name() + `"`, "name": `"` + name + `"`, "port": "8080", "scheme": `"` + scheme + `"`, "strip-prefix": "true",
	})
	d.settle()

	// The cluster has no controller to give endpoints to the Services that select the pods.
	selecting, err := shared.Kubectl(ctx, "--namespace", d.Name(), "get", "services", "--output",
		`jsonpath={range .items[?(@.spec.selector.app=="`+name+`")]}{.metadata.name}/{.spec.ports[0].name} {end}`)
	require.NoError(d.t, err)
	for entry := range strings.FieldsSeq(selecting) {
		service, port, _ := strings.Cut(entry, "/")
		require.NoError(d.t, shared.Apply(ctx, fmt.Sprintf(podsManifest, d.Name(), service, port, listener.Addr().(*net.TCPAddr).Port, rig.Loopback)))
	}
	return "/" + d.Name() + "-" + name
}

// greeter answers with its name, the path, the user and a full stop.
func greeter(t *testing.T, name string) *httptest.Server {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, name, " ", r.URL.Path, " ", r.Header.Get("X-User"), ".")
	}))
	t.Cleanup(server.Close)
	return server
}

func (d frontDoor) serveGreeter(name string) string {
	server := greeter(d.t, name)
	server.Start()
	return d.serve(name, "http", server.Listener)
}

// visitor is a client of the gateway.
type visitor struct {
	header         http.Header
	oldest, newest uint16
}

// expect waits until a visitor's GET has an answer or an error that starts with want.
func (d frontDoor) expect(v visitor, url, want string) (header http.Header) {
	d.t.Helper()
	port := d.traefik.HTTPSPort
	if strings.HasPrefix(url, "http:") {
		port = d.traefik.HTTPPort
	}
	transport := &http.Transport{
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{RootCAs: d.ca.Pool(), MinVersion: v.oldest, MaxVersion: v.newest},
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, rig.Address(port))
		},
	}
	get := func(ctx context.Context) string {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		require.NoError(d.t, err)
		if v.header != nil {
			request.Header = v.header
		}
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body) // what is missing fails the comparison
		header = response.Header
		return fmt.Sprint(response.StatusCode, " ", string(body))
	}
	require.NoError(d.t, rig.Eventually(d.t.Context(), func(ctx context.Context) error {
		if got := get(ctx); !strings.HasPrefix(got, want) {
			return fmt.Errorf("%s answers %q, want %q", url, got, want)
		}
		return nil
	}))
	return header
}

// startOnReservedPort starts a server whose port no other test can take once it is closed.
func startOnReservedPort(t *testing.T, handler http.Handler) *httptest.Server {
	listener, err := net.Listen("tcp", tooltest.ReserveAddress(t))
	require.NoError(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	t.Cleanup(server.Close)
	return server
}

func TestOnlyAVisitorWithASessionReachesAProtectedApplication(t *testing.T) {
	t.Parallel()
	d := newFrontDoor(t)
	wiki, blog, login := d.serveGreeter("wiki"), d.serveGreeter("blog"), d.serveGreeter("sso")
	d.serveGreeter("admin")
	d.configure(jujutest.Config{"hosts": "admin.example: admin"})
	authenticator := startOnReservedPort(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Header.Get("Cookie") {
		case "session=ada":
			w.Header().Set("X-User", "ada")
		case "session=guest":
		default:
			http.Error(w, "sign in for "+r.Header.Get("X-Forwarded-Uri"), http.StatusUnauthorized)
		}
	}))
	d.provide("oauth2", "forward-auth", "forward_auth", juju.Databag{
		"decisions_address": authenticator.URL, "app_names": `["admin", "wiki"]`, "headers": `["X-User"]`,
	})
	d.awaitStatus("^active")

	const site = "https://" + host
	stranger, ada := visitor{}, visitor{header: http.Header{"Cookie": {"session=ada"}, "X-User": {"grace"}}}
	d.expect(stranger, site+wiki+"/page", "401 sign in for "+wiki+"/page")
	d.expect(ada, site+wiki+"/page", "200 wiki /page ada")
	d.expect(stranger, "https://admin.example/users", "401 sign in for /users")
	d.expect(ada, "https://admin.example/users", "200 admin /users ada")
	d.expect(stranger, site+blog+"/post", "200 blog /post")
	guest := visitor{header: http.Header{"Cookie": {"session=guest"}, "X-User": {"grace"}}}
	d.expect(guest, site+wiki+"/page", "200 wiki /page .")
	d.expect(guest, site+blog+"/post", "200 blog /post grace.") // no one checks this route, so the client's header stays
	d.expect(stranger, site+login+"/oauth2/callback", "200 sso /oauth2/callback")

	authenticator.Close()
	d.expect(ada, site+wiki+"/page", "500")
	d.expect(stranger, site+blog+"/post", "200 blog /post")
}

func TestTraefikRefusesTheClientsThatThePolicyDoes(t *testing.T) {
	t.Parallel()
	d := newFrontDoor(t)
	page := host + d.serveGreeter("shop") + "/cart"
	d.configure(jujutest.Config{"min-tls-version": "1.2", "hsts-max-age": 600, "redirect-http": false})
	d.awaitStatus("^active")
	const hsts = "Strict-Transport-Security"
	tls11, tls12 := visitor{oldest: tls.VersionTLS10, newest: tls.VersionTLS11}, visitor{newest: tls.VersionTLS12}
	assert.Empty(t, d.expect(tls12, "http://"+page, "200 shop /cart").Get(hsts))
	require.NoError(t, rig.Eventually(t.Context(), func(context.Context) error {
		if got := d.expect(tls12, "https://"+page, "200 shop /cart").Get(hsts); got != "max-age=600" {
			return fmt.Errorf("%s is %q", hsts, got)
		}
		return nil
	}))
	d.expect(tls11, "https://"+page, "remote error: tls: protocol version not supported")

	// Traefik would ignore these two, so it gets no routes.
	for option, value := range (jujutest.Config{"min-tls-version": "1.3", "require-client-cert": true}) {
		d.configure(jujutest.Config{option: value})
		assert.Contains(t, d.gateway.Leader().Info().Status.String(), "blocked: gateway closed: gateway-class=traefik cannot enforce "+option)
		d.expect(tls12, "https://"+page, "404")
		d.expect(tls12, "http://"+page, "404")
		d.configure(jujutest.Config{option: nil})
		d.expect(tls12, "https://"+page, "200 shop /cart")
	}
}

func TestAGRPCCallReachesAnH2CBackend(t *testing.T) {
	t.Parallel()
	d := newFrontDoor(t)
	listener, err := net.Listen("tcp", rig.Address(0))
	require.NoError(t, err)
	server := grpc.NewServer()
	healthv1.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }() // it ends with Stop
	defer server.Stop()
	d.serve("api", "h2c", listener)
	d.configure(jujutest.Config{"hosts": "api.example: api"})
	d.awaitStatus("^active")

	require.NoError(t, rig.Eventually(t.Context(), func(ctx context.Context) error {
		conn, err := grpc.NewClient("passthrough:///"+rig.Address(d.traefik.HTTPSPort), grpc.WithNoProxy(),
			grpc.WithAuthority("api.example"), grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: d.ca.Pool()})))
		require.NoError(t, err)
		defer conn.Close()
		answer, err := healthv1.NewHealthClient(conn).Check(ctx, &healthv1.HealthCheckRequest{})
		if err == nil {
			assert.Equal(t, healthv1.HealthCheckResponse_SERVING, answer.GetStatus())
		}
		return err
	}))
	d.expectNoWrites()
}

func TestAnHTTPSBackendIsVerifiedWithTheRelatedRoots(t *testing.T) {
	t.Parallel()
	d := newFrontDoor(t)
	internal := pkitest.Root(t, "Internal", pkitest.Validity{})
	serveAs := func(name, certified string) string {
		pair, server := internal.Issue(t, pkitest.Validity{}, certified+"."+d.Name()+".svc.cluster.local"), greeter(t, name)
		server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{pair.Chain.Leaf().Raw}, PrivateKey: pair.Key}}}
		server.StartTLS()
		return "https://" + host + d.serve(name, "https", server.Listener)
	}
	vault, misnamed := serveAs("vault", "vault"), serveAs("misnamed", "other")
	roots := func(ca pkitest.CA) juju.Databag {
		encoded, err := json.Marshal([]string{ca.Chain.PEM()})
		require.NoError(t, err)
		return juju.Databag{"version": "1", "certificates": string(encoded)}
	}
	update := d.provide("roots", "receive-ca-cert", "certificate_transfer", roots(internal))
	d.awaitStatus("^active")
	d.expect(visitor{}, vault+"/keys", "200 vault /keys")
	d.expect(visitor{}, misnamed+"/keys", "500")
	d.expectNoWrites()
	update(roots(pkitest.Root(t, "Another", pkitest.Validity{})))
	d.expect(visitor{}, vault+"/keys", "500")
}

// expectNoWrites shows that the API server's defaults do not look like drift.
func (d frontDoor) expectNoWrites() {
	d.api.take()
	_, err := d.gateway.Leader().Fire(d.t.Context(), jujutest.Hook("update-status"))
	require.NoError(d.t, err)
	_, writes := d.api.take()
	assert.Empty(d.t, writes)
}
