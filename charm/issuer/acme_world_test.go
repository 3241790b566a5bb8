package issuer_test

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/acmetest"
	"github.com/gateway-tls/gateway-tls/internal/testing/loopback"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// acmeWorld signs through Pebble, behind a gateway that the test plays. Its clock
// is simulated, but starts at the present, which is Pebble's.
type acmeWorld struct {
	*world
	ca           *acmetest.CA
	app, gateway peer
	port         loopback.Port

	mu sync.Mutex
	// events is what the CA has seen, and unreachable the hosts whose challenges fail.
	events      []event
	unreachable map[string]bool
	// intercept may answer a request in the CA's place.
	intercept func(w http.ResponseWriter, r *http.Request) (answered bool)
	tokens    map[string]bool
	turn      int
}

type eventKind string

const (
	called     eventKind = "call"
	registered eventKind = "account"
	ordered    eventKind = "order"
	failed     eventKind = "failed validation"
	finalized  eventKind = "certificate"
)

type event struct {
	kind eventKind
	at   time.Time
	// names are sorted, with spaces between them.
	names    string
	replaces string
}

// startACME deploys the charm with no relation yet.
func startACME(t *testing.T, units int, options acmetest.Options, config jujutest.Config) *acmeWorld {
	t.Helper()
	a := &acmeWorld{unreachable: map[string]bool{}, tokens: map[string]bool{}}
	var err error
	a.port, err = loopback.Reserve()
	require.NoError(t, err)
	t.Cleanup(a.port.Release)
	front := httptest.NewServer(http.HandlerFunc(a.route))
	t.Cleanup(front.Close)
	options.HTTPPort, options.Synchronous, options.Wrap = front.Listener.Addr().(*net.TCPAddr).Port, true, a.watch
	a.ca, err = acmetest.Start(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(a.ca.Close)

	all := jujutest.Config{"acme-server": a.ca.Directory, "acme-ca-certificates": a.ca.ServerRoot, "acme-challenge-port": a.port.Number, "api-timeout": "2m"}
	maps.Copy(all, config)
	a.world = deployAt(t, time.Now().Truncate(time.Second), units, all)
	return a
}

func newACME(t *testing.T, units int, options acmetest.Options, config jujutest.Config) *acmeWorld {
	t.Helper()
	a := startACME(t, units, options, config)
	a.app = a.requirer("app")
	a.relateGateway()
	a.wait(10 * time.Second)
	return a
}

func (a *acmeWorld) relateGateway() {
	a.gateway = a.play("gateway", "provides: {it: ingress}")
	require.NoError(a, a.gateway.relation.SetAppData(a.gateway.app, juju.Databag{"ingress": `{"url": "http://gateway.test/.well-known/acme-challenge/"}`}))
	a.settle()
}

func leaderService() kube.Ref {
	return kube.Ref{Kind: "Service", Namespace: "test", Name: "tls-issuer-acme"}
}

// route is the gateway and the Service behind it. Only the leader's pod listens.
func (a *acmeWorld) route(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	host, _, _ := net.SplitHostPort(r.Host)
	answer := httptest.NewRecorder()
	if asked := a.gateway.relation.AppData(a.issuer); a.unreachable[host] || !a.reachesLeader(strings.Trim(asked["name"], `"`)) {
		answer.WriteHeader(http.StatusNotFound)
	} else {
		proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "127.0.0.1:" + asked["port"]})
		proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
		proxy.ServeHTTP(answer, r)
	}
	// Pebble makes three requests for one validation.
	if answer.Code != http.StatusOK && !a.tokens[r.URL.Path] {
		a.tokens[r.URL.Path] = true
		a.events = append(a.events, event{kind: failed, at: a.controller.Now(), names: host})
	}
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}

func (a *acmeWorld) reachesLeader(service string) bool {
	leader, units := a.issuer.Leader(), a.issuer.Units()
	if service == a.issuer.Name() {
		a.turn++
		return units[a.turn%len(units)] == leader && len(leader.Info().Ports) > 0
	}
	var own struct {
		Spec struct{ Selector map[string]string }
	}
	return service == leaderService().Name && a.cluster.Get(leaderService(), &own) &&
		own.Spec.Selector["statefulset.kubernetes.io/pod-name"] == strings.ReplaceAll(leader.Name(), "/", "-")
}

// watch stands in front of the CA.
func (a *acmeWorld) watch(ca http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		a.mu.Lock()
		a.events = append(a.events, event{kind: called, at: a.controller.Now()})
		intercept := a.intercept
		a.mu.Unlock()
		if intercept != nil && intercept(w, r) {
			return
		}
		answer := httptest.NewRecorder()
		ca.ServeHTTP(answer, r)
		if answer.Code < http.StatusBadRequest {
			a.record(r.URL.Path, answer.Code, body)
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	})
}

func (a *acmeWorld) record(path string, status int, body []byte) {
	var signed struct{ Payload string }
	var payload struct {
		Identifiers   []struct{ Value string }
		Replaces, CSR string
	}
	_ = json.Unmarshal(body, &signed) // a GET has no body
	decoded, _ := base64.RawURLEncoding.DecodeString(signed.Payload)
	_ = json.Unmarshal(decoded, &payload)
	var names []string
	seen := event{at: a.controller.Now(), replaces: payload.Replaces}
	switch {
	case path == acmetest.NewAccountPath && status == http.StatusCreated:
		seen.kind = registered
	case path == acmetest.NewOrderPath:
		seen.kind = ordered
		for _, identifier := range payload.Identifiers {
			names = append(names, identifier.Value)
		}
	case strings.HasPrefix(path, acmetest.FinalizePath):
		der, _ := base64.RawURLEncoding.DecodeString(payload.CSR)
		csr, _ := x509.ParseCertificateRequest(der) // the CA has accepted it
		seen.kind, names = finalized, csr.DNSNames
	default:
		return
	}
	seen.names = strings.Join(slices.Sorted(slices.Values(names)), " ")
	a.mu.Lock()
	defer a.mu.Unlock()
	a.events = append(a.events, seen)
}

// seen returns the events of a kind, for these names if any are given.
func (a *acmeWorld) seen(kind eventKind, names ...string) []event {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.events), func(e event) bool {
		return e.kind != kind || len(names) > 0 && e.names != strings.Join(names, " ")
	})
}

func (a *acmeWorld) setUnreachable(host string, unreachable bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.unreachable[host] = unreachable
}

// answerAt has handler answer the paths under a prefix, or none if it is nil.
func (a *acmeWorld) answerAt(prefix string, handler http.HandlerFunc) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		if handler == nil || !strings.HasPrefix(r.URL.Path, prefix) {
			return false
		}
		handler(w, r)
		return true
	}
}

func problem(status int, kind, detail, retryAfter string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if retryAfter != "" {
			w.Header().Set("Retry-After", retryAfter)
		}
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"type": "urn:ietf:params:acme:error:%s", "detail": %q}`, kind, detail)
	}
}

// obtain asks for certificates and gives the CA a minute.
func (a *acmeWorld) obtain(requests ...request) {
	a.Helper()
	a.app.ask(requests...)
	a.wait(time.Minute)
}

// verify checks a request's certificate as a client with the CA's root would.
func (a *acmeWorld) verify(r request, host string) *x509.Certificate {
	a.Helper()
	chain, roots, issuers := a.app.chain(r), x509.NewCertPool(), x509.NewCertPool()
	roots.AddCert(a.ca.Root)
	issuers.AddCert(chain.Top())
	_, err := chain.Leaf().Verify(x509.VerifyOptions{Roots: roots, Intermediates: issuers, DNSName: host})
	require.NoError(a, err)
	require.Equal(a, r.key.Public(), chain.Leaf().PublicKey)
	return chain.Leaf()
}
