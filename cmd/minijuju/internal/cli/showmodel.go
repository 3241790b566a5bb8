package cli

import (
	"cmp"
	"crypto/rand"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// modelSummary is a model as the models and show-model commands print it.
type modelSummary struct {
	Name           string `json:"name" yaml:"name"`
	ShortName      string `json:"short-name" yaml:"short-name"`
	UUID           string `json:"model-uuid" yaml:"model-uuid"`
	Type           string `json:"model-type" yaml:"model-type"`
	ControllerUUID string `json:"controller-uuid" yaml:"controller-uuid"`
	Controller     string `json:"controller-name" yaml:"controller-name"`
	IsController   bool   `json:"is-controller" yaml:"is-controller"`
	Owner          string `json:"owner" yaml:"owner"`
	Cloud          string `json:"cloud" yaml:"cloud"`
	CloudType      string `json:"type" yaml:"type"`
	Life           string `json:"life" yaml:"life"`
	Status         state  `json:"status" yaml:"status"`
	Version        string `json:"agent-version" yaml:"agent-version"`
}

func (c *controller) summarize(m *model) modelSummary {
	return modelSummary{
		Name: "admin/" + m.Name(), ShortName: m.Name(), UUID: m.UUID(), Type: "caas", ControllerUUID: c.uuid, Controller: controllerName,
		Owner: "admin", Cloud: m.cloud(), CloudType: "kubernetes", Life: string(jujutest.Alive),
		Status: newState(jujutest.Status{Name: "available"}, m.created), Version: jujutest.DefaultJujuVersion,
	}
}

func showModel(f *pflag.FlagSet) runFunc {
	out := formatOption(f, "yaml", "json")
	return func(s *session, args []string) error {
		if err := expectArgs(args[min(1, len(args)):]); err != nil {
			return err
		}
		m, err := s.model(cmp.Or(args...))
		if err != nil {
			return err
		}
		return out.write(s.Stdout, map[string]modelSummary{m.Name(): s.controller.summarize(m)}, nil)
	}
}

// newUUID returns a random UUID, of version 4.
func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // It never fails.
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
