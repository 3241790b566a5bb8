package cli

import (
	"io"
	"path"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

const (
	timeFormat = "02 Jan 2006 15:04:05Z07:00"
	// serviceAddress is every application's, as its units all listen on this machine.
	serviceAddress = "127.0.0.1"
)

func statusCommands() []command {
	return []command{
		{name: "status", args: "[APP|UNIT...]", purpose: "Show applications, units and relations.", define: status},
		{name: "show-unit", args: "UNIT...", purpose: "Show units and the relation data that they see.", define: showUnit},
		{name: "show-status-log", args: "UNIT|APP", purpose: "Show the statuses that a unit or an application has had.", define: showStatusLog},
		{name: "debug-log", purpose: "Show the units' logs.", define: debugLog},
	}
}

// fullStatus and the types below it have the fields of juju's JSON and YAML.
type fullStatus struct {
	Model        modelStatus                  `json:"model" yaml:"model"`
	Machines     struct{}                     `json:"machines" yaml:"machines"`
	Applications map[string]applicationStatus `json:"applications" yaml:"applications"`
	Consumed     map[string]consumedStatus    `json:"application-endpoints,omitempty" yaml:"application-endpoints,omitempty"`
	Offers       map[string]offerStatus       `json:"offers,omitempty" yaml:"offers,omitempty"`
	Storage      struct{}                     `json:"storage" yaml:"storage"`
	Controller   controllerStatus             `json:"controller" yaml:"controller"`
}

type controllerStatus struct {
	Timestamp string `json:"timestamp" yaml:"timestamp"`
}

type modelStatus struct {
	Name       string `json:"name" yaml:"name"`
	Type       string `json:"type" yaml:"type"`
	Controller string `json:"controller" yaml:"controller"`
	Cloud      string `json:"cloud" yaml:"cloud"`
	Version    string `json:"version" yaml:"version"`
	Status     state  `json:"model-status" yaml:"model-status"`
	SLA        string `json:"sla" yaml:"sla"`
}

type state struct {
	Current string `json:"current" yaml:"current"`
	Message string `json:"message,omitempty" yaml:"message,omitempty"`
	Since   string `json:"since" yaml:"since"`
	Version string `json:"version,omitempty" yaml:"version,omitempty"`
	Life    string `json:"life,omitempty" yaml:"life,omitempty"`
}

type applicationStatus struct {
	Charm     string                  `json:"charm" yaml:"charm"`
	Base      *baseStatus             `json:"base,omitempty" yaml:"base,omitempty"`
	Origin    string                  `json:"charm-origin" yaml:"charm-origin"`
	CharmName string                  `json:"charm-name" yaml:"charm-name"`
	Revision  int                     `json:"charm-rev" yaml:"charm-rev"`
	Channel   string                  `json:"charm-channel,omitempty" yaml:"charm-channel,omitempty"`
	Address   string                  `json:"address" yaml:"address"`
	Scale     int                     `json:"scale,omitempty" yaml:"scale,omitempty"`
	Exposed   bool                    `json:"exposed" yaml:"exposed"`
	Life      string                  `json:"life,omitempty" yaml:"life,omitempty"`
	Status    state                   `json:"application-status" yaml:"application-status"`
	Relations map[string][]relatedApp `json:"relations,omitempty" yaml:"relations,omitempty"`
	Units     map[string]unitStatus   `json:"units,omitempty" yaml:"units,omitempty"`
	Version   string                  `json:"version,omitempty" yaml:"version,omitempty"`
}

type baseStatus struct {
	Name    string `json:"name" yaml:"name"`
	Channel string `json:"channel" yaml:"channel"`
}

type relatedApp struct {
	Application string `json:"related-application" yaml:"related-application"`
	Interface   string `json:"interface" yaml:"interface"`
	Scope       string `json:"scope" yaml:"scope"`
}

type unitStatus struct {
	Workload   state    `json:"workload-status" yaml:"workload-status"`
	Agent      state    `json:"juju-status" yaml:"juju-status"`
	Leader     bool     `json:"leader,omitempty" yaml:"leader,omitempty"`
	Ports      []string `json:"open-ports,omitempty" yaml:"open-ports,omitempty"`
	Address    string   `json:"address" yaml:"address"`
	ProviderID string   `json:"provider-id" yaml:"provider-id"`
}

func status(f *pflag.FlagSet) runFunc {
	out := formatOption(f, "tabular", "json", "yaml")
	relations := f.Bool("relations", false, "Show relations in the tabular format")
	f.BoolVar(relations, "integrations", false, "The same as --relations")
	f.Bool("no-color", false, "Use no colour, as minijuju never does")
	return inModel(func(s *session, m *model, patterns []string) error {
		info := m.Info()
		if len(patterns) > 0 {
			info.Applications = selectUnits(info.Applications, patterns)
		}
		shown := s.controller.describe(m, info)
		switch {
		case len(info.Applications) > 0:
		case len(patterns) > 0:
			defer s.infof("Nothing matched specified filter%s.", plural(len(patterns)))
		case out.value == "tabular":
			defer s.infof("\nModel %q is empty.", "admin/"+m.Name())
		}
		return out.write(s.Stdout, shown, func(w io.Writer) error {
			tables := shown.tables()
			if *relations {
				tables = append(tables, m.relationTable(info))
			}
			return writeTables(w, tables...)
		})
	})
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, name) // A malformed pattern matches nothing.
		return ok
	})
}

func selectUnits(apps []jujutest.ApplicationInfo, patterns []string) []jujutest.ApplicationInfo {
	var selected []jujutest.ApplicationInfo
	for _, app := range apps {
		whole := matchesAny(patterns, app.Name)
		app.Units = slices.DeleteFunc(app.Units, func(u jujutest.UnitInfo) bool {
			return !whole && !matchesAny(patterns, u.Name) && (!u.Leader || !matchesAny(patterns, app.Name+"/leader"))
		})
		if whole || len(app.Units) > 0 {
			selected = append(selected, app)
		}
	}
	return selected
}

func (c *controller) describe(m *model, info jujutest.ModelInfo) fullStatus {
	shown := fullStatus{
		Model: modelStatus{
			Name: info.Name, Type: "caas", Controller: controllerName, Cloud: m.cloud(), Version: info.JujuVersion,
			Status: newState(jujutest.Status{Name: "available"}, m.created), SLA: "unsupported",
		},
		Applications: map[string]applicationStatus{}, Consumed: map[string]consumedStatus{}, Offers: map[string]offerStatus{},
		Controller: controllerStatus{time.Now().Format("15:04:05Z07:00")},
	}
	for _, app := range info.Applications {
		shown.Applications[app.Name] = m.describeApplication(app, info.Relations)
	}
	for _, offer := range info.Consumed {
		shown.Consumed[offer.Name] = c.describeConsumed(m, offer, info.Relations)
	}
	for _, offer := range info.Offers {
		shown.Offers[offer.Name] = m.describeOffer(offer, info.Relations)
	}
	return shown
}

func (m *model) describeApplication(app jujutest.ApplicationInfo, relations []jujutest.RelationInfo) applicationStatus {
	d := m.deployment(app.Name)
	shown := applicationStatus{
		Charm: d.url(), Origin: "local", CharmName: app.Charm, Revision: d.revision, Scale: app.Scale,
		Life: ifDying(app.Life), Status: applicationState(app), Version: app.WorkloadVersion, Address: serviceAddress,
		Relations: map[string][]relatedApp{}, Units: map[string]unitStatus{},
	}
	if d.origin.name != "" {
		shown.Charm, shown.CharmName, shown.Origin, shown.Channel = d.origin.name, d.origin.name, "charmhub", d.origin.channel
	}
	if d.base.Name != "" {
		shown.Base = &baseStatus{d.base.Name, track(d.base.Channel)}
	}
	for _, relation := range relations {
		if own, other, ok := m.sidesOf(relation, app.Name); ok {
			shown.Relations[own.Endpoint] = append(shown.Relations[own.Endpoint], relatedApp{m.nameOf(other), relation.Interface, "global"})
		}
	}
	for _, u := range app.Units {
		shown.Units[u.Name] = describeUnit(u)
	}
	return shown
}

// applicationState is the application's status, unless one of its units is in error.
func applicationState(app jujutest.ApplicationInfo) state {
	for _, u := range app.Units {
		if u.Agent.Name == "error" {
			return newState(u.Agent, u.AgentSince)
		}
	}
	return newState(app.Status, app.Since)
}

func describeUnit(u jujutest.UnitInfo) unitStatus {
	shown := unitStatus{
		Workload: newState(u.Status, u.Since), Agent: newState(u.Agent, u.AgentSince),
		Leader: u.Leader, Ports: u.Ports, Address: u.Address, ProviderID: podName(u.Name),
	}
	// Juju shows a failed hook as the workload's error, beside an idle agent.
	if u.Agent.Name == "error" {
		shown.Workload, shown.Agent = shown.Agent, newState(jujutest.Status{Name: "idle"}, u.AgentSince)
	}
	shown.Workload.Life, shown.Agent.Version = ifDying(u.Life), jujutest.DefaultJujuVersion
	return shown
}

func newState(status jujutest.Status, since time.Time) state {
	return state{Current: status.Name, Message: status.Message, Since: since.Format(timeFormat)}
}

func ifDying(life jujutest.Life) string {
	if life == jujutest.Alive {
		return ""
	}
	return string(life)
}
