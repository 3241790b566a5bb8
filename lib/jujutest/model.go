package jujutest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
)

var (
	modelName       = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*$`)
	applicationName = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]*[a-z][a-z0-9]*)*$`)
)

// ModelConfig holds a model's settings, and chooses among the things that Juju
// does on some releases or some days only.
type ModelConfig struct {
	// UpdateStatusInterval defaults to 5 minutes. Each wait varies by a fifth.
	UpdateStatusInterval time.Duration
	// NoRetry leaves a failed hook alone until [Unit.Resolve].
	NoRetry bool
	// ListBroken keeps a relation in relation-ids until its broken hook is over.
	// Otherwise an ended relation is hidden once its last unit has departed.
	ListBroken bool
	// LoseExpiry never delivers secret-expired.
	LoseExpiry bool
	// LateDying marks the units of a removed application as dying only once
	// their relations are broken.
	LateDying bool
	// LeaderGap is how long an application has no leader after its leader's
	// removal. On Juju it is up to a minute.
	LeaderGap time.Duration
}

// Model is a set of applications and the relations between them.
type Model struct {
	c          *Controller
	name, uuid string
	config     ModelConfig
	apps       []*Application // Removal makes a new list, here and in relations, so a loop may remove.
	relations  []*Relation
	offers     map[string]*offer
	consumed   map[string]*offer // by local name
	log        []LogEntry
	logged     int
	stores     int
}

// AddModel makes an empty model.
func (c *Controller) AddModel(name string, config ModelConfig) (*Model, error) {
	defer c.change()()
	if !modelName.MatchString(name) {
		return nil, invalidf("%q is not a valid name: model names may only contain lowercase letters, digits and hyphens", name)
	}
	if _, err := c.model(name); err == nil {
		return nil, errors.AlreadyExistsf("model %q", name)
	}
	uuid := fmt.Sprintf("%s-%s-4%s-8%s-%s", c.randomHex(8), c.randomHex(4), c.randomHex(3), c.randomHex(3), c.randomHex(12))
	m := &Model{c: c, name: name, uuid: uuid, config: config, offers: map[string]*offer{}, consumed: map[string]*offer{}}
	c.models = append(c.models, m)
	return m, nil
}

// Name returns the model's name.
func (m *Model) Name() string { return m.name }

// UUID returns the model's UUID.
func (m *Model) UUID() string { return m.uuid }

// Config returns the model's settings.
func (m *Model) Config() ModelConfig {
	defer m.c.lock()()
	return m.config
}

// Configure replaces the model's settings.
func (m *Model) Configure(config ModelConfig) {
	defer m.c.change()()
	restart := config.UpdateStatusInterval != m.config.UpdateStatusInterval
	m.config = config
	if !restart {
		return
	}
	for _, app := range m.apps {
		for _, u := range app.units {
			u.updateAt = m.nextUpdate()
		}
	}
}

func (m *Model) nextUpdate() time.Time {
	interval := m.config.UpdateStatusInterval
	if interval <= 0 {
		interval = 5 * time.Minute
	}
	return m.c.now().Add(time.Duration(float64(interval) * (0.8 + 0.4*m.c.random.Float64())))
}

// Destroy deletes the model at once, running no hook. For an orderly end, first
// remove each application and settle.
func (m *Model) Destroy() {
	defer m.c.change()()
	for _, app := range m.apps {
		app.drop()
	}
	m.c.dropSecrets(func(s *secret) bool { return s.model == m })
	m.c.models = without(m.c.models, m)
}

// Applications returns the applications, oldest first.
func (m *Model) Applications() []*Application {
	defer m.c.lock()()
	return slices.Clone(m.apps)
}

// Application returns the application of that name, or an error matching NotFound.
func (m *Model) Application(name string) (*Application, error) {
	defer m.c.lock()()
	return m.application(name)
}

func (m *Model) application(name string) (*Application, error) {
	for _, app := range m.apps {
		if app.name == name {
			return app, nil
		}
	}
	return nil, errors.NotFoundf("application %q", name)
}

// Unit returns the unit named as "app/0" or "app/leader", or an error matching
// NotFound.
func (m *Model) Unit(name string) (*Unit, error) {
	defer m.c.lock()()
	appName, number, _ := strings.Cut(name, "/")
	if app, err := m.application(appName); err == nil {
		for _, u := range app.units {
			if u.name == name || number == "leader" && u == app.leader {
				return u, nil
			}
		}
	}
	return nil, errors.NotFoundf("unit %q", name)
}
