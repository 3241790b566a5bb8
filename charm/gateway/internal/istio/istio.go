// Package istio renders the model as the objects of networking.istio.io, and
// reads back how they stand.
package istio

import (
	"cmp"
	"context"
	"slices"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/envoy"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/service"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// Renderer holds what one hook has read of an Istio gateway.
type Renderer struct {
	layout    config.Layout
	inventory *inventory.Inventory
	service   service.Service
	undecided map[model.Origin]bool
	// otherServices may select the gateway's pods too, and map one of its ports to another.
	otherServices []service.Service
	// neighbours are other owners' Gateways on the same pods.
	neighbours []kube.Object
	// plainTextRoutes are other owners' routes that defeat require-tls.
	plainTextRoutes []kube.Object
}

// Observe reads what the renderer needs for the layout in f.
func Observe(ctx context.Context, client *kube.Client, inv *inventory.Inventory, f model.Facts) (*Renderer, error) {
	l := f.Config.Layout
	services, err := service.List(ctx, client, l.PodNamespace)
	if err != nil {
		return nil, err
	}
	front := services.Named(service.Kind.Ref(l.PodNamespace, l.Service))
	l.HTTPPort, l.HTTPSPort = cmp.Or(l.HTTPPort, portBehind(front, 80)), cmp.Or(l.HTTPSPort, portBehind(front, 443))
	r := &Renderer{layout: l, inventory: inv, service: front, undecided: f.Requests.Undecided}

	others, err := inv.Others(ctx, gatewayKind)
	r.neighbours = slices.DeleteFunc(slices.Clone(others), func(other kube.Object) bool { return !samePods(l.Selector, specOf(other).Selector) })
	if err == nil && l.RequireTLS {
		err = r.findPlainTextRoutes(ctx, client)
	}
	if err == nil {
		err = r.findOtherServices(ctx, client, services)
	}
	return r, err
}

// Platform says what the gateway's pods offer.
func (r *Renderer) Platform() model.Platform {
	l := r.layout
	p := model.Platform{
		HTTP:      model.Port{Number: l.HTTPPort, Public: r.publicPort(l.HTTPPort), Taken: r.taken(httpServer(l, model.Site{}))},
		HTTPS:     model.Port{Number: l.HTTPSPort, Public: r.publicPort(l.HTTPSPort), Taken: r.taken(httpsServer(l, model.Site{}))},
		Addresses: r.service.Addresses, AddressFrom: r.service.String(), Can: abilities(),
	}
	switch {
	case !r.inventory.Serves(envoy.Kind):
		p.CannotAuthenticate = new(model.Closed.Blocked("gateway closed: the cluster does not serve the CRD envoyfilters.%s; install Istio", group))
	case !r.service.Found:
		// A filter in the wrong namespace or on the wrong port does nothing.
		p.CannotAuthenticate = new(model.Closed.Blocked("gateway closed: without %s the filter cannot be placed; set gateway-namespace and gateway-service-name", r.service))
	}
	return p
}

// Conditions gives the reasons to think that clients are not served as planned.
func (r *Renderer) Conditions(g model.Gateway) (conditions []model.Condition) {
	conditions = r.conflicts(g)
	for _, route := range r.plainTextRoutes {
		conditions = append(conditions, model.PlainTextRoute.Blocked("%s serves plain text on port %d despite require-tls; attach it to the Gateway %s instead",
			route, g.Layout.HTTPPort, g.Layout.Name))
	}
	if !r.service.Found && slices.ContainsFunc(g.AllSites(), model.Site.HTTPS) {
		conditions = append(conditions, model.NotProgrammed.Active(
			"%s not found: if Istio's gateway runs elsewhere it cannot read the Secret, so set gateway-namespace and gateway-service-name", r.service))
	}
	return conditions
}
