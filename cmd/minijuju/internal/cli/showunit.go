package cli

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

type unitDetails struct {
	WorkloadVersion string            `json:"workload-version,omitempty" yaml:"workload-version,omitempty"`
	Ports           []string          `json:"opened-ports" yaml:"opened-ports"`
	Charm           string            `json:"charm" yaml:"charm"`
	Leader          bool              `json:"leader" yaml:"leader"`
	Life            jujutest.Life     `json:"life" yaml:"life"`
	Relations       []relationDetails `json:"relation-info,omitempty" yaml:"relation-info,omitempty"`
	ProviderID      string            `json:"provider-id" yaml:"provider-id"`
	Address         string            `json:"address" yaml:"address"`
}

// relationDetails holds the other side's data. As in juju, a unit's own shows
// only among peers.
type relationDetails struct {
	ID              int                 `json:"relation-id" yaml:"relation-id"`
	Endpoint        string              `json:"endpoint" yaml:"endpoint"`
	CrossModel      bool                `json:"cross-model,omitempty" yaml:"cross-model,omitempty"`
	RelatedEndpoint string              `json:"related-endpoint" yaml:"related-endpoint"`
	AppData         juju.Databag        `json:"application-data" yaml:"application-data"`
	Local           unitData            `json:"local-unit" yaml:"local-unit,omitempty"`
	Units           map[string]unitData `json:"related-units,omitempty" yaml:"related-units,omitempty"`
}

type unitData struct {
	InScope bool         `json:"in-scope" yaml:"in-scope"`
	Data    juju.Databag `json:"data" yaml:"data"`
}

// unitFilter is the options of show-unit.
type unitFilter struct {
	endpoint, relatedUnit string
	appOnly               bool
}

func showUnit(f *pflag.FlagSet) runFunc {
	out := formatOption(f, "yaml", "json")
	var filter unitFilter
	f.StringVar(&filter.endpoint, "endpoint", "", "Show only the relations of this `ENDPOINT`")
	f.StringVar(&filter.relatedUnit, "related-unit", "", "Show only the data of this `UNIT`")
	f.BoolVar(&filter.appOnly, "app", false, "Show only application data")
	return inModel(func(s *session, m *model, args []string) error {
		if len(args) == 0 {
			return usagef("no unit specified")
		}
		units, err := m.units(args)
		if err != nil {
			return err
		}
		shown := map[string]unitDetails{}
		for _, unit := range units {
			u, app := unit.Info(), unit.Application().Info()
			details := unitDetails{
				WorkloadVersion: app.WorkloadVersion, Ports: append([]string{}, u.Ports...), Charm: m.deployment(app.Name).url(),
				Leader: u.Leader, Life: u.Life, ProviderID: podName(u.Name), Address: u.Address,
			}
			for _, relation := range m.Relations() {
				if r, ok := m.relationDetails(relation.Info(), unit, filter); ok {
					details.Relations = append(details.Relations, r)
				}
			}
			shown[u.Name] = details
		}
		return out.write(s.Stdout, shown, nil)
	})
}

func (m *model) relationDetails(relation jujutest.RelationInfo, u *jujutest.Unit, filter unitFilter) (relationDetails, bool) {
	own, other, ok := m.sidesOf(relation, u.Application().Name())
	if !ok || filter.endpoint != "" && filter.endpoint != own.Endpoint {
		return relationDetails{}, false
	}
	details := relationDetails{
		ID: relation.ID, Endpoint: own.Endpoint, CrossModel: relation.CrossModel, RelatedEndpoint: other.Endpoint,
		AppData: other.AppData, Units: map[string]unitData{},
	}
	if filter.appOnly {
		return details, true
	}
	for name, data := range other.UnitData {
		name = m.nameOf(other) + strings.TrimPrefix(name, other.Application)
		switch {
		case filter.relatedUnit != "" && filter.relatedUnit != name:
		case name == u.Name():
			details.Local = unitData{InScope: true, Data: data}
		default:
			details.Units[name] = unitData{InScope: true, Data: data}
		}
	}
	return details, filter.endpoint != "" || len(details.AppData)+len(details.Units)+len(details.Local.Data) > 0
}
