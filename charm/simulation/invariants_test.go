package simulation

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

// source names where a key came from: a relation, or one of the user's secrets.
type source string

// The user's own certificates: tls-secret-id, and the one in hosts.
const userSource, hostSource source = "user", "host"

func relationSource(relation *jujutest.Relation) source { return source(fmt.Sprint(relation.ID())) }

// oracle is what the test remembers in order to judge the charm.
type oracle struct {
	// mayFail excuses the running hook's failure. disturbed is whether anything
	// was injected into it, and refusedNow whether that was one object's refusal.
	mayFail, disturbed, refusedNow bool
	// drifted is whether an object was deleted and may not have been made again.
	drifted bool
	// rehosted is whether a host's source may have changed since a leader last looked.
	rehosted bool
	restored map[kube.Ref]bool
	// stranded holds the listeners that could not be changed when their Secret went,
	// or that lost it to a finalizer's release.
	stranded map[string]bool

	// These hold all that a hook has seen while no option was invalid: each provider
	// with the names for it, each host with its backend, and the Gateway's names.
	asked, hosted map[[2]string]bool
	gateways      map[string]bool
	optionsNoted  bool
	addresses     map[string]bool

	// sources and worthless are by public key.
	sources   map[string]source
	worthless map[string]bool
	// serving is the source of the key that a host last presented.
	serving map[string]source
	// removed holds the sources that the operator has taken away. The user's
	// secret is struck off once a leader has seen that it is back.
	removed map[source]bool

	// guarded and demanded are the authenticators' relations and the options that
	// a leader has acted on.
	guarded  map[string]*jujutest.Relation
	demanded demands

	// refused holds when cert-manager turned down each CertificateRequest.
	refused map[string]time.Time
	// last is the latest request for each set of names on each relation.
	last map[string]filing
	// touched is when the operator last gave a reason for a new request.
	touched time.Time
}

func newOracle() oracle {
	return oracle{
		restored: map[kube.Ref]bool{}, stranded: map[string]bool{}, asked: map[[2]string]bool{}, hosted: map[[2]string]bool{}, addresses: map[string]bool{},
		gateways: map[string]bool{}, sources: map[string]source{}, worthless: map[string]bool{}, serving: map[string]source{}, removed: map[source]bool{},
		guarded: map[string]*jujutest.Relation{}, refused: map[string]time.Time{}, last: map[string]filing{},
	}
}

// noteOptions is called when a hook of the gateway may have read its options.
func (w *world) noteOptions() {
	o := &w.oracle
	if o.optionsNoted {
		return
	}
	o.demanded = o.demanded.common(w.demands())
	valid := !w.misconfigured()
	// Without a Gateway to record a configuration, the charm routes by the options that are sound.
	if !valid && slices.ContainsFunc(w.proxy().listeners, func(l listener) bool { return l.hosts != nil }) {
		return
	}
	o.optionsNoted, o.gateways[w.text("default-gateway")] = valid, true
	for _, h := range w.allHosts() {
		o.hosted[[2]string{h.name, backendOf(h.app).String()}] = true
	}
	if !valid {
		return
	}
	for _, provider := range w.askedOf(host{}) {
		o.asked[[2]string{provider, nameSet(w.names())}] = true
	}
	for _, h := range w.allHosts() {
		for _, provider := range w.askedOf(h) {
			o.asked[[2]string{provider, h.name}] = true
		}
	}
}

func (w *world) afterWrite(request kubetest.Request) {
	w.log("  %s %s", request.Method, request.Ref)
	if at, again := w.oracle.refused[request.Name]; again && request.Method == http.MethodPatch {
		w.note("retry after cert-manager refused")
		require.GreaterOrEqual(w, w.now().Sub(at), 30*time.Second, "%s was made again too soon", request.Ref)
	}
	object, exists := w.cluster.objects[request.Ref]
	if object.terminating {
		w.note("terminating")
	}
	if exists && w.oracle.restored[request.Ref] {
		w.note("restored object patched")
	}
	delete(w.oracle.restored, request.Ref)
	if request.App == gatewayApp {
		w.checkCluster()
	}
}

func (w *world) afterHook(record jujutest.Record) {
	o := &w.oracle
	defer func() { o.disturbed, o.refusedNow = false, false }()
	app, _, _ := strings.Cut(record.Unit, "/")
	if !slices.Contains([]string{gatewayApp, ownCA, bridge, farCA}, app) {
		return // the test plays the others, whose hooks do nothing
	}
	w.note("hooks")
	_, _ = fmt.Fprintln(w.seen.digest, record.Unit, record.Event.Name, record.Start.Unix(), len(record.Calls), len(record.Writes)) // a hash takes every write
	var unit jujutest.UnitInfo
	if live, err := w.model.Unit(record.Unit); err == nil && record.Leader {
		unit = live.Info()
	}
	w.log("%s %s (leader %t): %v %v; %s", record.Unit, record.Event, record.Leader, record.Writes, record.Err, unit.Status)
	refusedAction := record.Event.Action != "" && record.ExitCode == 0 && record.Failure != ""
	if !o.mayFail && !refusedAction {
		require.NoError(w, record.Err, "a hook failed of its own accord")
	}
	w.checkSecrecy(record)
	if app != gatewayApp {
		return
	}
	w.noteOptions()
	w.checkRequests(record)
	if !unit.Started || unit.Life != jujutest.Alive || record.Err != nil {
		return
	}
	if o.refusedNow && !o.mayFail && record.Event.Action == "" {
		require.NotEqual(w, "active", unit.Status.Name, "active, though a write to %s was refused", w.cluster.refusal.ref)
	}
	switch {
	case o.disturbed:
	case isScoped(record):
		w.note("scoped hook")
	default:
		w.afterWholeHook(record, unit)
	}
}

// isScoped reports whether a relation's hook left the providers unread.
func isScoped(record jujutest.Record) bool {
	return strings.Contains(record.Event.Name, "-relation-") && !slices.ContainsFunc(record.Calls, func(call jujutest.ToolCall) bool {
		return call.Tool == "relation-ids" && slices.Contains(call.Args, "certificates")
	})
}

// afterWholeHook raises what is expected, once a leader has done everything undisturbed.
func (w *world) afterWholeHook(record jujutest.Record, unit jujutest.UnitInfo) {
	o := &w.oracle
	for _, app := range authenticators() {
		if auth := w.relations[app]; auth != nil && slices.Contains(unit.Relations, auth.ID()) {
			o.guarded[app] = auth
		}
	}
	demanded := w.demands()
	if w.typos["min-tls-version"] != nil {
		demanded.minTLS = o.demanded.minTLS
	}
	o.demanded = demanded
	w.checkCluster()
	o.drifted, o.rehosted = o.drifted && w.misconfigured(), o.rehosted && w.misconfigured()
	if w.text("tls-secret-id") != "" && w.gateway.Info().Scale > 0 {
		delete(o.removed, userSource)
	}
	w.checkCluster()
	if record.Event.Action != "" {
		return
	}
	for _, ref := range w.cluster.refs("Secret", "Gateway", "VirtualService", "HTTPRoute", "EnvoyFilter") {
		if w.cluster.objects[ref].terminating && !w.misconfigured() {
			require.NotEqual(w, "active", unit.Status.Name, "active, though %s is terminating", ref)
		}
	}
	if unit.Status.Name != "active" {
		return
	}
	require.False(w, w.misconfigured(), "active, though an option is invalid")
	for ref, chain := range w.proxy().secrets {
		require.True(w, expiry(chain).After(w.now()), "active, though %s has expired", ref)
	}
	for _, app := range []string{web, api} {
		if relation := w.relations[app]; relation != nil && slices.Contains(unit.Relations, relation.ID()) && w.publishedURL(app) != "" {
			w.requireServed(app, w.publishedURL(app))
		}
	}
}

// checkCluster holds at every moment, so it runs after each write.
func (w *world) checkCluster() {
	o, p := &w.oracle, w.proxy()
	for ref, chain := range p.secrets {
		if o.sources[string(chain[0].RawSubjectPublicKeyInfo)] == "" {
			require.Fail(w, "a Secret holds a key from nowhere", ref)
		}
	}
	for _, l := range p.listeners {
		if !w.misconfigured() && !slices.ContainsFunc(slices.Collect(maps.Keys(o.gateways)), func(name string) bool { return strings.HasPrefix(l.gateway.Name, name) }) {
			require.Fail(w, "no valid configuration asked for this Gateway", l.gateway)
		}
		w.checkSecretOf(l)
	}
	for _, b := range p.exposed() {
		w.checkBackend(b.route)
		if !o.drifted {
			w.checkDemands(b)
		}
	}
	// With an object deleted under it, the charm may have lost the evidence.
	if o.drifted || o.rehosted {
		clear(o.serving)
		return
	}
	w.checkNoDowngrade("*")
	for _, h := range w.hosts {
		w.checkNoDowngrade(h.name)
	}
}

// checkBackend requires that a route leads to the application whose path or host it has.
func (w *world) checkBackend(r route) {
	for _, app := range []string{web, api, notebook} {
		if b := backendOf(app); r.backend == b.String() && strings.TrimSuffix(r.path, "/") == b.prefix {
			return
		}
	}
	if r.backend != usersBackend && !w.oracle.hosted[[2]string{r.hosts[0], r.backend}] {
		require.Fail(w, "a route has the wrong backend", "%s sends %s%s to %s", r.ref, r.hosts[0], r.path, r.backend)
	}
}

func (w *world) chainOf(l listener) []*x509.Certificate {
	return w.proxy().chainOf(l, w.podNamespace(), namespace, "istio-system")
}

// checkSecretOf requires that a listener has its Secret. A key must go with its
// source, though, also while the Gateway cannot be changed.
func (w *world) checkSecretOf(l listener) {
	o, id := &w.oracle, l.use()
	switch {
	case l.secret == "" || l.hosts == nil || w.chainOf(l) != nil:
		delete(o.stranded, id)
	case o.drifted || w.cluster.refusal.ref == l.gateway:
		o.stranded[id] = true
	case !o.stranded[id]:
		require.Fail(w, "a listener names an absent Secret", id)
	}
}

// use names a listener's use of its Secret.
func (l listener) use() string { return l.gateway.String() + " " + l.secret }

// strand excuses the listeners of a terminating Secret that is about to go. The
// charm cannot take a deletion back, so it serves from such a Secret while it lasts.
func (w *world) strand(secret kube.Ref) {
	for _, l := range w.proxy().listeners {
		if l.secret == secret.Name {
			w.oracle.stranded[l.use()] = true
		}
	}
}

// checkNoDowngrade requires that a host which has had HTTPS falls back to HTTP
// only once its source is removed. The default site's host is "*".
func (w *world) checkNoDowngrade(host string) {
	o, p := &w.oracle, w.proxy()
	for _, l := range p.listeners {
		if l.secret == "" || closeness(l.hosts, host) == 0 {
			continue
		}
		if chain := w.chainOf(l); chain != nil && (host == "*" || slices.Contains(chain[0].DNSNames, host)) {
			o.serving[host] = o.sources[string(chain[0].RawSubjectPublicKeyInfo)]
			w.noteHTTPS(o.serving[host], chain[0].Issuer.CommonName)
			return
		}
	}
	if was := o.serving[host]; was != "" && p.plain(host) {
		require.True(w, o.removed[was], "%s fell back to HTTP, though source %s was not removed", host, was)
		w.note("HTTPS removed")
		delete(o.serving, host)
	}
}

func (w *world) noteHTTPS(from source, issuer string) {
	switch far := w.relations[farCA]; {
	case from == userSource:
		w.note("HTTPS from the user's secret")
	case from == hostSource:
		w.note("HTTPS from a host's secret")
	case issuer == "cert-manager":
		w.note("HTTPS from cert-manager")
	case far != nil && from == relationSource(far):
		w.note("HTTPS from another model")
	}
}

// checkSecrecy looks for a private key in all that left the hook, apart from
// secrets. Databags and unit state travel in the calls too.
func (w *world) checkSecrecy(record jujutest.Record) {
	for _, call := range record.Calls {
		for _, marker := range []string{"PRIVATE KEY", "MIGHAgEAMBMGByqGSM49"} { // how every P-256 key starts
			if bytes.Contains(call.Stdin, []byte(marker)) || slices.ContainsFunc(call.Args, func(arg string) bool { return strings.Contains(arg, marker) }) {
				require.Fail(w, "a key was passed to "+call.Tool)
			}
		}
	}
}
