package inventory

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/forwardauth"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// Annotations that keep what a relation last said, for while it is undecided.
const (
	// authenticatorAnnotation holds a [recordedAuthenticator].
	authenticatorAnnotation = "gateway-tls.github.io/authenticator"
	// exemptAnnotation names the application of a route that forward-auth does not protect.
	exemptAnnotation = "gateway-tls.github.io/unprotected"
	// rootsAnnotation lists the relations that sent the CA certificates in an object.
	rootsAnnotation = "gateway-tls.github.io/roots-from"
)

// RootsKey is where proxies look for CA certificates in a Secret or a ConfigMap.
const RootsKey = "ca.crt"

type recordedAuthenticator struct {
	URL     string   `json:"url"`
	Apps    []string `json:"apps"`
	Headers []string `json:"headers"`
}

// RecordAuth marks an object as the one that enforces auth.
func RecordAuth(auth model.Auth, object kube.Object) kube.Object {
	if forward := auth.Forward; forward != nil {
		encoded, _ := json.Marshal(recordedAuthenticator{forward.URL.String(), forward.Apps, forward.Headers}) // cannot fail
		object.Annotations[authenticatorAnnotation] = string(encoded)
	}
	return From(auth.Origin, object)
}

// auth undoes RecordAuth. It gives false for an object that is not for authentication.
func (i Item) auth() (model.Auth, bool) {
	auth := model.Auth{Origin: i.Origin()}
	if auth.Origin.Endpoint() != model.ForwardAuthEndpoint {
		auth.Service = i.Auth
		return auth, auth.Origin.Endpoint() == model.IngressAuthEndpoint
	}
	var recorded recordedAuthenticator
	if json.Unmarshal([]byte(i.Annotations[authenticatorAnnotation]), &recorded) != nil || recorded.Apps == nil {
		return auth, true
	}
	if address, err := url.Parse(recorded.URL); err == nil && address.Host != "" {
		auth.Forward = &forwardauth.Authenticator{URL: address, Apps: recorded.Apps, Headers: recorded.Headers}
	}
	return auth, true
}

// RecordRoots notes on an object where the roots in it came from.
func RecordRoots(roots model.Roots, object kube.Object) kube.Object {
	encoded, _ := json.Marshal(roots.From) // cannot fail
	object.Annotations[rootsAnnotation] = string(encoded)
	return object
}

// RootsSecretName names the Secret in which Istio looks for the CA certificates
// of a credential.
func RootsSecretName(credential string) string { return credential + "-cacert" }

// RootsSecret returns the Secret that holds the CA certificates of a credential.
func RootsSecret(namespace, credential string, roots model.Roots) kube.Object {
	content := corev1.Secret{Type: corev1.SecretTypeOpaque, Data: model.Files{RootsKey: []byte(roots.PEM)}}
	return RecordRoots(roots, secretKind.New(namespace, RootsSecretName(credential), content).Exclusive("data", nil))
}

// readPolicy adds to live what the objects say of authentication and of roots.
func (inv *Inventory) readPolicy(live *model.Live) {
	live.Auth, live.Exempt, live.Roots = map[model.Origin]model.Auth{}, map[model.Origin][]string{}, map[string]model.Roots{}
	for _, item := range inv.items {
		if auth, ok := item.auth(); ok {
			live.Auth[auth.Origin] = auth
		}
		if names := item.Annotations[exemptAnnotation]; names != "" {
			live.Exempt[item.Origin()] = strings.Split(names, ",")
		}
		var from []model.Origin
		if json.Unmarshal([]byte(item.Annotations[rootsAnnotation]), &from) == nil && len(from) > 0 {
			live.Roots[from[0].Endpoint()] = model.Roots{From: from, PEM: item.Roots}
		}
	}
}

// recordExemption notes a route's application on it, if forward-auth does not protect that application.
func recordExemption(g model.Gateway, item Item) {
	if names := g.Exempt[item.Origin()]; names != nil && item.Role == Route {
		item.Annotations[exemptAnnotation] = strings.Join(names, ",")
	}
}

// ExemptRules names the rules that need no approval, among those of a manifest's
// routes and of undecided relations'.
func (inv *Inventory) ExemptRules(g model.Gateway, m Manifest) (rules []string) {
	kept := inv.items.Where(func(item Item) bool {
		return slices.ContainsFunc(g.Kept, func(route model.LiveRoute) bool { return route.Origin == item.Origin() })
	})
	for _, route := range slices.Concat(inv.wanted(g, m), kept).In(Redirect, Challenge, Route) {
		if !g.Checks(route.Origin()) {
			rules = append(rules, route.Rules...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(rules)))
}

// lax reports whether a Gateway admits clients that the plan refuses, because
// it, its clients' roots, a filter or a route's check could not be written.
func (a *applier) lax(gateway Item) bool {
	if gateway.Role != Gateway || !gateway.InEffect {
		return false
	}
	l := a.gateway.Layout
	return a.uncheckedRoute || l.RequireClientCert && gateway.AnyClient || gateway.MinTLS != "" && gateway.MinTLS < l.MinTLS ||
		slices.ContainsFunc(a.wanted.In(Filter), a.fallsShort) ||
		slices.ContainsFunc(a.wanted.In(Support).Where(gateway.refersTo), a.trustsOthers)
}

// trustsOthers reports whether the cluster's form of a Secret with the clients'
// roots has one that is no longer wanted. Without any, Istio trusts the server's CA.
func (a *applier) trustsOthers(wanted Item) bool {
	if a.ready[wanted.Ref()] {
		return false
	}
	live, _ := a.items.Find(wanted.Ref())
	roots, _ := pki.ParseCertificates(live.Roots) // a damaged Secret has none
	return len(roots) == 0 || live.DeletionTimestamp != nil || slices.ContainsFunc(roots, func(root *x509.Certificate) bool {
		return !strings.Contains(wanted.Roots, pki.EncodeCertificates(root))
	})
}

// fallsShort reports whether the cluster's form of a filter lets more through
// than the wanted one.
func (a *applier) fallsShort(wanted Item) bool {
	if a.ready[wanted.Ref()] {
		return false
	}
	live, _ := a.items.Find(wanted.Ref())
	exemptsMore := slices.ContainsFunc(live.Rules, func(rule string) bool { return !slices.Contains(wanted.Rules, rule) })
	return a.mutated[wanted.Ref()] || live.DeletionTimestamp != nil || exemptsMore ||
		live.MinTLS < wanted.MinTLS || live.Auth.Name == "" && wanted.Auth.Name != ""
}

// closeLax writes the closed form of each lax Gateway that has one. Any that is
// still lax afterwards is unsafe.
func (a *applier) closeLax(ctx context.Context, m Manifest) {
	for _, gateway := range a.items.Where(a.lax) {
		if a.client.Outage() != nil {
			return // nothing can be written, and the outage is in the status
		}
		a.report(model.Closed.Blocked("gateway closed: the objects that enforce its security could not be written; see the other message"))
		if m.Closed != nil && m.Closed.Ref() == gateway.Ref() {
			_, err := a.client.Apply(ctx, a.noteKinds(*m.Closed, a.wanted))
			a.fail(err)
			a.refresh(gateway.Ref())
			a.ready[gateway.Ref()] = false
		}
	}
}
