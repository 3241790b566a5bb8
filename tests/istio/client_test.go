//go:build istio

package istio

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	authzv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_authz/v3"

	"github.com/gateway-tls/gateway-tls/tests/cluster"
)

// This file follows a client's request through a proxy's configuration, by
// Envoy's rules for the parts that the charm's objects lead to.

// refused is the answer where no listener or filter chain takes the connection.
const refused = "refused"

// get says what a GET of a URL leads to. The URL's port is one of the Service's.
//
//	refused
//	404
//	302 https://shop.example/cart
//	shop:8080 /cart                    the backend's Service, and the path that it sees
//	login:8080 then shop:8080 /cart    ext_authz asks login first
//
// Anything else describes a fault, such as a cluster that istiod did not send.
func (p proxy) get(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return err.Error()
	}
	c, ok := p.chainFor(u)
	if !ok {
		return refused
	}
	if missing := slices.DeleteFunc(c.secretNames(), func(name string) bool { return p.secrets[name] != nil }); len(missing) > 0 {
		return fmt.Sprintf("istiod sent no secret %s", missing)
	}
	host, route := p.routeFor(c, u)
	answer := p.answer(host, route, u)
	if c.checks(host, route) {
		service := cmp.Or(c.authz.GetHttpService().GetServerUri().GetCluster(), c.authz.GetGrpcService().GetEnvoyGrpc().GetClusterName())
		return p.backend(service) + " then " + answer
	}
	return answer
}

// chainFor returns the filter chain that takes the connection for a URL.
func (p proxy) chainFor(u *url.URL) (chain, bool) {
	dialled := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	var candidates []chain
	for _, port := range p.service.Spec.Ports {
		for _, c := range p.chains {
			if strconv.Itoa(int(port.Port)) == dialled && port.TargetPort.IntValue() == c.port && (c.tls != nil) == (u.Scheme == "https") {
				candidates = append(candidates, c)
			}
		}
	}
	return mostSpecific(candidates, u.Hostname(), func(c chain) []string {
		if len(c.serverNames) == 0 {
			return []string{"*"}
		}
		return c.serverNames
	})
}

// mostSpecific returns the candidate that names host, or else the one with the
// longest wildcard that covers it.
func mostSpecific[T any](candidates []T, host string, names func(T) []string) (best T, found bool) {
	longest := -1
	for _, candidate := range candidates {
		for _, name := range names(candidate) {
			if name == host {
				return candidate, true
			}
			suffix, wildcard := strings.CutPrefix(name, "*")
			if wildcard && strings.HasSuffix(host, suffix) && len(suffix) > longest {
				best, longest = candidate, len(suffix)
			}
		}
	}
	return best, longest >= 0
}

// routeFor returns the virtual host and the route for a URL. Either may be nil.
func (p proxy) routeFor(c chain, u *url.URL) (*routev3.VirtualHost, *routev3.Route) {
	hosts := p.routes[c.http.GetRds().GetRouteConfigName()].GetVirtualHosts()
	host, _ := mostSpecific(hosts, u.Hostname(), (*routev3.VirtualHost).GetDomains)
	for _, route := range host.GetRoutes() {
		if matches(route.GetMatch(), u.Path) {
			return host, route
		}
	}
	return host, nil
}

// matches is for a request with no headers of its own and no query.
func matches(match *routev3.RouteMatch, path string) bool {
	if len(match.GetHeaders())+len(match.GetQueryParameters()) > 0 {
		return false
	}
	switch by := match.GetPathSpecifier().(type) {
	case *routev3.RouteMatch_Path:
		return path == by.Path
	case *routev3.RouteMatch_Prefix:
		return strings.HasPrefix(path, by.Prefix)
	case *routev3.RouteMatch_PathSeparatedPrefix:
		return strings.HasPrefix(path+"/", by.PathSeparatedPrefix+"/")
	case *routev3.RouteMatch_SafeRegex:
		return regexp.MustCompile("^(?:" + by.SafeRegex.GetRegex() + ")$").MatchString(path)
	}
	return false
}

func (p proxy) answer(host *routev3.VirtualHost, route *routev3.Route, u *url.URL) string {
	switch {
	case host.GetRequireTls() == routev3.VirtualHost_ALL && u.Scheme == "http":
		return "301 https://" + u.Host + u.Path
	case route == nil:
		return "404"
	case route.GetDirectResponse() != nil:
		return fmt.Sprint(route.GetDirectResponse().GetStatus())
	case route.GetRedirect() != nil:
		return redirection(route.GetRedirect(), u)
	}
	action, match, path := route.GetRoute(), route.GetMatch(), u.Path
	if prefix := action.GetPrefixRewrite(); prefix != "" {
		path = prefix + strings.TrimPrefix(path, cmp.Or(match.GetPrefix(), match.GetPath(), match.GetPathSeparatedPrefix()))
	}
	if rewrite := action.GetRegexRewrite(); rewrite != nil {
		substitution := regexp.MustCompile(`\\(\d)`).ReplaceAllString(rewrite.GetSubstitution(), "$${$1}")
		path = regexp.MustCompile(rewrite.GetPattern().GetRegex()).ReplaceAllString(path, substitution)
	}
	return p.backend(action.GetCluster()) + " " + path
}

func redirection(redirect *routev3.RedirectAction, u *url.URL) string {
	codes := map[routev3.RedirectAction_RedirectResponseCode]string{
		routev3.RedirectAction_MOVED_PERMANENTLY: "301", routev3.RedirectAction_FOUND: "302", routev3.RedirectAction_SEE_OTHER: "303",
		routev3.RedirectAction_TEMPORARY_REDIRECT: "307", routev3.RedirectAction_PERMANENT_REDIRECT: "308",
	}
	to := url.URL{Scheme: cmp.Or(redirect.GetSchemeRedirect(), u.Scheme), Host: cmp.Or(redirect.GetHostRedirect(), u.Host), Path: cmp.Or(redirect.GetPathRedirect(), u.Path)}
	if port := redirect.GetPortRedirect(); port != 0 {
		to.Host = fmt.Sprintf("%s:%d", to.Hostname(), port)
	}
	if to.Scheme == "https" {
		to.Host = strings.TrimSuffix(to.Host, ":443")
	}
	return codes[redirect.GetResponseCode()] + " " + to.String()
}

// backend gives a cluster such as outbound|80||shop.ns.svc.cluster.local as shop:80.
func (p proxy) backend(name string) string {
	parts := strings.Split(name, "|")
	if p.clusters[name] == nil || len(parts) != 4 {
		return fmt.Sprintf("istiod sent no cluster %q", name)
	}
	service, _, _ := strings.Cut(parts[3], ".")
	return service + ":" + parts[1]
}

// checks reports whether ext_authz sees the requests of a route, and refuses
// them when it cannot ask.
func (c chain) checks(host *routev3.VirtualHost, route *routev3.Route) bool {
	override := cmp.Or(route.GetTypedPerFilterConfig()[c.authzName], host.GetTypedPerFilterConfig()[c.authzName])
	perRoute, routeErr := unpack[authzv3.ExtAuthzPerRoute](override)
	generic, genericErr := unpack[routev3.FilterConfig](override)
	return c.authz != nil && !c.authz.GetFailureModeAllow() && routeErr == nil && genericErr == nil && !perRoute.GetDisabled() && !generic.GetDisabled()
}

// routedPorts lists the listeners that lead to a backend, by whether ext_authz
// checks all such routes. It covers listeners that the Service does not lead to.
func (p proxy) routedPorts() (checked, unchecked []int) {
	for _, c := range p.chains {
		for _, host := range p.routes[c.http.GetRds().GetRouteConfigName()].GetVirtualHosts() {
			for _, route := range host.GetRoutes() {
				switch {
				case route.GetRoute() == nil:
				case c.checks(host, route):
					checked = append(checked, c.port)
				default:
					unchecked = append(unchecked, c.port)
				}
			}
		}
	}
	checked = slices.DeleteFunc(checked, func(port int) bool { return slices.Contains(unchecked, port) })
	return slices.Compact(checked), slices.Compact(unchecked)
}

// handshake serves the key and chain that istiod sent for host to a client that
// trusts only ca, and returns the verified certificate.
func (p proxy) handshake(ctx context.Context, host, ca string) (*x509.Certificate, error) {
	c, ok := p.chainFor(&url.URL{Scheme: "https", Host: host})
	if !ok {
		return nil, fmt.Errorf("no filter chain serves %s over TLS", host)
	}
	name := c.secretNames()[0]
	pair := p.secrets[name].GetTlsCertificate()
	secret := cluster.Secret{Metadata: cluster.Metadata{Name: name}, Data: map[string][]byte{
		"tls.crt": pair.GetCertificateChain().GetInlineBytes(),
		"tls.key": pair.GetPrivateKey().GetInlineBytes(),
	}}
	return secret.Handshake(ctx, host, []byte(ca))
}
