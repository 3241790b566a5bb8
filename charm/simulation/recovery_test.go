package simulation

import (
	"crypto/x509"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// pass lets time go by in steps, with every outsider behaving.
func (w *world) pass(steps int, each time.Duration) {
	for range steps {
		w.outsiders.behave(w)
		w.controller.Advance(each)
		w.settle()
	}
}

// recover stops the faults, and requires that all comes right unaided. A route's
// refusal is the last to go, since it must hold up nothing else.
func (w *world) recover() {
	w.log("the faults stop")
	c := w.cluster
	refusedApp := w.refusedApplication()
	if refusedApp == "" {
		c.refusal = refusal{}
	}
	c.outage = nil
	c.releaseAll()
	c.setAddress(usualAddress)
	w.correctTypos()
	require.NoError(w, w.model.UpdateSecret("own", w.userPair()))
	require.NoError(w, w.model.GrantSecret("own", w.gateway))
	for _, app := range w.model.Applications() {
		if app.Info().Scale == 0 {
			require.NoError(w, app.Scale(1))
		}
	}
	// Enough for every retry, and then for a renewal of every certificate.
	w.pass(2, 6*time.Minute)
	w.relateAwaitedProviders()
	w.pass(4, 75*time.Minute)
	for _, model := range w.controller.Models() { // alarms were the last fault
		config := model.Config()
		config.LoseExpiry = false
		model.Configure(config)
	}
	w.pass(1, 75*time.Minute)
	if refusedApp != "" {
		if !w.closed() && !w.waitsForNames() {
			w.note("served beside a refusal")
			w.checkServed(refusedApp)
		}
		c.refusal = refusal{}
		w.pass(1, 75*time.Minute)
	}
	w.pass(2, time.Minute)
	w.checkSettled()
	w.checkIdle()
	if w.requests() > 0 && pick(w, true, false, false) { // it takes as many hooks as the rest of the history
		w.checkRenewal(6 * time.Hour)
	}
}

// relateAwaitedProviders does as the status says for a host that names an unrelated
// provider, and so still has what an earlier provider gave it.
func (w *world) relateAwaitedProviders() {
	for _, h := range w.hosts {
		isForHost := func(request *x509.CertificateRequest) bool { return slices.Contains(request.DNSNames, h.name) }
		for _, earlier := range providers() {
			if relation := w.relations[earlier]; h.provider != "" && relation != nil && slices.ContainsFunc(providertest.Requests(w, relation), isForHost) {
				w.relate(h.provider)
			}
		}
	}
}

// refusedApplication returns the one whose route cannot be changed, if there is one.
func (w *world) refusedApplication() string {
	for _, app := range []string{web, api, notebook} {
		if slices.ContainsFunc(w.cluster.objects[w.cluster.refusal.ref].routes, func(r route) bool { return r.backend == backendOf(app).String() }) {
			return app
		}
	}
	return ""
}

// refusedRouteTakes reports whether a route that cannot be changed has all of a
// host's paths. The charm can then serve nothing else there.
func (w *world) refusedRouteTakes(host string) bool {
	return slices.ContainsFunc(w.cluster.objects[w.cluster.refusal.ref].routes, func(r route) bool {
		return r.backend != "" && r.path == "/" && slices.Contains(r.hosts, host)
	})
}

// waitsForNames is whether there is neither a name to certify, nor a Gateway to
// take an address from.
func (w *world) waitsForNames() bool {
	return len(w.names()) == 0 && w.text("gateway-kind") == "gateway-api" && len(w.cluster.refs("Gateway")) == 0
}

// requests counts the certificates that some providers, or all, should hold a request for.
func (w *world) requests(of ...string) (count int) {
	for _, s := range w.sites() {
		for _, name := range s.providers {
			if len(of) == 0 || slices.Contains(of, name) {
				count++
			}
		}
	}
	return count
}

func (w *world) checkSettled() {
	for _, model := range w.controller.Models() {
		for _, app := range model.Info().Applications {
			for _, unit := range app.Units {
				require.NoError(w, unit.Failure, "%s is stuck", unit.Name)
			}
		}
	}
	if w.waitsForNames() {
		require.True(w, w.closed(), "there is no Gateway; %s", lazyStatus{w})
		return
	}
	w.checkServed()
	certified := slices.DeleteFunc(w.sites(), func(s site) bool { return !s.secure || s.onDefault })
	secrets := slices.DeleteFunc(w.cluster.refs("Secret"), func(ref kube.Ref) bool { return !w.cluster.objects[ref].isTLS })
	require.Len(w, secrets, len(certified), "a Secret exists exactly if its source does; %s", lazyStatus{w})
	if w.relations[keeper] == nil && w.relations[sso] == nil && w.demands().minTLS == "" {
		require.Empty(w, w.proxy().filters, "a filter outlived its reason")
	}
	require.LessOrEqual(w, w.keys(), 2*w.requests(), "keys are left behind")
	require.LessOrEqual(w, len(w.cluster.refs("CertificateRequest")), 2*w.requests(bridge), "CertificateRequests are left behind")
}

// keys counts the gateway's Juju secrets that hold a private key.
func (w *world) keys() (count int) {
	for _, secret := range w.model.Secrets() {
		if secret.Owner == gatewayApp && len(secret.Revisions) > 0 && strings.Contains(strings.Join(slices.Collect(maps.Values(secret.Revisions[0].Content)), ""), "PRIVATE KEY") {
			count++
		}
	}
	return count
}

// checkIdle requires that one more round of hooks writes nothing.
func (w *world) checkIdle() {
	w.cluster.Requests()
	for _, app := range w.model.Applications() {
		for _, unit := range app.Units() {
			for _, hook := range []string{"update-status", "config-changed", "start"} {
				record, err := unit.Fire(w.ctx, jujutest.Hook(hook))
				require.NoError(w, err)
				require.Empty(w, record.Writes, "a settled %s on %s wrote to Juju", hook, unit.Name())
			}
		}
	}
	require.Empty(w, w.clusterWrites(), "a settled hook wrote to Kubernetes")
}

// checkRenewal requires that the chain being served is replaced before any of
// its certificates expires.
func (w *world) checkRenewal(over time.Duration) {
	w.unprompted = true
	for range over / (40 * time.Minute) {
		w.pass(1, 40*time.Minute)
		w.pass(1, time.Minute)
		for ref, chain := range w.proxy().secrets {
			require.True(w, expiry(chain).After(w.now()), "%s has expired; %s", ref, lazyStatus{w})
		}
	}
}

// dismantle takes everything away, and requires that nothing is left.
func (w *world) dismantle() {
	w.log("dismantling")
	for _, name := range w.related() {
		require.NoError(w, w.relations[name].Remove())
		w.oracle.removed[relationSource(w.relations[name])] = true
	}
	clear(w.relations)
	w.hosts = nil
	w.setOptions(jujutest.Config{"tls-secret-id": nil, "hosts": ""})
	w.oracle.removed[userSource] = true
	w.settle()
	require.Zero(w, w.keys(), "a key outlived its relation")
	require.Empty(w, w.cluster.refs("Secret"), "a Secret outlived its source")

	w.gateway.Remove()
	w.settle()
	require.Empty(w, w.cluster.refs(), "objects outlived the application")
}
