package gateway

import (
	"context"
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/gatewayapi"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/istio"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/service"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// A renderer is all that the charm knows of one kind of gateway. It reads the
// cluster when it is made, and only Inspect makes calls later.
type renderer interface {
	// Platform says what the plan can count on.
	Platform() model.Platform
	// Render returns the objects for a plan.
	Render(model.Gateway) inventory.Manifest
	// Conditions gives, after those have been applied, the reasons to think that
	// clients are not served as planned.
	Conditions(model.Gateway) []model.Condition
	// Inspect asks the cluster what stands between clients and an open gateway's routes.
	Inspect(context.Context, *kube.Client, model.Gateway, time.Time) ([]model.Condition, error)
}

// kinds lists what any renderer makes, since an earlier one may have left objects.
func kinds() []inventory.Kind { return slices.Concat(gatewayapi.Kinds(), istio.Kinds()) }

func newRenderer(ctx context.Context, v view) (renderer, error) {
	switch l := v.Config.Layout; l.Kind {
	case config.Istio:
		return istio.Observe(ctx, v.client, v.inventory, v.Facts)
	case config.GatewayAPI:
		return gatewayapi.Observe(ctx, v.client, v.inventory, v.Facts)
	case config.None:
		front, err := service.Read(ctx, v.client, l.PodNamespace, l.Service)
		return secretsOnly{Addresses: front.Addresses, AddressFrom: front.String(), Can: model.Abilities{Of: "gateway-kind=none"}}, err
	}
	return secretsOnly{}, nil
}

// secretsOnly is the renderer of a charm that makes no Gateway.
type secretsOnly model.Platform

func (s secretsOnly) Platform() model.Platform                 { return model.Platform(s) }
func (secretsOnly) Render(model.Gateway) inventory.Manifest    { return inventory.Manifest{} }
func (secretsOnly) Conditions(model.Gateway) []model.Condition { return nil }

func (secretsOnly) Inspect(context.Context, *kube.Client, model.Gateway, time.Time) ([]model.Condition, error) {
	return nil, nil
}
