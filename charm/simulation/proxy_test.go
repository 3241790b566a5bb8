package simulation

import (
	"cmp"
	"crypto/x509"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// proxy is what Istio, or a controller of Gateway API, makes of the objects.
type proxy struct {
	listeners []listener
	// bindings holds each route on each listener that admits it.
	bindings []binding
	filters  []*filter
	secrets  map[kube.Ref][]*x509.Certificate
}

type binding struct {
	listener
	route route
}

// usersBackend is behind a VirtualService that the operator might attach to the
// Gateway. It is not in the cluster, and stands for all that the charm cannot remove.
const usersBackend = "users.front:80"

func (w *world) proxy() *proxy {
	c := w.cluster
	if c.proxy != nil {
		return c.proxy
	}
	p := &proxy{secrets: map[kube.Ref][]*x509.Certificate{}}
	routes := []route{{
		ref: kube.Ref{Group: istioGroup, Kind: "VirtualService", Name: "users"}, hosts: []string{"*"}, path: "/users/", backend: usersBackend,
		parents: []string{namespace + "/istio-gateway", namespace + "/renamed"},
	}}
	for _, ref := range c.refs() {
		o := c.objects[ref]
		p.listeners, routes = append(p.listeners, o.listeners...), append(routes, o.routes...)
		if o.filter != nil {
			p.filters = append(p.filters, o.filter)
		}
		if o.chain != nil {
			p.secrets[ref] = o.chain
		}
	}
	for _, l := range p.listeners {
		for _, r := range routes {
			if l.admits(r) {
				p.bindings = append(p.bindings, binding{l, r})
			}
		}
	}
	c.proxy = p
	return p
}

func (l listener) admits(r route) bool {
	name := l.gateway.Namespace + "/" + l.gateway.Name
	return r.ref.Group == l.gateway.Group && (r.port == 0 || socketOf(r.port) == l.socket) && (l.namespaces == nil || slices.Contains(l.namespaces, r.ref.Namespace)) &&
		(slices.Contains(r.parents, name) || slices.Contains(r.parents, name+"/"+l.name)) &&
		slices.ContainsFunc(r.hosts, func(host string) bool {
			return closeness(l.hosts, host) > 0 || slices.ContainsFunc(l.hosts, func(own string) bool { return closeness(r.hosts, own) > 0 })
		})
}

// closeness is 0 if no pattern matches host, and higher the more exactly one does.
func closeness(patterns []string, host string) (best int) {
	for _, pattern := range patterns {
		suffix, wildcard := strings.CutPrefix(pattern, "*")
		if wildcard && strings.HasSuffix(host, suffix) {
			best = max(best, len(pattern))
		} else if pattern == host {
			best = 1000
		}
	}
	return best
}

// exposed returns the bindings that lead to an application.
func (p *proxy) exposed() []binding {
	return slices.DeleteFunc(slices.Clone(p.bindings), func(b binding) bool { return b.route.backend == "" })
}

// plain reports whether a route for just this host leads to an application in plain text.
func (p *proxy) plain(host string) bool {
	return slices.ContainsFunc(p.bindings, func(b binding) bool {
		return b.route.backend != "" && b.secret == "" && slices.Contains(b.route.hosts, host)
	})
}

func (p *proxy) filtersOn(l listener) []*filter {
	return slices.DeleteFunc(slices.Clone(p.filters), func(f *filter) bool {
		return !labels.SelectorFromValidatedSet(f.selector).Matches(labels.Set(l.selector))
	})
}

// checker returns the service that approves a route's requests, or "".
func (p *proxy) checker(l listener, r route) (service string) {
	for _, f := range p.filtersOn(l) {
		if slices.Contains(f.exempt, r.name) {
			return ""
		}
		if slices.Contains(f.sockets, 0) || slices.Contains(f.sockets, l.socket) {
			service = f.service
		}
	}
	return service
}

func (p *proxy) minTLS(l listener) string {
	version := l.minTLS
	for _, f := range p.filtersOn(l) {
		version = max(version, f.minTLS[l.socket])
	}
	return version
}

// chainOf returns what a listener presents, or nil if its Secret is missing.
func (p *proxy) chainOf(l listener, podNamespaces ...string) []*x509.Certificate {
	if l.gateway.Group == apiGroup {
		podNamespaces = []string{l.gateway.Namespace}
	}
	for _, namespace := range podNamespaces {
		if chain := p.secrets[kube.Ref{Kind: "Secret", Namespace: namespace, Name: l.secret}]; chain != nil {
			return chain
		}
	}
	return nil
}

// response is what a request comes to.
type response struct {
	// failure is empty if it was redirected, or reached a backend.
	failure string
	chain   []*x509.Certificate
	// backend is empty for a redirect, and path is the one that it sees.
	backend, path           string
	checkedBy, minTLS, hsts string
	mutual                  bool
}

// get plays a client that reaches the gateway's pods on any port.
func (w *world) get(address string) response {
	p := w.proxy()
	u, err := url.Parse(address)
	require.NoError(w, err)
	secure, host := u.Scheme == "https", u.Hostname()
	port, err := strconv.ParseInt(cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]), 10, 32)
	require.NoError(w, err, address)
	reaches := func(l listener) bool {
		socket := int32(port)
		if l.gateway.Group == istioGroup {
			socket = socketOf(socket)
		}
		return l.socket == socket && (l.secret != "") == secure && closeness(l.hosts, host) > 0
	}
	listeners := slices.DeleteFunc(slices.Clone(p.listeners), func(l listener) bool { return !reaches(l) })
	if len(listeners) == 0 {
		return response{failure: "no listener"}
	}
	chosen := slices.MaxFunc(listeners, func(a, b listener) int { return closeness(a.hosts, host) - closeness(b.hosts, host) })
	answer := response{failure: "no route", minTLS: p.minTLS(chosen), mutual: chosen.mutual}
	if secure {
		answer.chain = p.chainOf(chosen, w.podNamespace())
		if answer.chain == nil {
			return response{failure: "no certificate"}
		}
	}

	// Istio pools the routes of all the plain listeners on a port, and then uses
	// only those for the closest host.
	isIstio, closest := chosen.gateway.Group == istioGroup, 0
	var found *route
	rank := func(b binding) int { return max(closeness(b.hosts, host), closeness(b.route.hosts, host)) }
	candidates := slices.DeleteFunc(slices.Clone(p.bindings), func(b binding) bool {
		onChosen := b.gateway == chosen.gateway && closeness(b.hosts, host) == closeness(chosen.hosts, host)
		return !reaches(b.listener) || closeness(b.route.hosts, host) == 0 || !onChosen && (secure || !isIstio)
	})
	slices.SortStableFunc(candidates, func(a, b binding) int { return cmp.Or(rank(b)-rank(a), len(b.route.path)-len(a.route.path)) })
	for _, b := range candidates {
		closest = max(closest, rank(b))
		if found == nil && b.route.matches(u.Path) && (!isIstio || rank(b) == closest) {
			found = &b.route
		}
	}
	if found != nil {
		answer.failure, answer.backend, answer.path = "", found.backend, found.rewritten(u.Path)
		answer.checkedBy, answer.hsts = p.checker(chosen, *found), found.hsts
	}
	return answer
}

func (r route) matches(path string) bool {
	switch r.match {
	case exactly:
		return path == r.path
	case bySegments:
		return strings.HasPrefix(path+"/", strings.TrimSuffix(r.path, "/")+"/")
	case byPrefix:
	}
	return strings.HasPrefix(path, r.path)
}

func (r route) rewritten(path string) string {
	switch {
	case r.rewrite == "":
		return path
	case r.match == bySegments:
		return cmp.Or(strings.TrimSuffix(r.rewrite, "/")+strings.TrimPrefix(path, strings.TrimSuffix(r.path, "/")), "/")
	}
	return r.rewrite + strings.TrimPrefix(path, r.path)
}
