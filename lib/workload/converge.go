package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gateway-tls/gateway-tls/internal/field"
)

// restartOwed is a service's description from before anything it depends on is
// changed until it has been restarted. If the hook dies in between, the next
// one finds a plan that differs from the Spec, though every file is right, and
// restarts the service. The plan lives exactly as long as the processes do.
const restartOwed = "restart pending"

// difference is what stands between a container and a Spec. Lists are sorted.
type difference struct {
	files   []string
	stale   []string // services that are, or were started with, something else
	checks  bool
	restart []string
	stop    []string
}

func compare(p pebble, spec Spec) (difference, error) {
	var d difference
	plan, err := p.plan()
	if err != nil {
		return d, err
	}
	running, err := p.running()
	if err != nil {
		return d, err
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Files)) {
		same, err := p.hasFile(name, spec.Files[name])
		if err != nil {
			return d, fmt.Errorf("cannot read %s: %w", name, err)
		}
		if !same {
			d.files = append(d.files, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Services)) {
		service := spec.Services[name]
		stale := len(d.files) > 0 || !plan.Services[name].equal(service.inLayer())
		if stale {
			d.stale = append(d.stale, name)
		}
		switch state := running[name]; {
		case service.Stopped && state != down:
			d.stop = append(d.stop, name)
		case !service.Stopped && (stale || state != up):
			d.restart = append(d.restart, name)
		}
	}
	for name, check := range spec.Checks {
		d.checks = d.checks || plan.Checks[name] != check.inLayer()
	}
	return d, nil
}

func converge(p pebble, spec Spec) (Outcome, error) {
	d, err := compare(p, spec)
	if err != nil {
		return NotReady, err
	}
	if len(d.files)+len(d.stale)+len(d.restart)+len(d.stop) == 0 && !d.checks {
		return Unchanged, nil
	}
	if err := markStale(p, spec, d.stale); err != nil {
		return NotReady, err
	}
	if err := p.control("stop", p.client.Stop, d.stop); err != nil {
		return NotReady, err
	}
	for _, name := range d.files {
		if err := p.putFile(name, spec.Files[name]); err != nil {
			return NotReady, fmt.Errorf("cannot write %s: %w", name, err)
		}
	}
	if err := p.control("start", p.client.Restart, d.restart); err != nil {
		return NotReady, err
	}
	if err := p.addLayer(spec.layer(nil)); err != nil {
		return NotReady, err
	}
	return Changed, nil
}

// markStale installs the services, noting which are owed a restart.
func markStale(p pebble, spec Spec, stale []string) error {
	want := spec.layer(stale)
	if err := p.addLayer(want); err != nil {
		return err
	}
	plan, err := p.plan()
	for _, name := range stale {
		if !plan.Services[name].equal(want.Services[name]) {
			// Carrying on would restart it in every hook.
			return cmp.Or(err, field.Invalid("a later layer overrides service %q: define it in one place", name))
		}
	}
	return err
}

func (s Spec) layer(stale []string) layer {
	l := layer{Services: map[string]layerService{}, Checks: map[string]layerCheck{}}
	for name, service := range s.Services {
		entry := service.inLayer()
		if slices.Contains(stale, name) {
			entry.Description = restartOwed
		}
		l.Services[name] = entry
	}
	for name, check := range s.Checks {
		l.Checks[name] = check.inLayer()
	}
	return l
}
