package istio

import (
	"maps"
	"slices"
	"strings"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/envoy"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/service"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// These mirror the fields used of Istio's DestinationRule.
type (
	destinationRuleSpec struct {
		Host             string `json:"host"`
		WorkloadSelector struct {
			MatchLabels map[string]string `json:"matchLabels"`
		} `json:"workloadSelector"`
		TrafficPolicy struct {
			Ports []portPolicy `json:"portLevelSettings"`
		} `json:"trafficPolicy"`
	}
	portPolicy struct {
		Port struct {
			Number int `json:"number"`
		} `json:"port"`
		ConnectionPool struct {
			HTTP struct {
				H2UpgradePolicy string `json:"h2UpgradePolicy"`
			} `json:"http"`
		} `json:"connectionPool,omitzero"`
		TLS *clientTLS `json:"tls,omitempty"`
	}
	clientTLS struct {
		Mode            string   `json:"mode"`
		CredentialName  string   `json:"credentialName"`
		SNI             string   `json:"sni"`
		SubjectAltNames []string `json:"subjectAltNames"`
	}
)

const (
	simpleTLS, mutualTLS = "SIMPLE", "MUTUAL"
	// versionPrefix starts Istio's names for versions of TLS, such as TLSV1_3.
	versionPrefix = "TLSV"
)

func abilities() model.Abilities {
	return model.Abilities{
		Of: "gateway-kind=istio", IngressAuth: true, ForwardAuth: true, ServicesOnly: true, ClientCerts: true, MinTLS: config.TLS13,
		ListenerPicksCertificate: true,
	}
}

// terminateWith returns a server's TLS settings.
func terminateWith(l config.Layout, secret string) *serverTLS {
	tls := &serverTLS{Mode: simpleTLS, CredentialName: secret}
	if l.RequireClientCert {
		tls.Mode = mutualTLS
	}
	if l.MinTLS != "" {
		tls.MinProtocolVersion = versionPrefix + strings.ReplaceAll(string(l.MinTLS), ".", "_")
	}
	return tls
}

// describe adds a server's TLS settings to the traits of its Gateway.
func (s serverTLS) describe(traits *inventory.Traits) {
	traits.Secrets = append(traits.Secrets, s.CredentialName)
	if s.Mode == mutualTLS {
		traits.Secrets = append(traits.Secrets, inventory.RootsSecretName(s.CredentialName))
	} else {
		traits.AnyClient = true
	}
	// Without a setting the mesh's default applies, which may be anything.
	version := max(config.TLS10, config.TLSVersion(strings.NewReplacer("TLS_AUTO", "", versionPrefix, "", "_", ".").Replace(s.MinProtocolVersion)))
	if traits.MinTLS == "" || version < traits.MinTLS {
		traits.MinTLS = version
	}
}

// withPolicy returns the rules of a VirtualService as the gateway's policy wants
// them: with HSTS on the HTTPS port, and named if the filter must pass them over.
func withPolicy(g model.Gateway, origin model.Origin, name string, rules []httpRoute) (all []httpRoute) {
	for _, rule := range rules {
		if g.HSTS() != "" && rule.carriesTraffic() {
			secure := rule
			secure.Match = slices.Clone(rule.Match)
			for i := range secure.Match {
				secure.Match[i].Port = g.Layout.HTTPSPort
			}
			secure.Headers.Response.Set = map[string]string{"Strict-Transport-Security": g.HSTS()}
			all = append(all, secure)
		}
		all = append(all, rule)
	}
	if g.Auth != nil && !g.Checks(origin) {
		for i := range all {
			all[i].Name = envoy.RuleName(g.Layout.Namespace, name, i)
		}
	}
	return all
}

// addPolicy adds to a manifest the objects that its Gateways and routes rely on.
func (r *Renderer) addPolicy(m *inventory.Manifest, g model.Gateway) {
	for _, route := range g.Backends() {
		for _, object := range backendPolicy(g, route) {
			m.Objects = append(m.Objects, inventory.From(route.Origin(), object))
		}
	}
	if g.Closed {
		return
	}
	if g.Layout.RequireClientCert {
		for _, secret := range g.Secrets() {
			m.Objects = append(m.Objects, inventory.RootsSecret(g.Layout.PodNamespace, secret, g.ClientRoots))
		}
	}
	if g.Auth != nil {
		r.addFilter(m, g)
	}
}

// backendPolicy returns the objects that make the gateway speak a backend's
// protocol. They apply to the gateway's pods alone, not to the rest of the mesh.
func backendPolicy(g model.Gateway, route model.Route) (objects []kube.Object) {
	l := g.Layout
	name, host := g.BackendName(route, l.PodNamespace), service.Host(route.Service, route.Namespace)
	var policy portPolicy
	policy.Port.Number = route.Port
	switch {
	case route.Scheme == ingress.H2C:
		policy.ConnectionPool.HTTP.H2UpgradePolicy = "UPGRADE"
	case g.Verifies(route):
		policy.TLS = &clientTLS{Mode: simpleTLS, CredentialName: name, SNI: host, SubjectAltNames: []string{host}}
		objects = append(objects, inventory.RootsSecret(l.PodNamespace, name, g.BackendRoots))
	default:
		return nil
	}
	spec := destinationRuleSpec{Host: host}
	spec.WorkloadSelector.MatchLabels, spec.TrafficPolicy.Ports = l.Selector, []portPolicy{policy}
	return append(objects, destinationRuleKind.New(l.PodNamespace, name, inventory.WithSpec(spec)).Exclusive("spec.workloadSelector.matchLabels", nil))
}

// addFilter lets a Gateway stand only if the filter covers it now, and will
// throughout the change.
func (r *Renderer) addFilter(m *inventory.Manifest, g model.Gateway) {
	l, items := g.Layout, r.inventory.Items()
	exempt := r.inventory.ExemptRules(g, *m)
	filter := func(sockets []int32) kube.Object { return envoy.AuthFilter(g, sockets, exempt) }
	// The filter covers both ports, even while one only redirects. Istio merges other
	// Gateways' routes onto that port, and updates listeners before routes when TLS comes on.
	sockets := r.sockets(l.HTTPPort, l.HTTPSPort)
	final := filter(sockets)
	inPlace, _ := items.Find(final.Ref())
	selector, covered := envoy.Coverage(inPlace.Object)
	uncovered := func(socket int32) bool {
		return !slices.Contains(covered, socket) && !slices.Contains(covered, service.AnyPort)
	}
	for _, gateway := range items.In(inventory.Gateway) {
		spec := specOf(gateway.Object)
		uses := r.sockets(spec.ports()...)
		switch {
		case !gateway.InEffect:
		case gateway.Kind.Group == group && maps.Equal(spec.Selector, l.Selector) && maps.Equal(selector, l.Selector) && !slices.ContainsFunc(uses, uncovered):
			sockets = append(sockets, uses...)
		default:
			m.Withdraw = append(m.Withdraw, gateway)
		}
	}
	m.Objects, m.Finally = append(m.Objects, filter(sockets)), append(m.Finally, final)
}
