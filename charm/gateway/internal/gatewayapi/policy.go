package gatewayapi

import (
	"context"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/envoy"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/service"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// The Gateway API cannot express most security demands, and a controller may
// ignore those that it can while it reports success. So the charm trusts only
// the controllers that it has been tested with, each in its own way.
const (
	istioController   gatewayv1.GatewayController = "istio.io/gateway-controller"
	traefikController gatewayv1.GatewayController = "traefik.io/gateway-controller"
)

// terminateMode is Istio's option for a listener's client validation. Releases
// that ignore the standard spec.tls.frontend honour this.
const (
	terminateMode gatewayv1.AnnotationKey   = "gateway.istio.io/tls-terminate-mode"
	mutualTLS     gatewayv1.AnnotationValue = "MUTUAL"
	simpleTLS     gatewayv1.AnnotationValue = "SIMPLE"
)

// observePolicy reads what the class needs for the demands in f.
func (r *Renderer) observePolicy(ctx context.Context, client *kube.Client, f model.Facts) error {
	r.wasMutual = slices.ContainsFunc(r.live().Spec.Listeners, func(listener gatewayv1.Listener) bool {
		return isSecure(listener.Name) && listener.TLS != nil && listener.TLS.Options[terminateMode] == mutualTLS
	})
	var err error
	if r.controller == istioController || len(r.layout.Annotations) > 0 {
		err = r.findInfrastructure(ctx, client)
	}
	if err == nil && r.controller == traefikController {
		err = r.observeTraefik(ctx, client, f)
	}
	return err
}

// abilities says what the class can enforce, and what keeps it from authenticating.
func (r *Renderer) abilities() (can model.Abilities, obstacle *model.Condition) {
	can = model.Abilities{Of: "gateway-class=" + r.layout.Class, Annotations: r.hasInfrastructure}
	switch r.controller {
	case "":
		can.Of += ", which is not installed,"
	case istioController:
		can.IngressAuth, can.ForwardAuth, can.ServicesOnly, can.ClientCerts, can.MinTLS = true, true, true, true, config.TLS13
		can.ListenerPicksCertificate = true
		if !r.inventory.Serves(envoy.Kind) {
			obstacle = new(model.Closed.Blocked("gateway closed: the cluster does not serve the CRD envoyfilters.%s; install Istio", envoy.Kind.Group))
		}
	case traefikController:
		can.ForwardAuth, can.MinTLS, can.Annotations = true, r.traefikMinTLS, false // it makes no Service
		if !r.inventory.Serves(middlewareKind) {
			obstacle = new(model.Closed.Blocked("gateway closed: the cluster does not serve the CRD middlewares.traefik.io; install Traefik's CRDs"))
		}
	}
	return can, obstacle
}

// infrastructure returns what the controller should put on the objects that it makes.
func (r *Renderer) infrastructure(g model.Gateway) *gatewayv1.GatewayInfrastructure {
	annotations := map[gatewayv1.AnnotationKey]gatewayv1.AnnotationValue{}
	for key, value := range g.Layout.Annotations {
		annotations[gatewayv1.AnnotationKey(key)] = gatewayv1.AnnotationValue(value)
	}
	if len(annotations) == 0 && r.controller == istioController {
		// Without any annotation here Istio copies the Gateway's own to its pods,
		// which every change of an option would then roll.
		annotations["gateway-tls.github.io/managed"] = "true"
	}
	if len(annotations) == 0 || !g.Platform.Can.Annotations {
		return nil
	}
	return &gatewayv1.GatewayInfrastructure{Annotations: annotations}
}

// wasAnnotated reports whether the applied gateway-annotations has a key.
func (r *Renderer) wasAnnotated(key string) bool {
	_, had := r.inventory.Applied().Layout.Annotations[key]
	return had
}

// tlsOptions returns the options of every HTTPS listener.
func (r *Renderer) tlsOptions(g model.Gateway) map[gatewayv1.AnnotationKey]gatewayv1.AnnotationValue {
	switch {
	case g.ClientRoots.PEM != "":
		return map[gatewayv1.AnnotationKey]gatewayv1.AnnotationValue{terminateMode: mutualTLS}
	case r.wasMutual:
		// After a restore from a backup, leaving the option out would not remove
		// it. Changing it first makes it the charm's alone.
		return map[gatewayv1.AnnotationKey]gatewayv1.AnnotationValue{terminateMode: simpleTLS}
	}
	return nil
}

// describeTLS adds a listener's TLS settings to the traits of its Gateway.
func describeTLS(listener gatewayv1.Listener, traits *inventory.Traits) {
	mutual := listener.TLS.Options[terminateMode] == mutualTLS
	traits.AnyClient = traits.AnyClient || !mutual && isSecure(listener.Name)
	for _, ref := range listener.TLS.CertificateRefs {
		traits.Secrets = append(traits.Secrets, string(ref.Name))
		if mutual {
			traits.Secrets = append(traits.Secrets, inventory.RootsSecretName(string(ref.Name)))
		}
	}
}

// isSecure reports whether a listener is one of the charm's for HTTPS.
func isSecure(name gatewayv1.SectionName) bool {
	return name != httpListener && ourListener.MatchString(string(name))
}

// addPolicy adds to a manifest the objects that enforce the gateway's demands.
func (r *Renderer) addPolicy(m *inventory.Manifest, g model.Gateway) {
	if g.ClientRoots.PEM != "" {
		for _, secret := range g.Secrets() {
			m.Objects = append(m.Objects, inventory.RootsSecret(g.Layout.Namespace, secret, g.ClientRoots))
		}
	}
	if r.wasMutual {
		after := *r
		after.wasMutual = false
		m.Finally = append(m.Finally, after.gateway(g))
	}
	if g.Closed || g.Auth != nil || g.Layout.MinTLS != "" && r.controller == istioController {
		// A filter covers this Gateway alone.
		m.Withdraw = r.inventory.Items().In(inventory.Gateway).Where(func(gateway inventory.Item) bool { return gateway.Ref() != r.ref() })
	}
	if g.Closed {
		return
	}
	for _, route := range g.Backends() {
		for _, object := range r.backendPolicy(g, route) {
			m.Objects = append(m.Objects, inventory.From(route.Origin(), object))
		}
	}
	closed := g
	closed.Closed = true
	m.Closed = new(r.gateway(closed))
	switch r.controller {
	case istioController:
		r.addFilters(m, g)
	case traefikController:
		r.addMiddlewares(m, g)
	}
}

func (r *Renderer) addFilters(m *inventory.Manifest, g model.Gateway) {
	if g.Auth != nil {
		m.Objects = append(m.Objects, envoy.AuthFilter(g, []int32{service.AnyPort}, r.inventory.ExemptRules(g, *m)))
	}
	if g.Layout.MinTLS == "" {
		return
	}
	// While https-port changes, the filter covers the old port too.
	ports := []int32{g.Layout.HTTPSPort}
	for _, listener := range r.live().Spec.Listeners {
		if isSecure(listener.Name) && !slices.Contains(ports, listener.Port) {
			ports = append(ports, listener.Port)
		}
	}
	m.Objects, m.Finally = append(m.Objects, envoy.MinTLSFilter(g, ports)), append(m.Finally, envoy.MinTLSFilter(g, ports[:1]))
}

// withHSTS returns a rule that adds the header to its answers.
func withHSTS(g model.Gateway, rule gatewayv1.HTTPRouteRule) gatewayv1.HTTPRouteRule {
	rule.Filters = append(slices.Clip(rule.Filters), gatewayv1.HTTPRouteFilter{
		Type:                   gatewayv1.HTTPRouteFilterResponseHeaderModifier,
		ResponseHeaderModifier: &gatewayv1.HTTPHeaderFilter{Set: []gatewayv1.HTTPHeader{{Name: "Strict-Transport-Security", Value: g.HSTS()}}},
	})
	return rule
}
