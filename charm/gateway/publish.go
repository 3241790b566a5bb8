package gateway

import (
	"context"
	"crypto/x509"
	"slices"

	"github.com/gateway-tls/gateway-tls/lib/certtransfer"
	"github.com/gateway-tls/gateway-tls/lib/gatewayinfo"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
)

// publishCA sends the CA of every source, so that clients already trust a
// standby certificate when it takes over.
func (r *run) publishCA(ctx context.Context) error {
	if r.sources.uncertain {
		return nil
	}
	var authorities []*x509.Certificate
	for _, source := range r.sources.all {
		if ca := authority(source.pair.Chain); ca != nil && !slices.ContainsFunc(authorities, ca.Equal) {
			authorities = append(authorities, ca)
		}
	}
	return certtransfer.Provider{Endpoint: caEndpoint}.Publish(ctx, r.hook, authorities)
}

// publishGateway tells the ingress and gateway-info relations what has been
// applied. It reports whether any is still waiting for an address.
func (r *run) publishGateway(ctx context.Context, f facts, p plan, applied outcome) (untold bool, err error) {
	l := f.entrance.layout
	served, _ := f.sources.serving()
	url := f.entrance.url(r.config.request.Names, served.pair.Chain)
	provider := ingress.Provider{Endpoint: ingressEndpoint}
	for _, request := range f.routes {
		routed := p.listeners.open() && applied.routed[relationOrigin(request.Relation)]
		switch {
		case !routed:
			r.note(provider.Withdraw(ctx, r.hook, request))
		case url == "":
			untold = untold || request.Route.Form.IsTraefik()
			r.note(provider.Withdraw(ctx, r.hook, request))
		default:
			r.note(provider.Publish(ctx, r.hook, request, url))
		}
	}

	var info gatewayinfo.Gateway
	if l.Kind != kindNone {
		info = gatewayinfo.Gateway{Name: l.Name, Namespace: l.Namespace, Up: p.listeners.open() && !f.entrance.addresses.IsEmpty()}
	}
	relations, err := r.hook.Relations(ctx, infoEndpoint)
	if err != nil {
		return untold, err
	}
	untold = untold || len(relations) > 0 && l.Kind != kindNone && p.listeners.open() && !info.Up
	return untold, gatewayinfo.Provider{Endpoint: infoEndpoint}.Publish(ctx, r.hook, info)
}
