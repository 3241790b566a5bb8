package gatewayapi

import (
	"context"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// claimsAnnotation tells other applications of this charm which names a Gateway
// answers for, since a listener without a hostname does not say.
const claimsAnnotation = "gateway-tls.github.io/claims"

func recordClaims(g model.Gateway, gateway kube.Object) kube.Object {
	if claims := g.Claims(); len(claims) > 0 {
		gateway.Annotations[claimsAnnotation] = strings.Join(claims, ",")
	}
	return gateway
}

// findHostConflicts names this charm's other Gateways that answer for one of our
// names on the same proxy. Traefik pools the certificates of all its Gateways and
// pays no heed to their age, so neither side is sure to win and neither is blamed.
func (r *Renderer) findHostConflicts(ctx context.Context, client *kube.Client, g model.Gateway, ours gatewayv1.Gateway) (conditions []model.Condition, err error) {
	claims := g.Claims()
	if len(claims) == 0 || r.controller == istioController { // Istio gives each Gateway pods of its own
		return nil, nil
	}
	siblings, err := client.ListSiblings(ctx, gatewayKind)
	for _, sibling := range siblings {
		var theirs gatewayv1.Gateway
		if sibling.Decode(&theirs) != nil || !r.shareProxy(ours, theirs) {
			continue
		}
		for name := range strings.SplitSeq(sibling.Annotations[claimsAnnotation], ",") {
			if slices.Contains(claims, name) {
				conditions = append(conditions, model.HostConflict.Blocked(
					"%s serves %s on the same proxy too, so clients may get either one's certificate and routes; keep the name in only one", sibling, name).About(name))
			}
		}
	}
	return conditions, err
}

// shareProxy reports whether two Gateways have a port in common at one address.
// A Traefik that publishes no address still serves its whole class.
func (r *Renderer) shareProxy(a, b gatewayv1.Gateway) bool {
	samePort := slices.ContainsFunc(a.Spec.Listeners, func(ours gatewayv1.Listener) bool {
		return slices.ContainsFunc(b.Spec.Listeners, func(theirs gatewayv1.Listener) bool { return ours.Port == theirs.Port })
	})
	sameAddress := slices.ContainsFunc(a.Status.Addresses, func(ours gatewayv1.GatewayStatusAddress) bool {
		return slices.ContainsFunc(b.Status.Addresses, func(theirs gatewayv1.GatewayStatusAddress) bool { return ours.Value == theirs.Value })
	})
	sameTraefik := r.controller == traefikController && a.Spec.GatewayClassName == b.Spec.GatewayClassName &&
		len(a.Status.Addresses)+len(b.Status.Addresses) == 0 && len(b.Status.Listeners) > 0
	return samePort && (sameAddress || sameTraefik)
}
