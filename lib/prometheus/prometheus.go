// Package prometheus implements the provider of the prometheus_scrape interface,
// over which a charm tells Prometheus what to scrape and which rules to evaluate.
//
// Call [Provider.Publish] in every hook, on every unit. It leaves to the leader
// what is the leader's, and writes only what changed.
package prometheus

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/internal/topology"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Spec is all that a charm asks of Prometheus.
type Spec struct {
	// Jobs say what to scrape. With any, the alerts HostDown and
	// HostMetricsMissing are added to the rules, as Python's library adds them.
	Jobs []Job
	// Rules are evaluated in order. They need no job.
	Rules []Rule
	// Host is this unit's name or address, for the jobs that have a Port. The
	// default is its address on the relation.
	Host string
}

// Provider is the monitored application's side.
type Provider struct {
	// Endpoint is the name under "provides" in the charm's metadata.
	Endpoint string
}

// Publish sends the spec on every relation, in place of the one before.
//
// An unusable spec leaves the earlier one standing. It, and rules that Prometheus
// has refused, give an error that matches errors.NotValid and is a blocked
// [juju.Status], so the charm can simply return it.
func (p Provider) Publish(ctx context.Context, h *juju.Hook, spec Spec) error {
	if err := spec.validate(); err != nil {
		return field.Blocked("cannot publish on %s: %v", p.Endpoint, err)
	}
	relations, err := h.Relations(ctx, p.Endpoint)
	if len(relations) == 0 {
		return err
	}
	if slices.ContainsFunc(spec.Jobs, func(job Job) bool { return job.Port != 0 }) {
		for _, relation := range relations {
			err = errors.Join(err, sendHost(ctx, h, relation, spec.Host))
		}
	}
	leads, leadErr := h.IsLeader(ctx)
	if !leads {
		return errors.Join(err, leadErr)
	}
	data, encodeErr := spec.encode(topology.Of(h))
	if encodeErr != nil {
		return encodeErr
	}
	for _, relation := range relations {
		err = errors.Join(err, relation.SetAppData(ctx, data))
		// Prometheus's charm skips an empty spec, so its last complaint would stand for ever.
		if len(spec.Jobs)+len(spec.Rules) > 0 {
			err = errors.Join(err, refusal(ctx, h, relation))
		}
	}
	return err
}

func sendHost(ctx context.Context, h *juju.Hook, relation *juju.Relation, host string) error {
	if host == "" {
		network, err := relation.Network(ctx)
		if err != nil {
			return err
		}
		host = network.BindAddress()
	}
	if host == "" {
		return nil // Juju runs config-changed when the unit gets an address.
	}
	if strings.Contains(host, ":") {
		host = "[" + strings.Trim(host, "[]") + "]" // Prometheus's charm only appends the port.
	}
	return relation.SetUnitData(ctx, juju.Databag{"prometheus_scrape_unit_address": host, "prometheus_scrape_unit_name": string(h.Unit)})
}

// refusal returns a blocked status if Prometheus's charm has refused the rules.
// That charm never withdraws a complaint about the jobs, so such a complaint is
// only logged, in the relation's relation-changed hook.
func refusal(ctx context.Context, h *juju.Hook, relation *juju.Relation) error {
	var answer struct {
		Event struct {
			Rules string `json:"errors"`
			Jobs  string `json:"scrape_job_errors"`
		} `json:"event" databag:"json"`
	}
	theirs, err := relation.RemoteAppData(ctx)
	if err != nil {
		return err
	}
	_ = theirs.Decode(&answer) // An answer of another shape is no complaint.
	if answer.Event.Jobs != "" && h.Event.Kind == juju.RelationChanged && h.Event.Relation.ID == relation.ID {
		h.Log.WarnContext(ctx, "Prometheus has refused scrape jobs", "relation", relation.String(), "error", answer.Event.Jobs)
	}
	if answer.Event.Rules != "" {
		return field.Blocked("%s refused the alert rules; its debug-log says why", relation.RemoteApp)
	}
	return nil
}
