package simulation

import (
	"slices"

	"github.com/stretchr/testify/require"
)

// demands is the security that the operator asks for.
type demands struct {
	tls, auth, clientCert bool
	// minTLS is "", "1.2" or "1.3".
	minTLS string
}

func (w *world) demands() demands {
	clientCert := w.options["require-client-cert"] == true
	return demands{w.options["require-tls"] == true || clientCert, w.options["require-auth"] == true, clientCert, w.text("min-tls-version")}
}

// common returns what both ask for.
func (d demands) common(other demands) demands {
	return demands{d.tls && other.tls, d.auth && other.auth, d.clientCert && other.clientCert, min(d.minTLS, other.minTLS)}
}

func authenticators() []string { return []string{keeper, sso} }

// protects reports whether an authenticator must check the requests for a backend.
// sso is told to protect web, and the routes that the charm does not know count too.
func protects(authenticator, backend string) bool {
	return authenticator == keeper || backend == backendOf(web).String() || backend == usersBackend
}

// closed reports whether no request should pass, whatever the certificates.
func (w *world) closed() bool {
	d := w.demands()
	related := len(slices.DeleteFunc(authenticators(), func(app string) bool { return w.relations[app] == nil }))
	enforces := w.text("gateway-kind") == "istio" || w.text("gateway-class") == "istio"
	return w.text("gateway-kind") == "none" || related > 1 || d.auth && related == 0 || d.clientCert && w.relations[clientCA] == nil ||
		!enforces && (related > 0 || d.clientCert || d.minTLS != "")
}

// checkDemands requires of a route all that a leader has acted on and is still asked for.
func (w *world) checkDemands(b binding) {
	o, p := &w.oracle, w.proxy()
	fail := func(what string) { require.Fail(w, what, "%s on %s, port %d", b.route.ref, b.gateway, b.socket) }
	if o.demanded.tls && b.secret == "" {
		fail("plain text passes despite require-tls")
	}
	if o.demanded.clientCert {
		w.note("client certificate demanded")
		if !b.mutual {
			fail("a client without a certificate passes")
		}
	}
	if o.demanded.minTLS != "" && b.secret != "" {
		w.note("TLS version demanded")
		if p.minTLS(b.listener) < o.demanded.minTLS {
			fail("an older version of TLS passes")
		}
	}
	checker := p.checker(b.listener, b.route)
	if o.demanded.auth && checker == "" && protects(sso, b.route.backend) {
		fail("requests pass unchecked despite require-auth")
	}
	for _, app := range authenticators() {
		if o.guarded[app] != nil && o.guarded[app] == w.relations[app] && protects(app, b.route.backend) {
			w.note("guarded by " + app)
			if checker != backendOf(app).String() {
				fail("requests pass without the approval of " + app)
			}
		}
	}
}

// checkPolicy requires that a settled gateway treats a request as the options say, and no more strictly.
func (w *world) checkPolicy(address string, answer response) {
	checker := ""
	for _, app := range authenticators() {
		if w.relations[app] != nil && protects(app, answer.backend) {
			checker = backendOf(app).String()
		}
	}
	require.Equal(w, checker, answer.checkedBy, "who checks %s", address)
	secure, hsts := answer.chain != nil, ""
	if secure && w.options["hsts-max-age"] == 600 {
		hsts = "max-age=600"
	}
	require.Equal(w, hsts, answer.hsts, "the HSTS header of %s", address)
	if secure {
		require.Equal(w, w.demands().clientCert, answer.mutual, "whether %s asks for a client's certificate", address)
		require.Equal(w, w.demands().minTLS, answer.minTLS, "the oldest TLS of %s", address)
	}
}
