package issuer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/charm/internal/monitoring"
	"github.com/gateway-tls/gateway-tls/internal/duration"
	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// maxMonitored bounds the certificates, and the requests, that have rules for
// one relation.
const maxMonitored = 100

// monitor publishes the rules and the dashboard. While the back end cannot be
// opened, or its key read, the state of its CA is unknown, so the earlier rules stand.
func (i *issuer) monitor(ctx context.Context, facts monitoring.Facts) error {
	if i.info == nil || i.info.Unsure {
		return nil
	}
	facts.Certificates = append(facts.Certificates, i.info.Monitored...)
	return monitoring.Publish(ctx, i.Hook, facts)
}

// factsOf returns the order as a certificate, as a request that lacks one, or as
// both while a replacement is being refused.
func (i *issuer) factsOf(order *tlscerts.Order) (facts monitoring.Facts) {
	if order.Held || order.Revoked || i.info == nil {
		return facts
	}
	app := order.Relation.RemoteApp
	name := app + "/" + cmp.Or(words.Names(pki.RequestNames(order.CSR)), order.CSR.Subject.CommonName)
	request := monitoring.Request{
		Name: name, Source: i.info.Service,
		Remedy: fmt.Sprintf("Run `juju status %s %s` for the cause and the next step.", i.Hook.Unit.App(), app),
	}
	if denial := cmp.Or(order.Denial, i.unrenewable[order]); denial != nil {
		request.Denied = denial.Error()
	}
	var renewAt time.Time
	if r := i.requests[order]; r != nil {
		request.Denied, renewAt = cmp.Or(request.Denied, r.History.Why), r.History.RenewAt
	}
	if order.Chain == nil || request.Denied != "" {
		facts.Requests = []monitoring.Request{request}
	}
	if order.Chain != nil {
		notBefore, notAfter := order.Chain.Validity()
		facts.Certificates = []monitoring.Certificate{{
			Name: name, Source: i.info.Service, NotBefore: notBefore, NotAfter: notAfter, CA: order.CA,
			RenewAt: cmp.Or(renewAt, latestRenewal(notBefore, notAfter)),
			Remedy:  fmt.Sprintf("Run `juju status %s %s` to see whether %[2]s has asked for another, and what became of it.", i.Hook.Unit.App(), app),
		}}
	}
	return facts
}

// latestRenewal is when even a late requirer has renewed. Python's libraries
// wait for the last tenth of the lifetime, or for the last week.
func latestRenewal(notBefore, notAfter time.Time) time.Time {
	return notAfter.Add(-min(notAfter.Sub(notBefore)/10, 7*duration.Day))
}

// mostUrgent keeps the certificates that expire first.
func mostUrgent(facts monitoring.Facts) monitoring.Facts {
	slices.SortStableFunc(facts.Certificates, func(a, b monitoring.Certificate) int {
		return cmp.Or(a.NotAfter.Compare(b.NotAfter), cmp.Compare(a.Name, b.Name))
	})
	facts.Certificates = facts.Certificates[:min(len(facts.Certificates), maxMonitored)]
	facts.Requests = facts.Requests[:min(len(facts.Requests), maxMonitored)]
	return facts
}
