package workload

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/internal/pebbleapi"
	"github.com/gateway-tls/gateway-tls/lib/workload/plan"
)

// difference is what stands between a container and a Spec. Lists are sorted.
type difference struct {
	layer   plan.Plan
	files   []string
	stale   []string // services that are, or were started with, something else
	others  []string // checks and log targets
	restart []string
	stop    []string
	before  []pebbleapi.ServiceInfo
}

func compare(ctx context.Context, client *pebbleapi.Client, spec Spec) (difference, error) {
	var d difference
	have, err := readPlan(ctx, client)
	if err != nil {
		return d, err
	}
	if d.layer, err = spec.layer(have); err != nil {
		return d, err
	}
	if d.before, err = listServices(ctx, client); err != nil {
		return d, err
	}
	states := statesOf(d.before)
	for _, name := range sorted(spec.Files) {
		same, err := hasFile(ctx, client, name, spec.Files[name])
		if err != nil {
			return d, cannot("read "+name, err)
		}
		if !same {
			d.files = append(d.files, name)
		}
	}
	redefined := differing(d.layer.Services, have.Services)
	for _, name := range sorted(spec.Services) {
		stale := slices.Contains(redefined, name) ||
			slices.ContainsFunc(d.files, func(file string) bool { return spec.Files[file].concerns(name) })
		if stale {
			d.stale = append(d.stale, name)
		}
		// Pebble retries a service in back-off by itself. Restarting it here would
		// only make it look well for a moment.
		started := states[name] == ServiceActive || states[name] == ServiceBackoff
		switch stopped := spec.Services[name].Stopped; {
		case stopped && started:
			d.stop = append(d.stop, name)
		case !stopped && (stale || !started):
			d.restart = append(d.restart, name)
		}
	}
	d.others = slices.Concat(differing(d.layer.Checks, have.Checks), differing(d.layer.LogTargets, have.LogTargets))
	return d, nil
}

func converge(ctx context.Context, client *pebbleapi.Client, spec Spec) (Outcome, error) {
	d, err := compare(ctx, client, spec)
	if err != nil {
		return NotReady, err
	}
	if len(d.files)+len(d.stale)+len(d.others)+len(d.restart)+len(d.stop) == 0 {
		return Unchanged, nil
	}
	if err := markStale(ctx, client, d); err != nil {
		return NotReady, err
	}
	if err := client.Control(ctx, "stop", d.stop); err != nil {
		return NotReady, cannot("stop "+strings.Join(d.stop, ", "), err)
	}
	for _, name := range d.files {
		if err := putFile(ctx, client, name, spec.Files[name]); err != nil {
			return NotReady, err
		}
	}
	if err := client.Control(ctx, "restart", d.restart); err != nil {
		_ = noteRestarted(ctx, client, d) // If this fails too, they are only restarted once more.
		return NotReady, cannot("start "+strings.Join(d.restart, ", "), err)
	}
	if err := addLayer(ctx, client, d.layer); err != nil {
		return NotReady, err
	}
	return Changed, nil
}

// noteRestarted follows a restart that failed. It takes the mark off the services
// that did come up, or one broken service would have them restarted in every hook.
func noteRestarted(ctx context.Context, client *pebbleapi.Client, d difference) error {
	after, err := listServices(ctx, client)
	if err != nil {
		return err
	}
	for _, now := range after {
		untouched := slices.ContainsFunc(d.before, func(then pebbleapi.ServiceInfo) bool {
			return then.Name == now.Name && then.Since.Equal(now.Since)
		})
		if ServiceStatus(now.Current) == ServiceActive && !untouched {
			d.stale = slices.DeleteFunc(d.stale, func(name string) bool { return name == now.Name })
		}
	}
	return markStale(ctx, client, d)
}

// markStale installs the layer, noting which services are owed a restart.
func markStale(ctx context.Context, client *pebbleapi.Client, d difference) error {
	want := d.layer
	want.Services = maps.Clone(want.Services)
	for _, name := range d.stale {
		service := want.Services[name]
		service.Description = restartOwed + service.Description
		want.Services[name] = service
	}
	if err := addLayer(ctx, client, want); err != nil {
		return err
	}
	have, err := readPlan(ctx, client)
	if err != nil {
		return err
	}
	// Carrying on would restart the service, or claim a change, in every hook.
	if names := differing(want.Services, have.Services); len(names) > 0 {
		return field.Invalid("a later layer overrides service %q: define it in one place", names[0])
	}
	if names := differing(want.Checks, have.Checks); len(names) > 0 {
		return field.Invalid("a later layer overrides check %q: define it in one place", names[0])
	}
	return nil
}

func readPlan(ctx context.Context, client *pebbleapi.Client) (plan.Plan, error) {
	have, err := client.Plan(ctx)
	return have, cannot("read the plan", err)
}

func addLayer(ctx context.Context, client *pebbleapi.Client, layer plan.Plan) error {
	return cannot("add the layer", client.AddLayer(ctx, layerLabel, layer))
}
