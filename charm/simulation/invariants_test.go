package simulation

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// source names where a key came from: a relation, or the user's secret.
type source string

const userSource source = "user"

func relationSource(relation *jujutest.Relation) source { return source(fmt.Sprint(relation.ID())) }

// oracle is what the test remembers in order to judge the charm.
type oracle struct {
	// mayFail excuses the running hook's failure. disturbed is whether anything
	// was injected into it.
	mayFail, disturbed bool
	// drifted is whether an object was deleted and may not have been restored.
	drifted bool

	// sources and worthless are by public key.
	sources   map[string]source
	worthless map[string]bool
	// serving is the source of the key last seen in the Secret.
	serving source
	// removed holds the sources that the operator has taken away. The user's
	// secret is struck off once a leader has seen that it is back.
	removed map[source]bool

	// guarded is the ingress-auth relation that a leader has acted on.
	guarded *jujutest.Relation

	// refused holds when cert-manager turned down each CertificateRequest.
	refused map[string]time.Time
	// last is the latest request on each relation.
	last map[source]filing
	// touched is when the operator last gave a reason for a new request.
	touched time.Time
}

type filing struct {
	key   string
	names pki.Names
	at    time.Time
}

func newOracle() oracle {
	return oracle{
		sources: map[string]source{}, worthless: map[string]bool{}, removed: map[source]bool{},
		refused: map[string]time.Time{}, last: map[source]filing{},
	}
}

func (o *oracle) noteKey(publicKey []byte, s source) { o.sources[string(publicKey)] = s }
func (o *oracle) remove(s source)                    { o.removed[s] = true }
func (o *oracle) touch(now time.Time)                { o.touched = now }

func (w *world) afterWrite(request kubetest.Request) {
	if at, again := w.oracle.refused[request.Name]; again && request.Method == http.MethodPatch {
		w.seen["retry after cert-manager refused"]++
		require.GreaterOrEqual(w, w.now().Sub(at), 30*time.Second, "%s was made again too soon", request.Ref)
	}
	w.checkCluster()
}

func (w *world) afterHook(record jujutest.Record) {
	w.seen["hooks"]++
	unit, _ := w.model.Unit(record.Unit)
	ours := strings.HasPrefix(record.Unit, gatewayApp+"/")
	if ours && unit != nil {
		w.log("%s %s (leader %t): %v %v; %s", record.Unit, record.Event, record.Leader, record.Writes, record.Err, unit.Info().Status)
	} else if len(record.Writes) > 0 || record.Err != nil {
		w.log("%s %s: %v %v", record.Unit, record.Event, record.Writes, record.Err)
	}
	refusedAction := record.Event.Action != "" && record.ExitCode == 0 && record.Failure != ""
	if !w.oracle.mayFail && !refusedAction {
		require.NoError(w, record.Err, "a hook failed of its own accord")
	}
	w.checkSecrecy(record)
	if ours {
		w.checkRequests(record)
		if info := unitInfo(unit); record.Leader && info.Started && info.Life == jujutest.Alive && !w.oracle.disturbed {
			w.noteLeaderHook(record, info)
		}
		w.checkCluster()
	}
	w.oracle.disturbed = false
}

func unitInfo(unit *jujutest.Unit) jujutest.UnitInfo {
	if unit == nil {
		return jujutest.UnitInfo{}
	}
	return unit.Info()
}

// noteLeaderHook raises what is expected after a leader's undisturbed hook.
func (w *world) noteLeaderHook(record jujutest.Record, unit jujutest.UnitInfo) {
	if auth := w.relations[keeper]; auth != nil && slices.Contains(unit.Relations, auth.ID()) {
		w.oracle.guarded = auth
	}
	if w.options["renew-at"] != 7.0 {
		w.oracle.drifted = false
	}
	if _, set := w.options["tls-secret-id"].(string); set && record.Err == nil && w.gateway.Info().Scale > 0 {
		delete(w.oracle.removed, userSource)
	}
	if w.options["require-tls"] == true {
		require.False(w, w.view().plain(), "plain text passes despite require-tls")
	}
	if v := w.view(); w.options["require-auth"] == true && len(v.doors) > 0 {
		require.NotEmpty(w, v.filters, "the gateway is open despite require-auth")
	}
	if unit.Status.Name != "active" || record.Event.Action != "" {
		return
	}
	for ref, pair := range w.view().secrets {
		require.True(w, expiry(w, pair.Certificate).After(w.now()), "active, though %s has expired", ref)
	}
}

// checkCluster holds at every moment, so it also runs after each API write.
func (w *world) checkCluster() {
	o, v := &w.oracle, w.view()
	for _, d := range v.doors {
		if d.secret != "" {
			w.requireSecret(d)
		}
		if o.guarded != nil && o.guarded == w.relations[keeper] && !o.drifted {
			w.seen["guarded"]++
			socket := map[int32]int32{80: 8080, 443: 8443}[d.port]
			require.True(w, slices.ContainsFunc(v.filters, func(f filter) bool {
				return d.gateway.Group == istioGroup && maps.Equal(f.selector, d.selector) && slices.Contains(f.ports, max(socket, d.port))
			}), "requests pass %s, port %d, unauthenticated", d.gateway, d.port)
		}
	}
	if v.routes > 0 {
		w.seen["routed"]++
	}

	if v.plain() && !v.https() && o.serving != "" {
		// With an object deleted under it, the charm may have lost the evidence.
		require.True(w, o.removed[o.serving] || o.drifted, "HTTPS fell back to HTTP, though source %s was not removed", o.serving)
		w.seen["HTTPS removed"]++
		o.serving = ""
	}
	if len(v.secrets) == 1 && v.https() {
		for _, pair := range v.secrets {
			o.serving = o.sources[string(pair.Leaf.RawSubjectPublicKeyInfo)]
			require.NotEmpty(w, o.serving, "the Secret holds a key from nowhere")
			w.tallyHTTPS(pair.Leaf.Issuer.CommonName)
		}
	}
	if o.drifted {
		o.serving = ""
	}
}

func (w *world) tallyHTTPS(issuer string) {
	w.seen["HTTPS"]++
	far := w.relations[farCA]
	switch {
	case w.oracle.serving == userSource:
		w.seen["HTTPS from the user's secret"]++
	case issuer == "cert-manager":
		w.seen["HTTPS from cert-manager"]++
	case far != nil && w.oracle.serving == relationSource(far):
		w.seen["HTTPS from another model"]++
	}
}

// checkSecrecy looks for a private key in all that left the hook, apart from
// secrets. Databags and unit state travel in the calls too.
func (w *world) checkSecrecy(record jujutest.Record) {
	const marker, encoded = "PRIVATE KEY", "MIGHAgEAMBMGByqGSM49" // how every P-256 key starts
	for _, call := range record.Calls {
		text := strings.Join(call.Args, " ") + string(call.Stdin)
		require.False(w, strings.Contains(text, marker) || strings.Contains(text, encoded), "a key was passed to %s", call.Tool)
	}
}

// checkRequests bounds the rate of new requests, whatever a provider answers.
func (w *world) checkRequests(record jujutest.Record) {
	o := &w.oracle
	if record.Event.Name != "" && strings.HasSuffix(record.Event.Name, "-broken") {
		for _, write := range record.Writes {
			require.NotEqual(w, fmt.Sprintf("certificates:%d", record.Event.Relation), write.Target, "a broken relation was written to")
		}
	}
	if !slices.ContainsFunc(record.Writes, func(write jujutest.Write) bool { return write.Kind == jujutest.UnitDataSet }) {
		return
	}
	for _, name := range providers() {
		relation := w.relations[name]
		if relation == nil {
			continue
		}
		for _, request := range providertest.Requests(w, relation) {
			key, s := string(request.RawSubjectPublicKeyInfo), relationSource(relation)
			if o.sources[key] != "" {
				continue
			}
			o.sources[key] = s
			previous, made := o.last[s], w.keyCreated(pki.EncodeRequest(request))
			o.last[s] = filing{key, pki.RequestNames(request), made}
			if !previous.names.Equal(o.last[s].names) || !o.touched.Before(previous.at) {
				continue
			}
			least := 30 * time.Second
			if o.worthless[previous.key] {
				w.seen["retry after a worthless answer"]++
				least = 5 * time.Minute
			}
			// A request that Juju failed to commit was never seen, so this errs
			// only towards leniency.
			require.GreaterOrEqual(w, made.Sub(previous.at), least, "requests to %s came too fast", name)
		}
	}
}

func (w *world) keyCreated(request string) time.Time {
	for _, secret := range w.model.Secrets() {
		if secret.Revisions[len(secret.Revisions)-1].Content["request"] == request {
			return secret.Created
		}
	}
	require.Fail(w, "a request was filed whose key is not stored")
	return time.Time{}
}
