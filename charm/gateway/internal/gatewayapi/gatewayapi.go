// Package gatewayapi renders the model as the objects of the Gateway API, and
// reads back how they stand. It knows what each class of gateway can enforce.
package gatewayapi

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/juju/errors"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/service"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

const httpPort, httpsPort = 80, 443

// Renderer holds what one hook has read of a Gateway API gateway.
type Renderer struct {
	layout    config.Layout
	inventory *inventory.Inventory
	// controller is that of the GatewayClass. classless is whether the class does not exist.
	controller gatewayv1.GatewayController
	classless  bool
	// hasInfrastructure is whether the Gateway's CRD has spec.infrastructure.
	hasInfrastructure bool
	// wasMutual is whether the Gateway in the cluster verifies clients.
	wasMutual bool
	// traefikMinTLS is the minimum that Traefik is known to have.
	traefikMinTLS config.TLSVersion
	// backends holds the Services of the backends that do not speak plain HTTP.
	backends       map[kube.Ref]service.Service
	unreadBackends map[model.Origin]juju.Status
	// solvers are the namespaces in which cert-manager waits for a challenge.
	solvers []string
	// plainTextRoutes are other owners' routes that would outrank the redirect.
	plainTextRoutes []kube.Object
}

// Observe reads what the renderer needs for the layout in f.
func Observe(ctx context.Context, client *kube.Client, inv *inventory.Inventory, f model.Facts) (*Renderer, error) {
	l := f.Config.Layout
	l.HTTPPort, l.HTTPSPort = cmp.Or(l.HTTPPort, httpPort), cmp.Or(l.HTTPSPort, httpsPort)
	r := &Renderer{layout: l, inventory: inv}
	err := r.readClass(ctx, client)
	if err == nil {
		err = r.observePolicy(ctx, client, f)
	}
	if err == nil && (l.RequireTLS || l.Redirect) {
		err = r.findOthersRoutes(ctx, client, f)
	}
	if err == nil {
		r.readBackends(ctx, client, f)
	}
	return r, err
}

func (r *Renderer) readClass(ctx context.Context, client *kube.Client) error {
	class, err := client.Get(ctx, classKind, "", r.layout.Class)
	r.controller, r.classless = inventory.SpecOf[gatewayv1.GatewayClassSpec](class).ControllerName, errors.Is(err, errors.NotFound)
	if r.controller == "" && r.layout.Class == "istio" {
		r.controller = istioController // istiod makes that class when it starts
	}
	if r.classless || errors.Is(err, kube.ErrNotServed) {
		return nil
	}
	return err
}

// findInfrastructure allows for the standard CRDs before v1.2, which refuse the field.
func (r *Renderer) findInfrastructure(ctx context.Context, client *kube.Client) error {
	if r.live().Spec.Infrastructure != nil {
		r.hasInfrastructure = true
		return nil
	}
	crd, err := client.Get(ctx, crdKind, "", gatewayKind.Resource+"."+group)
	version := crd.Annotations[group+"/bundle-version"]
	r.hasInfrastructure = !slices.ContainsFunc([]string{"v0.", "v1.0.", "v1.1."}, func(old string) bool { return strings.HasPrefix(version, old) })
	if errors.Is(err, errors.NotFound) || errors.Is(err, kube.ErrNotServed) {
		return nil
	}
	return err
}

func (r *Renderer) ref() kube.Ref { return gatewayKind.Ref(r.layout.Namespace, r.layout.Name) }

// live returns the Gateway as this hook last saw it, or an empty one.
func (r *Renderer) live() (gateway gatewayv1.Gateway) {
	if item, ok := r.inventory.Items().Find(r.ref()); ok {
		_ = item.Decode(&gateway) // a status that cannot be read says nothing
	}
	return gateway
}

// Platform says what the gateway's controller offers.
func (r *Renderer) Platform() model.Platform {
	l := r.layout
	p := model.Platform{
		HTTP: model.Port{Number: l.HTTPPort, Public: l.HTTPPort}, HTTPS: model.Port{Number: l.HTTPSPort, Public: l.HTTPSPort},
		AddressFrom: r.ref().String(), UnreadBackends: r.unreadBackends,
	}
	p.Can, p.CannotAuthenticate = r.abilities()
	for _, address := range r.live().Status.Addresses {
		if address.Type == nil || *address.Type == gatewayv1.IPAddressType || *address.Type == gatewayv1.HostnameAddressType {
			p.Addresses = service.AddAddress(p.Addresses, address.Value)
		}
	}
	return p
}

// Conditions gives the reasons to think that clients are not served as planned.
func (r *Renderer) Conditions(g model.Gateway) []model.Condition {
	return append(r.plainTextConditions(g), r.backendConditions(g)...)
}
