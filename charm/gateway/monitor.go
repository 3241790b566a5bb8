package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/certs"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/charm/internal/monitoring"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// monitor publishes the alert rules and the dashboard. A hook that has not
// learned all the facts leaves the earlier rules, which then fire in their time.
func (r *run) monitor(ctx context.Context) error {
	if r.failure != nil || r.applied.client.Outage() != nil {
		return nil
	}
	var facts monitoring.Facts
	stored := r.applied.inventory.Live().Secrets
	for _, certificate := range r.certificates {
		name := cmp.Or(certificate.Host, "default")
		if i := slices.IndexFunc(stored, func(s model.StoredSecret) bool { return s.Host == certificate.Host }); i >= 0 {
			facts.Certificates = append(facts.Certificates, watchCertificate(name, certificate, stored[i])...)
		}
		for _, source := range certificate.Sources {
			facts.Requests = append(facts.Requests, watchRequest(name, source.State)...)
		}
	}
	facts.Closed, facts.Blocked = r.outages()
	return monitoring.Publish(ctx, r.hook, facts)
}

// watchCertificate describes the chain in the Secret, which is the one that clients get.
func watchCertificate(name string, certificate certs.Certificate, secret model.StoredSecret) []monitoring.Certificate {
	chain, err := pki.ParseCertificates(string(secret.Files["tls.crt"]))
	if err != nil || len(chain) == 0 {
		return nil
	}
	watched := monitoring.Certificate{Name: name, Source: string(secret.Source)}
	watched.NotBefore, watched.NotAfter = pki.Chain(chain).Validity()
	if !secret.Source.IsRelation() {
		watched.Remedy = fmt.Sprintf("Put a new certificate into the secret that %s names, with `juju update-secret`.", secret.Source)
	}
	for _, source := range certificate.Sources {
		if state := source.State; source.Origin == secret.Source && state.Relation != nil {
			// One whose successor could not be stored is overdue from that one's request.
			watched.Source, watched.RenewAt = state.Relation.RemoteApp, state.Requested
			if state.Pair.Key != nil && state.Pair.Chain.Leaf().Equal(chain[0]) {
				watched.RenewAt = state.RenewAt
			}
		}
	}
	return []monitoring.Certificate{watched}
}

func watchRequest(name string, state tlscerts.State) []monitoring.Request {
	if state.Relation == nil {
		return nil
	}
	request := monitoring.Request{Name: name, Source: state.Relation.RemoteApp, Since: state.Requested}
	switch {
	case slices.Contains([]tlscerts.Reason{tlscerts.Denied, tlscerts.Unusable, tlscerts.Revoked, tlscerts.OverLimit}, state.Reason):
		request.Denied = state.Status.Message
	case state.Pending == nil:
		return nil
	}
	return []monitoring.Request{request}
}

// outages says why no client is served, and what else needs the operator. The
// certificates' own troubles have alerts of their own.
func (r *run) outages() (closed, blocked string) {
	var all, some []string
	g := r.applied.gateway
	for _, c := range r.conditions {
		switch {
		case c.Reason == model.Closed && g.Closed:
			all = append(all, c.Message)
		case c.Level != juju.LevelBlocked:
		case c.Reason == model.Unreachable, !g.Open() && g.Layout.Kind != config.None:
			all = append(all, c.Message)
		case c.Reason != model.ProviderState:
			some = append(some, c.Message)
		}
	}
	return strings.Join(all, "; "), strings.Join(some, "; ")
}
