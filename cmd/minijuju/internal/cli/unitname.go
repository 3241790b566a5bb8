package cli

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/charmcheck"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// units finds units by their own names. Only run and exec know "app/leader".
func (m *model) units(names []string) ([]*jujutest.Unit, error) {
	var units []*jujutest.Unit
	for _, name := range names {
		if !isUnitNumber(name) {
			return nil, usagef("unit name %q not valid: write it as APP/NUMBER", name)
		}
		u, err := m.Unit(name)
		if err != nil {
			return nil, err
		}
		units = append(units, u)
	}
	return units, nil
}

// isUnitName reports whether name is of the form "app/0" or "app/leader".
func isUnitName(name string) bool {
	application, number, _ := strings.Cut(name, "/")
	_, err := strconv.ParseUint(number, 10, 31)
	return charmcheck.ValidName(application) && (err == nil || number == "leader")
}

// isUnitNumber is [isUnitName] without "app/leader".
func isUnitNumber(name string) bool { return isUnitName(name) && !strings.HasSuffix(name, "/leader") }

func applicationOf(unit string) string { return juju.Unit(unit).App() }

// podName is "app-0" for the unit "app/0".
func podName(unit string) string { return strings.Replace(unit, "/", "-", 1) }

func unitTag(unit string) string { return "unit-" + podName(unit) }

// entityTag is Juju's tag for an application or a unit.
func entityTag(name string) string {
	if strings.Contains(name, "/") {
		return unitTag(name)
	}
	return "application-" + name
}

// compareUnits orders units by application and then by number.
func compareUnits(a, b string) int {
	return cmp.Or(cmp.Compare(applicationOf(a), applicationOf(b)), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}
