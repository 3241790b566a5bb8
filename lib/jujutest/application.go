package jujutest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
)

// DeployOptions are the flags of "juju deploy".
type DeployOptions struct {
	// Name defaults to the charm's.
	Name string
	// Units defaults to 1.
	Units  int
	Config Config
	Trust  bool
	// Resources maps a resource's name to the file that resource-get gives.
	Resources map[string]string
	// Env is added to the environment of every hook. A PATH follows the hook tools.
	Env map[string]string
}

// Application is a deployed charm.
type Application struct {
	c     *Controller
	model *Model
	name  string
	env   map[string]string

	charm       *Charm
	resources   map[string]string
	settings    Config // what the operator set
	config      Config // with defaults; replaced, never edited
	trust       bool
	scale       int
	fixed       bool    // its units come from a State, not from its scale
	units       []*Unit // by number
	dying, gone bool
	status      timedStatus
	version     string

	leader         *Unit
	leaderless     bool // until the test names one
	electAt        time.Time
	leaderSettings bag
}

// Deploy adds an application. Like every operation here it runs no hook itself,
// but makes hooks ready for [Controller.Settle] or [Unit.Step].
func (m *Model) Deploy(charm *Charm, options DeployOptions) (*Application, error) {
	name := cmp.Or(options.Name, charm.Name())
	if !applicationName.MatchString(name) {
		return nil, invalidf("invalid application name %q: use lowercase letters, digits and hyphens, with a letter in each part", name)
	}
	if options.Units < 0 {
		return nil, invalidf("cannot deploy %d units", options.Units)
	}
	settings, err := charm.merge(nil, options.Config)
	if err != nil {
		return nil, err
	}
	if err := charm.checkResources(options.Resources); err != nil {
		return nil, err
	}
	if charm, err = m.c.admit(charm); err != nil {
		return nil, err
	}
	defer m.c.change()()
	if !slices.Contains(m.c.models, m) {
		return nil, errors.NotFoundf("model %q", m.name)
	}
	if m.nameTaken(name) {
		return nil, errors.AlreadyExistsf("application %q", name)
	}
	app := m.addApplication(name, charm, settings)
	app.scale, app.trust = max(options.Units, 1), options.Trust
	app.env, app.resources = maps.Clone(options.Env), maps.Clone(options.Resources)
	app.matchPeers()
	return app, nil
}

func (m *Model) addApplication(name string, charm *Charm, settings Config) *Application {
	app := &Application{c: m.c, model: m, name: name, charm: charm, settings: settings, config: charm.withDefaults(settings)}
	m.apps = append(m.apps, app)
	return app
}

func (m *Model) nameTaken(name string) bool {
	_, err := m.application(name)
	return err == nil || m.consumed[name] != nil
}

// Name returns the application's name.
func (a *Application) Name() string { return a.name }

// Units returns the units by number, dying ones included.
func (a *Application) Units() []*Unit {
	defer a.c.lock()()
	return slices.Clone(a.units)
}

// Leader returns the leader, or nil while there is none.
func (a *Application) Leader() *Unit {
	defer a.c.lock()()
	return a.leader
}

// SetLeader moves leadership to u at once, even during a hook. With nil there is
// no leader until the next call.
//
// Juju promises a leader 30 s from each is-leader, so a fair test that deposes
// one in mid-hook also advances the clock that far. [Application.Elect]
// keeps the promise by itself.
func (a *Application) SetLeader(u *Unit) error {
	defer a.c.change()()
	if u != nil && !slices.Contains(a.units, u) {
		return errors.NotFoundf("unit %q of application %q", u.name, a.name)
	}
	if a.leader != nil && a.leader != u {
		a.leader.toldLeader = false
	}
	a.leader, a.leaderless = u, u == nil
	return nil
}

// Elect moves leadership to u as Juju could: not before the present leader's
// running hook has been committed, since that hook was promised its lease. It
// waits for that, so it must not be called from a [Fault] in that hook.
func (a *Application) Elect(ctx context.Context, u *Unit) error {
	for {
		leader := a.Leader()
		if leader == nil || leader == u {
			return a.SetLeader(u)
		}
		select {
		case leader.busy <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
		if a.Leader() == leader {
			err := a.SetLeader(u)
			<-leader.busy
			return err
		}
		<-leader.busy
	}
}

// Configure changes the options named, all or none.
func (a *Application) Configure(changes Config) error {
	defer a.c.change()()
	if err := a.alive(); err != nil {
		return err
	}
	settings, err := a.charm.merge(a.settings, changes)
	if err != nil {
		return err
	}
	a.settings, a.config = settings, a.charm.withDefaults(settings)
	return nil
}

// SetTrust grants or withdraws trust. Hooks see it in credential-get and
// config-changed; access to a cluster is for the caller to arrange.
func (a *Application) SetTrust(trust bool) {
	defer a.c.change()()
	a.trust = trust
}

// Scale sets the number of units. As on Kubernetes the highest-numbered leave,
// leader or not, and their names are used again once they are gone.
func (a *Application) Scale(units int) error {
	defer a.c.change()()
	if units < 0 {
		return invalidf("cannot scale to %d units", units)
	}
	if err := a.alive(); err != nil {
		return err
	}
	a.scale = units
	return nil
}

// Refresh changes the charm and replaces every pod. Settings that the new charm
// does not take are dropped.
func (a *Application) Refresh(charm *Charm) error { return a.RefreshWith(charm, RefreshOptions{}) }

// RefreshOptions are the flags of "juju refresh".
type RefreshOptions struct {
	// Config changes options of the new charm.
	Config Config
	// Resources replaces the files of the resources that it names.
	Resources map[string]string
}

// RefreshWith is [Application.Refresh] with changes that the new charm sees from
// its first hook. It makes all of them or none.
func (a *Application) RefreshWith(charm *Charm, options RefreshOptions) error {
	if err := charm.checkResources(options.Resources); err != nil {
		return err
	}
	charm, err := a.c.admit(charm)
	if err != nil {
		return err
	}
	defer a.c.change()()
	if err := a.alive(); err != nil {
		return err
	}
	for _, s := range a.sides() {
		if !s.rel.peer() && !slices.ContainsFunc(charm.endpoints(), s.matches) {
			return invalidf("cannot upgrade application %q: would break relation %q", a.name, s.rel.key())
		}
	}
	settings := Config{}
	for name, value := range a.settings {
		if option, ok := charm.files.Options[name]; ok {
			if value, err := option.Coerce(value); err == nil {
				settings[name] = value
			}
		}
	}
	if settings, err = charm.merge(settings, options.Config); err != nil {
		return err
	}
	a.charm, a.settings, a.config = charm, settings, charm.withDefaults(settings)
	a.resources = copyOf(a.resources)
	maps.Copy(a.resources, options.Resources)
	a.matchPeers()
	for _, u := range a.units {
		u.replacing = true
	}
	return nil
}

// Remove starts the removal of the application, its units and its relations.
func (a *Application) Remove() {
	defer a.c.change()()
	a.dying = true
	for _, s := range a.sides() {
		if !s.rel.peer() {
			s.rel.dying = true
		}
	}
}

// ForceRemove deletes the application at once. Its units run no further hook.
func (a *Application) ForceRemove() {
	defer a.c.change()()
	a.drop()
}

func (a *Application) alive() error {
	if a.dying {
		return invalidf("application %q is not alive", a.name)
	}
	return nil
}

func (a *Application) converge() {
	for _, u := range a.units {
		u.converge()
	}
	for n := 0; n < a.scale && !a.dying; n++ {
		if n >= len(a.units) || a.units[n].number != n {
			a.addUnit(n)
		}
	}
	a.elect()
}

// elect prefers a unit that is staying, but a dying one can hold the lease too.
func (a *Application) elect() {
	if a.leader != nil || a.leaderless || len(a.units) == 0 || a.c.now().Before(a.electAt) {
		return
	}
	staying := slices.IndexFunc(a.units, func(u *Unit) bool { return !u.dying })
	a.leader = a.units[max(staying, 0)]
}

// matchPeers gives the application one relation for each peer endpoint.
func (a *Application) matchPeers() {
	missing := copyOf(a.charm.files.Meta.Peers)
	for _, s := range a.sides() {
		if _, declared := missing[s.endpoint.Name]; s.rel.peer() && !declared {
			s.rel.dying = true
		}
		delete(missing, s.endpoint.Name)
	}
	for _, name := range sortedKeys(missing) {
		a.c.addRelation(&side{app: a, endpoint: missing[name], alias: a.name})
	}
}

// sides returns the application's end of each of its relations.
func (a *Application) sides() []*side {
	var sides []*side
	for _, rel := range a.model.relations {
		for _, s := range rel.sides {
			if s.app == a {
				sides = append(sides, s)
			}
		}
	}
	return sides
}

func (a *Application) related() bool {
	return slices.ContainsFunc(a.sides(), func(s *side) bool { return s.endpoint.Role != charmfile.Peer })
}

func (a *Application) drop() {
	a.dying, a.gone = true, true
	for _, u := range a.units {
		u.drop()
	}
	for _, s := range a.sides() {
		s.rel.drop()
	}
	a.c.dropSecrets(func(s *secret) bool { return s.app == a })
	for _, m := range a.c.models {
		maps.DeleteFunc(m.offers, func(_ string, o *offer) bool { return o.app == a })
		maps.DeleteFunc(m.consumed, func(_ string, o *offer) bool { return o.app == a })
	}
	a.model.apps = without(a.model.apps, a)
}
