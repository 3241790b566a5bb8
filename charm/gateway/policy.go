package gateway

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/certtransfer"
	"github.com/gateway-tls/gateway-tls/lib/forwardauth"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// readForwardAuth adds the authenticators' offers to requests, and tells them
// which applications ask for a route. An error means that there may be offers.
func (r *run) readForwardAuth(ctx context.Context, requests *model.Requests) (err error) {
	requirer := forwardauth.Requirer{Endpoint: model.ForwardAuthEndpoint}
	if requests.ForwardAuth, err = requirer.Offers(ctx, r.hook); err != nil {
		return err
	}
	for _, offer := range requests.ForwardAuth {
		requests.Undecided[model.OriginOf(offer.Relation)] = offer.State == ingress.Unreadable
		if offer.State == ingress.Unreadable {
			r.note(offer.Err)
		}
	}
	var apps []string
	for _, request := range requests.Routes {
		if request.State == ingress.Ready {
			apps = append(apps, model.AppName(request.Route, request.Relation.RemoteApp))
		}
	}
	if !requests.Incomplete {
		r.note(requirer.Announce(ctx, r.hook, apps))
	}
	return nil
}

// readRoots adds the CA certificates for clients and for backends to the view's
// requests. An endpoint that nothing needs is read only in its own hooks, which
// announce the version.
func (r *run) readRoots(ctx context.Context, v *view) {
	own := func(endpoint string) bool {
		return r.hook.Event.Relation != nil && r.hook.Event.Relation.Endpoint == endpoint
	}
	if v.Config.Layout.RequireClientCert || own(model.ClientCAEndpoint) {
		v.Requests.ClientRoots = r.rootsOn(ctx, model.ClientCAEndpoint, v.Live, v.Config.Layout.RequireClientCert)
	}
	secureBackends := slices.ContainsFunc(v.Requests.Routes, func(request ingress.Request) bool { return request.Route.Scheme == ingress.HTTPS })
	if secureBackends || own(model.BackendCAEndpoint) {
		v.Requests.BackendRoots = r.rootsOn(ctx, model.BackendCAEndpoint, v.Live, secureBackends)
	}
}

// rootsOn returns the roots that an endpoint's relations have sent. While one of
// them cannot be read or seen, those in the cluster stand.
func (r *run) rootsOn(ctx context.Context, endpoint string, live model.Live, needed bool) (roots model.Roots) {
	certificates, err := certtransfer.Requirer{Endpoint: endpoint}.Certificates(ctx, r.hook)
	unknown := err != nil && !errors.Is(err, errors.NotValid)
	if needed || unknown {
		r.note(err)
	}
	relations, _ := r.hook.Relations(ctx, endpoint) // the same error as above
	for _, relation := range relations {
		roots.From = append(roots.From, model.OriginOf(relation))
	}
	stored := live.Roots[endpoint]
	for _, origin := range stored.From {
		if !slices.Contains(roots.From, origin) {
			unseen, err := origin.MayExist(ctx, r.hook)
			r.note(err)
			unknown = unknown || unseen
		}
	}
	if unknown && stored.PEM != "" {
		return stored
	}
	// The last to expire comes first.
	if needed && len(certificates) > 0 && r.hook.Now().After(certificates[0].NotAfter) {
		reason := model.BackendRootsExpired
		if endpoint == model.ClientCAEndpoint {
			reason = model.Unreachable
		}
		r.report(reason.Blocked("every CA certificate on %s has expired, the last at %s; check its provider", endpoint, words.Time(certificates[0].NotAfter)))
	}
	roots.PEM = pki.EncodeCertificates(certificates...)
	return roots
}
