package simulation

import (
	"crypto/x509"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

func expiry(w *world, chain [][]byte) time.Time {
	var ends []time.Time
	for _, der := range chain {
		cert, err := x509.ParseCertificate(der)
		require.NoError(w, err)
		ends = append(ends, cert.NotAfter)
	}
	return slices.MinFunc(ends, time.Time.Compare)
}

// pass lets time go by in steps, with every outsider behaving.
func (w *world) pass(steps int, each time.Duration) {
	for range steps {
		w.outsiders.behave(w)
		w.controller.Advance(each)
		w.settle()
	}
}

// recover stops the faults, and requires that all comes right unaided.
func (w *world) recover() {
	w.log("the faults stop")
	w.apiFault = nil
	w.putService("192.0.2.1", 8443)
	w.setOptions(jujutest.Config{"renew-at": 0.67})
	require.NoError(w, w.model.UpdateSecret("own", w.userPair()))
	require.NoError(w, w.model.GrantSecret("own", w.gateway))
	for _, app := range w.model.Applications() {
		if app.Info().Scale == 0 {
			require.NoError(w, app.Scale(1))
		}
	}
	// Enough for every retry, and then for a renewal of every certificate.
	w.pass(2, 6*time.Minute)
	w.pass(4, 75*time.Minute)
	for _, model := range w.controller.Models() { // alarms were the last fault
		config := model.Config()
		config.LoseExpiry = false
		model.Configure(config)
	}
	w.pass(1, 75*time.Minute)
	w.checkSettled()
	w.checkIdle()
	if _, ok := w.options["tls-secret-id"].(string); !ok && w.liveProviders() > 0 {
		w.checkRenewal()
	}
}

func (w *world) liveProviders() (count int) {
	for _, name := range providers() {
		if w.relations[name] != nil && (name != farCA || !w.suspended) {
			count++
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
	v, status := w.view(), w.gateway.Info().Status
	_, own := w.options["tls-secret-id"].(string)
	secured := own || w.liveProviders() > 0
	// Without names or a Gateway of its own kind to take them from, it waits.
	nameless := w.options["csr-domain-name"] == "" && w.options["gateway-kind"] == "gateway-api"
	if nameless && !own && len(v.secrets) == 0 {
		return
	}
	require.Len(w, v.secrets, map[bool]int{true: 1}[secured], "a Secret exists exactly if its source does; %s", status)

	kind, auth := w.options["gateway-kind"], w.relations[keeper] != nil
	closed := (auth || w.options["require-auth"] == true) && (!auth || kind != "istio")
	open := kind != "none" && !closed
	require.Equal(w, open && secured, v.https(), "HTTPS; %s", status)
	require.Equal(w, open && w.options["require-tls"] != true && (!secured || w.options["redirect-http"] == false), v.plain(), "plain HTTP; %s", status)
	require.Len(w, v.filters, map[bool]int{true: 1}[auth && !closed])
	if v.https() || v.plain() {
		routes := 0
		for _, name := range []string{web, notebook} {
			if w.relations[name] != nil {
				routes++
			}
		}
		require.Equal(w, routes, v.routes)
	}
	if relation := w.relations[web]; relation != nil && !nameless {
		url := relation.AppData(w.gateway)["ingress"]
		require.Equal(w, v.https(), strings.Contains(url, "https://"), url)
		require.Equal(w, v.plain() && !v.https(), strings.Contains(url, "http://"), url)
	}

	require.LessOrEqual(w, w.keys(), 2*w.liveProviders(), "keys are left behind")
	alive := 0
	for _, ref := range w.cluster.Refs() {
		if ref.Kind == "CertificateRequest" {
			alive++
		}
	}
	require.LessOrEqual(w, alive, map[bool]int{true: 2}[w.relations[bridge] != nil], "CertificateRequests are left behind")
}

// keys counts the gateway's Juju secrets that hold a private key.
func (w *world) keys() (count int) {
	for _, secret := range w.model.Secrets() {
		if secret.Owner == gatewayApp && strings.Contains(strings.Join(slices.Collect(maps.Values(secret.Revisions[0].Content)), ""), "PRIVATE KEY") {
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
	require.Empty(w, slices.DeleteFunc(w.cluster.Requests(), func(r kubetest.Request) bool { return !r.IsWrite() }), "a settled hook wrote to Kubernetes")
}

// checkRenewal requires that the chain being served is replaced before any of
// its certificates expires.
func (w *world) checkRenewal() {
	w.unprompted = true
	for range 9 {
		w.pass(1, 40*time.Minute)
		w.pass(1, time.Minute)
		for ref, pair := range w.view().secrets {
			require.True(w, expiry(w, pair.Certificate).After(w.now()), "%s has expired; %s", ref, w.gateway.Info().Status)
		}
	}
}

// dismantle takes everything away, and requires that nothing is left.
func (w *world) dismantle() {
	w.log("dismantling")
	for _, name := range slices.Sorted(maps.Keys(w.relations)) {
		require.NoError(w, w.relations[name].Remove())
		w.oracle.remove(relationSource(w.relations[name]))
	}
	clear(w.relations)
	w.setOptions(jujutest.Config{"tls-secret-id": nil})
	w.oracle.remove(userSource)
	w.settle()
	require.Zero(w, w.keys(), "a key outlived its relation")
	require.Empty(w, w.view().secrets, "a Secret outlived its source")

	w.gateway.Remove()
	w.settle()
	for _, ref := range w.cluster.Refs() {
		require.Equal(w, "Service", ref.Kind, "%s outlived the application", ref)
	}
}
