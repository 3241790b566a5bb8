package simulation

import (
	"errors"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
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
		{"cert-manager persists", 1, (*world).refuseAgain},
		{"relate an application", 4, func(w *world) { w.relate(pick(w, web, keeper, api, sso, notebook, clientCA, client, truster)) }},
		{"remove a relation", 3, (*world).unrelate},
		{"configure", 7, (*world).configure},
		{"change the hosts", 3, (*world).rehost},
		{"mistype an option", 2, (*world).mistype},
		{"meddle with an object", 6, func(w *world) { w.cluster.meddle() }},
		{"meddle, and change what is wanted", 5, func(w *world) {
			w.pass(1, time.Second)
			w.cluster.meddle()
			pick(w, w.configure, w.unrelate, w.configure, w.rehost)()
			w.settle()
		}},
		{"move leadership", 3, func(w *world) { w.elect(w.anyCharm()) }},
		{"scale", 2, (*world).scale},
		{"replace a pod", 2, (*world).churn},
		{"break or mend the API", 3, func(w *world) { w.cluster.upset() }},
		{"run an action", 2, (*world).act},
		{"handle the user's secret", 3, (*world).handleSecret},
		{"suspend or resume", 1, (*world).suspend},
		{"change the address", 1, func(w *world) {
			w.oracle.touched = w.now()
			w.cluster.setAddress(pick(w, "192.0.2.2", "", "2001:db8::1"))
		}},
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
			_, _ = pick(w, ready...).Step(w.ctx) // afterHook judges it
		}
	}
}

// runFaultyHooks prefers a leader, since that is where the writes are.
func (w *world) runFaultyHooks() {
	ready := w.controller.Ready()
	if len(ready) == 0 {
		return
	}
	unit := pick(w, ready...)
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
		w.note(kind)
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
		w.note(kind)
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

// refuseAgain has cert-manager turn down request after request.
func (w *world) refuseAgain() {
	w.relate(bridge)
	for range 3 {
		w.settle()
		w.outsiders.certManager(w, pick(w, "Denied", "Failed"))
		w.controller.Advance(pick(w, 40*time.Second, 6*time.Minute))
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
	// Juju refuses a pair whose old relation is dying.
	if relation, err := w.model.Integrate(gatewayApp+":"+linkOf(name).endpoint, name); err == nil {
		w.log("related %s as %d", name, relation.ID())
		w.relations[name] = relation
	}
}

func (w *world) unrelate() {
	if len(w.relations) == 0 {
		return
	}
	name := pick(w, w.related()...)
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
	}
	delete(w.relations, name)
	w.suspended = w.suspended && name != farCA
	w.oracle.removed[relationSource(relation)] = true
}

func (w *world) suspend() {
	relation := w.relations[farCA]
	switch {
	case relation == nil:
	case w.suspended:
		require.NoError(w, relation.Resume())
		w.suspended = false
		w.oracle.touched = w.now()
	default:
		require.NoError(w, relation.Suspend())
		w.suspended = true
		w.oracle.removed[relationSource(relation)] = true
	}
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
		w.oracle.removed[userSource] = true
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
		unit := pick(w, units...)
		w.log("%s", unit.Name())
		if pick(w, true, false) {
			unit.ReplacePod()
		} else {
			unit.RestartAgent()
		}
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
	w.oracle.touched = w.now()
	_, _ = app.Leader().Fire(w.ctx, jujutest.Action(name, nil)) // it may rightly refuse
}
