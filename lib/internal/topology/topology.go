// Package topology says where a charm runs, in the form that Prometheus, Grafana
// and Loki use to tell one application's data from another's.
package topology

import (
	"cmp"
	"os"
	"path/filepath"

	"gopkg.in/yaml.v3"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Topology names a unit.
type Topology struct {
	Model       string `json:"model"`
	ModelUUID   string `json:"model_uuid"`
	Application string `json:"application"`
	Unit        string `json:"unit"`
	Charm       string `json:"charm_name"`
}

// Of returns the topology of the hook's unit.
func Of(h *juju.Hook) Topology {
	return Topology{
		Model: h.Model.Name, ModelUUID: h.Model.UUID, Application: h.Unit.App(), Unit: string(h.Unit),
		Charm: cmp.Or(charmName(h.Getenv("JUJU_CHARM_DIR")), h.Unit.App()),
	}
}

// charmName is empty where the charm has no files, as in an in-process test. No
// hook tool gives the name.
func charmName(dir string) string {
	var metadata struct{ Name string }
	text, err := os.ReadFile(filepath.Join(dir, "metadata.yaml"))
	if err != nil || yaml.Unmarshal(text, &metadata) != nil {
		return ""
	}
	return metadata.Name
}

// ID names the application among those of all models.
func (t Topology) ID() string {
	return t.Model + "_" + t.ModelUUID[:min(8, len(t.ModelUUID))] + "_" + t.Application
}

// Labels returns the labels that name the application.
func (t Topology) Labels() map[string]string {
	return map[string]string{"juju_model": t.Model, "juju_model_uuid": t.ModelUUID, "juju_application": t.Application}
}
