package simulation

import (
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// backend is where an application listens, and what it asks of the gateway.
type backend struct {
	service, namespace string
	port               int32
	prefix             string
	stripped           bool
}

func backendOf(app string) backend {
	switch app {
	case web:
		return backend{web, "shop", 8080, "/shop-web", true}
	case api:
		return backend{api, namespace, 9000, "/front-api", false}
	case notebook:
		return backend{notebook, namespace, 8888, "/notebook", true}
	}
	return backend{service: app, namespace: namespace, port: 4180}
}

func (b backend) String() string { return fmt.Sprintf("%s.%s:%d", b.service, b.namespace, b.port) }

func expiry(chain []*x509.Certificate) time.Time {
	return slices.MinFunc(chain, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }).NotAfter
}

// publishedURL returns what the gateway tells an application in Traefik's form.
func (w *world) publishedURL(app string) string {
	var told struct{ URL string }
	if text := w.relations[app].AppData(w.gateway)["ingress"]; text != "" {
		require.NoError(w, json.Unmarshal([]byte(text), &told))
	}
	return strings.TrimSuffix(told.URL, "/")
}

// requireServed requires that a verifying client gets a page of app below base.
func (w *world) requireServed(app, base string) response {
	w.note("URL served")
	u, err := url.Parse(base)
	require.NoError(w, err)
	answer, want, path := w.get(base+"/page"), backendOf(app), "/page"
	if !want.stripped {
		path = u.Path + path
	}
	require.Equal(w, want.String()+path, answer.failure+answer.backend+answer.path, "GET %s/page; %s", base, lazyStatus{w})
	if u.Scheme == "https" {
		require.NoError(w, answer.chain[0].VerifyHostname(u.Hostname()), "GET %s; %s", base, lazyStatus{w})
		require.True(w, expiry(answer.chain).After(w.now()), "the certificate at %s has expired; %s", base, lazyStatus{w})
	}
	return answer
}

// lazyStatus looks up the gateway's status only if a message needs it.
type lazyStatus struct{ w *world }

func (s lazyStatus) String() string { return s.w.gateway.Info().Status.String() }

func (w *world) baseURL(host string, secure bool) string {
	if !secure {
		return "http://" + host
	}
	if port, _ := w.options["https-port"].(int); port != 0 {
		host = strings.TrimSuffix(net.JoinHostPort(host, fmt.Sprint(port)), ":443")
	}
	return "https://" + host
}

// checkServed compares what clients get with what they should, for each related
// application but the ones given.
func (w *world) checkServed(except ...string) {
	if w.closed() {
		require.Empty(w, w.proxy().exposed(), "the gateway should be closed; %s", lazyStatus{w})
	}
	for _, app := range []string{web, api, notebook} {
		switch {
		case slices.Contains(except, app):
		case w.relations[app] != nil:
			at, prefix := host{}, backendOf(app).prefix
			if i := slices.IndexFunc(w.allHosts(), func(h host) bool { return h.app == app }); i >= 0 {
				at, prefix = w.allHosts()[i], ""
				w.note("served at a host")
			}
			if s := w.siteOf(at); !w.refusedRouteTakes(s.host) {
				w.checkApplication(app, s, prefix)
			}
		default:
			for _, b := range w.proxy().exposed() {
				require.NotEqual(w, backendOf(app).String(), b.route.backend, "%s outlived its relation", b.route.ref)
			}
		}
	}
}

func (w *world) checkApplication(app string, s site, prefix string) {
	plain, secure := w.baseURL(s.host, false)+prefix, w.baseURL(s.host, true)+prefix
	requireTLS, redirect := w.demands().tls, w.options["redirect-http"] == true
	var served []string // the best first
	if s.secure && !w.closed() {
		served = append(served, secure)
	}
	if !requireTLS && (!s.secure || !redirect) && !w.closed() {
		served = append(served, plain)
	} else {
		answer := w.get(plain + "/page")
		require.Empty(w, answer.backend, "%s answers in plain text; %s", plain, lazyStatus{w})
		if !w.closed() && (redirect || !s.secure) {
			require.Empty(w, answer.failure, "%s should redirect; %s", plain, lazyStatus{w})
		}
	}
	for _, base := range served {
		answer := w.requireServed(app, base)
		w.checkPolicy(base, answer)
		if base == secure {
			require.Equal(w, nameSet(s.names), nameSet(pki.CertificateNames(answer.chain[0]).Strings()), "the names at %s", base)
		}
	}
	if app != notebook {
		require.Equal(w, append(served, "")[0], w.publishedURL(app), "the URL of %s; %s", app, lazyStatus{w})
	}
}
