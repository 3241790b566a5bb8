package gateway

import (
	"context"
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/certtransfer"
	"github.com/gateway-tls/gateway-tls/lib/gatewayinfo"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// addressPatience is how long the charm polls for a new Gateway's address.
// After that update-status looks often enough.
const addressPatience = time.Hour

func (r *run) publishAuthorities(ctx context.Context) error {
	authorities, complete := r.certificates.Authorities()
	if !complete {
		return nil
	}
	return certtransfer.Provider{Endpoint: caEndpoint}.Publish(ctx, r.hook, authorities)
}

// reportOutcome names the application whose route the cluster refused.
func (r *run) reportOutcome(g model.Gateway, outcome inventory.Outcome) {
	r.note(outcome.Errors...)
	for _, route := range slices.Concat(g.Routes, g.Challenges) {
		statuses, failure := juju.SplitStatuses(outcome.Refused[route.Origin()])
		r.note(failure)
		for _, status := range statuses {
			condition := model.NoRoute(route.Relation, status.Message)
			condition.Level = status.Level
			r.report(condition)
		}
	}
	r.report(outcome.Conditions...)
}

// publish tells the relations what is being served. While the Gateways are not
// as planned, what they were last told stands, unless nothing is served at all.
func (r *run) publish(ctx context.Context, v view, g model.Gateway, outcome inventory.Outcome) error {
	gateways := v.inventory.Items().In(inventory.Gateway)
	serving := slices.ContainsFunc(gateways, func(gateway inventory.Item) bool { return gateway.InEffect })
	if v.client.Outage() != nil || g.Layout.Kind == config.Unknown || serving && !outcome.GatewaysReady {
		return nil
	}
	open := g.Open() && serving
	urlsPending := r.publishURLs(ctx, v, g, outcome, open)
	infoPending, err := r.publishInfo(ctx, g, open)

	certificate := r.certificates.Of("")
	_, certified := certificate.Serving()
	switch nameless := g.Sites.CertifiesAddress() && g.Platform.Addresses.IsEmpty() && certificate.Related(); {
	case nameless && !certified:
		r.report(model.NoAddress.Waiting("%s has no address to certify yet; wait for one, or set csr-domain-name", g.Platform.AddressFrom))
	case nameless || urlsPending || infoPending:
		r.report(model.NoAddress.Active("%s has no address", g.Platform.AddressFrom))
	default:
		return err
	}
	if len(gateways) == 0 || gateways[0].CreationTimestamp.IsZero() || r.hook.Now().Sub(gateways[0].CreationTimestamp.Time) < addressPatience {
		v.client.Poll()
	}
	return err
}

// publishURLs reports whether any application is still waiting for an address.
func (r *run) publishURLs(ctx context.Context, v view, g model.Gateway, outcome inventory.Outcome, open bool) (pending bool) {
	publish := func(endpoint string, request ingress.Request, route model.Route, baseURL string, open bool) {
		provider, origin := ingress.Provider{Endpoint: endpoint}, model.OriginOf(request.Relation)
		refusals, _ := juju.SplitStatuses(outcome.Refused[origin])
		switch routed := open && outcome.Routed[inventory.RouteID{Origin: origin, Host: route.Host}]; {
		case routed && baseURL != "":
			request.Route.Prefix = route.Prefix
			r.note(provider.Publish(ctx, r.hook, request, baseURL))
		case open && len(refusals) > 0 && refusals[0].Level == juju.LevelWaiting:
			// Any earlier route stands, and the write is tried again soon.
		case open && isHeldUp(v, g, outcome, inventory.RouteID{Origin: origin, Host: route.Host}):
			// The earlier route serves until its host's Gateway can be written.
		default:
			pending = pending || routed && request.Route.Form.IsTraefik()
			r.note(provider.Withdraw(ctx, r.hook, request))
		}
	}
	for _, request := range v.Requests.Routes {
		route, _ := g.Published(model.OriginOf(request.Relation))
		publish(ingressEndpoint, request, route, g.BaseURL(route), open && g.Site(route.Host).Routed())
	}
	for _, request := range v.Requests.Challenges {
		route := model.Route{Route: ingress.Route{Prefix: model.ChallengePrefix}}
		publish(model.ChallengeEndpoint, request, route, g.ChallengeURL(), !g.Closed)
	}
	return pending
}

// isHeldUp reports whether a host's route was not written, while its earlier form
// and that host's Gateway are both in effect.
func isHeldUp(v view, g model.Gateway, outcome inventory.Outcome, id inventory.RouteID) bool {
	if _, tried := outcome.Routed[id]; tried || id.Host == "" {
		return false
	}
	return slices.ContainsFunc(v.inventory.Items().In(inventory.Gateway), func(gateway inventory.Item) bool {
		return gateway.InEffect && gateway.Host() == id.Host
	}) && slices.ContainsFunc(v.inventory.Placed(g), func(route inventory.Placed) bool {
		return route.Origin() == id.Origin && route.Host == id.Host
	})
}

// publishInfo reports whether any application is still waiting for an address.
func (r *run) publishInfo(ctx context.Context, g model.Gateway, open bool) (pending bool, err error) {
	var info gatewayinfo.Gateway
	if l := g.Layout; l.Kind != config.None {
		info = gatewayinfo.Gateway{Name: l.Name, Namespace: l.Namespace, Up: open && !g.Platform.Addresses.IsEmpty()}
	}
	relations, err := r.hook.Relations(ctx, infoEndpoint)
	if err != nil {
		return false, err
	}
	return len(relations) > 0 && open && !info.Up, gatewayinfo.Provider{Endpoint: infoEndpoint}.Publish(ctx, r.hook, info)
}
