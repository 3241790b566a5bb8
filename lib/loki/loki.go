// Package loki implements the requirer of the loki_push_api interface, over which
// a charm learns where to send its workload's logs. Pebble does the sending:
//
//	targets, err := loki.Requirer{Endpoint: "logging"}.Targets(ctx, h)
//	if err != nil {
//		return err
//	}
//	spec.LogTargets = targets
//
// Call it in every hook, on every unit. It writes nothing to Juju.
package loki

import (
	"cmp"
	"context"
	"maps"
	"net/url"

	"github.com/gateway-tls/gateway-tls/lib/internal/topology"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/workload"
)

// Requirer is the side that has the logs.
type Requirer struct {
	// Endpoint is the name under "requires" in the charm's metadata.
	Endpoint string
}

// Targets returns the LogTargets of a [workload.Spec]: one for each address that
// a related unit has given, labelled with this unit's place in Juju. Log
// forwarding needs Juju 3.4 or later.
//
// An error means that a read failed and nothing is known, so return it and leave
// the workload as it is. A unit whose data is unusable is left out, and reported
// as a blocked status.
func (r Requirer) Targets(ctx context.Context, h *juju.Hook) (map[string]workload.LogTarget, error) {
	relations, err := h.Relations(ctx, r.Endpoint)
	if len(relations) == 0 {
		return nil, err
	}
	targets, seen, labels := map[string]workload.LogTarget{}, map[string]bool{}, labels(topology.Of(h))
	for _, relation := range relations {
		units, err := relation.RemoteUnits(ctx)
		if err != nil {
			return nil, err
		}
		for _, unit := range units {
			address, err := receive(ctx, h, relation, unit)
			if err != nil {
				return nil, err
			}
			// Units behind one ingress give one address, which should get each line once.
			if address != "" && !seen[address] {
				seen[address] = true
				targets[string(unit)] = workload.LogTarget{URL: address, Labels: maps.Clone(labels)}
			}
		}
	}
	return targets, nil
}

// receive returns a unit's address, which is empty until it has given a usable one.
func receive(ctx context.Context, h *juju.Hook, relation *juju.Relation, unit juju.Unit) (string, error) {
	theirs, err := relation.RemoteUnitData(ctx, unit)
	if err != nil || theirs["endpoint"] == "" {
		return "", err
	}
	var data struct {
		Endpoint struct {
			URL string `json:"url"`
		} `json:"endpoint" databag:"json"`
	}
	decodeErr := theirs.Decode(&data)
	address, parseErr := url.Parse(data.Endpoint.URL)
	if cmp.Or(decodeErr, parseErr) != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		h.Report(juju.Blocked("cannot send logs to %s: its endpoint has no http or https URL", unit))
		return "", nil
	}
	return data.Endpoint.URL, nil
}

// labels are those of Python's library, on which dashboards and alerts rely.
func labels(where topology.Topology) map[string]string {
	labels := where.Labels()
	maps.Copy(labels, map[string]string{"juju_unit": where.Unit, "product": "Juju", "charm": where.Charm, "job": "juju_" + where.ID()})
	return labels
}
