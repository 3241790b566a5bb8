// Package monitoring gives Prometheus and Grafana what they need to watch a
// charm's certificates.
//
// Nothing is scraped. Each rule has its times written in and compares them with
// Prometheus's clock, so an alert fires even if the pod is gone or its hooks hang.
package monitoring

import (
	"context"
	_ "embed"
	"errors"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/grafana"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/prometheus"
)

// The endpoints that a charm must provide.
const (
	MetricsEndpoint   = "metrics-endpoint"  // prometheus_scrape
	DashboardEndpoint = "grafana-dashboard" // grafana_dashboard
)

// Facts are what a charm knows, in any order. None may follow the clock, as the
// hook's own time or a text such as "3 days left" does, or every hook would write.
type Facts struct {
	Certificates []Certificate
	// Requests are those for certificates that have no usable answer.
	Requests []Request
	// Closed is why the gateway serves no clients, with the next step. It is
	// empty while the gateway is open.
	Closed string
	// Blocked is whatever else the operator must put right, with the next step.
	Blocked string
}

// Certificate is one that the charm has put in place.
type Certificate struct {
	// Name tells it from the application's others and outlasts renewal: a host,
	// for instance, but not a serial number.
	Name string
	// Source says where it comes from, such as the provider's application.
	Source string
	// NotBefore and NotAfter bound the validity of its whole chain.
	NotBefore, NotAfter time.Time
	// RenewAt is when renewal is due. It must not move when an attempt fails. It
	// is zero for a certificate that the operator must replace.
	RenewAt time.Time
	// CA marks a certificate that signs others.
	CA bool
	// Unused is why the workload does not use it although it should, with the
	// next step. It is empty while all is well.
	Unused string
	// Remedy is a whole sentence that replaces the alerts' general advice.
	Remedy string
}

// Request is a request for a certificate.
type Request struct {
	// Name is that of the certificate, and Source is who must answer.
	Name, Source string
	// Since is when it was made. If it is zero, Prometheus counts from when it
	// learns of the request.
	Since time.Time
	// Denied is the reason for a denial, or for refusing an answer. It is empty
	// while there is no answer.
	Denied string
	// Remedy is a whole sentence that replaces the alert's general advice.
	Remedy string
}

//go:embed dashboard.json
var dashboard []byte

// Publish sends the rules for the facts, and the dashboard. Call it in every hook
// that has learned all the facts; without the call the earlier rules stand. It
// does nothing on a follower, and the charm can simply return its error.
func Publish(ctx context.Context, h *juju.Hook, facts Facts) error {
	if leads, err := h.IsLeader(ctx); !leads {
		return err
	}
	return errors.Join(publishRules(ctx, h, facts), grafana.Provider{Endpoint: DashboardEndpoint}.Publish(ctx, h,
		grafana.Dashboard{Name: "certificates", JSON: dashboard, Unfiltered: true}))
}

func publishRules(ctx context.Context, h *juju.Hook, facts Facts) error {
	// Most deployments have no such relation, and need not pay for making rules.
	if relations, err := h.Relations(ctx, MetricsEndpoint); len(relations) == 0 {
		return err
	}
	return prometheus.Provider{Endpoint: MetricsEndpoint}.Publish(ctx, h, prometheus.Spec{Rules: facts.rules(h.Unit.App())})
}
