package gateway

import (
	"context"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
)

// resolve settles the view's configuration. The given one is used if it is valid
// and the cluster would take it. Otherwise the last applied stands in, so that a
// typo, a name that is taken or a missing CRD strands nothing.
func (r *run) resolve(ctx context.Context, v *view, given config.Given) error {
	given.Layout = given.Layout.In(v.client.Namespace)
	applied := v.inventory.Applied()
	if given.Valid() {
		candidate, err := v.under(ctx, given.Config)
		if err != nil {
			return err
		}
		accepted := candidate.Config.Layout.String() == applied.Layout.String()
		if !accepted {
			accepted = r.try(ctx, candidate)
		}
		if accepted {
			*v = candidate
			return nil
		}
	}
	fallback, err := v.under(ctx, given.Fallback(applied))
	if err == nil {
		*v = fallback
	}
	return err
}

// under returns the view with a configuration, and what its renderer has read.
func (v view) under(ctx context.Context, c config.Config) (_ view, err error) {
	v.Config = c
	if v.renderer, err = newRenderer(ctx, v); err != nil {
		return v, err
	}
	v.Platform = v.renderer.Platform()
	v.Requests = v.Requests.Without(v.Platform.UnreadBackends)
	v.Config.Layout.HTTPPort, v.Config.Layout.HTTPSPort = v.Platform.HTTP.Number, v.Platform.HTTPS.Number
	return v, nil
}

// try plans a new layout with the certificates that are being served, and asks
// the cluster for a dry run. It reports what stands in the way.
func (r *run) try(ctx context.Context, v view) bool {
	if l := v.Config.Layout; l.HTTPPort == l.HTTPSPort && l.Kind != config.None {
		r.report(model.InvalidOption.Blocked("http-port and https-port are both %d; change one", l.HTTPPort))
		return false
	}
	v.Certificates = v.Live.Certificates()
	gateway := model.Plan(v.Facts)
	if conflicts := gateway.ConditionsOf(model.PortConflict); len(conflicts) > 0 {
		r.report(conflicts...)
		return false
	}
	err := v.inventory.Check(ctx, gateway, v.renderer.Render(gateway))
	r.note(err)
	return err == nil
}
