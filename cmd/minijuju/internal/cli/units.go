package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

func addUnit(f *pflag.FlagSet) runFunc {
	count := f.IntP("num-units", "n", 1, "The number of units to add")
	return inModel(func(_ *session, m *model, args []string) error {
		if err := expectArgs(args, "application"); err != nil {
			return err
		}
		if *count < 1 || *count > maxUnits {
			return usagef("--num-units must be a positive integer, at most %d", maxUnits)
		}
		_, err := m.changeScale(args[0], *count)
		return err
	})
}

func removeUnit(f *pflag.FlagSet) runFunc {
	count := f.Int("num-units", 0, "The number of units to remove; the highest-numbered go")
	f.Bool("no-prompt", false, "Do not ask for confirmation, as juju never does on Kubernetes")
	f.Bool("force", false, "Accepted; as on Kubernetes, the units still run their hooks")
	f.Bool("destroy-storage", false, "Destroy the units' storage, as minijuju always does")
	return inModel(func(s *session, m *model, args []string) error {
		if len(args) > 0 && strings.Contains(args[0], "/") {
			return usagef("k8s models do not support removing named units: name the application, with --num-units")
		}
		if err := expectArgs(args, "application"); err != nil {
			return err
		}
		if *count < 1 {
			return usagef("specify the number of units (> 0) to remove using --num-units")
		}
		units, err := m.changeScale(args[0], -*count)
		if err == nil {
			s.infof("scaling down to %d units", units)
		}
		return err
	})
}

// changeScale adds to an application's scale, and returns the new one.
func (m *model) changeScale(name string, change int) (int, error) {
	m.scaling.Lock()
	defer m.scaling.Unlock()
	app, err := m.Application(name)
	if err != nil {
		return 0, err
	}
	was := app.Info().Scale
	switch units := was + change; {
	case units < 0:
		return 0, fmt.Errorf("cannot remove more units than currently exist: %s has %d", name, was)
	case units > maxUnits:
		return 0, fmt.Errorf("minijuju runs at most %d units of an application, and %s has %d", maxUnits, name, was)
	default:
		return units, app.Scale(units)
	}
}
