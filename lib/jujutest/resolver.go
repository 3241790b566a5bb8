package jujutest

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// operation is something for a unit to run.
type operation struct {
	event Event
	// begin and done are the agent's book-keeping before the hook and after its
	// success. Either may be nil.
	begin, done func()
	// bestEffort is for the stop of a pod that is going away whatever happens.
	bestEffort bool
	// command or function stands in for the charm under juju exec.
	command  string
	function func(context.Context, juju.Agent) error
}

func hookOp(name string, done func()) *operation { return &operation{event: Hook(name), done: done} }

func (op *operation) isHook() bool { return op.event.Name != "" }

func (u *Unit) hasWork() bool {
	return u.entering() || u.nextOperation(func(int) int { return 0 }) != nil
}

// nextOperation compares what the charm has been told with what is now true, and
// returns the one step that Juju would take, or nil. There is no queue, so
// changes coalesce. It changes nothing; choose breaks ties between relations.
func (u *Unit) nextOperation(choose func(n int) int) *operation {
	switch {
	case u.gone:
		return nil
	case u.failed != nil:
		if u.failed.forced || !u.app.model.config.NoRetry && !u.c.now().Before(u.failed.retryAt) {
			return u.failed.op
		}
		return nil
	case u.replacing:
		op := u.stop(u.replacePod)
		op.bestEffort = true
		return op
	case !u.installed:
		return u.install()
	case u.upgradeOwed:
		return hookOp("upgrade-charm", func() { u.upgradeOwed = false })
	case u.restarted && !u.stopped:
		return hookOp("start", func() { u.restarted = false })
	case u.dying:
		return firstOf(func() *operation { return u.relationChange(choose) }, u.storageChange, u.teardown)
	}
	return firstOf(
		u.relationCreated, u.leadership, u.pebbleReady, u.secretChange, u.storageChange,
		u.configChanged, u.start, func() *operation { return u.relationChange(choose) }, u.updateStatus,
	)
}

func firstOf(resolvers ...func() *operation) *operation {
	for _, resolve := range resolvers {
		if op := resolve(); op != nil {
			return op
		}
	}
	return nil
}

// withStatus is a hook before which Juju sets the workload status itself.
func (u *Unit) withStatus(hook, message string, done func()) *operation {
	op := hookOp(hook, done)
	op.begin = func() { u.status.set(Status{"maintenance", message}, u.c.now()) }
	return op
}

func (u *Unit) install() *operation {
	op := u.withStatus("install", "installing charm software", func() { u.installed = true })
	if u.statusSet {
		op.begin = nil
	}
	return op
}

func (u *Unit) leadership() *operation {
	version := u.app.leaderSettings.version
	switch {
	case u.leads() && !u.toldLeader:
		return hookOp("leader-elected", func() { u.toldLeader, u.toldSettings = u.leads(), version })
	case !u.leads() && u.toldSettings != version && !u.c.version.isJuju4():
		return hookOp("leader-settings-changed", func() { u.toldSettings = version })
	}
	return nil
}

func (u *Unit) pebbleReady() *operation {
	if u.startOwed || len(u.containersOwed) == 0 {
		return nil
	}
	name, p := u.containersOwed[0], u.pod
	return hookOp(name+"-pebble-ready", func() {
		if u.pod == p {
			u.containersOwed = without(u.containersOwed, name)
		}
	})
}

func (u *Unit) configChanged() *operation {
	config, trust := u.app.config, u.app.trust
	if u.toldConfig != nil && maps.Equal(u.toldConfig, config) && u.toldTrust == trust {
		return nil
	}
	return hookOp("config-changed", func() { u.toldConfig, u.toldTrust = config, trust })
}

func (u *Unit) start() *operation {
	if !u.startOwed {
		return nil
	}
	return hookOp("start", func() {
		if !u.statusSet {
			u.status.set(Status{Name: "unknown"}, u.c.now())
		}
		u.started, u.startOwed, u.updateAt = true, false, u.app.model.nextUpdate()
	})
}

func (u *Unit) updateStatus() *operation {
	if u.c.now().Before(u.updateAt) {
		return nil
	}
	return hookOp("update-status", func() { u.updateAt = u.app.model.nextUpdate() })
}

func (u *Unit) stop(done func()) *operation {
	return u.withStatus("stop", "stopping charm software", func() {
		u.status.set(Status{Name: "maintenance"}, u.c.now())
		done()
	})
}

func (u *Unit) teardown() *operation {
	if u.started && !u.stopped {
		return u.stop(func() { u.stopped = true })
	}
	return u.withStatus("remove", "cleaning up prior to charm deletion", func() {
		u.status.set(Status{Name: "terminated"}, u.c.now())
		u.drop()
	})
}

func (u *Unit) storageChange() *operation {
	i := slices.IndexFunc(u.stores, func(s *store) bool { return s.attached == u.dying })
	if i < 0 {
		return nil
	}
	s, kind, attached := u.stores[i], "-storage-attached", !u.dying
	if u.dying {
		kind = "-storage-detaching"
	}
	return &operation{event: Event{Name: s.name + kind, Storage: s.id}, done: func() { s.attached = attached }}
}

// timers reports each time at which the unit may get work.
func (u *Unit) timers(report func(time.Time)) {
	switch {
	case u.failed != nil:
		if !u.app.model.config.NoRetry {
			report(u.failed.retryAt)
		}
	case u.started && !u.dying:
		report(u.updateAt)
		for _, s := range u.c.secrets {
			if !s.managedBy(u) {
				continue
			}
			report(s.rotateAt)
			for _, r := range s.revisions {
				if !u.app.model.config.LoseExpiry {
					report(r.fireAt)
				}
			}
		}
	}
}
