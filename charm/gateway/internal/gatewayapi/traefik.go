package gatewayapi

import (
	"context"
	"slices"

	"github.com/juju/errors"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

var (
	middlewareKind = kube.Kind{Group: "traefik.io", Versions: []string{"v1alpha1"}, Name: "Middleware", Resource: "middlewares"}
	tlsOptionKind  = kube.Kind{Group: "traefik.io", Versions: []string{"v1alpha1"}, Name: "TLSOption", Resource: "tlsoptions"}
)

// These mirror the fields used of Traefik's Middleware and TLSOption.
type (
	middlewareSpec struct {
		ForwardAuth struct {
			Address             string   `json:"address"`
			TrustForwardHeader  bool     `json:"trustForwardHeader"`
			AuthResponseHeaders []string `json:"authResponseHeaders,omitempty"`
		} `json:"forwardAuth"`
	}
	tlsOptionSpec struct {
		MinVersion string `json:"minVersion"`
	}
)

func (r *Renderer) observeTraefik(ctx context.Context, client *kube.Client, f model.Facts) error {
	if r.layout.MinTLS == config.TLS12 {
		if err := r.findTraefikMinTLS(ctx, client); err != nil {
			return err
		}
	}
	if !f.WantsAuth() {
		return nil
	}
	return r.inventory.ReadOptional(ctx, middlewareKind)
}

// findTraefikMinTLS learns whether Traefik still has its own minimum, TLS 1.2.
// A Gateway's listeners always use the TLSOption named "default". The charm does
// not write that: it would bind every other site on the same Traefik, and a
// second one anywhere silently turns both off.
func (r *Renderer) findTraefikMinTLS(ctx context.Context, client *kube.Client) error {
	options, err := client.ListAll(ctx, tlsOptionKind, "")
	if err != nil && !errors.Is(err, kube.ErrNotServed) {
		return err
	}
	lowers := func(option kube.Object) bool {
		return option.Name == "default" && slices.Contains([]string{"VersionTLS10", "VersionTLS11"}, inventory.SpecOf[tlsOptionSpec](option).MinVersion)
	}
	if !slices.ContainsFunc(options, lowers) {
		r.traefikMinTLS = config.TLS12
	}
	return nil
}

// addMiddlewares adds the Middlewares that protected routes name, and withdraws
// each such route that names none yet.
func (r *Renderer) addMiddlewares(m *inventory.Manifest, g model.Gateway) {
	if g.Auth == nil {
		return
	}
	l := g.Layout
	var spec middlewareSpec
	spec.ForwardAuth.Address, spec.ForwardAuth.AuthResponseHeaders = g.Auth.Forward.URL.String(), g.Auth.Forward.Headers
	middleware := func(namespace, name string) kube.Object {
		isOurs := func(field string) bool { return field == "authResponseHeaders" }
		return middlewareKind.New(namespace, name, inventory.WithSpec(spec)).Exclusive("spec.forwardAuth", isOurs)
	}
	m.Objects = append(m.Objects, inventory.RecordAuth(*g.Auth, middleware(l.Namespace, sharedMiddleware(g))))
	for _, route := range g.Backends() {
		if g.Checks(route.Origin()) && route.Namespace != l.Namespace {
			m.Objects = append(m.Objects, inventory.From(route.Origin(), middleware(route.Namespace, middlewareOf(g, route))))
		}
	}
	m.Withdraw = append(m.Withdraw, r.inventory.Items().In(inventory.Route).Where(func(route inventory.Item) bool {
		return route.InEffect && g.Checks(route.Origin()) && !namesMiddleware(route.Object)
	})...)
}

func sharedMiddleware(g model.Gateway) string { return g.App + "-forward-auth" }

// middlewareOf names a route's Middleware, which must be in the route's namespace.
func middlewareOf(g model.Gateway, route model.Route) string {
	if route.Namespace == g.Layout.Namespace {
		return sharedMiddleware(g)
	}
	return g.BackendName(route, route.Namespace)
}

// authFilters returns the filters that must come first in a route's rule, so that
// the authenticator sees the path that the client asked for.
func (r *Renderer) authFilters(g model.Gateway, route model.Route) []gatewayv1.HTTPRouteFilter {
	if r.controller != traefikController || !g.Checks(route.Origin()) {
		return nil
	}
	return []gatewayv1.HTTPRouteFilter{{Type: gatewayv1.HTTPRouteFilterExtensionRef, ExtensionRef: &gatewayv1.LocalObjectReference{
		Group: gatewayv1.Group(middlewareKind.Group), Kind: gatewayv1.Kind(middlewareKind.Name), Name: gatewayv1.ObjectName(middlewareOf(g, route)),
	}}}
}

func namesMiddleware(route kube.Object) bool {
	rules := inventory.SpecOf[gatewayv1.HTTPRouteSpec](route).Rules
	return len(rules) > 0 && !slices.ContainsFunc(rules, func(rule gatewayv1.HTTPRouteRule) bool {
		return len(rule.Filters) == 0 || rule.Filters[0].ExtensionRef == nil
	})
}
