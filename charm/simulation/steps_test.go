package simulation

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

// step is one thing that can happen next.
type step struct {
	name   string
	weight int
	do     func(*world)
}

func (s step) String() string   { return s.name }
func (s step) GoString() string { return s.name }

func weightedSteps() (all []step) {
	// Dealt round by round, because rapid favours the start of a list.
	steps := []step{
		{"settle", 14, (*world).settle},
		{"run a few hooks", 12, (*world).runHooks},
		{"run a hook with a fault", 14, (*world).runFaultyHooks},
		{"relate a provider", 5, func(w *world) { w.relate(pick(w, providers()...)) }},
		{"let time pass", 8, func(w *world) {
			w.controller.Advance(pick(w, 10*time.Second, 40*time.Second, 6*time.Minute, time.Hour, 5*time.Hour))
		}},
		{"outsiders act", 8, func(w *world) { w.outsiders.misbehave(w) }},
		{"the rogue persists", 2, (*world).persist},
		{"relate an application", 4, func(w *world) { w.relate(pick(w, web, keeper, notebook, client, truster)) }},
		{"remove a relation", 3, (*world).unrelate},
		{"configure", 5, (*world).configure},
		{"move leadership", 3, func(w *world) { w.elect(w.anyCharm()) }},
		{"scale", 2, (*world).scale},
		{"replace a pod", 2, (*world).churn},
		{"break or mend the API", 3, (*world).upsetAPI},
		{"run an action", 2, (*world).act},
		{"handle the user's secret", 3, (*world).handleSecret},
		{"suspend or resume", 1, (*world).suspend},
		{"change the address", 1, func(w *world) {
			w.oracle.touch(w.now())
			w.putService(pick(w, "192.0.2.2", "", "2001:db8::1"), 8443)
		}},
		{"delete an object", 1, (*world).drift},
	}
	for round := 0; round == 0 || len(steps) > 0; round++ {
		steps = slices.DeleteFunc(steps, func(s step) bool { return s.weight <= round })
		all = append(all, steps...)
	}
	return all
}

// settle runs every ready hook. Units in error stay so until their retry.
func (w *world) settle() {
	if _, err := w.controller.Settle(w.ctx); !errors.Is(err, jujutest.ErrFailed) {
		require.NoError(w, err)
	}
}

func (w *world) runHooks() {
	for range pick(w, 1, 3, 8) {
		if ready := w.controller.Ready(); len(ready) > 0 {
			_, _ = ready[rapid.IntRange(0, len(ready)-1).Draw(w.T, "unit")].Step(w.ctx) // afterHook judges it
		}
	}
}

// runFaultyHooks prefers a leader, since that is where the writes are.
func (w *world) runFaultyHooks() {
	ready := w.controller.Ready()
	if len(ready) == 0 {
		return
	}
	unit := ready[rapid.IntRange(0, len(ready)-1).Draw(w.T, "unit")]
	if leader := w.anyCharm().Leader(); slices.Contains(ready, leader) {
		unit = leader
	}
	at := rapid.IntRange(1, 30).Draw(w.T, "call")
	kind := pick(w, "half committed", "killed", "call fails", "deposed")
	w.log("%s: %s at %d", unit.Name(), kind, at)
	fault := jujutest.OnCall(func(n int, call juju.Call) error {
		if n != at {
			return nil
		}
		w.seen[kind]++
		w.oracle.disturbed = true
		switch kind {
		case "killed":
			w.oracle.mayFail = true
			return jujutest.ErrKilled
		case "deposed":
			w.oracle.mayFail = true
			w.elect(unit.Application())
			return nil
		}
		w.oracle.mayFail = !isRead(call.Tool) // a failed read must not fail the hook
		return &juju.ToolError{Tool: call.Tool, Code: 1, Message: "connection is shut down"}
	})
	if kind == "half committed" {
		w.seen[kind]++
		w.oracle.mayFail, w.oracle.disturbed, fault = true, true, jujutest.FailCommitAfter(at%4)
	}
	_, _ = unit.Step(w.ctx, fault) // afterHook judges it
	w.oracle.mayFail = false
}

func isRead(tool string) bool {
	return slices.Contains([]string{
		"config-get", "is-leader", "goal-state", "relation-ids", "relation-list", "relation-get",
		"state-get", "secret-get", "secret-info-get", "secret-ids", "juju-log",
	}, tool)
}

// persist has the rogue give one worthless answer to request after request.
func (w *world) persist() {
	w.relate(rogue)
	how := pick(w, "expired", "due")
	for range 4 {
		w.settle()
		w.outsiders.answer(w, how)
		w.settle()
		w.controller.Advance(pick(w, 40*time.Second, 3*time.Minute, 6*time.Minute))
	}
}

// anyCharm is mostly the gateway, and otherwise an issuer.
func (w *world) anyCharm() *jujutest.Application {
	if app, ok := w.apps[pick(w, gatewayApp, gatewayApp, ownCA, bridge)]; ok {
		return app
	}
	return w.gateway
}

// elect moves leadership, once the old lease has run out.
func (w *world) elect(app *jujutest.Application) {
	others := slices.DeleteFunc(app.Units(), func(u *jujutest.Unit) bool { return u == app.Leader() || u.Info().Life != jujutest.Alive })
	if len(others) > 0 {
		w.controller.Advance(31 * time.Second)
		require.NoError(w, app.SetLeader(others[int(w.now().Unix())%len(others)]))
	}
}

func (w *world) relate(name string) {
	if w.relations[name] != nil {
		return
	}
	w.app(name)
	ours := gatewayApp
	if name == web || name == notebook {
		ours += ":ingress"
	}
	// Juju refuses a pair whose old relation is dying.
	if relation, err := w.model.Integrate(ours, name); err == nil {
		w.log("related %s as %d", name, relation.ID())
		w.relations[name] = relation
	}
}

func (w *world) unrelate() {
	if len(w.relations) == 0 {
		return
	}
	name := pick(w, slices.Sorted(maps.Keys(w.relations))...)
	relation := w.relations[name]
	how := pick(w, "plainly", "plainly", "by force", "unannounced")
	w.log("removing %s %s", name, how)
	switch how {
	case "plainly":
		require.NoError(w, relation.Remove())
	case "by force":
		require.NoError(w, relation.ForceRemove())
	default:
		require.NoError(w, relation.Strand())
		w.stranded = append(w.stranded, relation)
	}
	delete(w.relations, name)
	w.suspended = w.suspended && name != farCA
	w.oracle.remove(relationSource(relation))
}

func (w *world) suspend() {
	relation := w.relations[farCA]
	switch {
	case relation == nil:
	case w.suspended:
		// Refused while two other providers are related.
		w.suspended = relation.Resume() != nil
		w.oracle.touch(w.now())
	default:
		require.NoError(w, relation.Suspend())
		w.suspended = true
		w.oracle.remove(relationSource(relation))
	}
}

func (w *world) configure() {
	changes := pick(w,
		jujutest.Config{"csr-domain-name": "b.example a.example"},
		jujutest.Config{"csr-domain-name": "A.example."},
		jujutest.Config{"csr-domain-name": ""},
		jujutest.Config{"redirect-http": false}, jujutest.Config{"redirect-http": true},
		jujutest.Config{"require-tls": true}, jujutest.Config{"require-tls": false},
		jujutest.Config{"require-auth": true}, jujutest.Config{"require-auth": false},
		jujutest.Config{"default-gateway": "renamed"}, jujutest.Config{"default-gateway": "istio-gateway"},
		jujutest.Config{"gateway-kind": "istio"}, jujutest.Config{"gateway-kind": "gateway-api"}, jujutest.Config{"gateway-kind": "none"},
		jujutest.Config{"gateway-namespace": "istio-system"}, jujutest.Config{"gateway-selector": "app=other"},
		jujutest.Config{"https-port": 443}, jujutest.Config{"https-port": 9443},
		jujutest.Config{"renew-at": 7.0}, jujutest.Config{"renew-at": 0.67},
	)
	w.log("%v", changes)
	w.setOptions(changes)
}

func (w *world) setOptions(changes jujutest.Config) {
	require.NoError(w, w.gateway.Configure(changes))
	maps.Copy(w.options, changes)
	w.oracle.touch(w.now())
}

func (w *world) handleSecret() {
	action := pick(w, "use", "use", "grant", "drop", "rotate", "spoil", "revoke")
	w.log("%s", action)
	switch action {
	case "use":
		require.NoError(w, w.model.GrantSecret("own", w.gateway))
		w.setOptions(jujutest.Config{"tls-secret-id": w.secret})
	case "grant":
		require.NoError(w, w.model.GrantSecret("own", w.gateway))
	case "revoke":
		_ = w.model.RevokeSecret("own", w.gateway) // it may not be granted
	case "drop":
		w.setOptions(jujutest.Config{"tls-secret-id": nil})
		w.oracle.remove(userSource)
	case "rotate":
		require.NoError(w, w.model.UpdateSecret("own", w.userPair()))
	case "spoil":
		require.NoError(w, w.model.UpdateSecret("own", jujutest.SecretContent{"tls-crt": w.userPair()["tls-crt"], "tls-key": w.userPair()["tls-key"]}))
	}
}

func (w *world) scale() {
	app := w.anyCharm()
	units := pick(w, 1, 2, 3, 0)
	w.log("%s to %d", app.Name(), units)
	require.NoError(w, app.Scale(units))
	if units == 0 {
		clear(w.oracle.refused) // a verdict may go unread with its object
	}
}

func (w *world) churn() {
	if units := w.anyCharm().Units(); len(units) > 0 {
		unit := units[rapid.IntRange(0, len(units)-1).Draw(w.T, "unit")]
		w.log("%s", unit.Name())
		if pick(w, true, false) {
			unit.ReplacePod()
		} else {
			unit.RestartAgent()
		}
	}
}

func (w *world) upsetAPI() {
	fault := pick(w, kubetest.None, kubetest.None, kubetest.Timeout, kubetest.Failing, kubetest.Forbidden, kubetest.LostReply)
	every, writesOnly, count := pick(w, 1, 2, 5, 11), pick(w, true, false), 0
	w.log("fault %d every %d, writes only: %t", fault, every, writesOnly)
	w.apiFault = func(request kubetest.Request) kubetest.Fault {
		if writesOnly && !request.IsWrite() {
			return kubetest.None
		}
		if count++; count%every != 0 {
			return kubetest.None
		}
		return fault
	}
}

func (w *world) act() {
	name := pick(w, "renew-certificate", "show-certificate", "rotate-ca")
	app := w.gateway
	if name == "rotate-ca" {
		app = w.apps[ownCA]
	}
	if app == nil || app.Leader() == nil || !app.Leader().Info().Started {
		return
	}
	w.log("%s", name)
	w.oracle.touch(w.now())
	_, _ = app.Leader().Fire(w.ctx, jujutest.Action(name, nil)) // it may rightly refuse
}

// drift deletes one of the gateway's objects, as a careless administrator would.
func (w *world) drift() {
	refs := slices.DeleteFunc(w.cluster.Refs(), func(ref kube.Ref) bool { return ref.Kind == "Service" })
	if len(refs) == 0 {
		return
	}
	ref := refs[rapid.IntRange(0, len(refs)-1).Draw(w.T, "object")]
	w.log("%s", ref)
	w.cluster.Delete(ref)
	w.oracle.drifted = true
	delete(w.oracle.refused, ref.Name) // the verdict may never have been read
}
